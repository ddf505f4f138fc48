//! Gemini CLI's hooks. `AfterModel` would run once for each streamed chunk, so the reply's text,
//! its usage and the ids of its calls come from the end of the transcript.

use kibitzer_core::{Carrier, Reply, Signal};
use serde_json::{Value, json};

use crate::hook::answer::for_the_model;
use crate::hook::payload::{WITH_PROMPT, WITH_RESULT, list, some_text, text, tokens};
use crate::hook::{Report, tail};
use crate::tools::text_of;
use crate::{Host, tools};

const SUBAGENT_TOOL: &str = "invoke_agent";

pub fn read(_: Host, payload: &Value, report: &mut Report) -> Option<Carrier> {
    let tool = text(&payload["tool_name"]);
    Some(match text(&payload["hook_event_name"]) {
        // Context given here becomes part of the prompt, which a resume then drops whole.
        "SessionStart" => {
            // On resume this names a short-lived file.
            report.transcript = None;
            report.add_start(payload["source"] == "resume", None);
            Carrier::Screen
        }
        "BeforeAgent" => {
            report.add_prompt(text(&payload["prompt"]));
            WITH_PROMPT
        }
        "BeforeTool" => {
            let latest = Latest::about_call(report, payload);
            let call = latest.call(payload);
            latest.tell(report, call.is_some_and(|(index, _)| index == 0));
            report.add(tools::call(
                call.map_or("", |(_, id)| id),
                tool,
                &payload["tool_input"],
            ));
            Carrier::Nothing
        }
        "AfterTool" => {
            let latest = Latest::about_call(report, payload);
            let response = &payload["tool_response"];
            let id = latest.call(payload).map_or("", |(_, id)| id);
            let error = some_text(&response["error"]["message"]);
            let failed = error.is_some();
            report.add_result(
                id,
                tool,
                error.unwrap_or_else(|| text_of(&response["llmContent"])),
                failed,
            );
            // The model gets a failed tool's message alone, without what a hook added.
            if failed {
                Carrier::Nothing
            } else {
                WITH_RESULT
            }
        }
        "AfterAgent" => {
            Latest::of(report).tell(report, true);
            report.signals.push(Signal::Answered);
            Carrier::Screen
        }
        "SessionEnd" => {
            report.signals.push(Signal::Ended);
            Carrier::Nothing
        }
        _ => return None,
    })
}

pub fn answer(report: &Report, reply: &Reply) -> Value {
    let (text, notice) = (for_the_model(reply), reply.notice_text());
    if reply.refusal.is_some() || reply.send_back.is_some() {
        let text = reply.send_back.clone().or(text);
        return json!({"decision": "deny", "reason": text, "systemMessage": notice});
    }
    let specific =
        text.map(|text| json!({"hookEventName": report.event, "additionalContext": text}));
    json!({"hookSpecificOutput": specific, "systemMessage": notice})
}

/// The model's latest reply.
#[derive(Default)]
struct Latest {
    message: Value,
    /// The history was replaced between the reply before and this one. No hook says so.
    follows_compaction: bool,
}

impl Latest {
    fn of(report: &Report) -> Self {
        let mut latest = Self::default();
        for record in tail::records(
            report.transcript.as_deref(),
            &[r#""type":"gemini""#, r#""removeIds""#],
        ) {
            // Only real replies name their model. The copies that a compaction makes do not.
            let is_reply = record["type"] == "gemini" && record["model"].is_string();
            if latest.message.is_null() {
                latest.message = if is_reply { record } else { Value::Null };
            } else if record["$patch"]["removeIds"].is_array() {
                latest.follows_compaction = true;
                break;
            } else if is_reply && record["id"] != latest.message["id"] {
                break;
            }
        }
        latest
    }

    /// A subagent's hooks look just like its parent's. But while a subagent runs, a call that the
    /// parent's reply does not hold must be the subagent's, and then that reply says nothing about
    /// it.
    fn about_call(report: &mut Report, payload: &Value) -> Self {
        let latest = Self::of(report);
        let is_running = |call: &Value| call["name"] == SUBAGENT_TOOL && call["result"].is_null();
        if latest.call(payload).is_some()
            || !list(&latest.message["toolCalls"]).iter().any(is_running)
        {
            return latest;
        }
        report.subagent = some_text(&latest.message["id"]);
        report.transcript = None;
        Self::default()
    }

    /// The place and the id of the unfinished call that a payload is about, unless twins make that
    /// a guess.
    fn call(&self, payload: &Value) -> Option<(usize, &str)> {
        let mut matching =
            list(&self.message["toolCalls"])
                .iter()
                .enumerate()
                .filter(|(_, call)| {
                    call["result"].is_null()
                        && call["name"] == payload["tool_name"]
                        && call["args"] == payload["tool_input"]
                });
        let (index, call) = matching.next()?;
        Some((
            index,
            if matching.next().is_some() {
                ""
            } else {
                text(&call["id"])
            },
        ))
    }

    fn tell(&self, report: &mut Report, first_hook_of_reply: bool) {
        if self.follows_compaction && first_hook_of_reply {
            report.signals.push(Signal::Compacted);
        }
        report.add_assistant(&text_of(&self.message["content"]));
        report.add_usage(tokens(&self.message["tokens"], &["total"]), None);
    }
}
