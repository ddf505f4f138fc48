//! Which project each known checkout belongs to: one small file per checkout, so that a hook reads
//! only its own.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::checkout::pointed_to;
use crate::dirs::Dirs;
use crate::files;
use crate::git::Git;
use crate::json_file::JsonFile;
use crate::platform::folder_identity;
use crate::variables::Variables;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Registration {
    pub root: String,
    pub project: String,
    pub folder_identity: Option<String>,
    pub first_commit: Option<String>,
}

impl Registration {
    pub fn new(root: &Path, project: String) -> Self {
        Self {
            root: root.to_string_lossy().into(),
            project,
            folder_identity: folder_identity(root),
            first_commit: None,
        }
    }

    /// Whether another folder has taken this record's path: one of another history, or any other
    /// while the recorded folder lives on elsewhere. A fresh clone or a restored backup in the old
    /// place is the same project.
    pub fn is_replaced(&self, dirs: &Dirs, variables: &Variables) -> bool {
        let root = Path::new(&self.root);
        if self.folder_identity.is_none() || self.folder_identity == folder_identity(root) {
            return false;
        }
        match (
            &self.first_commit,
            first_commit(root, variables, Duration::from_secs(1)),
        ) {
            (Some(recorded), Some(present)) => *recorded != present,
            _ => all(dirs)
                .iter()
                .any(|other| folder_identity(Path::new(&other.root)) == self.folder_identity),
        }
    }

    pub fn save(&self, dirs: &Dirs) -> Result<()> {
        dirs.write_format()?;
        // The folder that had this path before may have been moved, and be looked for yet.
        let before = get(dirs, Path::new(&self.root))
            .filter(|before| before.folder_identity != self.folder_identity);
        if let Some(before) = before.filter(|before| before.project != self.project) {
            file(dirs, &format!("{}\n{}", before.root, before.project)).write(&before)?;
        }
        file(dirs, &self.root).write(self)
    }
}

fn file(dirs: &Dirs, root: &str) -> JsonFile<Registration> {
    JsonFile::precious(
        dirs.data
            .join("checkouts")
            .join(files::digest(root, 16) + ".json"),
    )
}

pub fn get(dirs: &Dirs, root: &Path) -> Option<Registration> {
    file(dirs, &root.to_string_lossy()).read().ok()?
}

pub fn all(dirs: &Dirs) -> Vec<Registration> {
    let entries = files::list(&dirs.data.join("checkouts"));
    let mut records: Vec<Registration> = entries
        .filter_map(|entry| JsonFile::precious(entry.path()).read().ok()?)
        .collect();
    records.sort_by(|a, b| a.root.cmp(&b.root));
    records
}

/// The record of the checkout that has been moved to `root`: the same folder under a new name, or
/// the same history where the project has no folder left.
pub fn moved_here(dirs: &Dirs, root: &Path, variables: &Variables) -> Option<Registration> {
    let records = all(dirs);
    let identity = folder_identity(root);
    let renamed = records
        .iter()
        .find(|record| identity.is_some() && record.folder_identity == identity);
    let lives_on = |project: &str| {
        records
            .iter()
            .any(|other| other.project == project && Path::new(&other.root).exists())
    };
    let is_gone =
        |record: &&Registration| record.first_commit.is_some() && !lives_on(&record.project);
    let copied = || {
        let mut gone = records.iter().filter(is_gone).peekable();
        let commit = gone
            .peek()
            .and_then(|_| first_commit(root, variables, Duration::from_secs(1)))?;
        gone.find(|record| record.first_commit.as_ref() == Some(&commit))
    };
    renamed.or_else(copied).cloned()
}

/// Where a checkout's `.git` is a file, its worktrees have the folder that the file names as their
/// root. This is the record of whichever of the two was met first.
pub fn of_same_repository(dirs: &Dirs, root: &Path) -> Option<Registration> {
    let points_to = |repository: &Path| {
        let mut records = all(dirs).into_iter();
        records.find(|record| pointed_to(record.root.as_ref()).as_deref() == Some(repository))
    };
    let Some(repository) = pointed_to(root) else {
        return root.join("HEAD").exists().then(|| points_to(root))?;
    };
    // An unpacked archive must not claim a repository that lies elsewhere and is bare or taken.
    let lacks_checkout = || {
        let config = files::read_text(&repository.join("config"), 1 << 20).unwrap_or_default();
        config.contains("bare = false") && points_to(&repository).is_none()
    };
    get(dirs, &repository).filter(|_| repository.starts_with(root) || lacks_checkout())
}

/// The commit that all clones of a repository share.
pub fn first_commit(root: &Path, variables: &Variables, timeout: Duration) -> Option<String> {
    let git = Git::new(root, variables);
    git.run_within(
        &["rev-list", "--max-parents=0", "--first-parent", "HEAD"],
        timeout,
    )?
    .lines()
    .next()
    .map(str::to_owned)
}
