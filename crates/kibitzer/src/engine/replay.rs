//! Runs transcripts through the same session machine and the same judge as a live session, with
//! nothing stored.

use std::path::Path;

use anyhow::Result;
use kibitzer_base::{Project, now};
use kibitzer_core::{
    Cursor, Effects, Input, Mark, Millis, Offer, Patterns, Policy, Recorded, Session, Signal,
    Simulation,
};
use kibitzer_hosts::Transcript;
use kibitzer_model::Metered;
use kibitzer_notes::{Catalog, Searcher};

use super::companions;
use super::notes::SessionNotes;
use crate::app::App;
use crate::judge::{Judge, JudgeState, JudgedSession};
use crate::policy;

/// Not every transcript has times, so for the judge's cooldown and backoff each event takes this
/// long.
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
    pub searcher: Searcher,
    /// Without one, each wake is recorded and none is answered.
    pub model: Option<Result<Metered>>,
}

pub struct Replay<'a> {
    app: &'a App,
    memory: Option<&'a Path>,
    pub catalog: Catalog,
    pub judging: Option<Judging>,
    /// The model that checks matches.
    pub checker: Option<Result<Metered>>,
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
            checker: None,
            patterns: Patterns::default(),
        })
    }

    /// Replays one transcript as its own session, and returns the reader's warnings.
    pub fn run(
        &mut self,
        transcript: &Transcript,
        visit: &mut dyn FnMut(Item) -> Result<()>,
    ) -> Result<Vec<String>> {
        let policy = &self.policy(transcript)?;
        let (app, catalog, judging) = (self.app, &self.catalog, &mut self.judging);
        let notes = SessionNotes::new(app, Some(catalog), transcript.host);

        let card = &|id: &str| notes.card_of(id);
        let session = transcript.session.as_deref().unwrap_or("replay");
        let mut played = Played {
            simulation: Simulation::new(now(), policy.clone(), &notes, &mut self.patterns),
            marks: Vec::new(),
        };
        if judging.is_some() {
            played.simulation.window = JUDGE_WINDOW;
        }
        let mut memory = JudgeState::default();
        let mut advance = |signal: Signal| -> Result<()> {
            let mut effects = played.simulation.play(signal);
            if let Some(model) = self.checker.as_ref().filter(|_| effects.has_doubts) {
                let session = played.simulation.session().clone();
                for doubt in session.doubts() {
                    let rule = card(&doubt.id);
                    let events: Vec<Recorded> = played
                        .simulation
                        .events_after(doubt.cursor.saturating_sub(super::confirming::EVENTS))
                        .collect();
                    let ruling =
                        super::confirming::ask(model, rule.as_ref(), doubt, &session, &events);
                    effects.marks.extend(
                        played
                            .simulation
                            .handle(Input::Checked(&doubt.id, rule.as_ref(), &ruling))
                            .marks,
                    );
                }
            }
            notes.take_failure()?;
            played.marks.extend(effects.marks);
            for recorded in &effects.events {
                visit(Item::Event(recorded))?;
                if policy.recall
                    && let Some(Judging { searcher, model }) = judging
                {
                    let mut judge = Judge {
                        app,
                        policy,
                        catalog,
                        searcher,
                        card,
                        session,
                        memory: &mut memory,
                    };
                    judge.catch_up(&mut played)?;
                    match model {
                        _ if !judge.is_due(played.now()) => {}
                        Some(model) => judge.wake(&mut played, model)?,
                        None => judge.wake_without_model(&mut played)?,
                    }
                }
            }
            played
                .marks
                .drain(..)
                .try_for_each(|(cursor, mark)| visit(Item::Mark(cursor, mark)))
        };
        let mut outcome = Ok(());
        let warnings = transcript.read(&mut |signal| {
            if outcome.is_ok() {
                outcome = advance(signal);
            }
        })?;
        outcome.map(|()| warnings)
    }

    /// Paths are relative to the project that the agent worked in, which need not be the one that
    /// we are in.
    fn policy(&self, transcript: &Transcript) -> Result<Policy> {
        let app = self.app;
        let mut policy = match &transcript.cwd {
            Some(cwd) => policy::recall(
                &App {
                    project: Project::find(&app.dirs, cwd, &app.variables),
                    ..app.clone()
                },
                cwd,
            ),
            None => policy::recall(app, &app.project.workspace),
        };
        if let Some(folder) = self.memory {
            policy::add_store(&mut policy.place, app, &std::path::absolute(folder)?);
        }
        policy.companions = companions::policy(app);
        policy.confirm = self.checker.as_ref().map(|_| app.config.confirm);
        Ok(policy)
    }
}

/// A replayed session, as the judge reaches it.
struct Played<'a> {
    simulation: Simulation<'a>,
    /// Not passed on yet.
    marks: Vec<(Cursor, Mark)>,
}

impl JudgedSession for Played<'_> {
    fn now(&self) -> Millis {
        now() + self.simulation.session().cursor() as Millis * EVENT_MILLIS
    }

    fn events_after(&self, cursor: Cursor, limit: usize) -> Result<Vec<Recorded>> {
        Ok(self.simulation.events_after(cursor).take(limit).collect())
    }

    fn session(&self) -> Result<Session> {
        Ok(self.simulation.session().clone())
    }

    fn handle(&mut self, input: Input) -> Result<Effects> {
        let effects = self.simulation.handle(input);
        self.marks.extend(effects.marks.clone());
        Ok(effects)
    }

    fn record(&mut self, mark: Mark) -> Result<()> {
        self.marks.push((self.simulation.session().cursor(), mark));
        Ok(())
    }

    fn memories(&self, _: &Recorded) -> Vec<Offer> {
        Vec::new()
    }

    fn audit(&self, _: &serde_json::Value) {}
}
