//! One report from a host: load the session, step it, commit, and only then reply. A crash in between loses a hint
//! rather than repeating it.

use std::time::Instant;

use anyhow::Result;
use kibitzer_base::clock::now;
use kibitzer_base::{database, faults};
use kibitzer_core::event::{Cursor, Event};
use kibitzer_core::outbox::Aside;
use kibitzer_core::reply::Reply;
use kibitzer_core::session::{Policy, Session};
use kibitzer_core::signal::{Carrier, Signal};
use kibitzer_core::trigger::Patterns;
use kibitzer_hosts::Host;
use kibitzer_hosts::hook::Report;
use kibitzer_notes::Catalog;
use kibitzer_notes::catalog::Freshness;

use super::notes::SessionNotes;
use super::{companions, worker};
use crate::app::App;
use crate::record::journal::{About, Journal};
use crate::record::mark::Mark;
use crate::record::{journal, sessions};
use crate::{backend, background, policy, tips};

pub struct Hook<'a> {
    pub app: &'a App,
    pub host: Host,
    pub report: &'a Report,
    pub started: Instant,
}

impl Hook<'_> {
    pub fn run(&self) -> Result<Reply> {
        let Self { app, host, report, .. } = *self;
        let mut policy = policy::recall(app, &app.cwd);
        policy.companions = companions::policy(app);
        policy.remind_every = policy.remind_every.filter(|_| report.subagent.is_none());
        if let Some(error) = app.config.errors.first().filter(|_| self.opens_turn()) {
            self.noting::<()>(Err(anyhow::anyhow!("{error}")));
        }

        let opened = policy.recall.then(|| self.noting(Catalog::for_hook(app.library(), self.opens_turn()))).flatten();
        let notes = SessionNotes::new(app, opened.as_ref().map(|(catalog, _)| catalog), Some(host));
        let name = sessions::name(host, &report.session, report.subagent.as_deref());
        let reply = match self.advance(&name, &policy, &notes) {
            Err(error) if database::is_damage(&error) => {
                journal::SCHEMA.empty(&sessions::file(&app.dirs, &name))?;
                self.noting::<()>(Err(error.context("a damaged session was started afresh")));
                self.advance(&name, &policy, &notes)
            }
            reply => reply,
        }?;

        let failure = notes.take_failure();
        if failure.as_ref().is_err_and(database::is_damage) {
            self.noting(Catalog::empty(app.library()));
        }
        self.noting(failure);
        let starts =
            report.subagent.is_none() && report.signals.iter().any(|signal| matches!(signal, Signal::Started { .. }));
        if starts || opened.as_ref().is_some_and(|(_, freshness)| *freshness == Freshness::Stirred) {
            self.noting(background::start_chores(app));
        }
        if report.signals.iter().any(|signal| matches!(signal, Signal::Event(_))) {
            self.noting(worker::rouse(app, &name));
        }
        Ok(reply)
    }

    /// Whether a session or a user's turn starts here.
    fn opens_turn(&self) -> bool {
        self.report
            .signals
            .iter()
            .any(|signal| matches!(signal, Signal::Started { .. } | Signal::Event(Event::Prompt { .. })))
    }

    /// A part that fails must not cost the session its other advice.
    fn noting<T>(&self, result: Result<T>) -> Option<T> {
        faults::noting(&self.app.dirs, &format!("hook {}", self.host), result)
    }

    fn advance(&self, name: &str, policy: &Policy, notes: &SessionNotes) -> Result<Reply> {
        let Self { app, host, report, .. } = *self;
        let journal = Journal::open(&sessions::file(&app.dirs, name))?;
        self.noting(backend::before_step(app, host, report, &journal));
        // Claude Code and Codex show that someone is watching only once they have answered.
        let between_turns = self.opens_turn() || report.signals.contains(&Signal::Answered);
        let is_watched = report.interactive && report.subagent.is_none() && report.carrier != Carrier::Nothing;
        let may_tip = between_turns && is_watched;
        let tip = may_tip.then(|| self.noting(tips::due(app, host))).flatten().flatten();
        let reply = journal.update(|session| {
            self.introduce(&journal, name)?;
            if let Some(tip) = tip {
                session.outbox.push(Aside::line("tip", tip));
            }
            self.step_all(&journal, session, policy, notes)
        })?;
        self.noting(backend::after_step(app, host, report, &journal));
        Ok(reply)
    }

    fn introduce(&self, journal: &Journal, name: &str) -> Result<()> {
        let Self { app, host, report, .. } = *self;
        let before = journal.about()?;
        let transcript = report.transcript.as_ref().map(|file| file.to_string_lossy().into_owned());
        let about = About {
            host,
            session: report.session.clone(),
            subagent: report.subagent.clone(),
            project: app.project.id.clone(),
            cwd: app.cwd.to_string_lossy().into(),
            transcript: transcript.or_else(|| before.as_ref()?.transcript.clone()),
        };
        if before.as_ref() != Some(&about) {
            self.noting(app.project.register(&app.dirs));
            sessions::add_to_project(app, name)?;
            journal.set_about(&about)?;
        }
        Ok(())
    }

    fn step_all(
        &self,
        journal: &Journal,
        session: &mut Session,
        policy: &Policy,
        notes: &SessionNotes,
    ) -> Result<Reply> {
        let lookup = notes.with_history(|cursor| texts_after(journal, cursor));
        let mut patterns = Patterns::default();
        let mut step = |session: &mut Session, signal: &Signal| -> Result<_> {
            let mut step = session.step(now(), policy, signal, self.report.carrier, &lookup, &mut patterns);
            companions::save_set_aside(&step.companions)?;
            if let Some(recorded) = &step.recorded {
                journal.add_event(&recorded.redacted(), self.started.elapsed().as_micros() as u64)?;
            }
            journal.add_marks(session.cursor(), Mark::of_step(&mut step, *signal == Signal::Compacted))?;
            Ok(step.held)
        };
        let mut held = Vec::new();
        for signal in &self.report.signals {
            if let Some(text) = session.replies.confirmed_by(signal) {
                step(session, &text)?;
            }
            if !session.replies.is_resent(signal) {
                held.extend(step(session, signal)?);
            }
        }
        let reply = session.outbox.reply(self.report.carrier, held);
        journal.add_marks(session.cursor(), Mark::of_reply(&reply))?;
        if let Some(result) = self.unreported_result(&reply) {
            step(session, &result)?;
        }
        Ok(reply)
    }

    /// Codex and Gemini CLI report no result for a refused call, although their transcripts hold one.
    fn unreported_result(&self, reply: &Reply) -> Option<Signal> {
        let text = reply.refusal.clone().filter(|_| matches!(self.host, Host::Codex | Host::Gemini))?;
        self.report.signals.iter().rev().find_map(|signal| match signal {
            Signal::Event(Event::ToolCall { id, tool, .. }) => Some(Signal::Event(Event::ToolResult {
                id: id.clone(),
                tool: tool.clone(),
                text: text.clone(),
                is_error: true,
            })),
            _ => None,
        })
    }
}

fn texts_after(journal: &Journal, cursor: Cursor) -> Result<Vec<(Cursor, String)>> {
    let events = journal.events_after(cursor, usize::MAX)?.into_iter().rev().map(|stored| stored.recorded);
    Ok(events.filter(|each| !each.about_memory).map(|each| (each.cursor, each.event.text())).collect())
}
