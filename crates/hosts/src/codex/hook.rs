//! Codex's hooks. The reply's text, usage and errors come from the end of the transcript.

use kibitzer_core::{Action, Carrier, Companion, Ending, Event, Signal};
use serde_json::Value;

use crate::hook::payload::{WITH_PROMPT, WITH_RESULT, some_text, text, tokens};
use crate::hook::{Report, tail};
use crate::tools::text_of;
use crate::{Host, tools};

pub fn read(_: Host, payload: &Value, report: &mut Report) -> Option<Carrier> {
    let (id, tool) = (text(&payload["tool_use_id"]), text(&payload["tool_name"]));
    Some(match text(&payload["hook_event_name"]) {
        "SessionStart" if payload["source"] == "compact" => {
            report.signals.push(Signal::Compacted);
            WITH_RESULT
        }
        "SessionStart" => {
            report.add_start(payload["source"] == "resume", usage(report).0);
            Carrier::Screen
        }
        "SubagentStart" if report.subagent.is_some() => {
            report.add_start(false, None);
            WITH_PROMPT
        }
        "UserPromptSubmit" => {
            add_failure(report);
            report.add_prompt(text(&payload["prompt"]));
            WITH_PROMPT
        }
        // A failed patch, or a command that is still running, has no hook after it. So this one
        // carries too.
        "PreToolUse" => {
            latest_texts(report)
                .iter()
                .rev()
                .for_each(|text| report.add_assistant(text));
            let call = tools::call(id, tool, &payload["tool_input"]);
            if !is_asked_again(&call, payload) {
                report.add(call);
            }
            add_usage(report);
            WITH_RESULT
        }
        "PostToolUse" => {
            let response = &payload["tool_response"];
            let output = text_of(response.get("content").unwrap_or(response));
            report.add_result(id, tool, output, response["isError"] == true);
            add_usage(report);
            WITH_RESULT
        }
        "Stop" => {
            latest_texts(report)
                .iter()
                .rev()
                .for_each(|text| report.add_assistant(text));
            report.add_assistant(text(&payload["last_assistant_message"]));
            add_usage(report);
            report.signals.push(Signal::Answered);
            report.interactive = is_interactive(report);
            report.screen_if_watched()
        }
        "SessionEnd" => {
            add_failure(report);
            report.signals.push(Signal::Ended);
            Carrier::Nothing
        }
        _ => return None,
    })
}

/// Codex takes a patch in a here-document away from the shell, and asks about it again as
/// `apply_patch`.
fn is_asked_again(call: &Event, payload: &Value) -> bool {
    matches!(call, Event::ToolCall { tool, action: Action::Edit { .. }, .. } if tool == "Bash")
        && text(&payload["tool_input"]["command"])
            .lines()
            .next()
            .is_some_and(|line| line.contains("<<"))
}

/// The messages of the model's latest reply, last first.
fn latest_texts(report: &Report) -> Vec<String> {
    tail::records(
        report.transcript.as_deref(),
        &[r#""response_item""#, r#""compacted""#],
    )
    // The message before a compaction is its summary.
    .take_while(|record| record["type"] != "compacted")
    .filter(|record| record["type"] == "response_item")
    .take_while(|record| {
        record["payload"]["role"] != "user"
            && !text(&record["payload"]["type"]).ends_with("_output")
    })
    .filter(|record| record["payload"]["role"] == "assistant")
    .map(|record| text_of(&record["payload"]["content"]))
    .collect()
}

/// The latest measured tokens, and the window. A compaction's own request says nothing of what it
/// left.
fn usage(report: &Report) -> (Option<u64>, Option<u64>) {
    let (mut used, mut window) = (None, None);
    let marks = &[
        "token_usage_record",
        "model_context_window",
        r#""compacted""#,
    ];
    for record in tail::records(report.transcript.as_deref(), marks)
        .take_while(|record| record["type"] != "compacted")
    {
        let payload = &record["payload"];
        let info = payload.get("info").unwrap_or(payload);
        let counts = info.get("last_token_usage").unwrap_or(&info["usage"]);
        // Codex's own estimates have a total and no input.
        used = used.or(tokens(counts, &["total_tokens"]).filter(|_| counts["input_tokens"] != 0));
        window = window.or(info["model_context_window"].as_u64());
        if used.is_some() && window.is_some() {
            break;
        }
    }
    (used, window)
}

fn add_usage(report: &mut Report) {
    let (tokens, window) = usage(report);
    report.add_usage(tokens, window);
}

/// No hook follows a failed turn, so the next one looks back.
fn add_failure(report: &mut Report) {
    let last = tail::records(
        report.transcript.as_deref(),
        &["task_complete", r#""role":"assistant""#],
    )
    .next();
    if let Some(error) = last.and_then(|record| some_text(&record["payload"]["error"]["message"])) {
        report.add_companion(Companion::Ending(Ending::failed(error)));
    }
}

fn is_interactive(report: &Report) -> bool {
    let started = tail::records(report.transcript.as_deref(), &["task_started"]).next();
    started.is_some_and(|record| record["payload"]["turn_attribution"]["turn_trigger"] == "user")
}
