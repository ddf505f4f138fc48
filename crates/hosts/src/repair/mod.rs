//! Frees a session whose last request was rejected for its size, and which the host would send
//! again for ever.

pub(crate) mod liveness;

mod rewrite;
pub(crate) mod tail;

use std::io;
use std::path::{Path, PathBuf};

use kibitzer_base::platform::processes;
use kibitzer_base::platform::processes::Process;
use serde_json::Value;

pub use self::tail::{Piece, PieceKind, Rejection, Verdict};
use self::tail::{Step, Tail};
use crate::transcript::branch::Link;
use crate::transcript::lines::Line;
use crate::transcript::{Transcript, TranscriptError};
use crate::{Host, HostDirs};

/// What repair needs to know of one host's files.
pub(crate) struct Dialect {
    pub step: fn(&str) -> serde_json::Result<Step>,
    pub link: fn(&str) -> serde_json::Result<Link>,
    /// What becomes of a line that comes after the cut and is no node of the tree.
    pub fate: fn(&Line) -> Fate,
    /// Records that make the node `parent` the place where the host goes on, given a number from
    /// which to make an unused id.
    pub anchor: fn(&Transcript, u128, Option<&str>) -> Vec<Value>,
    /// Whether the process is one of the host's that may be in a session without holding its file
    /// open.
    pub may_hide: fn(&Process, Host) -> bool,
    /// The session that the host lists for a process.
    pub listed_session: fn(&HostDirs, u32) -> Option<String>,
}

pub(crate) enum Fate {
    Keep,
    Drop,
    Replace(String),
}

/// A session that has been read to its end.
pub struct Checked {
    pub host: Host,
    pub verdict: Verdict,
    transcript: Transcript,
    dialect: &'static Dialect,
    /// Where the verdict holds up to.
    length: u64,
}

#[derive(Debug)]
pub struct Repaired {
    pub written: PathBuf,
    /// `None` if the original was left in place.
    pub backup: Option<PathBuf>,
    /// `None` if only tool calls were removed.
    pub prompts: Option<PathBuf>,
    pub removed_lines: usize,
}

pub fn check(path: &Path) -> Result<Checked, TranscriptError> {
    let transcript = Transcript::open(path)?;
    let refused = |cause: String| TranscriptError {
        path: path.into(),
        cause,
    };
    let host = transcript.host.ok_or_else(|| {
        refused("a neutral transcript; give a session of pi, omp, Claude Code or Codex".into())
    })?;
    let dialect = host.spec().repair.as_ref().ok_or_else(|| {
        refused(format!(
            "{} gets past a rejected turn by itself; resume it",
            host.title()
        ))
    })?;
    let length = transcript
        .file()
        .metadata()
        .map_err(|error| TranscriptError::new(path, &error))?
        .len();
    let mut tail = Tail::default();
    transcript.live_lines(|line| tail.push(line, (dialect.step)(&line.text)))?;
    Ok(Checked {
        host,
        verdict: tail.verdict().map_err(refused)?,
        transcript,
        dialect,
        length,
    })
}

impl Checked {
    /// The id of a host process that is, or may be, in this session.
    fn live_process(&self, dirs: &HostDirs) -> io::Result<Option<u32>> {
        Ok(liveness::holder(
            self.host,
            &self.transcript,
            dirs,
            &processes::running()?,
        ))
    }

    /// Rewinds to the last good turn, in place or into the new file `output`. The original and the
    /// removed prompts are saved in a new folder under `keep`. Gives `None`, and writes nothing, if
    /// there is nothing to remove.
    pub fn repair(
        &self,
        dirs: &HostDirs,
        keep: &Path,
        output: Option<&Path>,
    ) -> Result<Option<Repaired>, TranscriptError> {
        let Verdict::Rejected(rejection) = &self.verdict else {
            return Ok(None);
        };
        let attempt = || {
            if !self.transcript.is_read_in_place {
                return Err(io::Error::other(
                    "not the UTF-8 JSON Lines file that the agent wrote; give that file",
                ));
            }
            if let Some(id) = self.live_process(dirs)? {
                let host = self.host.title();
                return Err(io::Error::other(format!(
                    "{host} (process {id}) may still be using it; quit that first"
                )));
            }
            rewrite::rewind(self, rejection, keep, output)
        };
        attempt()
            .map(Some)
            .map_err(|error| TranscriptError::new(self.transcript.path(), &error))
    }
}
