//! File operations that are private to the user and safe against crashes and other processes.

use std::fs::{DirEntry, File};
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use anyhow::{Context, Result, anyhow};
use sha2::{Digest, Sha256};

use crate::{encoding, platform};

/// Makes a folder and those above it, for their owner alone.
pub fn create_folder(folder: &Path) -> Result<()> {
    make_folders(folder).with_context(|| format!("cannot create {}", folder.display()))
}

fn make_folders(folder: &Path) -> io::Result<()> {
    platform::private_folders(&mut fs::DirBuilder::new())
        .recursive(true)
        .create(folder)
}

fn parent(file: &Path) -> &Path {
    file.parent().unwrap_or(Path::new("."))
}

/// What is in a folder, in no order. One that is missing or cannot be read holds nothing.
pub fn list(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

pub fn list_by_extension(folder: &Path, extension: &str) -> Vec<PathBuf> {
    list(folder)
        .map(|entry| entry.path())
        .filter(|file| file.extension().is_some_and(|own| own == extension))
        .collect()
}

pub fn modified(file: &Path) -> Option<SystemTime> {
    fs::metadata(file).and_then(|file| file.modified()).ok()
}

/// Opens a file for appending, and creates it and its folder if need be.
pub fn open_private(file: &Path) -> Result<File> {
    let mut options = File::options();
    platform::private_file(&mut options)
        .read(true)
        .append(true)
        .create(true);
    match options.open(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            make_folders(parent(file)).and_then(|()| options.open(file))
        }
        opened => opened,
    }
    .with_context(|| format!("cannot open {}", file.display()))
}

/// Adds a line to a log. One that has passed `max_bytes` first becomes `NAME.old.EXTENSION`.
pub fn append_to_log(log: &Path, line: &str, max_bytes: u64) -> Result<()> {
    if fs::metadata(log).is_ok_and(|log| log.len() > max_bytes) {
        let _ = fs::rename(
            log,
            log.with_extension(format!(
                "old.{}",
                log.extension().unwrap_or_default().display()
            )),
        );
    }
    let written = open_private(log)?.write_all(format!("{line}\n").as_bytes());
    written.with_context(|| format!("cannot write {}", log.display()))
}

/// Replaces a file whole or not at all, and waits for the disk. A link is written through.
pub fn write(file: &Path, bytes: &[u8]) -> Result<()> {
    replace(file, bytes, true)
}

fn replace(file: &Path, bytes: &[u8], is_durable: bool) -> Result<()> {
    let attempt = || {
        let mut draft = Draft::beside(&fs::canonicalize(file).unwrap_or_else(|_| file.into()))?;
        draft.is_durable = is_durable;
        draft.file().write_all(bytes)?;
        draft.replace_target()
    };
    attempt().with_context(|| format!("cannot write {}", file.display()))
}

/// A file's next content, which takes its place in one step. Dropping it leaves no trace.
pub struct Draft {
    file: tempfile::NamedTempFile,
    target: PathBuf,
    is_durable: bool,
}

impl Draft {
    /// How a draft's name starts.
    pub const PREFIX: &str = ".draft-";

    /// An empty draft, with the mode and owner of `target`, or private if that is new.
    pub fn beside(target: &Path) -> io::Result<Self> {
        make_folders(parent(target))?;
        let file = tempfile::Builder::new()
            .prefix(Self::PREFIX)
            .tempfile_in(parent(target))?;
        if let Ok(old) = fs::metadata(target) {
            platform::copy_owner(&old, file.as_file());
            file.as_file().set_permissions(old.permissions())?;
        }
        Ok(Self {
            file,
            target: target.into(),
            is_durable: true,
        })
    }

    pub fn file(&self) -> &File {
        self.file.as_file()
    }

    pub fn replace_target(self) -> io::Result<()> {
        if self.is_durable {
            self.file().sync_all()?;
        }
        match self.file.persist(&self.target) {
            // A file that is mounted into a container cannot be replaced, only rewritten.
            Err(failure) if failure.error.kind() == ErrorKind::ResourceBusy => {
                fs::copy(&failure.file, &self.target).map(drop)
            }
            result => Ok(result.map(drop)?),
        }
    }

    /// Fails if the target exists.
    pub fn create_target(self) -> io::Result<()> {
        self.file().sync_all()?;
        Ok(self.file.persist_noclobber(&self.target).map(drop)?)
    }
}

/// As `write`, without waiting for the disk: for what may be lost to a power cut.
pub fn write_quickly(file: &Path, bytes: &[u8]) -> Result<()> {
    replace(file, bytes, false)
}

/// The bytes of a regular file of at most `limit` bytes. A pipe or a device could block for ever.
pub fn read(file: &Path, limit: u64) -> io::Result<Vec<u8>> {
    if !fs::metadata(file)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    read_all(File::open(file)?, limit)
}

pub fn read_all(input: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    // From nothing, the buffer would grow through a system call for each doubling.
    let mut bytes = Vec::with_capacity(16 << 10);
    input.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(io::Error::other(format!(
            "it is larger than the limit of {} KB",
            limit / 1024
        )));
    }
    Ok(bytes)
}

/// The first `digits` hex digits of the SHA-256 of `bytes`.
pub fn digest(bytes: impl AsRef<[u8]>, digits: usize) -> String {
    let mut hex = format!("{:x}", Sha256::digest(bytes));
    hex.truncate(digits);
    hex
}

/// A path as text, with `/` between its parts on every platform.
pub fn slashed(path: &Path) -> String {
    path.to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}

/// The text of a regular file of at most `limit` bytes, however it was saved.
pub fn read_text(file: &Path, limit: u64) -> Result<String> {
    let text = || Ok::<_, anyhow::Error>(encoding::decode(&read(file, limit)?)?);
    text().map_err(|cause| anyhow!("cannot read {}: {cause}", file.display()))
}

/// The program of this name in one of the absolute folders of `search_path`.
pub fn find_program(name: &str, search_path: &[PathBuf]) -> Option<PathBuf> {
    let folders =
        std::env::join_paths(search_path.iter().filter(|folder| folder.is_absolute())).ok()?;
    which::which_in_global(name, Some(folders)).ok()?.next()
}

/// Removes a file, if there is one.
pub fn remove(file: &Path) -> Result<()> {
    match fs::remove_file(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result.with_context(|| format!("cannot remove {}", file.display())),
    }
}
