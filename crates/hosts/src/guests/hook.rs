//! The guests' payloads. Claude Code's settings have no hook after a single call, so the hook
//! before a call carries the hints.

use kibitzer_core::{Carrier, Reply, Signal};
use serde_json::{Value, json};

use crate::Host;
use crate::hook::Report;
use crate::hook::answer::claude_style;
use crate::hook::payload::{WITH_PROMPT, WITH_RESULT, some_text, text};
use crate::tools::text_of;

pub fn read(host: Host, payload: &Value, report: &mut Report) -> Option<Carrier> {
    // Their transcripts have formats of their own.
    report.transcript = None;
    report.subagent = report
        .subagent
        .take()
        .or(some_text(&payload["subagentType"]));
    if host == Host::Cursor {
        from_cursor(payload, report)?;
    }
    Some(match report.event.as_str() {
        "SessionStart" => {
            report.add_start(payload["source"] == "resume", None);
            // Grok Build throws away the context of every hook that is not about a tool.
            if host == Host::Grok {
                Carrier::Nothing
            } else {
                WITH_PROMPT
            }
        }
        "UserPromptSubmit" => {
            report.add_prompt(text(&payload["prompt"]));
            Carrier::Nothing
        }
        "PreToolUse" => {
            let id = &payload["tool_use_id"];
            report.add_call(id, &payload["tool_name"], &payload["tool_input"]);
            if host == Host::Cursor {
                Carrier::Nothing
            } else {
                WITH_RESULT
            }
        }
        // Only Copilot CLI's settings ask for this, and only VS Code reads those.
        "PostToolUse" if host == Host::VsCode => {
            let (id, tool) = (text(&payload["tool_use_id"]), text(&payload["tool_name"]));
            report.add_result(id, tool, text_of(&payload["tool_response"]), false);
            WITH_RESULT
        }
        "Stop" if payload["reason"].as_str().is_none_or(|it| it == "end_turn") => {
            report.add_assistant(text(&payload["lastAssistantMessage"]));
            report.signals.push(Signal::Answered);
            Carrier::Nothing
        }
        "SessionEnd" => {
            report.signals.push(Signal::Ended);
            Carrier::Nothing
        }
        _ => return None,
    })
}

/// Cursor has its own names for events, the session and the folder.
fn from_cursor(payload: &Value, report: &mut Report) -> Option<()> {
    let event = match report.event.as_str() {
        "sessionStart" => "SessionStart",
        "beforeSubmitPrompt" => "UserPromptSubmit",
        "preToolUse" => "PreToolUse",
        "stop" => "Stop",
        "sessionEnd" => "SessionEnd",
        _ => return None,
    };
    report.event = event.into();
    if let Some(id) = some_text(&payload["conversation_id"]) {
        report.session = id;
    }
    if report.cwd.as_os_str().is_empty() {
        report.cwd = text(&payload["workspace_roots"][0]).into();
    }
    Some(())
}

/// Grok Build keeps only 256 characters of a refusal, which the usual wording would use up ahead of
/// the hint.
pub fn grok_answer(report: &Report, reply: &Reply) -> Value {
    let mut reply = reply.clone();
    if let Some(reason) = &mut reply.refusal {
        let hints = reply.recalled.iter().map(|each| each.hint.as_str());
        *reason = format!("{}\n{reason}", hints.collect::<Vec<_>>().join(" "));
    }
    claude_style(report, &reply)
}

/// Cursor takes Claude Code's refusal, but context only under its own key.
pub fn cursor_answer(report: &Report, reply: &Reply) -> Value {
    if reply.refusal.is_some() {
        claude_style(report, reply)
    } else {
        json!({"additional_context": reply.hidden_text()})
    }
}
