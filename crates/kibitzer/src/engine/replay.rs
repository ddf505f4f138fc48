//! Runs transcripts through the same session machine and the same judge as a live session, with nothing stored.

use std::collections::VecDeque;
use std::path::Path;

use anyhow::Result;
use kibitzer_base::clock::now;
use kibitzer_base::project::Project;
use kibitzer_core::Millis;
use kibitzer_core::event::{Cursor, Event};
use kibitzer_core::judge::Offer;
use kibitzer_core::session::{Policy, Recorded, Session};
use kibitzer_core::signal::{Carrier, Signal, Via};
use kibitzer_core::trigger::{Patterns, UNLESS_WINDOW};
use kibitzer_hosts::transcript::Transcript;
use kibitzer_model::meter::Metered;
use kibitzer_notes::Catalog;
use kibitzer_notes::finder::Finder;

use super::companions;
use super::notes::SessionNotes;
use crate::app::App;
use crate::judge::{Judge, Memory, Venue};
use crate::policy;
use crate::record::mark::Mark;

/// Not every transcript has times, so for the judge's cooldown and backoff each event takes this long.
const EVENT_MILLIS: Millis = 5000;
/// How far back the judge's `session_entries` reaches.
const JUDGE_WINDOW: usize = 500;

/// What a replay passes on, in order.
pub enum Item<'a> {
    /// Not redacted yet, since most callers never look at it.
    Event(&'a Recorded<String>),
    Mark(Cursor, Mark),
}

/// What the judge needs in a replay.
pub struct Judging {
    pub finder: Finder,
    /// Without one, each wake is recorded and none is answered.
    pub model: Option<Result<Metered>>,
}

pub struct Replay<'a> {
    app: &'a App,
    memory: Option<&'a Path>,
    pub catalog: Catalog,
    pub judging: Option<Judging>,
    patterns: Patterns,
}

impl<'a> Replay<'a> {
    /// `memory` is a folder of notes to use in place of the project's.
    pub fn new(app: &'a App, memory: Option<&'a Path>) -> Result<Self> {
        Ok(Self {
            app,
            memory,
            catalog: Catalog::in_memory(app.library(), memory)?,
            judging: None,
            patterns: Patterns::default(),
        })
    }

    /// Replays one transcript as its own session, and returns the reader's warnings.
    pub fn run(&mut self, transcript: &Transcript, visit: &mut dyn FnMut(Item) -> Result<()>) -> Result<Vec<String>> {
        let policy = &self.policy(transcript)?;
        let Self { app, catalog, judging, patterns, .. } = self;
        let notes = SessionNotes::new(app, Some(catalog), transcript.host);
        let notes = if self.memory.is_some() { notes.without_choices() } else { notes };
        let (card, session) = (&|id: &str| notes.card_of(id), transcript.session.as_deref().unwrap_or("replay"));
        let window = if judging.is_some() { JUDGE_WINDOW } else { UNLESS_WINDOW as usize };
        let (mut played, mut memory) = (Played::default(), Memory::default());

        let mut advance = |signal: Signal| -> Result<()> {
            if let Some(recorded) = played.step(&signal, policy, &notes, patterns)? {
                visit(Item::Event(&recorded))?;
                played.recent.push_front(recorded);
                played.recent.truncate(window);
                if let Some(Judging { finder, model }) = judging.as_ref().filter(|_| policy.recall) {
                    let mut judge = Judge { app, policy, catalog, finder, card, session, memory: &mut memory };
                    judge.catch_up(&mut played)?;
                    match model {
                        _ if !judge.is_due(played.now()) => {}
                        Some(model) => judge.wake(&mut played, model)?,
                        None => judge.wake_without_model(&mut played)?,
                    }
                }
            }
            let cursor = played.session.cursor();
            played.marks.drain(..).try_for_each(|mark| visit(Item::Mark(cursor, mark)))
        };
        let mut outcome = Ok(());
        let warnings = transcript.read(&mut |signal| {
            if outcome.is_ok() {
                outcome = advance(signal);
            }
        })?;
        outcome.map(|()| warnings)
    }

    /// Paths are relative to the project that the agent worked in, which need not be the one that we are in.
    fn policy(&self, transcript: &Transcript) -> Result<Policy> {
        let app = self.app;
        let mut policy = match &transcript.cwd {
            Some(cwd) => {
                policy::recall(&App { project: Project::find(&app.dirs, cwd, &app.variables), ..app.clone() }, cwd)
            }
            None => policy::recall(app, &app.project.workspace),
        };
        if let Some(folder) = self.memory {
            policy::add_store(&mut policy.place, app, &std::path::absolute(folder)?);
        }
        policy.companions = companions::policy(app);
        Ok(policy)
    }
}

/// A session in memory.
#[derive(Default)]
struct Played {
    session: Session,
    /// Latest first.
    recent: VecDeque<Recorded<String>>,
    /// Not passed on yet.
    marks: Vec<Mark>,
}

impl Played {
    fn step(
        &mut self,
        signal: &Signal,
        policy: &Policy,
        notes: &SessionNotes,
        patterns: &mut Patterns,
    ) -> Result<Option<Recorded<String>>> {
        let carrier = match signal {
            Signal::Event(Event::Prompt { .. }) => Carrier::Model(Via::Prompt),
            Signal::Event(Event::ToolResult { .. }) => Carrier::Model(Via::Steer),
            _ => Carrier::Nothing,
        };
        let lookup = notes.with_history(|cursor| {
            let visible = self.recent.iter().take_while(|each| each.cursor > cursor).filter(|each| !each.about_memory);
            Ok(visible.map(|each| (each.cursor, each.redacted().event.text())).collect())
        });
        let mut step = self.session.step(now(), policy, signal, carrier, &lookup, patterns);
        notes.take_failure()?;
        self.marks.extend(Mark::of_step(&mut step, *signal == Signal::Compacted));
        let reply = self.session.outbox.reply(carrier, step.held);
        self.marks.extend(Mark::of_reply(&reply));
        Ok(step.recorded)
    }
}

impl Venue for Played {
    fn now(&self) -> Millis {
        now() + self.session.cursor() as Millis * EVENT_MILLIS
    }

    fn events_after(&self, cursor: Cursor, limit: usize) -> Result<Vec<Recorded>> {
        Ok(self
            .recent
            .iter()
            .rev()
            .skip_while(|each| each.cursor <= cursor)
            .take(limit)
            .map(Recorded::redacted)
            .collect())
    }

    fn session(&self) -> Result<Session> {
        Ok(self.session.clone())
    }

    fn update(&mut self, change: &mut dyn FnMut(&mut Session) -> Vec<Mark>) -> Result<()> {
        self.marks.extend(change(&mut self.session));
        Ok(())
    }

    fn memories(&self, _: &Recorded) -> Vec<Offer> {
        Vec::new()
    }

    fn audit(&self, _: &serde_json::Value) {}
}
