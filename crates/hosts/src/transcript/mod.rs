//! Reads a saved session of any host as the signals that its hooks would have sent.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use kibitzer_core::signal::Signal;

use crate::{Host, HostDirs};

#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct TranscriptError {
    pub path: PathBuf,
    pub cause: String,
}

/// A transcript whose format is known.
#[derive(Debug)]
pub struct Transcript {
    /// `None` for the neutral format.
    pub host: Option<Host>,
    /// Where the agent worked, if the file says.
    pub cwd: Option<PathBuf>,
    pub session: Option<String>,
}

impl Transcript {
    pub fn open(path: &Path) -> Result<Self, TranscriptError> {
        Err(TranscriptError { path: path.into(), cause: "not a transcript".into() })
    }

    /// Streams the live branch, and returns warnings about lines that it had to skip.
    pub fn read(&self, _visit: &mut dyn FnMut(Signal)) -> Result<Vec<String>, TranscriptError> {
        Ok(Vec::new())
    }
}

/// A past session that a host has saved.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Saved {
    pub host: Host,
    /// The id that the host gives to hooks.
    pub session: String,
    pub path: PathBuf,
    pub modified: SystemTime,
}

impl Saved {
    pub fn open(&self) -> Result<Transcript, TranscriptError> {
        Transcript::open(&self.path)
    }
}

/// Every host's sessions that ran in or under one of `roots`, newest first.
pub fn find(_dirs: &HostDirs, _roots: &[PathBuf]) -> Vec<Saved> {
    Vec::new()
}
