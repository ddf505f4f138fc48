//! Reads a saved session of any host as the signals that its hooks would have sent.
//!
//! Every input first becomes a file of UTF-8 JSON Lines (`source`). One pass from the end finds the
//! stretches that the user rewound (`branch`), and one from the start reads the rest, so memory
//! holds a line and not the file.

pub(crate) mod branch;
pub(crate) mod content;
mod document;
pub(crate) mod find;
pub(crate) mod format;
pub(crate) mod lines;
pub(crate) mod neutral;
mod source;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use kibitzer_core::Signal;

pub use self::find::{Saved, find};
use self::format::Format;
use self::lines::{Line, Lines};
use self::source::Source;
use crate::Host;

/// Damaged lines past this many are counted, not listed.
const MAX_WARNINGS: usize = 10;
/// Holds a header, even one that quotes the agent's instructions.
const START_BYTES: u64 = 256 << 10;

#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct TranscriptError {
    pub path: PathBuf,
    pub cause: String,
}

impl TranscriptError {
    pub(crate) fn new(path: &Path, error: &io::Error) -> Self {
        let cause = match error.kind() {
            io::ErrorKind::NotFound => "no such file; check the path".into(),
            io::ErrorKind::PermissionDenied => "permission denied; check its owner and mode".into(),
            _ => error.to_string(),
        };
        Self {
            path: path.into(),
            cause,
        }
    }
}

/// A transcript whose format is known.
#[derive(Debug)]
pub struct Transcript {
    /// `None` for the neutral format.
    pub host: Option<Host>,
    /// Where the agent worked, if the file says.
    pub cwd: Option<PathBuf>,
    pub session: Option<String>,
    pub(crate) is_read_in_place: bool,
    pub is_subagent: bool,
    path: PathBuf,
    format: &'static Format,
    lines: File,
}

impl Transcript {
    pub fn open(path: &Path) -> Result<Self, TranscriptError> {
        Self::open_session(path, None)
    }

    /// Good for its header only: little of a compressed file is unpacked.
    fn open_start(path: &Path) -> Result<Self, TranscriptError> {
        Self::from_source(path, source::open(path, None, START_BYTES))
    }

    /// `session` chooses among the sessions of a database.
    pub fn open_session(path: &Path, session: Option<&str>) -> Result<Self, TranscriptError> {
        Self::from_source(path, source::open(path, session, u64::MAX))
    }

    fn from_source(path: &Path, source: io::Result<Source>) -> Result<Self, TranscriptError> {
        let failed = |error| TranscriptError::new(path, &error);
        let Source { lines, is_copy } = source.map_err(failed)?;
        let (host, header) = format::detect(&lines).map_err(failed)?;
        let format = format::of(host);

        Ok(Self {
            host,
            cwd: format.folder.map_or(header.cwd, |folder| folder(path)),
            session: header.session,
            is_read_in_place: !is_copy,
            is_subagent: header.is_subagent,
            path: path.into(),
            format,
            lines,
        })
    }

    /// Streams the live branch, and returns warnings about lines that it had to skip.
    pub fn read(&self, visit: &mut dyn FnMut(Signal)) -> Result<Vec<String>, TranscriptError> {
        let mut reader = (self.format.reader)();
        let (mut warnings, mut damaged) = (Vec::new(), 0);
        self.live_lines(|line| {
            if let Err(error) = reader.read(&line.text, visit)
                && !line.is_cut_off()
            {
                damaged += 1;
                if damaged <= MAX_WARNINGS {
                    warnings.push(format!(
                        "line {} was skipped: {}",
                        line.number,
                        lines::fault(&error)
                    ));
                }
            }
        })?;
        reader.finish(visit);
        if damaged > MAX_WARNINGS {
            warnings.push(format!(
                "{} more damaged lines were skipped",
                damaged - MAX_WARNINGS
            ));
        }
        Ok(warnings)
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn file(&self) -> &File {
        &self.lines
    }

    pub(crate) fn live_lines(&self, mut visit: impl FnMut(&Line)) -> Result<(), TranscriptError> {
        let failed = |error| TranscriptError::new(&self.path, &error);
        let mut abandoned = (self.format.abandoned)(&self.lines).map_err(failed)?;
        let mut lines = Lines::new(&self.lines).map_err(failed)?;
        while let Some(line) = lines.next().map_err(failed)? {
            if !abandoned.covers(line.span.start) {
                visit(&line);
            }
        }
        Ok(())
    }
}
