//! Learning's part in a hook: it starts when a turn ends, tells the user what was learned, and with
//! no model leaves the work to the agent by way of the reminder.

use anyhow::Result;
use kibitzer_base::Backend;
use kibitzer_core::shell::quote;
use kibitzer_core::{Event, Policy, Signal, cut, signs};
use kibitzer_hosts::Report;

use super::errors::Errors;
use crate::app::App;
use crate::jobs::Job;

/// Learns from the sessions that are at work.
pub fn job(app: &App) -> Job {
    Job::new(
        app.project.cache.join("turn-learning.lock"),
        &["memory", "learn-turn"],
    )
}

fn learns_unasked(app: &App) -> bool {
    app.config.backend() == Backend::Local && app.config.deep_category().is_some()
}

/// Sets when the agent is reminded to save, and notes the errors that this report has.
pub fn set_reminder(app: &App, session: &str, report: &Report, policy: &mut Policy) -> Result<()> {
    policy.remind_at_moments = policy.remind_every.is_some() && !learns_unasked(app);
    if !policy.remind_at_moments {
        return Ok(());
    }
    let error = |signal: &Signal| match signal {
        Signal::Event(Event::ToolResult {
            text,
            is_error: true,
            ..
        }) => Some((signs::error_key(text)?, session.to_owned())),
        _ => None,
    };
    let met: Vec<(u64, String)> = report.signals.iter().filter_map(error).collect();
    if !met.is_empty() {
        let errors = Errors::record(app, &met)?;
        let keys = met.into_iter().map(|(key, _)| key);
        policy.known_errors = keys.filter(|key| errors.sessions(*key) > 1).collect();
    }
    Ok(())
}

/// Call once the report's events are stored.
pub fn after_step(app: &App, report: &Report) -> Result<()> {
    let ends_turn = |signal: &Signal| matches!(signal, Signal::Answered | Signal::Ended);
    if report.subagent.is_none() && report.signals.iter().any(ends_turn) && learns_unasked(app) {
        job(app).start(app)?;
    }
    Ok(())
}

/// Has the user told of a new note.
pub fn announce(app: &App, path: &str, description: &str) -> Result<()> {
    let fact = cut(description.trim_end_matches('.'), 120);
    let name = match path.strip_prefix("global:") {
        Some(path) => format!("--global {}", quote(path)),
        None => quote(path),
    };
    crate::record::notices::add(
        app,
        path,
        format!("Kibitzer learned: {fact}. To undo: kibitzer note rm {name}"),
    )
}
