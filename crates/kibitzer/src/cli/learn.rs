//! `kibitzer memory learn`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use kibitzer_base::{Backend, date};
use kibitzer_model::NO_MODEL;
use kibitzer_notes::Arming;
use serde_json::json;

use super::output::{Line, Output, Reported, advance, counted};
use super::spending::{accepts, cost, tokens, wait_for};
use crate::app::App;
use crate::learn::{Draft, Plan, Report, Scope};
use crate::{learn, past};

#[derive(clap::Args, Default, PartialEq)]
pub struct Args {
    /// List what would be read, and call no model
    #[arg(long)]
    dry_run: bool,
    /// Read whole sessions, and not only their episodes
    #[arg(long)]
    whole: bool,
    /// Read commit messages that give reasons, and reverts, in place of sessions
    #[arg(long, conflicts_with_all = ["whole", "history"])]
    commits: bool,
    /// Read the transcripts in this folder, whatever their age or project
    #[arg(long, value_name = "DIR")]
    history: Option<PathBuf>,
    /// The user has seen the estimate.
    #[arg(skip)]
    is_agreed: bool,
}

impl Args {
    pub fn agreed() -> Self {
        Self {
            is_agreed: true,
            ..Self::default()
        }
    }

    /// Whether no flag was given.
    pub fn is_plain(&self) -> bool {
        *self == Self::default()
    }

    fn scope(&self) -> Scope {
        match self {
            Self { commits: true, .. } => Scope::Commits,
            Self { whole: true, .. } => Scope::Whole,
            _ => Scope::Episodes,
        }
    }
}

pub fn run(app: &App, args: &Args, output: &Output) -> Result<()> {
    let app = &past::with_history(app, args.history.as_deref())?;
    if args.dry_run {
        return list(app, &Plan::new(app, args.scope())?, output);
    }
    ensure!(app.config.deep_category().is_some(), NO_MODEL);
    let _lease = wait_for(output, "learning", |wait| learn::lease(app, wait))?;
    let plan = Plan::new(app, args.scope())?;
    output.warn_all(&plan.warnings);
    if plan.live > 0 {
        output.say(format!(
            "Left out while still running: {}.",
            counted(plan.live, "session")
        ));
    }
    learn::tidy(app, &plan)?;
    if plan.is_empty() {
        return output.text(format!(
            "Nothing new to learn from {}.",
            looked_at(app, &plan)
        ));
    }
    let estimate = learn::estimate(app, &plan);
    let work = match plan.sessions.len() {
        0 => format!("Finishing {}", counted(plan.unfinished, "lesson")),
        count => format!("Learning from {}", sources(&plan, count)),
    };
    output.say(format!("{work} takes {}.", cost(app, estimate)));
    if !args.is_agreed && !accepts(app, estimate, output)? {
        return Ok(());
    }

    let asker = app.asker()?;
    let bar = output.progress("Reading sessions");
    bar.enable_steady_tick(Duration::from_millis(500));
    let report = learn::learn(app, &asker, &plan, &mut |doing, done, total| {
        advance(&bar, doing, done as u64, total as u64)
    })?;
    drop(bar);
    report
        .notes
        .iter()
        .try_for_each(|(draft, arming)| print(draft, arming.as_ref(), report.waits, output))?;
    conclude(app, &plan, &report, asker.spent(), output)
}

fn looked_at(app: &App, plan: &Plan) -> String {
    match &app.history {
        Some(folder) => folder.display().to_string(),
        None if plan.scope == Scope::Commits => format!("the last {} commits", learn::COMMITS_READ),
        None => "this project's sessions of the last 30 days".into(),
    }
}

fn sources(plan: &Plan, sessions: usize) -> String {
    match plan.sessions.first() {
        Some(log) if plan.scope == Scope::Commits => format!(
            "{} among the last {}",
            counted(log.episodes.len(), "commit"),
            learn::COMMITS_READ
        ),
        _ => counted(sessions, "session"),
    }
}

fn list(app: &App, plan: &Plan, output: &Output) -> Result<()> {
    output.warn_all(&plan.warnings);
    let listed = learn::list(plan);
    if listed.is_empty() {
        return output.text(format!(
            "Nothing new to learn from {}.",
            looked_at(app, plan)
        ));
    }
    for each in &listed {
        let repeats = match each.sessions {
            1 => String::new(),
            sessions => format!(", in {sessions} sessions"),
        };
        let place = match plan.scope {
            Scope::Commits => each.source.clone(),
            _ => format!("{}, events {} to {}", each.source, each.from, each.to),
        };
        let mut line = Line::new()
            .bold(each.signal)
            .plain(repeats)
            .dim(format!("  {place}"));
        if plan.scope != Scope::Whole {
            line = each
                .text
                .lines()
                .fold(line, |line, text| line.plain(format!("\n  {text}")));
        }
        output.row(&json!(each), line)?;
    }
    output.say(format!(
        "That is {} of text from {}. Learning from it takes {}.",
        tokens(listed.iter().map(|each| each.tokens).sum()),
        sources(plan, plan.sessions.len()),
        cost(app, learn::estimate(app, plan))
    ));
    if plan.beyond > 0 {
        output.say(format!(
            "Left for a later run: {}.",
            counted(plan.beyond, "older session")
        ));
    }
    Ok(())
}

fn print(draft: &Draft, arming: Option<&Arming>, waits: bool, output: &Output) -> Result<()> {
    let (path, description, evidence) = (&draft.path, &draft.description, &draft.evidence);
    let triggers = arming.map_or(0, |arming| arming.triggers.len());
    let quotes: Vec<&str> = evidence
        .iter()
        .map(|lesson| lesson.quote.as_str())
        .collect();
    let row = json!({
        "path": path, "kind": draft.kind, "description": description, "triggers": triggers, "quotes": quotes,
        "supersedes": draft.supersedes, "in_review": waits,
    });
    let state = if arming.is_some() {
        counted(triggers, "trigger")
    } else {
        "not armed yet".into()
    };
    let mut line = Line::new()
        .bold(path)
        .dim(format!("  {state}"))
        .plain(format!("\n  {description}"));
    if let Some(lesson) = evidence.last() {
        line = line.dim(format!(
            "\n  {}, {}: “{}”",
            lesson
                .host
                .map_or(lesson.session.as_str(), |host| host.title()),
            date(lesson.at),
            lesson.quote
        ));
    }
    output.row(
        &row,
        draft
            .supersedes
            .iter()
            .fold(line, |line, old| line.dim(format!("\n  replaces {old}"))),
    )
}

fn conclude(app: &App, plan: &Plan, report: &Report, spent: u64, output: &Output) -> Result<()> {
    output.warn_all(&report.warnings);
    let notes = counted(report.notes.len(), "note");
    let sessions = sources(plan, report.sessions);
    output.say(format!(
        "Learned {notes} from {sessions}, for {}.",
        tokens(spent)
    ));
    if !report.repeated.is_empty() {
        output.say(format!("Added evidence to {}.", report.repeated.join(", ")));
    }
    report.revised.iter().for_each(|line| output.say(line));
    if report.unproved > 0 {
        output.say(format!(
            "Dropped {} that the transcript does not prove.",
            counted(report.unproved, "lesson")
        ));
    }
    if report.waits {
        output.say("They count once `kibitzer note review` accepts them.");
    } else if !report.notes.is_empty() {
        output.say(format!(
            "The overview is {}.",
            learn::folder(app).join("MEMORY.md").display()
        ));
    }
    if plan.beyond > 0 {
        output.say(format!(
            "Run `kibitzer memory learn` again for {} more.",
            counted(plan.beyond, "older session")
        ));
    }
    if report.stop.is_some() || !report.failures.is_empty() {
        report
            .failures
            .iter()
            .for_each(|failure| output.error(failure));
        report
            .stop
            .iter()
            .for_each(|stop| output.error(&stop.to_string()));
        output.say("`kibitzer memory learn` goes on from here.");
        bail!(Reported);
    }
    if app.config.backend() == Backend::Off {
        output.say("To learn from new sessions unasked: kibitzer config set memory.backend local");
    }
    Ok(())
}
