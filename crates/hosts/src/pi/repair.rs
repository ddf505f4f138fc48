//! Rejected turns in pi and omp: an assistant message with the stop reason `error` and no content.

use serde_json::{Value, json};

use super::transcript;
use super::transcript::PiLine;
use crate::Host;
use crate::repair::liveness::runs;
use crate::repair::tail::Step;
use crate::repair::{Dialect, Fate};
use crate::transcript::Transcript;
use crate::transcript::lines::Line;

const LATEST_VERSION: u64 = 3;

pub const DIALECT: Dialect = Dialect {
    step,
    link: transcript::link,
    fate,
    anchor,
    // An older omp file looks just like one of pi's.
    may_hide: |process, host| runs(process, host) || runs(process, Host::Omp),
    listed_session: |_, _| None,
};

fn step(line: &str) -> serde_json::Result<Step> {
    let PiLine {
        kind,
        version,
        mut message,
    } = PiLine::parse(line)?;
    Ok(match (kind.as_str(), message.role.as_str()) {
        ("session", _) if version.as_u64() > Some(LATEST_VERSION) => Step::Newer,
        ("compaction", _) => Step::Compacted,
        ("message", "user") => Step::Prompt(message.content.take_text()),
        // The output of a `!` command goes to the model as the user's.
        ("message", "bashExecution") => {
            Step::Prompt(format!("!{}", message.command.unwrap_or_default()))
        }
        ("message", "toolResult") => Step::ToolResult,
        ("message", "assistant")
            if message.stop_reason.as_deref() == Some("error") && message.content.is_empty() =>
        {
            Step::failed(
                message.error_status,
                &message.error_message.unwrap_or_default(),
            )
        }
        ("message", "assistant") => Step::Reply { message: None },
        _ => Step::Other,
    })
}

/// Only the oldest files have conversation outside the tree.
fn fate(line: &Line) -> Fate {
    let is_conversation = |entry: PiLine| matches!(entry.kind.as_str(), "message" | "compaction");
    if PiLine::parse(&line.text).is_ok_and(is_conversation) {
        Fate::Drop
    } else {
        Fate::Keep
    }
}

fn anchor(_: &Transcript, id: u128, parent: Option<&str>) -> Vec<Value> {
    let id = format!("{:08x}", id as u32);
    let now = format!("{:.3}", jiff::Timestamp::now());
    vec![
        json!({"type": "custom", "customType": "kibitzer:repaired", "id": id, "parentId": parent, "timestamp": now}),
    ]
}
