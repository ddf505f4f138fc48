//! Copilot CLI's hooks. They give calls no ids, and the reply's text and usage come from the end of
//! the transcript.

use kibitzer_core::{Carrier, Companion, Ending, Reply, Signal};
use serde_json::{Value, json};

use crate::Host;
use crate::hook::answer::claude_style;
use crate::hook::payload::{WITH_PROMPT, WITH_RESULT, is_send_back, some_text, text, tokens};
use crate::hook::{Report, tail};

pub fn read(_: Host, payload: &Value, report: &mut Report) -> Option<Carrier> {
    // A subagent's hooks come under its own id.
    if let Some(parent) = some_text(&payload["parent_agent_id"]) {
        report.session = parent;
    }
    let tool = text(&payload["tool_name"]);
    Some(match text(&payload["hook_event_name"]) {
        "SessionStart" => {
            report.add_start(payload["source"] == "resume", None);
            Carrier::Screen
        }
        "UserPromptSubmit" if is_send_back(text(&payload["prompt"])) => WITH_RESULT,
        "UserPromptSubmit" => {
            if report.subagent.is_some() {
                report.add_start(false, None);
            }
            report.add_prompt(text(&payload["prompt"]));
            WITH_PROMPT
        }
        "PreToolUse" => {
            tell_latest(report);
            report.add_call(&Value::Null, &payload["tool_name"], &payload["tool_input"]);
            Carrier::Nothing
        }
        "PostToolUse" => {
            // The transcript may have lagged before the call.
            tell_latest(report);
            let result = &payload["tool_result"];
            let output = text(&result["text_result_for_llm"]);
            let failed = result["result_type"] != "success" || has_failed(output);
            report.add_result("", tool, output.into(), failed);
            WITH_RESULT
        }
        "PostToolUseFailure" => {
            tell_latest(report);
            report.add_result("", tool, text(&payload["error"]).into(), true);
            WITH_RESULT
        }
        // The summary is written in the background, and replaces only what came before this.
        "PreCompact" => {
            report.signals.push(Signal::Compacted);
            Carrier::Nothing
        }
        "Stop" => {
            tell_latest(report);
            report.signals.push(Signal::Answered);
            Carrier::Screen
        }
        "ErrorOccurred" => {
            let error = some_text(&payload["error"]["message"]).or(some_text(&payload["error"]))?;
            report.add_companion(Companion::Ending(Ending::failed(error)));
            Carrier::Nothing
        }
        "SessionEnd" => {
            report.signals.push(Signal::Ended);
            Carrier::Nothing
        }
        _ => return None,
    })
}

/// A command that fails still counts as a success of the shell tool, whose last line has its code.
pub(super) fn has_failed(output: &str) -> bool {
    let last = output.lines().next_back().unwrap_or_default();
    last.starts_with('<')
        && last
            .rsplit_once("exit code ")
            .is_some_and(|(_, code)| code != "0>")
}

/// The notice goes on a line of its own, ahead of the answer.
pub fn answer(report: &Report, reply: &Reply) -> Value {
    let progress = reply
        .notice_text()
        .map(|notice| json!({"type": "progress", "message": notice}));
    if let Some(reason) = &reply.send_back {
        return json!([progress, {"decision": "block", "reason": reason}]);
    }
    let mut specific = claude_style(report, reply)["hookSpecificOutput"].take();
    if let Some(fields) = specific.as_object_mut() {
        fields.remove("hookEventName");
    }
    json!([progress, specific])
}

/// Adds the model's latest reply to the current prompt. Subagents write to their parent's file.
fn tell_latest(report: &mut Report) {
    let marks = &[
        r#""type":"assistant.message""#,
        r#""type":"session.usage_record""#,
        r#""type":"user.message""#,
    ];
    let agent = report.subagent.clone();
    let mut own = tail::records(report.transcript.as_deref(), marks)
        .filter(|record| record["agentId"].as_str() == agent.as_deref())
        .skip_while(|record| record["type"] == "session.usage_record");
    let Some(reply) = own.next().filter(|it| it["type"] == "assistant.message") else {
        return;
    };
    report.add_assistant(text(&reply["data"]["content"]));
    let usage = own.next().unwrap_or_default();
    let used = tokens(&usage["data"]["usage"], &["inputTokens", "outputTokens"]);
    report.add_usage(used, None);
}
