//! The ways of remembering automatically.

mod checks;

mod migration;
pub mod takeover;

use anyhow::Result;
use kibitzer_base::config::Backend;
use kibitzer_base::faults;
use kibitzer_core::event::Event;
use kibitzer_core::outbox::Aside;
use kibitzer_core::signal::Signal;
use kibitzer_core::text::{cut, escape_markup};
use kibitzer_hosts::Host;
use kibitzer_hosts::hook::Report;

pub use self::checks::checks;
pub use self::migration::migrate;
use crate::app::App;
pub use crate::hindsight::candidates::{Memory, memories};
pub use crate::hindsight::tools::{call_tool, tools};
use crate::hindsight::{capture, courier, opening, settled};
use crate::learn;
use crate::record::journal::Journal;
use crate::record::sessions;

const SUMMARY: &str = "memory-summary";
const UNSETTLED: &str = "hindsight-unsettled";
/// Claude Code cuts a hook's text at about 10,000 characters, and other advice shares the reply.
const CLAUDE_CHARS: usize = 7000;

/// The edges of a session and of its turns. Nothing else concerns a backend, and neither does a subagent.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Edges {
    start: bool,
    prompt: bool,
    pub answer: bool,
    pub end: bool,
}

impl Edges {
    fn of(host: Host, report: &Report) -> Option<Self> {
        let mut edges = Self::default();
        for signal in report.signals.iter().filter(|_| report.subagent.is_none()) {
            match signal {
                Signal::Started { .. } => edges.start = true,
                Signal::Event(Event::Prompt { .. }) => edges.prompt = true,
                // OpenCode reports no end, so any answer may be the last.
                Signal::Answered if host == Host::OpenCode => edges.end = true,
                Signal::Answered => edges.answer = true,
                Signal::Ended => edges.end = true,
                _ => {}
            }
        }
        (edges != Self::default()).then_some(edges)
    }
}

/// Runs in every hook before the report's signals are stepped. What it puts in the outbox rides this reply.
pub fn before_step(app: &App, host: Host, report: &Report, journal: &Journal) -> Result<()> {
    let Some(edges) = Edges::of(host, report) else { return Ok(()) };
    migrate(app);
    let (backend, session) = (app.config.backend(), sessions::name(host, &report.session, None));
    if backend == Backend::Hindsight
        && let Err(cause) = settled::check(app)
    {
        // `doctor` runs in another environment than the hooks, and may learn of it in no other way.
        if journal.update(|session| Ok(session.first_time(UNSETTLED)))? {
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
        courier::start_after_others(app, &session)?;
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
    if backend == Backend::Local { append_summary(app, host, journal) } else { Ok(()) }
}

/// Runs in every hook once the report's events are stored.
pub fn after_step(app: &App, host: Host, report: &Report, journal: &Journal) -> Result<()> {
    let is_on = |_: &Edges| app.config.backend() == Backend::Hindsight && settled::check(app).is_ok();
    let Some(edges) = Edges::of(host, report).filter(is_on) else { return Ok(()) };
    let is_due = capture::copy(app, &sessions::name(host, &report.session, None), edges, journal)?;
    if is_due || (edges.prompt && courier::is_behind(app)) { courier::start(app) } else { Ok(()) }
}

/// Runs in the background when a session starts or notes have changed.
pub fn chores(app: &App) -> Result<()> {
    if app.config.backend() == Backend::Local { learn::chores(app) } else { Ok(()) }
}

fn append_summary(app: &App, host: Host, journal: &Journal) -> Result<()> {
    // This asks a copy of the session, so a summary that is first written later on still goes out.
    if !journal.session()?.first_time(SUMMARY) {
        return Ok(());
    }
    let Some(summary) = learn::summary(app) else { return Ok(()) };
    let text = fitted(host, &summary);
    journal.update(|session| {
        if session.first_time(SUMMARY) {
            session.outbox.push(Aside { lasting: true, ..Aside::hidden(SUMMARY, text) });
        }
        Ok(())
    })
}

/// As much of `text` as the host will pass on whole, once it is escaped.
pub fn fitted(host: Host, text: &str) -> String {
    if host != Host::Claude {
        return text.into();
    }
    let mut total = 0;
    let fits = |c: &char| {
        total += escape_markup(c.encode_utf8(&mut [0; 4])).encode_utf16().count();
        total <= CLAUDE_CHARS
    };
    cut(text, text.chars().take_while(fits).count())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_claude_code_gets_a_cut_text_and_escapes_count() {
        let text = "a<".repeat(3000);
        assert_eq!(fitted(Host::Pi, &text), text);
        assert_eq!(fitted(Host::Claude, "short"), "short");
        let short = fitted(Host::Claude, &text);
        assert!(short.ends_with('…') && (6990..=CLAUDE_CHARS).contains(&escape_markup(&short).chars().count()));
    }
}
