//! One report from a host: let the session handle it, commit, and only then reply. A crash in
//! between loses a hint rather than repeating it.

use std::time::Instant;

use anyhow::Result;
use kibitzer_base::project::checkout;
use kibitzer_base::{database, faults, now};
use kibitzer_core::trigger::UNLESS_WINDOW;
use kibitzer_core::{Aside, Carrier, Event, Input, Patterns, Policy, Reply, Signal, Site, World};
use kibitzer_hosts::capabilities::Feature;
use kibitzer_hosts::{Host, Report};
use kibitzer_notes::Catalog;
use kibitzer_notes::catalog::Freshness;

use super::notes::SessionNotes;
use super::{companions, pinning, unrecorded, worker};
use crate::app::App;
use crate::jobs::Job;
use crate::record::journal::{About, Journal};
use crate::record::{journal, sessions};
use crate::{backend, learn, policy, tips};

pub struct Hook<'a> {
    pub app: &'a App,
    pub host: Host,
    pub report: &'a Report,
    pub started: Instant,
}

impl Hook<'_> {
    pub fn run(&self) -> Result<Reply> {
        let home = pinning::home(self.app, self.host, self.report);
        let app = home.as_ref().unwrap_or(self.app);
        let mut report = self.report.clone();
        let shell = if report.cwd.is_absolute() {
            &report.cwd
        } else {
            &self.app.cwd
        };
        let site = Site {
            cwd: kibitzer_base::files::slashed(shell),
            branch: checkout::branch(shell),
        };
        report.signals.insert(0, Signal::At(site));
        Hook {
            app,
            report: &report,
            ..*self
        }
        .answer()
    }

    fn answer(&self) -> Result<Reply> {
        let Self {
            app, host, report, ..
        } = *self;
        let mut policy = policy::recall(app, &app.cwd);
        policy.companions = companions::policy(app);
        policy.source = host.spec().source;
        policy.text_limit = host.spec().text_limit;
        policy.confirm = super::confirming::policy(app);
        policy.place.disk = Some(policy::DISK);
        policy.is_subagent = report.subagent.is_some();
        policy.can_ask = host.spec().can(Feature::Ask) && !report.unattended;
        policy.can_send_back = host.spec().can(Feature::SendBack);
        if report.subagent.is_some() {
            policy.remind_every = None;
        }
        if self.opens_turn()
            && let Some(error) = app.config.errors.first()
        {
            self.record_fault(error);
        }

        let opened = if policy.recall {
            self.or_record(Catalog::for_hook(app.library(), self.opens_turn()))
        } else {
            None
        };
        let mut notes =
            SessionNotes::new(app, opened.as_ref().map(|(catalog, _)| catalog), Some(host));
        notes.is_stale = opened
            .as_ref()
            .is_some_and(|(_, it)| *it == Freshness::Stale);
        let name = sessions::name(host, &report.session, report.subagent.as_deref());
        let file = sessions::file(&app.dirs, &name);
        self.or_record(learn::live::set_reminder(app, &name, report, &mut policy));
        let mut is_retry = false;
        let reply = journal::SCHEMA.mending(&file, || {
            if std::mem::replace(&mut is_retry, true) {
                self.record_fault(&format!("the damaged session {name} was started afresh"));
            }
            self.advance(&name, &policy, &notes)
        });
        let mut reply = self
            .or_record(reply)
            .unwrap_or_else(|| unrecorded::reply(&report.signals, &policy, &notes, &file));
        if notes.has_lost_holds() && reply.refusal.is_none() {
            reply.lines.push(unrecorded::holds_are_off(
                "its list of notes is being rebuilt",
            ));
        }

        let failure = notes.take_failure();
        if failure.as_ref().is_err_and(database::is_damage) {
            self.or_record(Catalog::empty(app.library()));
        }
        self.or_record(failure);
        let starts = report.subagent.is_none()
            && report
                .signals
                .iter()
                .any(|signal| matches!(signal, Signal::Started { .. }));
        if starts
            || opened
                .as_ref()
                .is_some_and(|(_, freshness)| *freshness != Freshness::Unchanged)
        {
            self.or_record(Job::chores(app).start(app));
        }
        let has_event = report
            .signals
            .iter()
            .any(|signal| matches!(signal, Signal::Event(_)));
        if has_event && app.config.judge_category().is_some() {
            self.or_record(worker::job(app, &name).start(app));
        }
        Ok(reply)
    }

    /// Whether a session or a user's turn starts here.
    fn opens_turn(&self) -> bool {
        self.report.signals.iter().any(|signal| {
            matches!(
                signal,
                Signal::Started { .. } | Signal::Event(Event::Prompt { .. })
            )
        })
    }

    /// A part that fails must not cost the session its other advice.
    fn or_record<T>(&self, result: Result<T>) -> Option<T> {
        faults::or_record(&self.app.dirs, &format!("hook {}", self.host), result)
    }

    fn record_fault(&self, cause: &str) {
        faults::record(&self.app.dirs, &format!("hook {}", self.host), cause);
    }

    fn advance(&self, name: &str, policy: &Policy, notes: &SessionNotes) -> Result<Reply> {
        let Self {
            app, host, report, ..
        } = *self;
        let mut journal = Journal::open(&sessions::file(&app.dirs, name))?;
        journal.started = self.started;
        self.or_record(backend::before_step(app, host, report, &journal));
        self.or_record(crate::record::notices::tell(app, report, &journal));
        // Claude Code and Codex show that someone is watching only once they have answered.
        let between_turns = self.opens_turn() || report.signals.contains(&Signal::Answered);
        let is_watched =
            report.interactive && report.subagent.is_none() && report.carrier != Carrier::Nothing;
        let tip = if between_turns && is_watched {
            self.or_record(tips::due(app, host)).flatten()
        } else {
            None
        };
        let waiting = if self.opens_turn() && report.subagent.is_none() {
            notes.waiting_line()
        } else {
            None
        };
        let effects = journal.transaction(|| {
            self.introduce(&journal, name)?;
            if let Some(line) = waiting {
                journal.handle(Input::SayOnce("trust", Aside::line("trust", line)))?;
            }
            if let Some(tip) = tip {
                journal.handle(Input::Say(Aside::line("tip", tip)))?;
            }
            let history =
                &|cursor| notes.or_empty(journal.recorded_after(cursor, UNLESS_WINDOW as usize));
            let world = World {
                now: now(),
                policy,
                notes,
                history,
                patterns: &mut Patterns::default(),
            };
            let input = Input::Report {
                signals: &report.signals,
                carrier: report.carrier,
                world,
            };
            let effects = self.sharing_trail(&journal, input)?;
            companions::save_set_aside(&effects)?;
            Ok(effects)
        })?;
        if effects.has_doubts {
            self.or_record(super::confirming::job(app, name).start(app));
        }
        let reply = effects.reply;
        self.or_record(backend::after_step(app, host, report, &journal));
        self.or_record(learn::live::after_step(app, report));
        Ok(reply)
    }

    /// A subagent's steps count as its parent's, and its parent's as its own.
    fn sharing_trail(&self, journal: &Journal, input: Input) -> Result<kibitzer_core::Effects> {
        let file = sessions::file(
            &self.app.dirs,
            &sessions::name(self.host, &self.report.session, None),
        );
        if self.report.subagent.is_none() || !file.exists() {
            return journal.handle(input);
        }
        // A parent's record that cannot be read must not pass for damage to the subagent's.
        let Some(parent) = Journal::open(&file)
            .ok()
            .filter(|parent| parent.session().is_ok())
        else {
            return journal.handle(input);
        };
        parent.transaction(|| {
            journal.handle(Input::Trail(parent.session()?.trail()))?;
            let effects = journal.handle(input)?;
            parent.handle(Input::Trail(journal.session()?.trail()))?;
            Ok(effects)
        })
    }

    fn introduce(&self, journal: &Journal, name: &str) -> Result<()> {
        let Self {
            app, host, report, ..
        } = *self;
        let before = journal.about()?;
        let transcript = report
            .transcript
            .as_ref()
            .map(|file| file.to_string_lossy().into_owned());
        let about = About {
            host,
            session: report.session.clone(),
            subagent: report.subagent.clone(),
            project: app.project.id.clone(),
            cwd: app.cwd.to_string_lossy().into(),
            root: pinning::root(app),
            transcript: transcript.or_else(|| before.as_ref()?.transcript.clone()),
        };
        if before.as_ref() != Some(&about) {
            self.or_record(app.project.register(&app.dirs));
            sessions::add_to_project(app, name)?;
            journal.set_about(&about)?;
        }
        Ok(())
    }
}
