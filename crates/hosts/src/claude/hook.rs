//! Claude Code's hooks. The reply's text, its usage and any change of model come from the end of
//! the transcript.

use std::path::{Path, PathBuf};

use kibitzer_core::{Carrier, Companion, Ending, Signal, Stop};
use serde_json::Value;

use super::transcript::{USAGE, last_pass};
use crate::Host;
use crate::hook::payload::{WITH_PROMPT, WITH_RESULT, list, some_text, text, tokens};
use crate::hook::{Report, tail};
use crate::tools::text_of;

/// The batch has no flag for a failure, but its text starts like this.
const FAILURES: &[&str] = &["Exit code ", "<tool_use_error>", "PreToolUse:"];

pub fn read(_: Host, payload: &Value, report: &mut Report) -> Option<Carrier> {
    if let Some(agent) = &report.subagent {
        report.transcript = report
            .transcript
            .as_deref()
            .map(|parent| subagent_transcript(parent, agent));
    }
    let window = payload["context_window"]["context_window_size"].as_u64();
    Some(match text(&payload["hook_event_name"]) {
        "SessionStart" if payload["source"] == "compact" => {
            report.signals.push(Signal::Compacted);
            WITH_RESULT
        }
        "SessionStart" => {
            report.add_start(
                payload["source"] == "resume",
                payload["context_tokens"].as_u64(),
            );
            Carrier::Screen
        }
        "SubagentStart" if report.subagent.is_some() => {
            report.add_start(false, None);
            WITH_PROMPT
        }
        "UserPromptSubmit"
            if text(&payload["prompt"])
                .trim_start()
                .starts_with("<task-notification>") =>
        {
            WITH_RESULT
        }
        "UserPromptSubmit" => {
            report.add_prompt(text(&payload["prompt"]));
            WITH_PROMPT
        }
        // Text that came in one piece may not be in the transcript by the time of its call.
        // Streamed text is.
        "MessageDisplay" if payload["index"] == 0 && payload["final"] == true => {
            report
                .signals
                .push(Signal::Draft(text(&payload["delta"]).into()));
            Carrier::Nothing
        }
        "PreToolUse" => {
            Latest::of(report).tell(report, window);
            add_call(report, payload);
            Carrier::Nothing
        }
        "PostToolBatch" => {
            Latest::of(report).tell(report, window);
            let calls = list(&payload["tool_calls"]);
            // A call with invalid arguments has had no hook of its own.
            calls.iter().for_each(|call| add_call(report, call));
            for call in calls {
                let output = text_of(&call["tool_response"]);
                let failed = FAILURES.iter().any(|start| output.starts_with(start));
                report.add_result(
                    text(&call["tool_use_id"]),
                    text(&call["tool_name"]),
                    output,
                    failed,
                );
            }
            WITH_RESULT
        }
        // Kibitzer installs the batch hook, which sees more. These serve a hook that someone has
        // set up by hand.
        event @ ("PostToolUse" | "PostToolUseFailure") => {
            Latest::of(report).tell(report, window);
            add_call(report, payload);
            let response = &payload["tool_response"];
            let parts = [
                &payload["error"],
                response,
                &response["stdout"],
                &response["stderr"],
                &response["content"],
                &response["file"]["content"],
            ];
            let is_edit = response.get("structuredPatch").is_some();
            let output: Vec<String> = parts
                .into_iter()
                .map(text_of)
                .filter(|part| !part.is_empty() && !is_edit)
                .collect();
            report.add_result(
                text(&payload["tool_use_id"]),
                text(&payload["tool_name"]),
                output.join("\n"),
                event != "PostToolUse",
            );
            WITH_RESULT
        }
        "PostModelSwitch" => {
            report.add_companion(Companion::Model(some_text(&payload["to_model"])?));
            Carrier::Nothing
        }
        "Stop" => {
            Latest {
                texts: vec![text(&payload["last_assistant_message"]).into()],
                ..Latest::of(report)
            }
            .tell(report, window);
            report.signals.push(Signal::Answered);
            report.screen_if_watched()
        }
        "StopFailure" => {
            let error = ["last_assistant_message", "error_details", "error"]
                .map(|key| some_text(&payload[key]));
            report.add_companion(Companion::Ending(Ending::failed(
                error.into_iter().flatten().next()?,
            )));
            Carrier::Nothing
        }
        "SessionEnd" => {
            // The transcript may have lagged at `Stop`, and in print mode no other hook may follow
            // a failed request.
            let latest = Latest::of(report);
            report.add_usage(latest.tokens, window);
            if let Some(error) = latest.error {
                report.add_companion(Companion::Ending(Ending::failed(error)));
            }
            report.signals.push(Signal::Ended);
            Carrier::Nothing
        }
        _ => return None,
    })
}

fn subagent_transcript(parent: &Path, agent: &str) -> PathBuf {
    parent
        .with_extension("")
        .join("subagents")
        .join(format!("agent-{agent}.jsonl"))
}

fn add_call(report: &mut Report, call: &Value) {
    report.add_call(
        &call["tool_use_id"],
        &call["tool_name"],
        &call["tool_input"],
    );
}

/// The model's latest reply to the current prompt.
#[derive(Default)]
struct Latest {
    /// Last first.
    texts: Vec<String>,
    tokens: Option<u64>,
    model: Option<String>,
    error: Option<String>,
    /// The record of a fallback that led to this reply.
    fallback: Option<Value>,
    interactive: bool,
    is_scripted: bool,
}

impl Latest {
    fn of(report: &Report) -> Self {
        let (mut latest, mut id) = (Self::default(), None);
        let marks = &[
            r#""type":"assistant""#,
            r#""type":"user""#,
            "compact_boundary",
            "_fallback",
        ];
        for record in tail::records(report.transcript.as_deref(), marks) {
            let message = &record["message"];
            latest.interactive |= record["entrypoint"] == "cli";
            latest.is_scripted |= record["entrypoint"] == "sdk-cli";
            match (text(&record["type"]), text(&record["subtype"])) {
                ("assistant", _) if message["model"] == "<synthetic>" => {
                    if id.is_none() && record["isApiErrorMessage"] == true {
                        latest.error = Some(text_of(&message["content"]));
                    }
                    break;
                }
                ("assistant", _)
                    if *id.get_or_insert_with(|| message["id"].clone()) == message["id"] =>
                {
                    // The transcript may lag so far that its end is still the answer to the last
                    // prompt.
                    let is_stale = message["stop_reason"] == "end_turn" && report.event != "Stop";
                    latest
                        .texts
                        .extend((!is_stale).then(|| text_of(&message["content"])));
                    latest.tokens = latest
                        .tokens
                        .or(tokens(last_pass(&message["usage"]), USAGE));
                    latest.model = some_text(&message["model"]);
                }
                ("system", "model_fallback" | "model_refusal_fallback") => {
                    latest.fallback = Some(record);
                    break;
                }
                ("assistant", _) | ("system", "compact_boundary") => break,
                ("user", _)
                    if record["isMeta"] != true
                        && message["content"][0]["type"] != "tool_result" =>
                {
                    break;
                }
                _ => {}
            }
        }
        latest
    }

    fn tell(self, report: &mut Report, window: Option<u64>) {
        report.interactive = self.interactive;
        report.unattended = self.is_scripted;
        if let Some(record) = self.fallback {
            let refused =
                record["subtype"] == "model_refusal_fallback" || record["trigger"] == "refusal";
            let details = refused.then(|| "refusal".into());
            // The other model has answered, so there is no error to pin.
            let ending = Ending {
                stop: Stop::Error,
                details,
                error: None,
                has_content: true,
            };
            report.add_companion(Companion::Ending(ending));
            let [from, to] =
                ["originalModel", "fallbackModel"].map(|key| text(&record[key]).to_owned());
            report.add_companion(Companion::Fallback { from, to });
        } else if let Some(model) = self.model {
            report.add_companion(Companion::Model(model));
        }
        self.texts
            .iter()
            .rev()
            .for_each(|text| report.add_assistant(text));
        report.add_usage(self.tokens, window);
    }
}
