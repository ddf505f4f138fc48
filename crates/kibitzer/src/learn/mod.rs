//! Learns notes from past sessions.

mod commits;
mod context;
mod episodes;
mod errors;
mod learned;
mod ledger;
mod listing;
pub mod live;
mod merging;
mod pages;
mod pieces;
mod plan;
mod reading;
mod repeats;
mod rule;
mod run;
mod scene;
mod steps;

use std::time::Duration;

use anyhow::{Context, Result};
use kibitzer_base::{Backend, Lock, faults, now};
use kibitzer_core::Past;
use kibitzer_model::jobs;
use kibitzer_notes::store::saving;
use kibitzer_notes::{NotePath, Store, Write};

pub use self::commits::LOOKED_AT as COMMITS_READ;
use self::errors::Errors;
pub use self::ledger::Draft;
use self::ledger::{Kind, Ledger};
pub use self::listing::list;
pub use self::pages::{folder, summary};
pub use self::plan::{Plan, Scope};
pub use self::run::{Report, learn};
use crate::app::App;
use crate::arm::substance;

/// How long the end of a turn waits for another run.
const TURN_WAIT: Duration = Duration::from_secs(3600);

/// Held for a whole run. The system frees it if the process dies.
pub fn lease(app: &App, timeout: Duration) -> Result<Option<Lock>> {
    Lock::take_within(&app.project.state.join("learning.lock"), timeout)
}

/// The tokens that the plan takes if each piece of a session gives one note.
pub fn estimate(app: &App, plan: &Plan) -> u64 {
    let reading = plan.pieces().map(|(_, piece)| reading::estimate(piece));
    reading.sum::<u64>() + merging::estimate(app, plan.pieces().count() + plan.unfinished)
}

/// Records the sessions that hold nothing new, and brings the pages in line with notes that were
/// edited or reviewed.
pub fn tidy(app: &App, plan: &Plan) -> Result<()> {
    let mut ledger = Ledger::load(app)?;
    for (name, modified) in &plan.settled {
        let progress = run::progress_of(&mut ledger, name, *modified);
        (progress.is_done, progress.is_in_episodes) = (true, plan.scope != Scope::Whole);
    }
    if app.history.is_none() {
        Errors::record(app, &plan.errors)?;
    }
    if !plan.settled.is_empty() {
        ledger.save(app)?;
    }
    pages::publish(app, &mut ledger)
}

/// Learns from the past sessions that have not been read.
pub fn chores(app: &App) -> Result<()> {
    in_background(app, Scope::Backlog, Duration::ZERO)
}

/// Learns from the turns that have just ended. The folder may be gone by then.
pub fn after_turn(app: &App) -> Result<()> {
    live::job(app).run(|| {
        let app = &app.reloaded();
        if app.cwd.exists() && app.config.backend() == Backend::Local {
            in_background(app, Scope::Turn, TURN_WAIT)?;
        }
        Ok(())
    })
}

fn in_background(app: &App, scope: Scope, wait: Duration) -> Result<()> {
    let Some(_lease) = lease(app, wait)? else {
        return Ok(());
    };
    let plan = if app.config.deep_category().is_some() {
        Plan::new(app, scope)?
    } else {
        Plan::default()
    };
    tidy(app, &plan)?;
    let is_wanted = |app: &App| app.config.backend() == Backend::Local;
    if plan.is_empty() {
        return Ok(());
    }
    let Some(asker) = app.background_asker(is_wanted)? else {
        return Ok(());
    };
    let report = learn(app, &asker, &plan, &mut |_, _, _| {})?;
    report
        .failures
        .iter()
        .for_each(|failure| faults::record(&app.dirs, "learning", failure));
    jobs::outage(report.stop, "learning")
}

pub fn stats(app: &App) -> Result<Vec<(&'static str, u64)>> {
    let (ledger, notes) = (Ledger::load(app)?, learned::all(app)?);
    let live = notes
        .iter()
        .filter(|each| each.entry.card.is_current(now()));
    let sessions = ledger.sessions.values();
    let figures = [
        (
            "sessions_learned",
            sessions.clone().filter(|session| session.is_done).count(),
        ),
        (
            "sessions_failed",
            sessions
                .filter(|session| !session.is_done && session.attempts.failures > 0)
                .count(),
        ),
        ("lessons_waiting", ledger.unfinished()),
        ("notes", live.clone().count()),
        (
            "notes_armed",
            live.clone()
                .filter(|each| !each.entry.card.triggers.is_empty())
                .count(),
        ),
        (
            "notes_superseded",
            notes.iter().filter(|each| each.note.superseded).count(),
        ),
        (
            "skills",
            live.filter(|each| learned::kind(&each.note) == Kind::Procedure)
                .count(),
        ),
        (
            "summary_tokens",
            summary(app).map_or(0, |text| {
                kibitzer_core::chat::estimate_tokens(&text) as usize
            }),
        ),
    ];
    Ok(figures.map(|(name, figure)| (name, figure as u64)).into())
}

/// Forgets what was learned, apart from what a person has edited. Returns how many files were
/// removed.
pub fn clear(app: &App) -> Result<usize> {
    let _lease = lease(app, Duration::from_secs(10))?
        .context("Kibitzer is learning right now; try again shortly")?;
    // This is also the way out of a damaged ledger.
    let ledger = Ledger::load(app).unwrap_or_default();
    let mut notes = learned::all(app)?;
    notes.retain(|each| {
        ledger.notes.get(&each.entry.card.path) == Some(&substance(&each.note))
            && !each.note.read_only
    });
    if !notes.is_empty() {
        let store = Store::new(app.library(), false);
        let removal =
            |each: &learned::Learned| Ok(Write::new(NotePath::new(&each.entry.card.path)?, None));
        let writes = notes.iter().map(removal).collect::<Result<Vec<_>>>()?;
        let applied = store.apply(
            &writes,
            saving::Author::User,
            "Clear the learned notes",
            &Past::none(),
        )?;
        applied
            .remarks
            .iter()
            .for_each(|warning| faults::record(&app.dirs, "clear", warning));
    }
    let pages = pages::withdraw(app, &ledger)?;
    Ledger::default().save(app)?;
    Ok(notes.len() + pages)
}
