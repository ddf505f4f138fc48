//! The payloads of `shims/pi.ts`, and the answers that it acts on.

use std::path::Path;

use kibitzer_core::companions::rejected;
use kibitzer_core::reply::{RECALL, Text};
use kibitzer_core::signal::Stranded;
use kibitzer_core::{Carrier, Companion, Ending, Reply, Signal, Stop, Via};
use serde_json::{Value, json};

use crate::Host;
use crate::hook::Report;
use crate::hook::payload::{WITH_PROMPT, WITH_RESULT, list, some_text, text, tokens};
use crate::tools::text_of;

/// Calling this ends an omp subagent, and a message left after it would start it again.
const FINAL_TOOL: &str = "yield";

pub fn read(host: Host, payload: &Value, report: &mut Report) -> Option<Carrier> {
    let (message, window) = (&payload["message"], payload["window"].as_u64());
    report.interactive = payload["mode"] == "tui";
    report.unattended = !report.interactive;
    if let Some(parent) = report
        .transcript
        .as_deref()
        .filter(|_| host == Host::Omp)
        .and_then(parent_session)
    {
        report.subagent = Some(std::mem::replace(&mut report.session, parent));
    }
    Some(match text(&payload["hook_event_name"]) {
        "session_start" => {
            let tail = list(&payload["tail"]);
            let measured = tail.first().and_then(|entry| used(&entry["message"]));
            let compacted = tail.iter().any(|entry| entry["type"] == "compaction");
            report.add_start(
                tail.iter().any(|entry| entry["type"] == "message"),
                measured.filter(|_| !compacted),
            );
            if let Some(stranded) = stranded(&report.session, tail) {
                report.add_companion(Companion::Stranded(stranded));
            }
            Carrier::Screen
        }
        event @ ("before_agent_start" | "queued_prompt") => {
            add_model(report, &payload["model"]);
            report.add_prompt(&text_of(&payload["prompt"]));
            // omp does not wait for an extension before it sends a queued prompt.
            if host == Host::Omp && event == "queued_prompt" {
                Carrier::Nothing
            } else {
                WITH_PROMPT
            }
        }
        "tool_call" => {
            report.add_assistant(&text_of(&message["content"]));
            report.add_call(
                &payload["toolCallId"],
                &payload["toolName"],
                &payload["input"],
            );
            Carrier::Nothing
        }
        // omp does not wait for `turn_end` either, so there each result is a carrier.
        "tool_result" => {
            report.add_usage(used(message), window);
            add_result(report, payload);
            if payload["toolName"] == FINAL_TOOL {
                Carrier::Nothing
            } else {
                WITH_RESULT
            }
        }
        "turn_end" => {
            let results = list(&payload["toolResults"]);
            let stop = add_reply(report, message, window, list(&payload["asked"]));
            results.iter().for_each(|result| add_result(report, result));
            let answered = results.is_empty() && stop.is_complete();
            report.signals.extend(answered.then_some(Signal::Answered));
            match host {
                Host::Pi if answered && report.interactive => Carrier::Model(Via::Wake),
                Host::Pi if stop.is_complete() && !answered => WITH_RESULT,
                _ => report.screen_if_watched(),
            }
        }
        "model_select" if payload["source"] != "fallback" => {
            add_model(report, &payload["model"]);
            Carrier::Nothing
        }
        "model_select" | "retry_fallback_applied" => {
            report.add_companion(Companion::Ending(ending(message)));
            let (from, to) = (some_text(&payload["from"])?, some_text(&payload["to"])?);
            report.add_companion(Companion::Fallback { from, to });
            WITH_RESULT
        }
        "session_compact" => {
            report.signals.push(Signal::Compacted);
            Carrier::Nothing
        }
        "session_shutdown" => {
            report.signals.push(Signal::Ended);
            Carrier::Nothing
        }
        _ => return None,
    })
}

/// omp keeps a subagent's file in a folder named like its parent's file, `<time>Z_<id>`.
fn parent_session(transcript: &Path) -> Option<String> {
    let folder = transcript.parent()?.file_name()?.to_str()?;
    let (_, id) = folder
        .split_once("Z_")
        .filter(|_| folder.starts_with(|c: char| c.is_ascii_digit()))?;
    Some(id.into())
}

fn add_model(report: &mut Report, model: &Value) {
    if let Some(model) = some_text(model) {
        report.add_companion(Companion::Model(model));
    }
}

/// An invalid call has had no event of its own, and so is not among the ids in `asked`.
fn add_reply(report: &mut Report, message: &Value, window: Option<u64>, asked: &[Value]) -> Stop {
    report.add_assistant(&text_of(&message["content"]));
    let ending = ending(message);
    let stop = ending.stop;
    // The calls of a broken reply never run, and must not use up a hold.
    for call in calls(message).filter(|call| stop.is_complete() && !asked.contains(&call["id"])) {
        report.add_call(&call["id"], &call["name"], &call["arguments"]);
    }
    report.add_usage(used(message), window);
    report.add_companion(Companion::Ending(ending));
    stop
}

fn add_result(report: &mut Report, result: &Value) {
    let (id, tool) = (text(&result["toolCallId"]), text(&result["toolName"]));
    report.add_result(
        id,
        tool,
        text_of(&result["content"]),
        result["isError"] == true,
    );
}

fn calls(message: &Value) -> impl Iterator<Item = &Value> {
    list(&message["content"])
        .iter()
        .filter(|block| block["type"] == "toolCall")
}

fn used(message: &Value) -> Option<u64> {
    let complete = ending(message).stop.is_complete();
    tokens(
        &message["usage"],
        &["input", "output", "cacheRead", "cacheWrite"],
    )
    .filter(|_| complete)
}

fn ending(message: &Value) -> Ending {
    let blank = |block: &Value| block["type"] == "text" && text(&block["text"]).trim().is_empty();
    Ending {
        stop: match text(&message["stopReason"]) {
            "error" => Stop::Error,
            "aborted" => Stop::Aborted,
            "toolUse" => Stop::ToolUse,
            _ => Stop::Normal,
        },
        details: some_text(&message["stopDetails"]["type"])
            .or(some_text(&message["rawStopReason"])),
        error: some_text(&message["errorMessage"]),
        has_content: !list(&message["content"]).iter().all(blank),
    }
}

/// `tail` runs from the last reply that had content. If that reply made calls, their results were
/// what was rejected, and it goes with them.
fn stranded(session: &str, tail: &[Value]) -> Option<Stranded> {
    let messages: Vec<&Value> = tail
        .iter()
        .filter(|entry| entry["type"] == "message")
        .collect();
    let last = messages
        .last()
        .filter(|entry| ending(&entry["message"]).is_rejection())?;
    let kept = |entry: &Value| {
        entry["message"]["role"] == "assistant" && calls(&entry["message"]).next().is_none()
    };
    let first = messages.iter().find(|entry| !kept(entry))?;
    let texts = messages
        .iter()
        .filter(|entry| !kept(entry))
        .map(|entry| text_of(&entry["message"]["content"]));
    Some(Stranded {
        id: format!("{session}-{}", text(&last["id"])),
        from: text(&first["id"]).into(),
        ending: ending(&last["message"]),
        text: texts
            .filter(|text| !text.is_empty())
            .collect::<Vec<_>>()
            .join("\n\n"),
        ran_tools: calls(&first["message"]).next().is_some(),
    })
}

pub fn answer(report: &Report, reply: &Reply) -> Value {
    let (pinned, lines): (Vec<&Text>, Vec<&Text>) = reply
        .lines
        .iter()
        .partition(|line| line.kind == rejected::PINNED);
    let recovered = report.interactive && report.signals.iter().any(rejected::is_success);
    let set_aside = lines.iter().any(|line| line.kind == rejected::SET_ASIDE);
    let rewind = report.signals.iter().find_map(|signal| match signal {
        Signal::Companion(Companion::Stranded(stranded)) if set_aside => Some(&stranded.from),
        _ => None,
    });
    let mut hidden = if report.carrier == WITH_PROMPT {
        as_one(reply).into_iter().collect()
    } else {
        reply.hidden.clone()
    };
    // A hold on an invalid call has nothing left to refuse, but its hint must still arrive.
    let late_hold = reply
        .refusal
        .clone()
        .filter(|_| report.event != "tool_call");
    hidden.extend(late_hold.map(|text| Text {
        kind: RECALL.into(),
        text,
    }));
    json!({
        "hidden": hidden,
        "recalled": reply.recalled,
        "lines": lines,
        "refusal": reply.refusal,
        "question": reply.question,
        "sendBack": reply.send_back,
        "pinned": pinned.last().map(|line| line.text.as_str()).or(recovered.then_some("")),
        "rewind": rewind,
    })
}

/// A prompt takes a single message along.
fn as_one(reply: &Reply) -> Option<Text> {
    let named = reply
        .hidden
        .iter()
        .find(|text| text.kind == RECALL)
        .or(reply.hidden.first())?;
    Some(Text {
        kind: named.kind.clone(),
        text: reply.hidden_text()?,
    })
}
