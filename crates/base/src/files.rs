//! File operations that are private to the user and safe against crashes and other processes.

use std::fs::{DirEntry, File, TryLockError};
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};
use std::{fs, io};

use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

pub fn create_folder(folder: &Path) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder).with_context(|| format!("cannot create {}", folder.display()))
}

fn create_parent(file: &Path) -> Result<&Path> {
    let folder = file.parent().unwrap_or(Path::new("."));
    create_folder(folder).map(|()| folder)
}

/// What is in a folder, in no order. One that is missing or cannot be read holds nothing.
pub fn list(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

pub fn list_by_extension(folder: &Path, extension: &str) -> Vec<PathBuf> {
    list(folder).map(|entry| entry.path()).filter(|file| file.extension().is_some_and(|own| own == extension)).collect()
}

pub fn modified(file: &Path) -> Option<SystemTime> {
    fs::metadata(file).and_then(|file| file.modified()).ok()
}

/// Opens a file for appending, and creates it and its folder if need be.
pub fn open_private(file: &Path) -> Result<File> {
    let mut options = File::options();
    options.read(true).append(true).create(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    match options.open(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => create_parent(file).map(|_| options.open(file))?,
        opened => opened,
    }
    .with_context(|| format!("cannot open {}", file.display()))
}

/// Adds a line to a `.jsonl` log. One that has passed `max_bytes` first replaces its predecessor, `.old.jsonl`.
pub fn append_to_log(log: &Path, line: &str, max_bytes: u64) -> Result<()> {
    if fs::metadata(log).is_ok_and(|log| log.len() > max_bytes) {
        let _ = fs::rename(log, log.with_extension("old.jsonl"));
    }
    let written = open_private(log)?.write_all(format!("{line}\n").as_bytes());
    written.with_context(|| format!("cannot write {}", log.display()))
}

/// Replaces a file whole or not at all, and waits for the disk. A link is written through, and the mode stays.
pub fn write(file: &Path, bytes: &[u8]) -> Result<()> {
    replace(file, bytes, true)
}

/// As `write`, without waiting for the disk: for what may be lost to a power cut.
pub fn write_quickly(file: &Path, bytes: &[u8]) -> Result<()> {
    replace(file, bytes, false)
}

fn replace(file: &Path, bytes: &[u8], durable: bool) -> Result<()> {
    let target = fs::canonicalize(file).unwrap_or_else(|_| file.into());
    let folder = create_parent(&target)?;
    let attempt = || -> io::Result<()> {
        let mut draft = tempfile::Builder::new().prefix(".draft-").tempfile_in(folder)?;
        draft.write_all(bytes)?;
        if let Ok(earlier) = fs::metadata(&target) {
            draft.as_file().set_permissions(earlier.permissions())?;
        }
        if durable {
            draft.as_file().sync_all()?;
        }
        Ok(draft.persist(&target).map(drop)?)
    };
    attempt().with_context(|| format!("cannot write {}", file.display()))
}

/// The bytes of a regular file of at most `limit` bytes. A pipe or a device could block for ever.
pub fn read(file: &Path, limit: u64) -> io::Result<Vec<u8>> {
    if !fs::metadata(file)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    read_all(File::open(file)?, limit)
}

pub fn read_all(input: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(io::Error::other(format!("it is larger than the limit of {} KB", limit / 1024)));
    }
    Ok(bytes)
}

/// `None` if the file does not exist.
pub fn read_json<T: DeserializeOwned>(file: &Path) -> Result<Option<T>> {
    let bytes = match fs::read(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        bytes => bytes.with_context(|| format!("cannot read {}", file.display()))?,
    };
    serde_json::from_slice(&bytes).with_context(|| format!("{} is damaged; mend or delete it", file.display()))
}

pub fn write_json(file: &Path, value: &impl Serialize) -> Result<()> {
    write(file, &serde_json::to_vec_pretty(value)?)
}

/// Reads, changes and writes a JSON file, while no other process does.
pub fn update_json<T: Default + Serialize + DeserializeOwned, R>(
    file: &Path,
    change: impl FnOnce(&mut T) -> R,
) -> Result<R> {
    let _lock = Lock::wait(&file.with_extension("lock"), Duration::from_secs(10))?;
    let mut value = read_json(file)?.unwrap_or_default();
    let result = change(&mut value);
    write_json(file, &value).map(|()| result)
}

/// An exclusive lock, which the system frees when its owner dies.
#[derive(Debug)]
pub struct Lock(#[expect(dead_code, reason = "closing the file frees the lock")] File);

impl Lock {
    /// `None` if someone else holds it.
    pub fn take(path: &Path) -> Result<Option<Self>> {
        let file = open_private(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).with_context(|| format!("cannot lock {}", path.display())),
        }
    }

    /// `None` if someone else holds it all that time.
    pub fn take_within(path: &Path, patience: Duration) -> Result<Option<Self>> {
        let start = Instant::now();
        loop {
            let lock = Self::take(path)?;
            if lock.is_some() || start.elapsed() >= patience {
                return Ok(lock);
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    pub fn wait(path: &Path, patience: Duration) -> Result<Self> {
        match Self::take_within(path, patience)? {
            Some(lock) => Ok(lock),
            None => bail!("another Kibitzer process holds {}; try again when it is done", path.display()),
        }
    }
}

/// The first `digits` hex digits of the SHA-256 of `bytes`.
pub fn digest(bytes: impl AsRef<[u8]>, digits: usize) -> String {
    let mut hex = format!("{:x}", Sha256::digest(bytes));
    hex.truncate(digits);
    hex
}

/// A path as text, with `/` between its parts on every platform.
pub fn slashed(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
