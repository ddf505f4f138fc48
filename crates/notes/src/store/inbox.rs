//! Writes that wait for the user's review. The inbox lies beside its store, so it is neither
//! recalled nor shared.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use kibitzer_base::{JsonFile, files, now};
use kibitzer_core::Millis;
use serde::{Deserialize, Serialize};

use super::saving;
use super::saving::Author;
use crate::{NotePath, Store, note};

/// There is at most one for each note: a later write replaces an earlier one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Proposal {
    pub path: String,
    /// `None` proposes to delete the note.
    pub text: Option<String>,
    pub author: Author,
    pub message: String,
    pub time: Millis,
    /// The hash of the note that the writer saw, if there was one.
    base: Option<String>,
}

pub struct Inbox<'a> {
    store: &'a Store<'a>,
    pub folder: PathBuf,
}

impl<'a> Inbox<'a> {
    pub fn of(store: &'a Store<'a>) -> Self {
        Self {
            store,
            folder: store.beside("inbox"),
        }
    }

    pub(crate) fn file(&self, path: &NotePath) -> JsonFile<Proposal> {
        JsonFile::precious(self.folder.join(files::digest(path.as_str(), 24) + ".json"))
    }

    pub fn get(&self, path: &NotePath) -> Result<Option<Proposal>> {
        self.file(path).read()
    }

    /// The oldest first, and a warning for each that cannot be read.
    pub fn list(&self) -> (Vec<Proposal>, Vec<String>) {
        let (mut proposals, mut warnings) = (Vec::<Proposal>::new(), Vec::new());
        for file in files::list_by_extension(&self.folder, "json") {
            match JsonFile::precious(file).read() {
                Ok(proposal) => proposals.extend(proposal),
                Err(error) => warnings.push(format!("{error:#}")),
            }
        }
        proposals.sort_by(|a, b| (a.time, &a.path).cmp(&(b.time, &b.path)));
        (proposals, warnings)
    }

    /// The caller holds the store's lock.
    pub(super) fn propose(
        &self,
        path: &NotePath,
        text: Option<&str>,
        author: Author,
        message: &str,
    ) -> Result<()> {
        if self.store.read(path)?.as_deref() == text {
            return self.file(path).remove();
        }
        let base = self
            .get(path)?
            .map_or_else(|| self.stored_hash(path), |earlier| Ok(earlier.base))?;
        let (text, message) = (text.map(str::to_owned), message.into());
        let proposal = Proposal {
            path: path.to_string(),
            text,
            author,
            message,
            time: now(),
            base,
        };
        self.file(path).write(&proposal)
    }

    /// Takes in a write from another store's inbox.
    pub fn adopt(&self, proposal: &Proposal) -> Result<()> {
        let _change = self.store.begin()?;
        let path = NotePath::new(&proposal.path)?;
        ensure!(
            self.get(&path)?.is_none_or(|own| own.text == proposal.text),
            "another write to that note waits there"
        );
        self.file(&path).write(proposal)
    }

    fn stored_hash(&self, path: &NotePath) -> Result<Option<String>> {
        Ok(self.store.read(path)?.map(|text| note::hash(&text)))
    }

    /// Whether the note has changed since this was proposed, so that accepting would overwrite that
    /// change.
    pub fn is_outdated(&self, proposal: &Proposal) -> Result<bool> {
        let path = NotePath::new(&proposal.path)?;
        Ok(self.stored_hash(&path)? != proposal.base && self.store.read(&path)? != proposal.text)
    }

    /// Makes the proposed write, and returns warnings.
    pub fn accept(&self, proposal: &Proposal) -> Result<Vec<String>> {
        let mut change = self.store.begin()?;
        let path = self.unchanged(proposal)?;
        change.set(&path, proposal.text.as_deref())?;
        self.file(&path).remove()?;
        Ok(change.commit(&saving::signed(&proposal.message, proposal.author)))
    }

    pub fn reject(&self, proposal: &Proposal) -> Result<()> {
        let _change = self.store.begin()?;
        self.file(&self.unchanged(proposal)?).remove()
    }

    /// A decision holds for the text that the user saw.
    fn unchanged(&self, proposal: &Proposal) -> Result<NotePath> {
        let path = NotePath::new(&proposal.path)?;
        ensure!(
            self.get(&path)?.as_ref() == Some(proposal),
            "the write to {path} has just changed; review it again"
        );
        Ok(path)
    }
}
