//! When hosts last called, and what went wrong where nobody could be told.

use anyhow::Result;
use kibitzer_core::Millis;
use kibitzer_hosts::Host;

use super::Finding;
use crate::app::{App, now};
use crate::state::faults::Fault;
use crate::state::{faults, sessions};

const MINUTE: Millis = 60_000;
pub const DAY: Millis = 24 * 60 * MINUTE;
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
        self.0.iter().find(|session| host.is_none() || session.host() == host).map(|session| session.modified)
    }
}

pub fn ago(time: Millis) -> String {
    match (now() - time) / MINUTE {
        ..1 => "just now".into(),
        minutes @ 1..120 => format!("{minutes} min ago"),
        minutes @ 120..2880 => format!("{} hours ago", minutes / 60),
        minutes => format!("{} days ago", minutes / 1440),
    }
}

/// Events from the future mean that the clock has jumped. Which reading was the wrong one cannot be told.
pub fn clock(app: &App) -> Result<Vec<Finding>> {
    let journals =
        sessions::all(&app.dirs).into_iter().take(SESSIONS_CHECKED).filter_map(|session| session.open().ok());
    let latest = journals
        .flat_map(|journal| journal.latest_events(EVENTS_CHECKED).unwrap_or_default())
        .map(|event| event.at)
        .max();
    let ahead = latest.map(|at| (at - now()) / MINUTE).filter(|&minutes| minutes > 5);
    let finding = |minutes| {
        Finding::note("clock", format!("an event was recorded {minutes} minutes from now, so the clock has jumped"))
            .with_fix("Check the system's time: expiry dates, timed mutes and the daily limit go by it")
    };
    Ok(ahead.map(finding).into_iter().collect())
}

/// A hook's fault is a problem until that host has got an event through. Background work has checks of its own.
pub fn faults(app: &App) -> Result<Vec<Finding>> {
    let mut kinds: Vec<(Fault, usize)> = Vec::new();
    for fault in faults::since(&app.dirs, now() - DAY).into_iter().rev().filter(|fault| fault.at <= now()) {
        match kinds.iter_mut().find(|(known, _)| (&known.during, &known.cause) == (&fault.during, &fault.cause)) {
            Some((_, count)) => *count += 1,
            None => kinds.push((fault, 1)),
        }
    }
    if kinds.is_empty() {
        return Ok(vec![Finding::ok("faults", "none in the last day")]);
    }
    let events = LastEvents::load(app);
    let persists = |fault: &Fault| {
        fault.during.strip_prefix("hook ").is_some_and(|host| events.of(host.parse().ok()) < Some(fault.at))
    };
    kinds.sort_by_cached_key(|(fault, _)| !persists(fault));
    let finding = |(fault, count): &(Fault, usize)| {
        let times = if *count > 1 { format!("{count} times, last ") } else { String::new() };
        let text = format!("{} ({times}{}): {}", fault.during, ago(fault.at), fault.cause);
        if persists(fault) {
            Finding::problem("faults", text, "Mend the cause, then send the agent a prompt: one good event clears this")
        } else {
            Finding::note("faults", text)
        }
    };
    Ok(kinds.iter().take(FAULTS_SHOWN).map(finding).collect())
}
