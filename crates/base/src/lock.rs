//! Exclusion between processes.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use crate::files;

/// An exclusive lock, which the system frees when its owner dies.
#[derive(Debug)]
pub struct Lock(#[expect(dead_code, reason = "closing the file frees the lock")] File);

impl Lock {
    /// `None` if someone else holds it.
    pub fn take(path: &Path) -> Result<Option<Self>> {
        let file = files::open_private(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => {
                Err(error).with_context(|| format!("cannot lock {}", path.display()))
            }
        }
    }

    /// `None` if someone else holds it all that time.
    pub fn take_within(path: &Path, timeout: Duration) -> Result<Option<Self>> {
        let start = Instant::now();
        loop {
            let lock = Self::take(path)?;
            if lock.is_some() || start.elapsed() >= timeout {
                return Ok(lock);
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    pub fn wait(path: &Path, timeout: Duration) -> Result<Self> {
        match Self::take_within(path, timeout)? {
            Some(lock) => Ok(lock),
            None => bail!(
                "another Kibitzer process holds {}; try again when it is done",
                path.display()
            ),
        }
    }
}
