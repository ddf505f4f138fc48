//! When hosts last called, and what went wrong where nobody could be told.

use anyhow::Result;
use kibitzer_base::faults::{CountedFault, Fault};
use kibitzer_base::{DAY, Finding, MINUTE, faults, now};
use kibitzer_core::Millis;
use kibitzer_hosts::Host;

use crate::app::App;
use crate::record::sessions;

const SESSIONS_CHECKED: usize = 20;
const EVENTS_CHECKED: usize = 100;
const FAULTS_SHOWN: usize = 5;

/// The last event that was stored for each host, in any project.
pub struct LastEvents(Vec<sessions::SessionFile>);

impl LastEvents {
    pub fn load(app: &App) -> Self {
        Self(sessions::all(&app.dirs))
    }

    /// With no host, that of any.
    pub fn of(&self, host: Option<Host>) -> Option<Millis> {
        self.0
            .iter()
            .find(|session| host.is_none() || session.host() == host)
            .map(|session| session.modified)
    }
}

/// Events from the future mean that the clock has jumped. Which reading was the wrong one cannot be
/// told.
pub fn clock(app: &App) -> Result<Vec<Finding>> {
    let journals = sessions::all(&app.dirs)
        .into_iter()
        .take(SESSIONS_CHECKED)
        .filter_map(|session| session.open().ok());
    let latest = journals
        .flat_map(|journal| journal.latest_events(EVENTS_CHECKED).unwrap_or_default())
        .map(|event| event.at)
        .max();
    let ahead = latest
        .map(|at| (at - now()) / MINUTE)
        .filter(|&minutes| minutes > 5);
    let finding = |minutes| {
        Finding::note(
            "clock",
            format!("an event was recorded {minutes} minutes from now, so the clock has jumped"),
        )
        .with_fix("Check the system's time: expiry dates, timed mutes and the daily limit go by it")
    };
    Ok(ahead.map(finding).into_iter().collect())
}

/// A hook's fault is a problem until that host has got an event through. Background work has checks
/// of its own.
pub fn faults(app: &App) -> Result<Vec<Finding>> {
    let mut recent = faults::since(&app.dirs, now() - DAY);
    recent.retain(|fault| fault.at <= now());
    let mut kinds = faults::tally(recent);
    if kinds.is_empty() {
        return Ok(vec![Finding::ok("faults", "none in the last day")]);
    }
    let events = LastEvents::load(app);
    let persists = |fault: &Fault| {
        fault
            .during
            .strip_prefix("hook ")
            .is_some_and(|host| events.of(host.parse().ok()) < Some(fault.at))
    };
    kinds.sort_by_cached_key(|kind| !persists(&kind.last));
    let finding = |kind: &CountedFault| {
        let text = format!("{}: {}", kind.heading(), kind.last.cause);
        if persists(&kind.last) {
            Finding::problem(
                "faults",
                text,
                "Mend the cause, then send the agent a prompt: one good event clears this",
            )
        } else {
            Finding::note("faults", text)
        }
    };
    Ok(kinds.iter().take(FAULTS_SHOWN).map(finding).collect())
}
