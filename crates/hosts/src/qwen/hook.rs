//! Qwen Code's hooks, which have Claude Code's names and answers but payloads of their own. The
//! reply's text and usage come from the end of the transcript.

use kibitzer_core::{Carrier, Companion, Ending, Signal};
use serde_json::Value;

use super::transcript::{output, said};
use crate::Host;
use crate::hook::payload::{WITH_PROMPT, WITH_RESULT, is_send_back, list, some_text, text, tokens};
use crate::hook::{Report, tail};

pub fn read(_: Host, payload: &Value, report: &mut Report) -> Option<Carrier> {
    // The file that a subagent's payloads name is its parent's.
    if report.subagent.is_some() {
        report.transcript = None;
    }
    Some(match text(&payload["hook_event_name"]) {
        // Context given here would change the system prompt.
        "SessionStart" if payload["source"] != "compact" => {
            report.add_start(payload["source"] == "resume", None);
            Carrier::Nothing
        }
        "SubagentStart" if report.subagent.is_some() => {
            report.add_start(false, None);
            WITH_PROMPT
        }
        "UserPromptSubmit" if is_send_back(text(&payload["prompt"])) => WITH_RESULT,
        // It also comes with no prompt, whenever results go back to the model.
        "UserPromptSubmit" => {
            report.add_prompt(&some_text(&payload["prompt"])?);
            WITH_PROMPT
        }
        // The transcript may not have the text by the time of its call.
        "MessageDisplay" => {
            if payload["is_final"] == true {
                let shown = text(&payload["displayed_text"]);
                report.signals.push(Signal::Draft(shown.into()));
            }
            Carrier::Nothing
        }
        "PreToolUse" => {
            tell_latest(report);
            add_call(report, payload);
            Carrier::Nothing
        }
        "PostToolBatch" => {
            tell_latest(report);
            let calls = list(&payload["tool_calls"]);
            // A call with invalid arguments has had no hook of its own.
            calls.iter().for_each(|call| add_call(report, call));
            for call in calls {
                let response = &call["tool_response"]["response_parts"][0]["functionResponse"];
                let (id, tool) = (text(&call["tool_call_id"]), text(&call["tool_name"]));
                report.add_result(id, tool, output(response), call["status"] != "success");
            }
            WITH_RESULT
        }
        "PostCompact" => {
            report.signals.push(Signal::Compacted);
            Carrier::Nothing
        }
        "Stop" => {
            report.add_assistant(text(&payload["last_assistant_message"]));
            let window = payload["context_limit"].as_u64();
            report.add_usage(tokens(payload, &["input_tokens"]), window);
            report.signals.push(Signal::Answered);
            Carrier::Screen
        }
        "StopFailure" => {
            let error = some_text(&payload["error_details"]).or(some_text(&payload["error"]))?;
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

/// `tool_use_id` differs from one hook to the next, and `tool_call_id` does not.
fn add_call(report: &mut Report, call: &Value) {
    report.add_call(
        &call["tool_call_id"],
        &call["tool_name"],
        &call["tool_input"],
    );
}

/// Adds the model's latest reply to the current prompt.
fn tell_latest(report: &mut Report) {
    let marks = &[r#""type":"assistant""#, r#""type":"user""#];
    let latest = tail::records(report.transcript.as_deref(), marks)
        .find(|record| record["type"] == "assistant" || record["type"] == "user");
    if let Some(reply) = latest.filter(|record| record["type"] == "assistant") {
        report.add_assistant(&said(&reply["message"]));
        let used = tokens(&reply["usageMetadata"], &["totalTokenCount"]);
        report.add_usage(used, reply["contextWindowSize"].as_u64());
    }
}
