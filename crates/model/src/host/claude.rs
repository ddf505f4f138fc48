//! Claude Code in print mode.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use super::Report;
use super::process::{Output, Workplace};
use crate::json::{blocks, string};
use crate::reply::Stop;
use crate::{Borrowed, Fault, ModelError, anthropic};

pub(super) fn command(borrowed: &Borrowed, place: &Workplace, instructions: &Path) -> Command {
    let mut command = place.command();
    // `--bare` would also turn off hooks and context files, but it ignores a subscription login.
    command.args([
        "--print",
        "--output-format",
        "json",
        "--safe-mode",
        "--tools",
        "",
        "--strict-mcp-config",
    ]);
    command
        .args([
            "--disable-slash-commands",
            "--no-session-persistence",
            "--system-prompt-file",
        ])
        .arg(instructions);
    // Even without tools, Claude Code attaches any file that the prompt names after an `@`.
    command.env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1");
    // Callers back off. One retry is left for renewing an expired login.
    command.env("CLAUDE_CODE_MAX_RETRIES", "1");
    if let Some(model) = borrowed.model.as_deref().or(borrowed.login.cheap_model()) {
        command.args(["--model", model]);
    }
    // The variable outranks `--effort` and the user's settings.
    command.env(
        "CLAUDE_CODE_EFFORT_LEVEL",
        anthropic::effort_level(borrowed.effort()),
    );
    command.env("CLAUDE_CODE_DISABLE_FAST_MODE", "1");
    command
}

pub(super) fn report(output: &Output) -> Result<Report, ModelError> {
    // With `verbose` in the user's settings, the result is the last of a list of messages.
    let result_in = |event: Value| match event {
        Value::Array(_) => blocks(&event, "result").last().cloned(),
        _ => (event["type"] == "result").then_some(event),
    };
    let result = output
        .events()
        .rev()
        .find_map(result_in)
        .ok_or_else(|| output.crash())?;
    let text = string(&result["result"]);
    let usage = anthropic::usage(&result["usage"]);
    let stop = anthropic::stop(&result);
    if result["is_error"] == true && stop == Stop::Done {
        let status = result["api_error_status"]
            .as_u64()
            .and_then(|status| status.try_into().ok());
        let detail = if text.is_empty() {
            result["errors"].to_string()
        } else {
            text
        };
        let mut error = output.failure(status, &detail);
        if error.fault == Fault::Denied && status.is_none() {
            let hidden = "A login in CLAUDE_CODE_OAUTH_TOKEN does not reach hooks";
            error = Fault::Denied.because(format!("{}. {hidden}", error.cause()));
        }
        return Err(error.with_usage(usage));
    }
    Ok(Report { text, usage, stop })
}
