//! Why a host could not be connected or disconnected, and what to do about it.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}. {fix}.", path.display())]
pub struct InstallError {
    pub path: PathBuf,
    pub cause: String,
    pub fix: &'static str,
}

impl InstallError {
    pub(crate) fn new(path: &Path, cause: impl Display, fix: &'static str) -> Self {
        Self {
            path: path.into(),
            cause: cause.to_string(),
            fix,
        }
    }

    pub(crate) fn content(path: &Path, cause: impl Display) -> Self {
        Self::new(path, cause, "Correct the file, then try again")
    }

    pub(crate) fn io(path: &Path, error: &io::Error) -> Self {
        Self::new(
            path,
            error,
            "Check its permissions and the free space, then try again",
        )
    }
}
