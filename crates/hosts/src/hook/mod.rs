//! From a host's payload to signals, and from a reply to the host's format.

use std::path::PathBuf;

use kibitzer_core::reply::Reply;
use kibitzer_core::signal::{Carrier, Signal};

use crate::Host;

/// What one payload says.
#[derive(Debug, Clone, PartialEq)]
pub struct Report {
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
}

#[derive(Debug, thiserror::Error)]
#[error("the payload is not one that {host} sends: {cause}")]
pub struct PayloadError {
    pub host: Host,
    pub cause: String,
}

/// Reads one payload. An event that Kibitzer has no use for gives `None`.
pub fn parse(_host: Host, _payload: &[u8]) -> Result<Option<Report>, PayloadError> {
    Ok(None)
}

/// What to print for the host, if anything.
pub fn render(_host: Host, _report: &Report, _reply: &Reply) -> Option<String> {
    None
}

/// The events that a host with command hooks must send. The others load an extension, which subscribes by itself.
pub fn subscriptions(host: Host) -> &'static [&'static str] {
    match host {
        Host::Claude => &[
            "SessionStart",
            "UserPromptSubmit",
            "PreToolUse",
            "PostToolBatch",
            "SubagentStart",
            "Stop",
            "StopFailure",
            "SessionEnd",
        ],
        Host::Codex => {
            &["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "SubagentStart", "Stop", "SessionEnd"]
        }
        Host::Gemini => &["SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent", "SessionEnd"],
        Host::Pi | Host::Omp | Host::OpenCode => &[],
    }
}
