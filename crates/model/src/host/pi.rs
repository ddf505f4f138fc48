//! pi in JSON mode.

use std::path::Path;
use std::process::Command;

use kibitzer_core::chat::Usage;
use serde_json::Value;

use super::Report;
use super::process::{Output, Workplace};
use crate::ModelError;
use crate::json::{content_text, count, string};
use crate::reply::Stop;

pub(super) fn command(place: &Workplace, instructions: &Path) -> Command {
    let mut command = place.command();
    command.args([
        "--print",
        "--mode",
        "json",
        "--no-session",
        "--no-tools",
        "--no-extensions",
        "--no-skills",
    ]);
    command.args(["--no-prompt-templates", "--no-themes", "--no-context-files"]);
    // An empty addition takes the place of the user's APPEND_SYSTEM.md.
    command
        .args(["--append-system-prompt", "", "--system-prompt"])
        .arg(instructions);
    command
}

/// pi exits with 0 after a failed turn, so only its last message tells.
pub(super) fn report(output: &Output) -> Result<Report, ModelError> {
    let is_answer =
        |event: &Value| event["type"] == "message_end" && event["message"]["role"] == "assistant";
    let event = output
        .events()
        .rfind(is_answer)
        .ok_or_else(|| output.crash())?;
    let message = &event["message"];
    let tokens = |name| count(&message["usage"][name]);
    let input = tokens("input").saturating_add(tokens("cacheWrite"));
    let usage = Usage {
        input,
        cache_read: tokens("cacheRead"),
        output: tokens("output"),
    };
    let stop = match message["stopReason"].as_str() {
        _ if message["rawStopReason"] == "refusal" => Stop::Refusal,
        Some("error" | "aborted") => {
            return Err(output
                .failure(None, &string(&message["errorMessage"]))
                .with_usage(usage));
        }
        Some("length") => Stop::TokenLimit,
        _ => Stop::Done,
    };
    Ok(Report {
        text: content_text(&message["content"]),
        usage,
        stop,
    })
}
