//! Finds a project's instruction files. A hook looks only at the top of the project and at the
//! files that the last full search found.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use kibitzer_base::{JsonFile, files};
use kibitzer_core::{one_line, path};
use kibitzer_hosts::Host;

use crate::{Library, generation, note};

const NAMES: [&str; 5] = [
    "CLAUDE.md",
    "AGENTS.md",
    "GEMINI.md",
    "CLAUDE.local.md",
    ".claude/CLAUDE.md",
];
const COPILOT: &str = ".github/copilot-instructions.md";
const FOLDERS: [&str; 2] = [".claude/rules/", ".cursor/rules/"];
const MAX_WALKED: usize = 200_000;

fn found(library: Library) -> JsonFile<Vec<String>> {
    JsonFile::disposable(library.project.cache.join("instruction-files.json"))
}

/// Whether an agent loads this file by its name, and not through an import.
pub(super) fn is_loaded(path: &str) -> bool {
    let path = format!("/{path}");
    NAMES
        .iter()
        .chain([&COPILOT])
        .any(|name| path.ends_with(&format!("/{name}")))
        || (FOLDERS
            .iter()
            .any(|folder| path.contains(&format!("/{folder}")))
            && (path.ends_with(".md") || path.ends_with(".mdc")))
}

/// Each file's name and place. A link counts once, and one that leads out of the project not at
/// all.
pub fn known(library: Library) -> Vec<(String, PathBuf)> {
    match found(library).read() {
        Ok(Some(names)) => located(library, names.into_iter().chain(usual(library))),
        _ => located(library, usual(library).into_iter()),
    }
}

fn usual(library: Library) -> Vec<String> {
    let mut names: Vec<String> = NAMES
        .iter()
        .chain([&COPILOT])
        .map(|&name| name.into())
        .collect();
    for host in Host::ALL {
        let folder = library.hosts.config(host);
        let shown = folder.strip_prefix(&library.dirs.home).map_or_else(
            |_| files::slashed(&folder),
            |rest| format!("~/{}", files::slashed(rest)),
        );
        names.extend(NAMES[..3].iter().map(|name| format!("{shown}/{name}")));
    }
    names
}

fn located(library: Library, names: impl Iterator<Item = String>) -> Vec<(String, PathBuf)> {
    let workspace = &library.project.workspace;
    let mut all: Vec<(String, PathBuf)> = Vec::new();
    let size = |file: &Path| file.metadata().map(|it| it.len()).ok();
    let words = |file: &Path| note::read_text(file).map(|text| one_line(&text)).ok();
    for name in names {
        let file = if path::is_inside(&name) {
            workspace.join(&name)
        } else {
            library.dirs.expand(&name)
        };
        if !file.is_file() {
            continue;
        }
        let Ok(real) = fs::canonicalize(file) else {
            continue;
        };
        let is_copy = |(other, place): &(String, PathBuf)| {
            *place == real
                || (super::folder_of(other) == super::folder_of(&name)
                    && size(place) == size(&real)
                    && words(place) == words(&real))
        };
        if (real.starts_with(workspace) || !path::is_inside(&name)) && !all.iter().any(is_copy) {
            all.push((name, real));
        }
    }
    all
}

/// Searches the whole project and follows imports, and remembers what it has found.
pub fn search(library: Library) -> Result<()> {
    let workspace = &library.project.workspace;
    let mut names = usual(library);
    let relative = |file: &Path| file.strip_prefix(workspace).ok().map(files::slashed);
    if !library.dirs.home.starts_with(workspace) {
        let mut walker = ignore::WalkBuilder::new(workspace);
        // A folder with a repository of its own is another project, or another worktree.
        walker
            .hidden(false)
            .require_git(false)
            .sort_by_file_name(Ord::cmp)
            .filter_entry(|entry| {
                let is_checkout = entry.file_type().is_some_and(|kind| kind.is_dir())
                    && entry.path().join(".git").exists();
                !is_checkout && !matches!(entry.file_name().to_str(), Some(".git" | "node_modules"))
            });
        let walked = walker.build().flatten().take(MAX_WALKED);
        names.extend(
            walked
                .filter_map(|entry| relative(entry.path()))
                .filter(|name| is_loaded(name)),
        );
    }
    let own_rules = files::list_by_extension(&library.dirs.home.join(FOLDERS[0]), "md");
    names.extend(
        own_rules
            .iter()
            .filter_map(|file| Some(format!("~/{}{}", FOLDERS[0], file.file_name()?.to_str()?))),
    );
    let mut seen: HashSet<String> = names.iter().cloned().collect();
    let mut waiting = located(library, names.iter().cloned());
    while let Some((name, file)) = waiting.pop() {
        let text = note::read_text(&file).unwrap_or_default();
        let imports = text
            .split_whitespace()
            .filter_map(|word| word.strip_prefix('@'));
        let imports = imports.map(|target| {
            path::join(
                name.rsplit_once('/').unwrap_or_default().0,
                target.trim_end_matches([',', '.', ';', ')']),
            )
        });
        let imports: Vec<String> = imports
            .filter(|it| path::is_inside(it) && it.ends_with(".md") && seen.insert(it.clone()))
            .collect();
        waiting.extend(located(library, imports.iter().cloned()));
        names.extend(imports);
    }
    let names: Vec<String> = located(library, names.into_iter())
        .into_iter()
        .map(|(name, _)| name)
        .collect();
    if found(library).load()? != names {
        found(library).write(&names)?;
        generation::renew(library)?;
    }
    Ok(())
}
