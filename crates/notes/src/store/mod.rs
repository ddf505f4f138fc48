//! Kibitzer's own stores: folders of notes, each a git repository. The files are the truth, and git
//! is their history.

pub(crate) mod change;
mod firmness;
pub mod history;
pub mod inbox;
mod repository;
pub mod saving;
mod team;

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, bail};
use kibitzer_base::{Git, files};

use self::change::Change;
use crate::sources::{GLOBAL, PROJECT, note_id};
use crate::{Library, NotePath, note};

#[derive(Debug, Clone)]
pub struct Store<'a> {
    pub(crate) library: Library<'a>,
    pub root: PathBuf,
    pub is_global: bool,
    /// Its folder within the project, if it is a repository's and not one of our own.
    pub repository: Option<String>,
}

impl<'a> Store<'a> {
    pub fn new(library: Library<'a>, is_global: bool) -> Self {
        Self {
            library,
            root: library.store_folder(is_global),
            is_global,
            repository: None,
        }
    }

    pub fn git(&self) -> Git {
        Git::new(&self.root, self.library.variables)
    }

    /// Holds replaced and removed texts that the history lacks. It is neither recalled nor shared.
    pub fn set_aside_folder(&self) -> PathBuf {
        self.beside("set-aside")
    }

    /// A folder that goes with the store, and is never in a repository.
    fn beside(&self, name: &str) -> PathBuf {
        match &self.repository {
            Some(_) => self.library.project.data.join("repository").join(name),
            None => self.root.with_file_name(name),
        }
    }

    pub fn create(&self) -> Result<()> {
        if !self.is_global {
            self.library
                .project
                .register_fully(self.library.dirs, self.library.variables)?;
        }
        files::create_folder(&self.root)
    }

    /// Where a note is or would be. A link that leads out of the store is refused.
    pub fn file(&self, path: &NotePath) -> Result<PathBuf> {
        let file = self.root.join(path.as_str());
        let Ok(root) = fs::canonicalize(&self.root) else {
            return Ok(file);
        };
        let existing = file
            .ancestors()
            .find(|each| each.symlink_metadata().is_ok())
            .unwrap_or(&self.root);
        if !fs::canonicalize(existing)
            .is_ok_and(|real| real.starts_with(&root) && !real.starts_with(root.join(".git")))
        {
            bail!(
                "{path} leads outside the store, through the link {}; choose another path",
                existing.display()
            );
        }
        Ok(file)
    }

    /// The path that a write would reach, once links inside the store are followed.
    pub fn resolve(&self, path: &NotePath) -> Result<String> {
        let file = self.file(path)?;
        let real = file.ancestors().find_map(|each| {
            Some(
                fs::canonicalize(each)
                    .ok()?
                    .join(file.strip_prefix(each).ok()?),
            )
        });
        let inside = || {
            Some(files::slashed(
                real?
                    .strip_prefix(fs::canonicalize(&self.root).ok()?)
                    .ok()?,
            ))
        };
        Ok(inside().unwrap_or_else(|| path.to_string()))
    }

    /// What the catalog calls the note at `path`.
    pub fn id(&self, path: &str) -> String {
        note_id(self.label(), path)
    }

    /// What the catalog calls the store.
    pub fn label(&self) -> &str {
        let own = if self.is_global { GLOBAL } else { PROJECT };
        self.repository.as_deref().unwrap_or(own)
    }

    /// `None` if there is no such note.
    pub fn read(&self, path: &NotePath) -> Result<Option<String>> {
        let file = self.file(path)?;
        file.exists().then(|| note::read_text(&file)).transpose()
    }

    /// Creates the store, and commits what was edited by hand. Returns warnings.
    pub fn settle(&self) -> Result<Vec<String>> {
        Ok(self.begin()?.commit("Start the store"))
    }

    /// Fails if changes cannot reach the history.
    pub fn check_history(&self) -> Result<()> {
        repository::check(&self.git(), &self.root)
    }

    /// Starts a change. Other writers wait until it is committed or dropped.
    pub(crate) fn begin(&self) -> Result<Change<'_>> {
        if let Some(folder) = &self.repository {
            bail!("{folder} is part of the repository, so its history and its review are git's");
        }
        Change::begin(self)
    }
}
