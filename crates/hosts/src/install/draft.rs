//! One host's edits, held in memory until all of them are known to work.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;

use super::receipt::{Origin, Receipt};
use super::{InstallError, Result, disk, json};

const BOM: &str = "\u{feff}";

/// Text by real path; `None` is a file that is absent.
pub type Files = BTreeMap<PathBuf, Option<String>>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Update,
    Remove,
}

#[derive(Debug, Clone, Serialize)]
pub struct Change {
    pub path: PathBuf,
    pub action: Action,
    /// One line for each entry that is set or removed. The user's own settings are never quoted.
    pub edits: Vec<String>,
}

/// A settings file while it is edited.
#[derive(Debug, Default)]
pub struct Sheet {
    pub text: String,
    pub origin: Origin,
    pub edits: Vec<String>,
}

impl Sheet {
    pub fn line_end(&self) -> &'static str {
        if self
            .text
            .split_once('\n')
            .is_some_and(|(line, _)| line.ends_with('\r'))
        {
            "\r\n"
        } else {
            "\n"
        }
    }
}

#[derive(Debug)]
struct Entry {
    shown: PathBuf,
    write: disk::Write,
    edits: Vec<String>,
}

#[derive(Debug)]
pub struct Draft {
    underlay: Files,
    entries: Vec<Entry>,
    receipt_path: PathBuf,
    pub(super) receipt: Receipt,
    pub(super) notes: Vec<String>,
}

impl Draft {
    /// `underlay` is read in place of the disk.
    pub(super) fn new(receipt_path: &Path, underlay: Files) -> Self {
        let (entries, notes, receipt) = Default::default();
        let mut draft = Self {
            underlay,
            entries,
            receipt_path: receipt_path.into(),
            receipt,
            notes,
        };
        let saved = draft.read(receipt_path).ok().flatten();
        draft.receipt = saved
            .and_then(|text| serde_json::from_str(&text).ok())
            .unwrap_or_default();
        draft
    }

    pub fn read(&self, path: &Path) -> Result<Option<String>> {
        let real = disk::resolve(path);
        let drafted = self
            .entries
            .iter()
            .find(|entry| entry.write.path == real)
            .map(|entry| &entry.write.after);
        drafted
            .or_else(|| self.underlay.get(&real))
            .map_or_else(|| disk::read(path), |text| Ok(text.clone()))
    }

    /// A JSON settings file as a value, which is null if the file is absent.
    pub fn read_json(&self, path: &Path) -> Result<Value> {
        let text = self.read(path)?.unwrap_or_default();
        json::parse(text.trim_start_matches(BOM))
            .map_err(|cause| InstallError::content(path, cause))
    }

    pub(super) fn write(
        &mut self,
        path: &Path,
        after: Option<String>,
        edits: Vec<String>,
    ) -> Result<()> {
        let real = disk::resolve(path);
        if let Some(entry) = self
            .entries
            .iter_mut()
            .find(|entry| entry.write.path == real)
        {
            entry.write.after = after;
            entry.edits.extend(edits);
        } else {
            if after.is_some() {
                self.receipt.folders.extend(disk::missing_folders(&real));
            }
            let write = disk::Write {
                path: real,
                before: self.read(path)?,
                after,
            };
            self.entries.push(Entry {
                shown: path.into(),
                write,
                edits,
            });
        }
        Ok(())
    }

    /// Runs `edit` on a settings file, which need not exist. A file that Kibitzer made goes when it
    /// is empty again.
    pub(super) fn edit(
        &mut self,
        path: &Path,
        edit: impl FnOnce(&mut Sheet) -> std::result::Result<(), String>,
    ) -> Result<()> {
        let (before, real) = (self.read(path)?, disk::resolve(path));
        let text = before.as_deref().unwrap_or_default();
        let (bom, text) = text.split_at(if text.starts_with(BOM) { BOM.len() } else { 0 });
        let origin = match before {
            Some(_) => self.receipt.files.get(&real).cloned().unwrap_or_default(),
            None => Origin {
                created: true,
                ..Origin::default()
            },
        };
        let mut sheet = Sheet {
            text: text.into(),
            origin,
            edits: Vec::new(),
        };
        edit(&mut sheet).map_err(|cause| InstallError::content(path, cause))?;
        if sheet.edits.is_empty() {
            return Ok(());
        }
        let spent = sheet.origin.created && matches!(sheet.text.trim(), "" | "{}");
        self.receipt.files.insert(real, sheet.origin);
        self.write(
            path,
            (!spent).then(|| format!("{bom}{}", sheet.text)),
            sheet.edits,
        )
    }

    pub(super) fn changes(&self) -> Vec<Change> {
        let change = |Entry {
                          shown,
                          write,
                          edits,
                      }: &Entry| {
            let action = match (&write.before, &write.after) {
                (before, after) if before == after => return None,
                (None, _) => Action::Create,
                (_, None) => Action::Remove,
                _ => Action::Update,
            };
            Some(Change {
                path: shown.clone(),
                action,
                edits: edits.clone(),
            })
        };
        self.entries.iter().filter_map(change).collect()
    }

    pub(super) fn into_files(mut self) -> Result<Files> {
        Ok(self
            .take_writes()?
            .into_iter()
            .map(|write| (write.path, write.after))
            .collect())
    }

    pub(super) fn commit(mut self) -> Result<()> {
        disk::apply(&self.take_writes()?, &self.receipt.folders)
    }

    fn take_writes(&mut self) -> Result<Vec<disk::Write>> {
        let path = disk::resolve(&self.receipt_path);
        let mut after = None;
        if self.receipt.connected().next().is_some() {
            self.receipt.folders.extend(disk::missing_folders(&path));
            let text = serde_json::to_string_pretty(&self.receipt);
            after = Some(text.map_err(|cause| {
                InstallError::new(&path, cause, "Use folder names that are Unicode")
            })?);
        }
        // The receipt goes first, so that an install which is killed halfway can still be taken
        // back.
        let receipt = disk::Write {
            before: self.read(&path)?,
            after,
            path,
        };
        let writes = [receipt]
            .into_iter()
            .chain(self.entries.drain(..).map(|entry| entry.write));
        Ok(writes.filter(|write| write.before != write.after).collect())
    }
}
