//! Finds the project's files that a note names and that are no longer there.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::OnceLock;

use ignore::gitignore::Gitignore;
use kibitzer_base::Git;
use kibitzer_base::files::slashed;

use crate::app::App;

const MAX_FILES: usize = 200_000;
const MAX_COMMITS: &str = "--max-count=2000";
const MAX_EXTENSION: usize = 10;

pub struct Workspace<'a> {
    app: &'a App,
    ignored: Gitignore,
    /// Every end of every file's path, since a note may name a file from a subfolder.
    present: OnceLock<HashSet<String>>,
    deleted: OnceLock<HashSet<String>>,
}

impl<'a> Workspace<'a> {
    pub fn new(app: &'a App) -> Self {
        let file = app.project.workspace.join(".gitignore");
        let ignored = if file.is_file() {
            Gitignore::new(file).0
        } else {
            Gitignore::empty()
        };
        Self {
            app,
            ignored,
            present: OnceLock::new(),
            deleted: OnceLock::new(),
        }
    }

    /// `folders` are other places that the note's paths may start from.
    pub fn gone(&self, text: &str, folders: &[&Path]) -> Vec<String> {
        let root = self.app.project.workspace.as_path();
        let exists = |path: &str| {
            folders
                .iter()
                .chain([&root])
                .any(|folder| folder.join(path).exists())
        };
        // Much prose looks like a file's name, so there must be a sign that this was one.
        let was_file = |path: &str, is_quoted: bool| {
            path.split_once('/').is_some_and(|(top, _)| {
                root.join(top).is_dir() || (is_quoted && !top.contains('.'))
            }) || self
                .deleted
                .get_or_init(|| self.list_deleted())
                .contains(path)
        };
        let gone = cited(text).filter(|&(path, is_quoted)| {
            !exists(path)
                && !self
                    .ignored
                    .matched_path_or_any_parents(path, false)
                    .is_ignore()
                && was_file(path, is_quoted)
                && !self
                    .present
                    .get_or_init(|| self.list_present())
                    .contains(path)
        });
        gone.map(|(path, _)| path.to_owned())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect()
    }

    /// Whether a file's path ends so, or git ignores it.
    pub fn has_or_ignores(&self, path: &str) -> bool {
        self.ignored
            .matched_path_or_any_parents(path, true)
            .is_ignore()
            || self
                .present
                .get_or_init(|| self.list_present())
                .contains(path)
    }

    /// Whether a commit has removed this file, or a file in this folder.
    pub fn has_deleted(&self, path: &str) -> bool {
        let deleted = self.deleted.get_or_init(|| self.list_deleted());
        deleted.iter().any(|file| Path::new(file).starts_with(path))
    }

    fn list_present(&self) -> HashSet<String> {
        self.files().flat_map(|path| ends(&path)).collect()
    }

    /// The paths in the project that git does not ignore.
    pub fn files(&self) -> impl Iterator<Item = String> {
        let root = &self.app.project.workspace;
        let walk = ignore::WalkBuilder::new(root)
            .hidden(false)
            .filter_entry(|it| it.file_name() != ".git")
            .build();
        walk.flatten()
            .take(MAX_FILES)
            .filter_map(move |it| Some(slashed(it.path().strip_prefix(root).ok()?)))
    }

    fn list_deleted(&self) -> HashSet<String> {
        let args = [
            "log",
            MAX_COMMITS,
            "--diff-filter=D",
            "--no-renames",
            "--name-only",
            "--format=",
            "-z",
        ];
        let mut log = Git::new(&self.app.project.workspace, &self.app.variables).command(&args);
        let listing = log
            .env("GIT_NO_LAZY_FETCH", "1")
            .output()
            .map(|output| output.stdout)
            .unwrap_or_default();
        String::from_utf8_lossy(&listing)
            .split('\0')
            .flat_map(|path| ends(path.trim()))
            .collect()
    }
}

/// `a/b/c`, `b/c` and `c`.
fn ends(path: &str) -> Vec<String> {
    let starts = [0]
        .into_iter()
        .chain(path.match_indices('/').map(|(at, _)| at + 1));
    starts.map(|start| path[start..].to_owned()).collect()
}

pub fn may_cite(text: &str) -> bool {
    cited(text).next().is_some()
}

/// Each word that has the form of a relative path to a file, and whether it is in backticks or a
/// link.
fn cited(text: &str) -> impl Iterator<Item = (&str, bool)> {
    text.split_whitespace().filter_map(|word| {
        let link = word.split_once("](").map(|(_, target)| target);
        let path = link
            .unwrap_or(word)
            .trim_start_matches(['`', '(', '"', '\''])
            .trim_start_matches("./");
        let path = path
            .split(['`', ')', '"', '\'', ':', '#', ',', ';'])
            .next()?
            .trim_end_matches(['.', '!', '?']);
        let (stem, extension) = path.rsplit('/').next()?.rsplit_once('.')?;
        let is_file = !stem.is_empty()
            // Two dots make a range of commits.
            && !path.contains("..")
            && extension.len() <= MAX_EXTENSION
            && extension.starts_with(|c: char| c.is_ascii_alphabetic())
            && path
                .chars()
                .all(|c| c.is_alphanumeric() || "/._-".contains(c))
            && path
                .split('/')
                .all(|part| !part.trim_matches('.').is_empty());
        is_file.then_some((path, link.is_some() || word.contains('`')))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_relative_paths_to_files_are_citations() {
        let text = "See `src/a.rs:12`, [b](./docs/b.md#top) and lib/c.py. Not https://x.org/y.html, /etc/z.conf, \
                    ~/w.txt, ../up.rs, src/*.rs, src/<name>.rs, and/or release/1.2, `origin/main..HEAD`";
        let found: Vec<_> = super::cited(text).collect();
        assert_eq!(
            found,
            [("src/a.rs", true), ("docs/b.md", true), ("lib/c.py", false)]
        );
    }
}
