//! pi in JSON mode.

use std::path::Path;
use std::process::Command;

use kibitzer_base::foreign;
use kibitzer_core::chat::Usage;
use serde_json::Value;

use super::process::{Output, Workplace};
use super::{Report, cheap};
use crate::json::{content_text, count, string};
use crate::reply::Stop;
use crate::{Borrowed, ModelError};

const LEVELS: &[&str] = &["off", "minimal", "low", "medium", "high", "xhigh", "max"];

pub(super) fn command(
    borrowed: &Borrowed,
    place: &Workplace,
    instructions: &Path,
) -> Result<Command, ModelError> {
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
    let model = match &borrowed.model {
        Some(model) => Some(model.clone()),
        None => small_model(borrowed, place)?,
    };
    command.args(model.iter().flat_map(|model| ["--model", model]));
    // A model's name can carry its level, as in `sonnet:high`.
    let suffix = model.as_deref().and_then(|model| model.rsplit_once(':'));
    if borrowed.effort.is_some() || !suffix.is_some_and(|(_, level)| LEVELS.contains(&level)) {
        command.args(["--thinking", &borrowed.effort().replace("none", "off")]);
    }
    Ok(command)
}

/// Stays with pi's default provider, whose account the user agreed to draw on.
fn small_model(borrowed: &Borrowed, place: &Workplace) -> Result<Option<String>, ModelError> {
    let folder = borrowed.agent_folder("PI_CODING_AGENT_DIR", ".pi/agent");
    let settings = foreign::read(&folder.join("settings.json"));
    let (Some(provider), Some(usual)) = (
        settings["defaultProvider"].as_str(),
        settings["defaultModel"].as_str(),
    ) else {
        return Ok(None);
    };
    let table = place.run(
        place.command().args(["--no-extensions", "--list-models"]),
        "",
    )?;
    let rows = table
        .stdout
        .lines()
        .filter_map(|row| row.strip_prefix(provider)?.strip_prefix(' '));
    let listed: Vec<&str> = rows
        .filter_map(|row| row.split_whitespace().next())
        .collect();
    Ok(cheap::sibling(usual, &listed).map(|model| format!("{provider}/{model}")))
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
