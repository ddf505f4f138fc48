//! The per-session worker, in which the judge runs. A hook starts it and never waits for it. It
//! follows the session's database, and exits when the session ends or has been idle for a while.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use kibitzer_base::{faults, now};
use kibitzer_core::{Cursor, Effects, Event, Input, Mark, Millis, Offer, Recorded, Session};
use kibitzer_notes::{Catalog, Searcher};

use super::notes::SessionNotes;
use crate::app::App;
use crate::jobs::Job;
use crate::judge::lease::Ticket;
use crate::judge::{Judge, JudgeState, JudgedSession, OUTSIDE, audit};
use crate::record::journal::Journal;
use crate::record::sessions;
use crate::{backend, policy};

/// How often a waiting candidate asks for its slot, or looks whether its pause is over.
const RETRY: Duration = Duration::from_millis(200);
const IDLE: Duration = Duration::from_secs(20);
/// A worker that is in line for a slot stays longer.
const IDLE_IN_LINE: Duration = Duration::from_secs(600);
const STATE: &str = "judge";

pub fn job(app: &App, name: &str) -> Job {
    Job::new(
        sessions::file(&app.dirs, name).with_extension("lock"),
        &["worker", name],
    )
}

pub fn run(app: &App, name: &str) -> Result<()> {
    job(app, name).run(|| {
        let journal = Journal::open(&sessions::file(&app.dirs, name))?;
        Worker::new(app, name, &journal)?.serve()
    })
}

struct Worker<'a> {
    app: App,
    name: &'a str,
    journal: &'a Journal,
    memory: JudgeState,
    searcher: Searcher,
    ticket: Option<Ticket>,
}

impl<'a> Worker<'a> {
    fn new(app: &App, name: &'a str, journal: &'a Journal) -> Result<Self> {
        // A judge's memory that cannot be read is only a lost conversation.
        let memory = journal.get(STATE).ok().flatten().unwrap_or_default();
        Ok(Self {
            app: app.clone(),
            name,
            journal,
            memory,
            searcher: Searcher::open(app.library())?,
            ticket: None,
        })
    }

    fn serve(mut self) -> Result<()> {
        let job = job(&self.app, self.name);
        let mut seen = 0;
        let mut active = Instant::now();
        loop {
            let session = self.journal.session()?;
            if session.cursor() != seen {
                (seen, active) = (session.cursor(), Instant::now());
            }
            self.app = self.app.reloaded();
            if session.has_ended() {
                return Ok(());
            }
            let Some(category) = self.app.config.judge_category().map(str::to_owned) else {
                return Ok(());
            };
            self.work(&category)?;
            if active.elapsed()
                >= if self.ticket.is_some() {
                    IDLE_IN_LINE
                } else {
                    IDLE
                }
            {
                return Ok(());
            }
            let is_waiting = !self.memory.resident.offers().is_empty();
            job.sleep(if is_waiting { RETRY } else { 5 * RETRY })?;
        }
    }

    /// Takes in new events, and wakes the judge if it is due and has a slot.
    fn work(&mut self, category: &str) -> Result<()> {
        let Self {
            app,
            name,
            journal,
            memory,
            searcher,
            ticket,
        } = self;
        let mut judged = Live { app, name, journal };
        let is_behind = !journal
            .events_after(memory.resident.cursor(), 1)?
            .is_empty();
        if !is_behind
            && (memory.resident.offers().is_empty() || memory.resident.pause(now()).is_some())
        {
            *ticket = None;
            return Ok(());
        }
        let slots = app.config.max_wakes;
        if !is_behind
            && ticket
                .as_ref()
                .map(|ticket| ticket.has_slot(slots))
                .transpose()?
                == Some(false)
        {
            return Ok(());
        }
        let about = journal
            .about()?
            .context("the session has no record of its host")?;
        let (catalog, _) = Catalog::for_hook(app.library(), false)?;
        searcher.prepare_quickly(app.library(), &catalog)?;
        let notes = SessionNotes::new(app, Some(&catalog), Some(about.host));
        let policy = policy::recall(app, &app.cwd);
        let card = |id: &str| notes.card_of(id);
        let mut judge = Judge {
            app,
            policy: &policy,
            catalog: &catalog,
            searcher,
            card: &card,
            session: &about.session,
            memory,
        };
        judge.catch_up(&mut judged)?;

        if judge.is_due(now()) {
            let place = ticket.take().map_or_else(|| Ticket::take(&app.dirs), Ok)?;
            if place.has_slot(slots)? {
                judge.wake(&mut judged, &app.model(category))?;
            } else {
                *ticket = Some(place);
            }
        } else {
            *ticket = None;
        }
        journal.put(STATE, judge.memory)
    }
}

struct Live<'a> {
    app: &'a App,
    name: &'a str,
    journal: &'a Journal,
}

impl JudgedSession for Live<'_> {
    fn now(&self) -> Millis {
        now()
    }

    fn events_after(&self, cursor: Cursor, limit: usize) -> Result<Vec<Recorded>> {
        self.journal.recorded_after(cursor, limit)
    }

    fn session(&self) -> Result<Session> {
        self.journal.session()
    }

    fn handle(&mut self, input: Input) -> Result<Effects> {
        self.journal.handle(input)
    }

    fn record(&mut self, mark: Mark) -> Result<()> {
        self.journal.add_mark(self.session()?.cursor(), &mark)
    }

    fn memories(&self, recorded: &Recorded) -> Vec<Offer> {
        let Event::Prompt { text } = &recorded.event else {
            return Vec::new();
        };
        let memories = faults::or_record(
            &self.app.dirs,
            "judge",
            backend::memories(self.app, self.journal, text.as_str()),
        );
        let offer = |backend::Memory { path, text }| Offer {
            id: format!("{OUTSIDE}{path}"),
            path,
            text,
        };
        memories.into_iter().flatten().map(offer).collect()
    }

    fn audit(&self, entry: &serde_json::Value) {
        faults::or_record(
            &self.app.dirs,
            "judge",
            audit::append(&self.app.dirs, self.name, entry),
        );
    }
}
