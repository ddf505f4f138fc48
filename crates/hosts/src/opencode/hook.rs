//! The payloads of `shims/opencode.ts`, and the answers that it acts on.

use kibitzer_core::reply::TITLE;
use kibitzer_core::{Carrier, Companion, Ending, Reply, Signal};
use serde_json::{Value, json};

use crate::hook::Report;
use crate::hook::answer::for_the_model;
use crate::hook::payload::{WITH_PROMPT, WITH_RESULT, list, some_text, text, tokens};
use crate::tools::text_of;
use crate::{Host, tools};

pub fn read(_: Host, payload: &Value, report: &mut Report) -> Option<Carrier> {
    let (id, tool) = (text(&payload["callID"]), text(&payload["tool"]));
    report.interactive = payload["interactive"] == true;
    if let Some(resumed) = payload["resumed"].as_bool() {
        report.add_start(resumed, None);
    }
    Some(match text(&payload["hook_event_name"]) {
        "chat.message" => {
            let typed = list(&payload["parts"])
                .iter()
                .filter(|part| part["synthetic"] != true);
            report.add_prompt(
                &typed
                    .filter_map(|part| part["text"].as_str())
                    .collect::<Vec<_>>()
                    .join("\n"),
            );
            // Text that is sent now would reach the run that the prompt waits behind.
            if payload["queued"] == true {
                Carrier::Nothing
            } else {
                WITH_PROMPT
            }
        }
        "text" => {
            report.add_assistant(text(&payload["text"]));
            Carrier::Nothing
        }
        "tool.execute.before" => {
            report.add(tools::call(id, tool, &payload["args"]));
            Carrier::Nothing
        }
        "tool.execute.after" => {
            let failed = payload["exit"].as_i64().is_some_and(|code| code != 0);
            report.add_result(id, tool, text_of(&payload["output"]), failed);
            WITH_RESULT
        }
        "tool.error" => {
            report.add_result(id, tool, text(&payload["error"]).into(), true);
            Carrier::Nothing
        }
        "message.completed" => {
            let message = &payload["message"];
            report.add_usage(used(&message["tokens"]), payload["window"].as_u64());
            if !matches!(text(&message["finish"]), "stop" | "length") || !message["error"].is_null()
            {
                return Some(Carrier::Nothing);
            }
            report.signals.push(Signal::Answered);
            report.screen_if_watched()
        }
        "request" => WITH_RESULT,
        "session.error" if payload["error"]["name"] != "MessageAbortedError" => {
            let error = some_text(&payload["error"]["data"]["message"])
                .or(some_text(&payload["error"]["name"]))?;
            report.add_companion(Companion::Ending(Ending::failed(error)));
            Carrier::Nothing
        }
        "session.compacted" => {
            report.signals.push(Signal::Compacted);
            Carrier::Nothing
        }
        _ => return None,
    })
}

fn used(counts: &Value) -> Option<u64> {
    let parts = [
        tokens(counts, &["input", "output"]),
        tokens(&counts["cache"], &["read", "write"]),
    ];
    tokens(counts, &["total"]).or(parts.into_iter().flatten().reduce(u64::saturating_add))
}

pub fn answer(_: &Report, reply: &Reply) -> Value {
    let toast = reply
        .notice_text()
        .map(|text| json!({"title": TITLE, "message": text.trim_start_matches(TITLE).trim()}));
    let key = if reply.refusal.is_some() {
        "refusal"
    } else {
        "hidden"
    };
    json!({key: for_the_model(reply), "toast": toast})
}
