//! The state of one project at a glance.

use anyhow::Result;
use kibitzer_base::faults::CountedFault;
use kibitzer_base::{DAY, faults, now};
use kibitzer_core::{Millis, Redacted};
use kibitzer_hosts::Host;
use kibitzer_notes::{Catalog, Entry, Inbox, Store, sources};
use serde::Serialize;

use super::activity;
use super::activity::Activity;
use crate::app::App;
use crate::record::recording::Recording;
use crate::{arm, setup};

const FAULT_AGE: Millis = 7 * DAY;

#[derive(Debug, Serialize)]
pub struct Status {
    pub project: String,
    pub store: String,
    /// Another clone of the repository, with notes that this one does not share.
    pub other_clone: Option<String>,
    pub connected: Vec<Host>,
    pub recall: bool,
    /// Its category, if it is on.
    pub judge: Option<String>,
    pub notes: usize,
    pub sources: Vec<SourceCount>,
    pub armed: usize,
    pub unarmed: usize,
    pub untrusted: usize,
    pub muted: usize,
    /// Proposals that wait for `note review`.
    pub inbox: usize,
    pub global_inbox: usize,
    pub latest: Option<Latest>,
    /// Of all projects, latest first, each cause once.
    pub faults: Vec<CountedFault>,
    pub daily_token_limit: u64,
    pub today: Activity,
    pub week: Activity,
}

#[derive(Debug, Serialize)]
pub struct SourceCount {
    pub source: String,
    pub notes: usize,
}

#[derive(Debug, Serialize)]
pub struct Latest {
    pub host: Host,
    pub session: String,
    pub at: Millis,
    /// What the provider last refused with, if no turn has succeeded since.
    pub provider_error: Option<Redacted>,
}

impl Status {
    pub fn of(app: &App) -> Result<Self> {
        let entries = Catalog::recent(app.library())?.entries()?;
        let count =
            |test: &dyn Fn(&Entry) -> bool| entries.iter().filter(|entry| test(entry)).count();
        let sources = sources::all(app.library())
            .into_iter()
            .map(|source| SourceCount {
                notes: count(&|entry| entry.store == source.label),
                source: source.label,
            });
        let inbox = |is_global| {
            Inbox::of(&Store::new(app.library(), is_global))
                .list()
                .0
                .len()
        };
        let [today, week] = activity::today_and_week(app)?;
        Ok(Self {
            project: app.project.root.display().to_string(),
            store: app.project.store().display().to_string(),
            other_clone: app
                .project
                .other_clone(&app.dirs, &app.variables)
                .map(|it| it.display().to_string()),
            connected: setup::connected(app),
            recall: app.config.recall,
            judge: app.config.judge_category().map(str::to_owned),
            notes: entries.len(),
            sources: sources.filter(|source| source.notes > 0).collect(),
            armed: count(&|entry| entry.is_armed()),
            unarmed: arm::unarmed(app, &entries),
            untrusted: count(&Entry::waits),
            muted: count(&|entry| entry.card.muted),
            inbox: inbox(false),
            global_inbox: inbox(true),
            latest: Recording::choose(app, None)?.map(latest),
            faults: faults::tally(faults::since(&app.dirs, now() - FAULT_AGE)),
            daily_token_limit: app.config.daily_tokens,
            today,
            week,
        })
    }
}

fn latest(recording: Recording) -> Latest {
    let provider_error = recording
        .journal
        .session()
        .unwrap_or_default()
        .pinned_error()
        .map(Redacted::new);
    Latest {
        host: recording.about.host,
        session: recording.id().into(),
        at: recording.file.modified,
        provider_error,
    }
}
