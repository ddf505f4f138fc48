//! `kibitzer session`: finds and removes turns that a provider rejected.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use indicatif::HumanBytes;
use kibitzer_base::files;
use kibitzer_core::shell::quote;
use kibitzer_core::{Redacted, cut, one_line};
use kibitzer_hosts::repair;
use kibitzer_hosts::repair::{Checked, Piece, PieceKind, Verdict};
use serde_json::{Value, json};

use super::output::{Line, Output, Reported, counted};
use crate::app::App;
use crate::inspect::stuck;

const ERROR_CHARS: usize = 300;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Say whether a session ends in a request that was too large, and what made it so
    Check {
        /// A session file of pi, omp, Claude Code or Codex [default: this project's stuck one]
        file: Option<PathBuf>,
    },
    /// Rewind a session to its last good turn, saving a backup and the removed prompt
    Repair {
        /// A session file of pi, omp, Claude Code or Codex [default: this project's stuck one]
        file: Option<PathBuf>,
        /// Write the repaired session to this new file, and leave the original as it is
        #[arg(long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
}

pub fn run(app: &App, args: &Args, output: &Output) -> Result<()> {
    let (Command::Check { file } | Command::Repair { file, .. }) = &args.command;
    let (file, checked) = match file {
        Some(file) => (file.clone(), repair::check(file)?),
        None => stuck::find(app)
            .or_else(|| stuck::checked(app).next())
            .context(
                "this project has no session of pi, omp, Claude Code or Codex; \
                 change to its folder, or give the session's file",
            )?,
    };
    let (mut json, text) = finding(&file, &checked);
    let Command::Repair {
        output: new_file, ..
    } = &args.command
    else {
        output.row(&json, text)?;
        if matches!(checked.verdict, Verdict::Rejected(_)) {
            output.say(format!(
                "Quit {}, then run `kibitzer session repair {}`.",
                checked.host.title(),
                quote(&file.to_string_lossy())
            ));
            return Err(Reported.into());
        }
        return Ok(());
    };
    if matches!(checked.verdict, Verdict::Rejected(_)) {
        files::create_folder(&app.dirs.state)?;
    }
    let Some(repaired) = checked.repair(
        &app.hosts,
        &app.dirs.state.join("repairs"),
        new_file.as_deref(),
    )?
    else {
        return output.row(&json, text + " Nothing was changed.");
    };
    let removed_lines = repaired.removed_lines;
    json["status"] = "repaired".into();
    json["removed_lines"] = removed_lines.into();
    let mut lines = vec![
        Line::from(text),
        format!("Removed {}.", counted(removed_lines, "line")).into(),
    ];
    let paths = [
        ("written", "Repaired", Some(repaired.written)),
        ("backup", "Backup", repaired.backup),
        ("prompt", "Prompt", repaired.prompts),
    ];
    for (key, label, path) in paths {
        if let Some(path) = path {
            json[key] = path.to_string_lossy().into();
            lines.push(
                Line::new()
                    .dim(format!("{label:<10}"))
                    .plain(path.to_string_lossy()),
            );
        }
    }
    output.data(&json)?;
    lines.into_iter().try_for_each(|line| output.text(line))
}

/// The verdict for a program, and for a person.
fn finding(file: &Path, checked: &Checked) -> (Value, String) {
    let shown = |error: &str| cut(&one_line(Redacted::new(error).as_str()), ERROR_CHARS);
    let (status, error, text) = match &checked.verdict {
        Verdict::Healthy => ("healthy", None, "no rejected request is in its way.".into()),
        Verdict::Failed(error) => {
            let text = format!(
                "the last request failed ({}), but a rewind would not help.",
                shown(error)
            );
            ("failed", Some(error), text)
        }
        Verdict::Rejected(rejection) => {
            let text = format!(
                "the last request was rejected as too large ({}).",
                shown(&rejection.error)
            );
            ("rejected", Some(&rejection.error), text)
        }
    };
    let mut json = json!({"file": file.to_string_lossy(), "host": checked.host, "status": status});
    let mut text = format!("{}: {text}", file.display());
    if let Some(error) = error {
        json["error"] = shown(error).into();
    }
    if let Verdict::Rejected(rejection) = &checked.verdict
        && let Some(Piece {
            kind, line, bytes, ..
        }) = rejection.largest()
    {
        let kind = if *kind == PieceKind::ToolResult {
            "tool_result"
        } else {
            "prompt"
        };
        json["largest"] = json!({"kind": kind, "line": line, "bytes": bytes});
        let (kind, size) = (kind.replace('_', " "), HumanBytes(*bytes));
        text += &format!("\nIts largest new part is the {kind} on line {line}, at {size}.");
    }
    (json, text)
}
