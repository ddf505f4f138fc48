//! Rejected turns in Claude Code: a made-up assistant line that holds the provider's error.

use std::fs;

use serde_json::{Value, json};

use super::transcript;
use super::transcript::ClaudeLine;
use crate::repair::liveness::runs;
use crate::repair::tail::Step;
use crate::repair::{Dialect, Fate};
use crate::transcript::Transcript;
use crate::transcript::lines::Line;
use crate::{Host, HostDirs};

pub const DIALECT: Dialect = Dialect {
    step,
    link: transcript::link,
    fate,
    anchor,
    may_hide: runs,
    listed_session,
};

/// Bookkeeping that points at the latest turn, or holds a copy of it. Titles, costs and file
/// history are not.
const ABOUT_THE_TURN: &[&str] = &[
    "last-prompt",
    "queue-operation",
    "call-started",
    "api-request",
    "api-request-blob",
    "summary",
];
/// A built-in command such as `/compact` is not sent, and what it did should stay done.
const LOCAL: &[&str] = &["<command-name>", "<local-command-"];

fn step(line: &str) -> serde_json::Result<Step> {
    let mut record = ClaudeLine::parse(line)?;
    Ok(if record.is_sidechain {
        Step::Other
    } else if record.is_reply() {
        Step::Reply {
            message: record.message.id,
        }
    } else if record.is_api_error_message {
        Step::failed(record.api_error_status, &record.message.content.take_text())
    } else if record.starts_turn() {
        let text = record.message.content.take_text();
        if LOCAL.iter().any(|start| text.starts_with(start)) {
            Step::Other
        } else {
            Step::Prompt(text)
        }
    } else if record.kind == "user" && record.message.content.has("tool_result") {
        Step::ToolResult
    } else if record.subtype.as_deref() == Some("compact_boundary") {
        Step::Compacted
    } else {
        Step::Other
    })
}

fn fate(line: &Line) -> Fate {
    let record: Value = serde_json::from_str(&line.text).unwrap_or_default();
    if ABOUT_THE_TURN.iter().any(|kind| record["type"] == *kind) {
        Fate::Drop
    } else {
        Fate::Keep
    }
}

fn anchor(transcript: &Transcript, id: u128, parent: Option<&str>) -> Vec<Value> {
    let uuid = uuid::Builder::from_random_bytes(id.to_be_bytes())
        .into_uuid()
        .to_string();
    let notice = json!({
        "parentUuid": parent,
        "isSidechain": false,
        "type": "system",
        "subtype": "informational",
        "content": "Kibitzer took out a turn that was rejected as too large",
        "level": "notice",
        "uuid": uuid,
        "timestamp": format!("{:.3}", jiff::Timestamp::now()),
        "cwd": transcript.cwd,
        "sessionId": transcript.session,
    });
    vec![
        notice,
        json!({"type": "last-prompt", "leafUuid": uuid, "sessionId": transcript.session}),
    ]
}

fn listed_session(dirs: &HostDirs, process: u32) -> Option<String> {
    let listing = fs::read(
        dirs.data(Host::Claude)
            .join(format!("sessions/{process}.json")),
    )
    .ok()?;
    serde_json::from_slice::<Value>(&listing).ok()?["sessionId"]
        .as_str()
        .map(String::from)
}
