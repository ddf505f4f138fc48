//! The parts of an answer that hosts share.

use kibitzer_core::Reply;
use serde_json::{Value, json};

use super::Report;

/// The format that Claude Code introduced and Codex took over. No answer ever allows a call.
pub fn claude_style(report: &Report, reply: &Reply) -> Value {
    if let Some(reason) = &reply.send_back {
        return json!({"decision": "block", "reason": reason, "systemMessage": reply.notice_text()});
    }
    let specific = match for_the_model(reply) {
        _ if let Some(question) = &reply.question
            && report.event == "PreToolUse" =>
        {
            json!({
                "hookEventName": report.event, "permissionDecision": "ask",
                "permissionDecisionReason": format!("Kibitzer: {question}"),
            })
        }
        Some(reason) if reply.refusal.is_some() && report.event == "PreToolUse" => {
            json!({"hookEventName": report.event, "permissionDecision": "deny", "permissionDecisionReason": reason})
        }
        Some(text) => json!({"hookEventName": report.event, "additionalContext": text}),
        None => Value::Null,
    };
    json!({"hookSpecificOutput": specific, "systemMessage": reply.notice_text()})
}

/// All text for the model. A refused call may have no result event, so its reason takes the hidden
/// text along.
pub fn for_the_model(reply: &Reply) -> Option<String> {
    [reply.refusal.clone(), reply.hidden_text()]
        .into_iter()
        .flatten()
        .reduce(|first, rest| format!("{first}\n{rest}"))
}
