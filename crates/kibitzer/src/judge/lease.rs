//! The machine's wake slots, first come first served.
//!
//! Each session in line holds a lock on a numbered file, and the first few have the slots. The
//! system frees a dead owner's lock, and the next one to look removes its file.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use kibitzer_base::{Dirs, Lock, files};

const TIMEOUT: Duration = Duration::from_secs(30);

/// A place in line, given up when it is dropped.
#[derive(Debug)]
pub struct Ticket {
    folder: PathBuf,
    number: u64,
    _lock: Lock,
}

impl Ticket {
    pub fn take(dirs: &Dirs) -> Result<Self> {
        let folder = dirs.state.join("recall/line");
        let _alone = Lock::wait(&folder.with_extension("lock"), TIMEOUT)?;
        let number = living(&folder, None)?
            .into_iter()
            .max()
            .map_or(0, |last| last + 1);
        Ok(Self {
            _lock: Lock::wait(&folder.join(number.to_string()), TIMEOUT)?,
            folder,
            number,
        })
    }

    pub fn has_slot(&self, slots: u64) -> Result<bool> {
        let _alone = Lock::wait(&self.folder.with_extension("lock"), TIMEOUT)?;
        let ahead = living(&self.folder, Some(self.number))?
            .into_iter()
            .filter(|&number| number < self.number);
        Ok((ahead.count() as u64) < slots)
    }
}

/// The numbers of the other tickets that still have an owner.
fn living(folder: &Path, own: Option<u64>) -> Result<Vec<u64>> {
    let mut numbers = Vec::new();
    for entry in files::list(folder) {
        let Some(number) = entry
            .file_name()
            .to_string_lossy()
            .parse()
            .ok()
            .filter(|&number| Some(number) != own)
        else {
            continue;
        };
        match Lock::take(&entry.path())? {
            Some(_) => fs::remove_file(entry.path())?,
            None => numbers.push(number),
        }
    }
    Ok(numbers)
}
