//! From a host's payload to signals, and from a reply to the host's format.

pub(crate) mod answer;
pub(crate) mod payload;
pub(crate) mod tail;

use std::path::PathBuf;

use kibitzer_core::{Carrier, Reply, Signal};
use serde_json::Value;

pub use self::payload::decode;
use crate::{Host, HostDirs};

/// What one payload says.
#[derive(Debug, Clone, PartialEq)]
pub struct Report {
    /// Who sent it, which may be a guest of the host whose hook ran.
    pub host: Host,
    /// The host's name for the event.
    pub event: String,
    /// The host's id for the session.
    pub session: String,
    /// Set when a subagent acts under its parent's session id.
    pub subagent: Option<String>,
    pub cwd: PathBuf,
    pub transcript: Option<PathBuf>,
    pub signals: Vec<Signal>,
    pub carrier: Carrier,
    /// Whether a person is known to be watching a terminal UI.
    pub interactive: bool,
    /// Whether it is known that nobody could answer a dialog.
    pub unattended: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("the payload is not one that {host} sends: {cause}")]
pub struct PayloadError {
    pub host: Host,
    pub cause: String,
}

/// Reads one payload to the hook of `host`. An event that Kibitzer has no use for, or that another
/// hook serves, gives `None`.
pub fn parse(host: Host, payload: &[u8], dirs: &HostDirs) -> Result<Option<Report>, PayloadError> {
    let fault = |cause| PayloadError { host, cause };
    let payload = payload::decode(payload).map_err(fault)?;
    let Some(host) = host.sender(&payload, dirs) else {
        return Ok(None);
    };
    let mut report = payload::envelope(host, &payload).map_err(fault)?;
    if let Some(place) = host.spec().format.place {
        report
            .transcript
            .get_or_insert_with(|| place(&dirs.data(host), &payload));
    }
    let carrier = (host.spec().read)(host, &payload, &mut report);
    match carrier {
        Some(_) if report.session.is_empty() => Err(fault("it has no `session_id`".into())),
        carrier => Ok(carrier.map(|carrier| Report { carrier, ..report })),
    }
}

/// What to print for the host, if anything. Even an empty reply may have to take down a pinned
/// error.
pub fn render(host: Host, report: &Report, reply: &Reply) -> Option<String> {
    match (host.spec().answer)(report, reply) {
        // Several objects, one to a line.
        Value::Array(answers) => answers
            .into_iter()
            .filter_map(line)
            .reduce(|a, b| a + "\n" + &b),
        answer => line(answer),
    }
}

fn line(mut answer: Value) -> Option<String> {
    let fields = answer.as_object_mut()?;
    fields.retain(|_, value| {
        !value.is_null() && value.as_array().is_none_or(|list| !list.is_empty())
    });
    (!fields.is_empty()).then(|| answer.to_string())
}

#[cfg(test)]
mod tests;
