//! `kibitzer replay`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use kibitzer_core::{Decision, Mark, Outcome};
use kibitzer_hosts::Transcript;
use kibitzer_model::Metered;
use kibitzer_notes::Searcher;
use serde_json::json;

use super::index::prepare;
use super::output::{Line, Output, counted};
use super::why;
use crate::app::App;
use crate::engine::replay::{Item, Judging, Replay};
use crate::inspect::explain::Cause;
use crate::inspect::log::SessionLog;
use crate::inspect::{explain, timeline};

#[derive(clap::Args)]
pub struct Args {
    /// Transcripts of any agent, or neutral JSON Lines
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Use the notes in this folder, and not the project's
    #[arg(long, value_name = "DIR")]
    memory: Option<PathBuf>,
    /// Show each wake that the judge would get, in place of the nudges; no model is called
    #[arg(long)]
    wakes: bool,
    /// Use triggers alone, even if a model is set
    #[arg(long, conflicts_with = "wakes")]
    no_judge: bool,
    /// Explain the silences too
    #[arg(long, conflicts_with = "wakes")]
    why: bool,
    /// Write the sessions as one HTML page too
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

pub fn run(app: &App, args: &Args, output: &Output) -> Result<()> {
    let page = args.html.as_ref().map(|file| app.cwd.join(file));
    page.as_deref().map(timeline::check_target).transpose()?;
    // Every file is checked before any is replayed. Only pipes stay open, since they cannot be
    // opened twice.
    let checked = |file: &PathBuf| {
        Transcript::open(file).map(|transcript| (!file.is_file()).then_some(transcript))
    };
    let pipes = args
        .files
        .iter()
        .map(checked)
        .collect::<Result<Vec<_>, _>>()?;
    let mut replay = Replay::new(app, args.memory.as_deref())?;
    let entries = replay.catalog.entries()?;
    for entry in &entries {
        output.warn_of_problems(entry);
    }
    let category = app
        .config
        .judge_category()
        .filter(|_| !args.wakes && !args.no_judge);
    if args.wakes || category.is_some() {
        let mut searcher = Searcher::in_memory()?;
        prepare(&mut searcher, app, &replay.catalog, output)?;
        let model = category.map(|category| app.model(category).map(Metered::uncounted));
        replay.judging = Some(Judging { searcher, model });
    }
    let checker =
        crate::engine::confirming::category(app).filter(|_| !args.wakes && !args.no_judge);
    replay.checker = checker.map(|category| app.model(category).map(Metered::uncounted));
    let mut logs = Vec::new();
    for (file, pipe) in args.files.iter().zip(pipes) {
        let transcript = pipe.map_or_else(|| Transcript::open(file), Ok)?;
        let file = file.to_string_lossy();
        output.text(Line::new().bold(&file))?;
        let (log, totals) = play(&mut replay, &transcript, &file, args, output)?;
        if args.why {
            why::print(
                &explain::all(app, &log, &entries),
                Some(&file),
                true,
                output,
            )?;
        }
        output.text(Line::new().dim(totals))?;
        logs.extend(page.is_some().then_some(log));
    }
    if let Some(page) = page {
        timeline::write(app, &page, &logs, &entries)?;
        super::timeline::announce(&page, output);
    }
    Ok(())
}

/// Returns the session, which is empty unless it is to be explained or drawn, and a line of totals.
fn play(
    replay: &mut Replay,
    transcript: &Transcript,
    file: &str,
    args: &Args,
    output: &Output,
) -> Result<(SessionLog, String)> {
    // A page may be shared, and the folders above a transcript are nobody else's business.
    let title = Path::new(file)
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into();
    let mut log = SessionLog {
        title,
        has_judge: replay.judging.is_some(),
        ..SessionLog::default()
    };
    let (mut events, mut nudges, mut wakes, mut tokens) = (0, 0, 0, 0);
    let warnings = replay.run(transcript, &mut |item| {
        match &item {
            _ if !args.why && args.html.is_none() => {}
            Item::Event(recorded) => log.events.push((recorded.redacted(), None)),
            Item::Mark(cursor, mark) => log.marks.push((*cursor, mark.clone())),
        }
        match item {
            Item::Event(_) => events += 1,
            Item::Mark(_, Mark::Decision(decision)) if decision.outcome.spoke() && !args.wakes => {
                nudges += 1;
                if !args.why {
                    print_nudge(file, &decision, output)?;
                }
            }
            Item::Mark(cursor, Mark::Wake(wake)) => {
                (wakes, tokens) = (wakes + 1, tokens + wake.tokens);
                if let Some(error) = &wake.error {
                    output.warn(&format!("{file}: the judge failed at event {cursor}: {error}"));
                } else if args.wakes {
                    let row =
                        json!({"file": file, "cursor": cursor, "candidates": wake.candidates, "tokens": wake.tokens});
                    let line = Line::new().plain(format!("  event {cursor}: {}", wake.candidates.join(", ")));
                    output.row(&row, line.dim(format!(" (about {} tokens)", wake.tokens)))?;
                }
            }
            Item::Mark(..) => {}
        }
        Ok(())
    })?;
    warnings
        .iter()
        .for_each(|warning| output.warn(&format!("{file}: {warning}")));
    let said = (!args.wakes).then(|| counted(nudges, "nudge"));
    let judged = replay
        .judging
        .as_ref()
        .map(|_| format!("{} ({tokens} tokens)", counted(wakes, "wake")));
    let parts: Vec<String> = said.into_iter().chain(judged).collect();
    Ok((
        log,
        format!("  {} in {}", parts.join(" and "), counted(events, "event")),
    ))
}

fn print_nudge(file: &str, decision: &Decision, output: &Output) -> Result<()> {
    let Decision {
        cursor, path, hint, ..
    } = decision;
    let (outcome, reason) = (&decision.outcome, &decision.reason);
    let row = json!({
        "file": file, "cursor": cursor, "path": path, "hint": hint, "by": decision.by,
        "rule": decision.rule(), "held": *outcome == Outcome::Held, "reason": reason,
    });
    let line = why::verdict(
        Line::from(format!("  event {cursor}: ")),
        Cause::Engine(*outcome),
        decision.hold,
    )
    .plain(format!("\n    {}\n", hint.as_deref().unwrap_or_default()))
    .dim(format!("    {}: {reason}", decision.id));
    output.row(&row, line)
}
