//! `kibitzer replay`.

use std::path::PathBuf;

use anstyle::AnsiColor;
use anyhow::Result;
use kibitzer_core::decision::{Decision, Outcome};
use kibitzer_hosts::transcript::Transcript;
use serde_json::json;

use super::output::{Line, Output, counted};
use crate::app::App;
use crate::runtime::replay::{Item, Replay};
use crate::state::mark::Mark;

#[derive(clap::Args)]
pub struct Args {
    /// Transcripts of any agent, or neutral JSON Lines
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Use the notes in this folder, and not the project's
    #[arg(long, value_name = "DIR")]
    memory: Option<PathBuf>,
}

pub fn run(app: &App, args: &Args, output: &Output) -> Result<()> {
    let transcripts = args.files.iter().map(|file| Transcript::open(file)).collect::<Result<Vec<_>, _>>()?;
    let mut replay = Replay::new(app, args.memory.as_deref())?;
    for entry in replay.catalog.entries()? {
        entry.problems.iter().for_each(|problem| output.warn(&format!("{}: {problem}", entry.file.display())));
    }
    for (file, transcript) in args.files.iter().zip(&transcripts) {
        let file = file.to_string_lossy();
        output.text(Line::new().bold(&file))?;
        let (mut events, mut nudges) = (0, 0);
        let warnings = replay.run(transcript, &mut |item| match item {
            Item::Event(_) => {
                events += 1;
                Ok(())
            }
            Item::Mark(_, Mark::Decision(decision)) if decision.outcome.spoke() => {
                nudges += 1;
                print_nudge(&file, &decision, output)
            }
            Item::Mark(..) => Ok(()),
        })?;
        warnings.iter().for_each(|warning| output.warn(warning));
        output.text(Line::new().dim(format!("  {} in {}", counted(nudges, "nudge"), counted(events, "event"))))?;
    }
    Ok(())
}

fn print_nudge(file: &str, decision: &Decision, output: &Output) -> Result<()> {
    let Decision { cursor, path, by, reason, hint, outcome, .. } = decision;
    let held = *outcome == Outcome::Held;
    let row =
        json!({"file": file, "cursor": cursor, "path": path, "hint": hint, "by": by, "held": held, "reason": reason});
    let line = Line::new()
        .plain(format!("  event {cursor}: "))
        .coloured(AnsiColor::Magenta, if held { "✦ held the call once" } else { "✦ nudged" })
        .plain(format!("\n    {}\n", hint.as_deref().unwrap_or_default()))
        .dim(format!("    {path}: {reason}"));
    output.row(&row, line)
}
