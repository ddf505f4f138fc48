//! The queue: one append-only file for each session or retained fact.
//!
//! It is apart from the session's database, which may be swept or replaced. Hooks append without a
//! lock, and only the sender writes the progress that is kept beside each file.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use kibitzer_base::{DAY, JsonFile, files, millis, now};
use kibitzer_core::{Millis, Redacted};
use serde::{Deserialize, Serialize};

use super::folder;
use super::packing::Progress;
use super::scope::Bank;
use crate::app::App;

/// A spool that has been delivered is kept this long, so that a resumed session adds to the same
/// document.
const KEPT: Millis = 7 * DAY;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    /// The first line. A later change of the settings does not move what was said to another bank.
    For(Bank),
    Said(Speech),
    /// All that is above should be sent.
    Due,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Speech {
    pub at: Millis,
    pub by: Speaker,
    pub text: Redacted,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Speaker {
    User,
    Assistant,
    /// The agent, through the `retain` tool.
    Tool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Spool {
    /// The session's name, or the fact's.
    pub name: String,
    pub bank: Bank,
    file: PathBuf,
}

impl Spool {
    pub fn new(app: &App, name: &str) -> Self {
        let bank = Bank::of(app);
        Self {
            file: Self::folder(app).join(format!("{name}.{}.jsonl", bank.digest())),
            name: name.into(),
            bank,
        }
    }

    pub fn folder(app: &App) -> PathBuf {
        folder(app).join("spools")
    }

    /// The spools that hold something which the server has not confirmed.
    pub fn unsent(app: &App) -> Vec<Self> {
        let open = |file: PathBuf| {
            let name = file.file_stem()?.to_str()?.rsplit_once('.')?.0.to_owned();
            let spool = Self {
                name,
                bank: Bank::of(app),
                file,
            };
            if spool.is_sent() {
                return None;
            }
            let named = entries(&spool.bytes().ok()?).find_map(|(_, entry)| match entry {
                Entry::For(bank) => Some(bank),
                _ => None,
            });
            Some(Self {
                bank: named.unwrap_or(spool.bank),
                ..spool
            })
        };
        Self::files(app).into_iter().filter_map(open).collect()
    }

    /// Removes what was delivered long ago.
    pub fn sweep(app: &App) {
        for file in Self::files(app) {
            let is_old = files::modified(&file).is_some_and(|at| now() - millis(at) > KEPT);
            let spool = Self {
                name: String::new(),
                bank: Bank::of(app),
                file,
            };
            if is_old && spool.is_sent() && fs::remove_file(&spool.file).is_ok() {
                let _ = spool.progress_file().remove();
            }
        }
    }

    fn files(app: &App) -> Vec<PathBuf> {
        let mut files = files::list_by_extension(&Self::folder(app), "jsonl");
        files.sort();
        files
    }

    pub fn exists(&self) -> bool {
        self.file.exists()
    }

    /// Whether nothing has been added since the last `Due`.
    pub fn is_due(&self) -> bool {
        self.bytes()
            .is_ok_and(|bytes| entries(&bytes).last() == Some((bytes.len(), Entry::Due)))
    }

    fn is_sent(&self) -> bool {
        let progress = self.progress();
        progress.parcel.is_none()
            && fs::metadata(&self.file).is_ok_and(|file| file.len() == progress.packed as u64)
    }

    /// Adds the entries in one write. It starts a fresh line, in case an earlier write was cut
    /// short.
    pub fn append(&self, entries: &[Entry]) -> Result<()> {
        let mut file = files::open_private(&self.file)?;
        let header = (file.metadata()?.len() == 0).then(|| Entry::For(self.bank.clone()));
        let mut lines = vec![b'\n'];
        for entry in header.iter().chain(entries) {
            serde_json::to_writer(&mut lines, entry)?;
            lines.push(b'\n');
        }
        file.write_all(&lines)
            .with_context(|| format!("cannot write {}", self.file.display()))
    }

    pub fn bytes(&self) -> Result<Vec<u8>> {
        match fs::read(&self.file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            bytes => bytes.with_context(|| format!("cannot read {}", self.file.display())),
        }
    }

    /// Without a readable record, everything is sent again as a new document.
    pub fn progress(&self) -> Progress {
        self.progress_file().load().unwrap_or_default()
    }

    pub fn progress_file(&self) -> JsonFile<Progress> {
        JsonFile::disposable(self.file.with_extension("json"))
    }
}

/// Each whole entry, with the offset at which it ends.
pub fn entries(bytes: &[u8]) -> impl Iterator<Item = (usize, Entry)> {
    let mut end = 0;
    bytes
        .split_inclusive(|&byte| byte == b'\n')
        .filter_map(move |line| {
            end += line.len();
            Some((end, serde_json::from_slice(line.strip_suffix(b"\n")?).ok()?))
        })
}
