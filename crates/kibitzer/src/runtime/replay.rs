//! Runs transcripts through the same session machine as a hook, with nothing stored.

use std::collections::VecDeque;
use std::path::Path;

use anyhow::Result;
use kibitzer_core::event::{Cursor, Event};
use kibitzer_core::session::{Policy, Recorded, Session};
use kibitzer_core::signal::{Carrier, Signal, Via};
use kibitzer_core::trigger::{Patterns, UNLESS_WINDOW};
use kibitzer_hosts::transcript::Transcript;

use super::library::Library;
use super::{companions, policy};
use crate::app::{App, now};
use crate::notes::Catalog;
use crate::project::Project;
use crate::state::mark::Mark;

/// What a replay passes on, in order.
pub enum Item<'a> {
    /// Not redacted yet, since most callers never look at it.
    Event(&'a Recorded<String>),
    Mark(Cursor, Mark),
}

pub struct Replay<'a> {
    app: &'a App,
    memory: Option<&'a Path>,
    pub catalog: Catalog,
    patterns: Patterns,
}

impl<'a> Replay<'a> {
    /// `memory` is a folder of notes to use in place of the project's.
    pub fn new(app: &'a App, memory: Option<&'a Path>) -> Result<Self> {
        Ok(Self { app, memory, catalog: Catalog::in_memory(app, memory)?, patterns: Patterns::default() })
    }

    /// Replays one transcript as its own session, and returns the reader's warnings.
    pub fn run(&mut self, transcript: &Transcript, visit: &mut dyn FnMut(Item) -> Result<()>) -> Result<Vec<String>> {
        let policy = self.policy(transcript)?;
        let library = Library::new(self.app, Some(&self.catalog), transcript.host);
        let library = if self.memory.is_some() { library.without_choices() } else { library };
        let mut session = Session::default();
        let mut recent: VecDeque<Recorded<String>> = VecDeque::new();
        let mut advance = |signal: Signal| -> Result<()> {
            let carrier = match &signal {
                Signal::Event(Event::Prompt { .. }) => Carrier::Model(Via::Prompt),
                Signal::Event(Event::ToolResult { .. }) => Carrier::Model(Via::Steer),
                _ => Carrier::Nothing,
            };
            let lookup = library.with_history(|cursor| {
                let visible = recent.iter().filter(|each| each.cursor > cursor && !each.about_memory);
                Ok(visible.map(|each| (each.cursor, each.redacted().event.text())).collect())
            });
            let mut step = session.step(now(), &policy, &signal, carrier, &lookup, &mut self.patterns);
            drop(lookup);
            library.take_failure()?;
            if let Some(recorded) = step.recorded.take() {
                visit(Item::Event(&recorded))?;
                recent.push_front(recorded);
                recent.truncate(UNLESS_WINDOW as usize);
            }
            let mut marks = Mark::of_step(&mut step, signal == Signal::Compacted);
            let mut reply =
                session.outbox.take(if step.held.is_empty() { carrier } else { Carrier::Model(Via::Steer) });
            reply.hold(step.held);
            marks.extend(Mark::of_reply(&reply));
            marks.into_iter().try_for_each(|mark| visit(Item::Mark(session.cursor(), mark)))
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
