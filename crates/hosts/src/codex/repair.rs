//! Rejected turns in Codex: a turn that completes with an error.

use serde_json::{Value, json};

use super::transcript::CodexLine;
use crate::repair::tail::Step;
use crate::repair::{Dialect, Fate};
use crate::transcript::branch::Link;
use crate::transcript::lines::Line;

pub const DIALECT: Dialect = Dialect {
    step,
    link: |_| Ok(Link::NoTree),
    fate,
    anchor: |_, _, _| Vec::new(),
    may_hide: |_, _| false,
    listed_session: |_, _| None,
};

fn step(line: &str) -> serde_json::Result<Step> {
    let CodexLine { kind, mut payload } = CodexLine::parse(line)?;
    if let Some(text) = payload.take_prompt() {
        return Ok(Step::Prompt(text));
    }
    let reply = Step::Reply { message: None };
    Ok(match (kind.as_str(), payload.kind.as_str()) {
        ("compacted", _) => Step::Compacted,
        ("event_msg", "task_started" | "turn_started") => Step::TurnStart,
        ("event_msg", "task_complete" | "turn_complete") if !payload.error.is_null() => {
            let status =
                payload.error["codex_error_info"]["http_connection_failed"]["http_status_code"]
                    .as_u64();
            Step::failed(
                status,
                payload.error["message"].as_str().unwrap_or_default(),
            )
        }
        ("event_msg", "error") => Step::failed(None, &payload.message.unwrap_or_default()),
        // The model's text is known by its event, which a compaction's summary doesn't have.
        ("event_msg", "task_complete" | "turn_complete")
            if payload.last_agent_message.is_some() =>
        {
            reply
        }
        ("event_msg", "agent_message" | "turn_aborted") => reply,
        ("event_msg", "item_completed") if payload.item.kind == "AgentMessage" => reply,
        ("response_item", kind) if kind == "reasoning" || kind.ends_with("_call") => reply,
        ("response_item", kind) if kind.ends_with("_output") => Step::ToolResult,
        _ => Step::Other,
    })
}

/// Codex indexes a file with ordinals by byte offset, and loses later turns from that index if the
/// file shrinks. So there a line gives way to an empty token count of the same length.
fn fate(line: &Line) -> Fate {
    let record: Value = serde_json::from_str(&line.text).unwrap_or_default();
    let Some(ordinal) = record.get("ordinal") else {
        return Fate::Drop;
    };
    let payload = json!({"type": "token_count"});
    let filler = json!({"timestamp": record["timestamp"], "ordinal": ordinal, "type": "event_msg", "payload": payload});
    let filler = filler.to_string();
    match ((line.span.end - line.span.start) as usize).checked_sub(filler.len() + 1) {
        Some(spare) => Fate::Replace(filler + &" ".repeat(spare) + "\n"),
        None => Fate::Keep,
    }
}
