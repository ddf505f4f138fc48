//! What a format has to supply, and how a file's format is told from its first records.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::branch::Abandoned;
use super::content::Emit;
use super::lines::Lines;
use super::{lines, neutral};
use crate::Host;

/// How far into a file its first known record may be.
const MAX_UNKNOWN_LINES: usize = 1000;
/// How many lines after that may still name the working folder.
const HEADER_LINES: usize = 20;

/// Writes one session of a database, or else its newest, as JSON Lines.
pub type Export = fn(&Path, Option<&str>, &mut dyn io::Write) -> io::Result<()>;

/// How to read one kind of transcript.
#[derive(Debug)]
pub struct Format {
    /// What the record says of its session, if only this format has such a record.
    pub recognize: fn(&Value) -> Option<Header>,
    pub abandoned: fn(&File) -> io::Result<Abandoned>,
    pub reader: fn() -> Box<dyn Reader>,
    /// Finds the working folder from the file's place, for a format that does not name it.
    pub folder: Option<fn(&Path) -> Option<PathBuf>>,
    /// Finds the file in the data folder, for a host whose payloads do not name it.
    pub place: Option<fn(&Path, &Value) -> PathBuf>,
    /// For a host that keeps its sessions in SQLite.
    pub export: Option<Export>,
}

#[derive(Debug, Default)]
pub struct Header {
    pub cwd: Option<PathBuf>,
    pub session: Option<String>,
    pub is_subagent: bool,
}

impl Header {
    pub fn new(cwd: &Value, session: &Value) -> Self {
        Self {
            cwd: cwd.as_str().map(PathBuf::from),
            session: session.as_str().map(String::from),
            is_subagent: false,
        }
    }
}

pub trait Reader {
    fn read(&mut self, line: &str, emit: Emit) -> serde_json::Result<()>;

    /// Gives up whatever was held back.
    fn finish(&mut self, _: Emit) {}
}

/// A host's format, or else the neutral one.
pub fn of(host: Option<Host>) -> &'static Format {
    host.map_or(&neutral::FORMAT, |host| &host.spec().format)
}

pub fn detect(file: &File) -> io::Result<(Option<Host>, Header)> {
    let mut lines = Lines::new(file)?;
    let hosts = [None].into_iter().chain(Host::ALL.map(Some));
    let mut first_fault = None;
    for _ in 0..MAX_UNKNOWN_LINES {
        let Some(line) = lines.next()? else { break };
        let fault = match serde_json::from_str(&line.text) {
            Ok(record) => match hosts
                .clone()
                .find_map(|host| Some((host, (of(host).recognize)(&record)?)))
            {
                Some((host, header)) => return Ok((host, complete(header, of(host), &mut lines)?)),
                None => "it is no record of a known agent".into(),
            },
            Err(error) => lines::fault(&error),
        };
        first_fault.get_or_insert(format!("line {}: {fault}", line.number));
    }
    Err(not_a_transcript(
        first_fault.as_deref().unwrap_or("it is empty"),
    ))
}

pub fn not_a_transcript(cause: &str) -> io::Error {
    io::Error::other(format!(
        "not a transcript ({cause}); give a session file that an agent saved"
    ))
}

fn complete(mut header: Header, format: &Format, lines: &mut Lines) -> io::Result<Header> {
    for _ in 0..HEADER_LINES {
        if header.cwd.is_some() {
            break;
        }
        let Some(line) = lines.next()? else { break };
        if let Some(later) = serde_json::from_str(&line.text)
            .ok()
            .and_then(|record| (format.recognize)(&record))
        {
            header = Header {
                cwd: later.cwd,
                session: header.session.or(later.session),
                is_subagent: header.is_subagent || later.is_subagent,
            };
        }
    }
    Ok(header)
}

/// Parses a record. One whose `type` is not among `known` may use the same keys for other things,
/// and is no fault.
pub fn record<T: DeserializeOwned>(line: &str, known: &[&str]) -> serde_json::Result<Option<T>> {
    #[derive(Deserialize)]
    struct Typed {
        #[serde(rename = "type", alias = "kind", default)]
        kind: Value,
    }
    serde_json::from_str(line).map(Some).or_else(|error| {
        let Typed { kind } = serde_json::from_str(line)?;
        if known.iter().any(|known| kind == *known) {
            Err(error)
        } else {
            Ok(None)
        }
    })
}
