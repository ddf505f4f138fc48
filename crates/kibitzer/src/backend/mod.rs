//! The ways of remembering automatically.

mod checks;

mod migration;
pub mod takeover;

use anyhow::Result;
use kibitzer_base::{Backend, faults};
use kibitzer_core::{Aside, Event, Input, Signal};
use kibitzer_hosts::{Host, Report};

pub use self::checks::checks;
pub use self::migration::migrate;
use crate::app::App;
pub use crate::hindsight::candidates::{Memory, memories};
use crate::hindsight::capture::Edges;
pub use crate::hindsight::tools::{call_tool, tools};
use crate::hindsight::{capture, opening, sender, settled};
use crate::learn;
use crate::record::journal::Journal;
use crate::record::sessions;

const SUMMARY: &str = "memory-summary";
const UNSETTLED: &str = "hindsight-unsettled";

/// Runs in every hook before the report's signals are stepped. What it puts in the outbox rides
/// this reply.
pub fn before_step(app: &App, host: Host, report: &Report, journal: &Journal) -> Result<()> {
    let Some(edges) = Edges::of(host, report) else {
        return Ok(());
    };
    migrate(app);
    let backend = app.config.backend();
    let session = sessions::name(host, &report.session, None);
    if backend == Backend::Hindsight
        && let Err(cause) = settled::check(app)
    {
        // `doctor` runs in another environment than the hooks, and may learn of it in no other way.
        if journal.get(UNSETTLED)? != Some(true) {
            journal.put(UNSETTLED, &true)?;
            faults::record(&app.dirs, "hindsight", &cause.to_string());
        }
        return capture::stop(journal).and_then(|()| opening::withhold(journal));
    }
    if backend != Backend::Hindsight || !app.config.auto_retain {
        capture::stop(journal)?;
    } else if edges.prompt {
        capture::start(app, &session, journal)?;
    }
    if backend == Backend::Hindsight && edges.start {
        sender::start_after_others(app, &session)?;
    }
    let prompt = report.signals.iter().find_map(|signal| match signal {
        Signal::Event(Event::Prompt { text }) => Some(text),
        _ => None,
    });
    let Some(prompt) = prompt else { return Ok(()) };
    if backend == Backend::Hindsight && app.config.auto_recall {
        return opening::ask(app, host, &session, prompt, journal);
    }
    opening::withdraw(journal)?;
    if backend == Backend::Local {
        append_summary(app, journal)
    } else {
        Ok(())
    }
}

/// Runs in every hook once the report's events are stored.
pub fn after_step(app: &App, host: Host, report: &Report, journal: &Journal) -> Result<()> {
    let is_on =
        |_: &Edges| app.config.backend() == Backend::Hindsight && settled::check(app).is_ok();
    let Some(edges) = Edges::of(host, report).filter(is_on) else {
        return Ok(());
    };
    let is_due = capture::copy(
        app,
        &sessions::name(host, &report.session, None),
        edges,
        journal,
    )?;
    if is_due || (edges.prompt && sender::is_behind(app)) {
        sender::start(app)
    } else {
        Ok(())
    }
}

/// Runs in the background when a session starts or notes have changed.
pub fn chores(app: &App) -> Result<()> {
    if app.config.backend() == Backend::Local {
        learn::chores(app)
    } else {
        Ok(())
    }
}

fn append_summary(app: &App, journal: &Journal) -> Result<()> {
    if !journal.session()?.has_said(SUMMARY)
        && let Some(text) = learn::summary(app)
    {
        journal.handle(Input::SayOnce(
            SUMMARY,
            Aside {
                lasting: true,
                ..Aside::hidden(SUMMARY, text)
            },
        ))?;
    }
    Ok(())
}
