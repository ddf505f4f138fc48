//! `kibitzer arm`.

use std::path::PathBuf;
use std::time::Duration;

use anstyle::AnsiColor;
use anyhow::{Result, bail};
use kibitzer_base::now;
use kibitzer_core::Silence;
use kibitzer_model::NO_MODEL;
use kibitzer_notes::{Catalog, Entry};
use serde_json::json;

use super::output::{Line, Output, Reported, counted};
use super::spending::{accepts, cost, tokens, wait_for};
use crate::app::App;
use crate::arm;
use crate::arm::Outcome;
use crate::arm::author::Author;

#[derive(clap::Args, Default)]
pub struct Args {
    /// Notes, or folders of notes, as `note list` names them [default: all]
    paths: Vec<String>,
    /// Arm the notes in this folder, and not the project's; the folder is not changed
    #[arg(long, value_name = "DIR")]
    memory: Option<PathBuf>,
    /// Calibrate on the transcripts in this folder, and not on the agents' own
    #[arg(long, value_name = "DIR")]
    history: Option<PathBuf>,
    /// Replace the triggers that the named notes have
    #[arg(long, requires = "paths")]
    again: bool,
    /// List the notes and estimate the cost, and call no model
    #[arg(long)]
    dry_run: bool,
    /// Do not ask, however high the estimate
    #[arg(long, short)]
    yes: bool,
}

impl Args {
    /// For a user who has seen the estimate.
    pub fn agreed() -> Self {
        Self {
            yes: true,
            ..Self::default()
        }
    }
}

pub fn run(app: &App, args: &Args, output: &Output) -> Result<()> {
    let app = &crate::past::with_history(app, args.history.as_deref())?;
    if args.memory.is_none() {
        kibitzer_notes::instructions::find::search(app.library())?;
    }
    let _lease = (!args.dry_run)
        .then(|| wait_for(output, "arming", |wait| arm::lease(app, wait)))
        .transpose()?;
    let mut entries = choose(app, args, output)?;
    if args.again && !args.dry_run && app.config.deep_category().is_some() {
        let files: Vec<&Entry> = entries
            .iter()
            .filter(|it| it.kind == kibitzer_notes::Kind::Instructions)
            .collect();
        arm::instructions::forget(app, &files)?;
        entries.iter_mut().for_each(|entry| entry.rules.clear());
    }
    if entries.is_empty() {
        return output.text("No note needs arming.");
    }
    if !args.dry_run && app.config.deep_category().is_none() {
        bail!(
            "{NO_MODEL}. Without one, ask your agent to arm your Kibitzer notes: it has a skill for that"
        );
    }
    let author = Author::new(app);
    let estimate = arm::estimate(app, &entries);
    output.say(format!(
        "Arming {} takes {}.",
        counted(entries.len(), "note"),
        cost(app, estimate)
    ));
    if args.dry_run {
        let row = |entry: &Entry| json!({"path": entry.card.path, "store": entry.store, "outcome": "pending"});
        return entries
            .iter()
            .try_for_each(|entry| output.row(&row(entry), &entry.card.id));
    }
    if !args.yes && !accepts(app, estimate, output)? {
        return Ok(());
    }

    let asker = app.asker()?;
    let bar = output.progress("Arming");
    bar.set_length(entries.len() as u64);
    bar.enable_steady_tick(Duration::from_millis(500));
    let report = arm::arm(app, &asker, &author, &entries, &mut || bar.inc(1))?;
    drop(bar);
    output.warn_all(&report.warnings);
    report
        .outcomes
        .iter()
        .try_for_each(|(entry, outcome)| print(entry, outcome, output))?;

    let done: Vec<_> = report
        .outcomes
        .iter()
        .filter_map(|(_, outcome)| outcome.as_ref().ok())
        .collect();
    let background = done.iter().filter(|arming| arming.is_background()).count();
    let armed = counted(done.len() - background, "note");
    output.say(format!(
        "Armed {armed} and left {background} as background, for {}.",
        tokens(asker.spent())
    ));
    let left = entries.len() - done.len();
    if left > 0 {
        report
            .stop
            .iter()
            .for_each(|stop| output.error(&stop.to_string()));
        output.error(&format!(
            "{} not armed; `kibitzer arm` goes on from here",
            counted(left, "note")
        ));
        bail!(Reported);
    }
    Ok(())
}

fn choose(app: &App, args: &Args, output: &Output) -> Result<Vec<Entry>> {
    let catalog = match &args.memory {
        Some(folder) => Catalog::in_memory(app.library(), Some(folder))?,
        None => Catalog::current(app.library())?,
    };
    let all = catalog.entries()?;
    if args.paths.is_empty() {
        let untrusted = all.iter().filter(|entry| entry.card.untrusted).count();
        if untrusted > 0 {
            output.say(format!(
                "Left out until `kibitzer trust`: {}.",
                counted(untrusted, "note")
            ));
        }
        return Ok(arm::pending(app, &all));
    }
    let mut chosen = Vec::new();
    for name in &args.paths {
        let folder = format!("{}/", name.trim_end_matches('/'));
        let file = app.cwd.join(name).canonicalize().ok();
        let is_named = |entry: &&Entry| {
            [&entry.card.id, &entry.card.path]
                .iter()
                .any(|path| path.starts_with(&folder))
                || (file.is_some() && entry.file.canonicalize().ok() == file)
        };
        let named: Vec<Entry> = all.iter().filter(is_named).cloned().collect();
        chosen.extend(if named.is_empty() {
            vec![catalog.find(name)?]
        } else {
            named
        });
    }
    chosen.sort_by(|a, b| a.card.id.cmp(&b.card.id));
    chosen.dedup_by(|a, b| a.card.id == b.card.id);
    let pending = arm::pending(app, &chosen);
    chosen.retain(|entry| {
        let why_not = match entry.card.silence(now()) {
            _ if args.again && arm::may_arm(entry) => return true,
            Some(Silence { reason, .. }) => reason,
            None if !arm::may_arm(entry) => "it is under system/, or cannot be read",
            None if pending.contains(entry) => return true,
            None => "it has `triggers` already; --again replaces them",
        };
        output.warn(&format!("{} is left out: {why_not}", entry.card.id));
        false
    });
    Ok(chosen)
}

fn print(entry: &Entry, outcome: &Outcome, output: &Output) -> Result<()> {
    let mut row = json!({"path": entry.card.path, "store": entry.store});
    let name = Line::new().bold(&entry.card.id);
    let line = match outcome {
        Ok(arming) if !arming.rules.is_empty() => {
            (row["outcome"], row["rules"]) = (json!("armed"), json!(arming.rules));
            let add = |line: Line, rule: &serde_json::Value| {
                let text = |key: &str| rule[key].as_str().unwrap_or_default().to_owned();
                line.plain(format!("\n  {}", text("name")))
                    .coloured(
                        AnsiColor::Yellow,
                        if rule["parked"].is_null() {
                            ""
                        } else {
                            "  parked"
                        },
                    )
                    .dim(format!("  {}", text("hint")))
            };
            arming.rules.iter().fold(
                name.dim(format!("  {}", counted(arming.rules.len(), "rule"))),
                add,
            )
        }
        Ok(arming) if arming.triggers.is_empty() => {
            row["outcome"] = json!("background");
            name.dim("  background only")
        }
        Ok(arming) => {
            row["outcome"] = json!("armed");
            (row["hint"], row["hold"], row["triggers"]) = (
                json!(arming.hint),
                json!(arming.hold),
                json!(arming.triggers),
            );
            let hold = if arming.hold { ", holds the call" } else { "" };
            let hint = arming
                .hint
                .as_ref()
                .map(|hint| format!("\n  {hint}"))
                .unwrap_or_default();
            name.dim(format!(
                "  {}{hold}",
                counted(arming.triggers.len(), "trigger")
            ))
            .plain(hint)
        }
        Err(cause) => {
            (row["outcome"], row["reason"]) = (json!("failed"), json!(cause));
            name.coloured(AnsiColor::Red, "  failed: ").plain(cause)
        }
    };
    output.row(&row, line)
}
