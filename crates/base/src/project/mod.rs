//! Project identity: which notes a folder gets.

pub mod checkout;
mod registry;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use self::checkout::Checkout;
use self::registry::Registration;
use crate::dirs::Dirs;
use crate::variables::Variables;
use crate::{files, platform};

#[derive(Debug, Clone)]
pub struct Project {
    /// The folder's name and a hash. It never changes, whatever happens to the folder.
    pub id: String,
    /// The top of the working tree that the agent is in.
    pub workspace: PathBuf,
    /// The main worktree.
    pub root: PathBuf,
    /// This project's parts of the data, state and cache folders. The cache is per worktree, as a
    /// repository's notes are.
    pub data: PathBuf,
    pub state: PathBuf,
    pub cache: PathBuf,
    registered: bool,
}

impl Project {
    /// Reads, and writes nothing.
    pub fn find(dirs: &Dirs, folder: &Path, variables: &Variables) -> Self {
        let folder = fs::canonicalize(folder).unwrap_or_else(|_| folder.into());
        let home = fs::canonicalize(&dirs.home).unwrap_or_else(|_| dirs.home.clone());
        let checkout = checkout::find(&folder, &home).unwrap_or_else(|| {
            let has_notes = |each: &&Path| {
                registry::get(dirs, each)
                    .is_some_and(|record| store(dirs, &record.project).exists())
            };
            let mut above = folder
                .ancestors()
                .take_while(|each| !home.starts_with(each));
            let root: PathBuf = above.find(has_notes).unwrap_or(&folder).into();
            Checkout {
                workspace: root.clone(),
                root,
            }
        });
        let own = registry::get(dirs, &checkout.root);
        let is_replaced = own
            .as_ref()
            .is_some_and(|record| record.is_replaced(dirs, variables));
        let own = own.filter(|_| !is_replaced);
        let registered = own.is_some();
        let record = own
            .or_else(|| registry::of_same_repository(dirs, &checkout.root))
            .or_else(|| registry::moved_here(dirs, &checkout.root, variables));
        let id = record.map_or_else(
            || new_id(&checkout.root, is_replaced),
            |record| record.project,
        );
        Self {
            data: dirs.data.join("projects").join(&id),
            state: dirs.state.join("projects").join(&id),
            cache: dirs
                .cache
                .join("projects")
                .join(&id)
                .join(files::digest(files::slashed(&checkout.workspace), 8)),
            id,
            workspace: checkout.workspace,
            root: checkout.root,
            registered,
        }
    }

    /// The folder of the project's notes.
    pub fn store(&self) -> PathBuf {
        self.data.join("notes")
    }

    /// Records this checkout, so that it is known again after a move.
    pub fn register(&self, dirs: &Dirs) -> Result<()> {
        if self.registered {
            Ok(())
        } else {
            self.record(dirs).save(dirs)
        }
    }

    /// Records the checkout with its history too. This runs git, so a hook leaves it to others.
    pub fn register_fully(&self, dirs: &Dirs, variables: &Variables) -> Result<()> {
        let mut record = self.record(dirs);
        record.first_commit = self.first_commit(dirs, variables).or(record.first_commit);
        if registry::get(dirs, &self.root).as_ref() == Some(&record) {
            Ok(())
        } else {
            record.save(dirs)
        }
    }

    /// What all clones of this repository have in common. `None` outside git, and before the first
    /// commit.
    pub fn first_commit(&self, dirs: &Dirs, variables: &Variables) -> Option<String> {
        let known = registry::get(dirs, &self.root)
            .filter(|record| record.folder_identity == platform::folder_identity(&self.root));
        known
            .and_then(|record| record.first_commit)
            .or_else(|| registry::first_commit(&self.root, variables, Duration::from_secs(10)))
    }

    /// Another clone of this repository that has notes of its own.
    pub fn other_clone(&self, dirs: &Dirs, variables: &Variables) -> Option<PathBuf> {
        let commit = self.first_commit(dirs, variables)?;
        let is_other = |record: &Registration| {
            record.project != self.id
                && record.first_commit.as_ref() == Some(&commit)
                && store(dirs, &record.project).exists()
                && Path::new(&record.root).exists()
        };
        registry::all(dirs)
            .into_iter()
            .find(is_other)
            .map(|record| record.root.into())
    }

    /// Makes this checkout part of `other`.
    pub fn join(&self, dirs: &Dirs, other: &Project) -> Result<()> {
        Registration {
            project: other.id.clone(),
            ..self.record(dirs)
        }
        .save(dirs)
    }

    fn record(&self, dirs: &Dirs) -> Registration {
        let first_commit = registry::get(dirs, &self.root)
            .filter(|record| record.project == self.id)
            .and_then(|record| record.first_commit);
        Registration {
            first_commit,
            ..Registration::new(&self.root, self.id.clone())
        }
    }
}

fn store(dirs: &Dirs, id: &str) -> PathBuf {
    dirs.data.join("projects").join(id).join("notes")
}

/// Depends on the folder alone, so that processes which meet a new checkout at the same time agree.
fn new_id(root: &Path, path_was_taken: bool) -> String {
    let salt = platform::folder_identity(root)
        .filter(|_| path_was_taken)
        .unwrap_or_default();
    let name = root
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let slug: String = name
        .chars()
        .map(|c| if c.is_alphanumeric() { c } else { '-' })
        .take(40)
        .collect();
    let slug = slug.trim_matches('-');
    format!(
        "{}-{}",
        if slug.is_empty() { "project" } else { slug },
        files::digest(files::slashed(root) + &salt, 10)
    )
}
