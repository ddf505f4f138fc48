//! Learning's part in a hook: it starts when a turn ends, tells the user what was learned, and with
//! no model leaves the work to the agent by way of the reminder.

use anyhow::Result;
use kibitzer_base::{Backend, DAY, JsonFile, now};
use kibitzer_core::shell::quote;
use kibitzer_core::{Aside, Carrier, Event, Input, Millis, Policy, Signal, cut, signs};
use kibitzer_hosts::Report;
use serde::{Deserialize, Serialize};

use super::errors::Errors;
use crate::app::App;
use crate::jobs::Job;
use crate::record::journal::Journal;

const NOTICE: &str = "learned";
const NOTICE_CHARS: usize = 120;
/// More notes than this are told of in one line.
const NOTICES_AT_ONCE: usize = 3;
/// Sessions that nobody watches go on showing a notice for this long.
const NOTICE_AGE: Millis = DAY;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Notice {
    path: String,
    description: String,
    at: Millis,
}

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

/// Has the user told of a new note, with the next reply to any of the project's sessions.
pub fn announce(app: &App, path: &str, description: &str) -> Result<()> {
    notices(app).update(|notices| {
        notices.retain(|notice| notice.path != path && now() - notice.at < NOTICE_AGE);
        notices.push(Notice {
            path: path.into(),
            description: cut(description, NOTICE_CHARS),
            at: now(),
        });
    })
}

/// Queues the notices that wait. They go on waiting until someone is known to have watched.
pub fn tell(app: &App, report: &Report, journal: &Journal) -> Result<()> {
    if report.subagent.is_some() || report.carrier == Carrier::Nothing {
        return Ok(());
    }
    let waiting = notices(app).load()?;
    if waiting.is_empty() {
        return Ok(());
    }
    let say = |notice: &Notice, line: String| {
        let name = format!("{NOTICE} {} {}", notice.path, notice.at);
        journal.transaction(|| journal.handle(Input::SayOnce(&name, Aside::line(NOTICE, line))))
    };
    let is_due = |notice: &&Notice| report.interactive || now() - notice.at < NOTICE_AGE;
    let due: Vec<&Notice> = waiting.iter().filter(is_due).collect();
    if let [.., last] = due[..]
        && due.len() > NOTICES_AT_ONCE
    {
        let count = due.len();
        say(
            last,
            format!(
                "Kibitzer learned {count} notes. `kibitzer note history` lists them, and `kibitzer note rm PATH` undoes one."
            ),
        )?;
    } else {
        for notice in due {
            let (fact, path) = (
                notice.description.trim_end_matches('.'),
                quote(&notice.path),
            );
            say(
                notice,
                format!("Kibitzer learned: {fact}. To undo: kibitzer note rm {path}"),
            )?;
        }
    }
    if report.interactive {
        notices(app).update(|notices| notices.retain(|notice| !waiting.contains(notice)))?;
    }
    Ok(())
}

fn notices(app: &App) -> JsonFile<Vec<Notice>> {
    JsonFile::disposable(app.project.state.join("learned-notices.json"))
}
