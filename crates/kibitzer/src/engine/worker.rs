//! The per-session worker, in which the judge runs. A hook starts it and never waits for it. It follows the session's
//! database, and exits when the session ends or has been idle for a while.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use kibitzer_base::clock::now;
use kibitzer_base::faults;
use kibitzer_core::Millis;
use kibitzer_core::event::{Cursor, Event};
use kibitzer_core::judge::Offer;
use kibitzer_core::session::{Recorded, Session};
use kibitzer_notes::Catalog;
use kibitzer_notes::finder::Finder;

use super::notes::SessionNotes;
use crate::app::App;
use crate::judge::lease::Ticket;
use crate::judge::{Judge, Memory, OUTSIDE, Venue, audit};
use crate::record::journal::Journal;
use crate::record::mark::Mark;
use crate::record::sessions;
use crate::{backend, background, policy};

const POLL: Duration = Duration::from_millis(40);
/// How often a waiting candidate asks for its slot, or looks whether its pause is over.
const RETRY: Duration = Duration::from_millis(200);
const IDLE: Duration = Duration::from_secs(20);
/// A worker that is in line for a slot stays longer.
const IDLE_IN_LINE: Duration = Duration::from_secs(600);
/// A judge that is turned on in mid-session starts this many events back.
const MAX_ARREARS: Cursor = 200;
const STATE: &str = "judge";

fn lock_file(app: &App, name: &str) -> PathBuf {
    sessions::file(&app.dirs, name).with_extension("lock")
}

/// Makes sure that the session has a worker, if it needs one.
pub fn rouse(app: &App, name: &str) -> Result<()> {
    match app.config.judge_category() {
        Some(_) => background::start(app, &lock_file(app, name), &["worker", name]),
        None => Ok(()),
    }
}

pub fn run(app: &App, name: &str) -> Result<()> {
    while let Some(lock) = background::claim(&lock_file(app, name))? {
        let journal = Journal::open(&sessions::file(&app.dirs, name))?;
        let seen = Worker::new(app, name, &journal)?.serve()?;
        drop(lock);
        // An event that came while this worker was leaving has started no other.
        if journal.session()?.cursor() <= seen {
            break;
        }
    }
    Ok(())
}

struct Worker<'a> {
    app: App,
    name: &'a str,
    journal: &'a Journal,
    memory: Memory,
    finder: Finder,
    ticket: Option<Ticket>,
}

impl<'a> Worker<'a> {
    fn new(app: &App, name: &'a str, journal: &'a Journal) -> Result<Self> {
        // A judge's memory that cannot be read is only a lost conversation.
        let memory = journal.get(STATE).ok().flatten().unwrap_or_default();
        Ok(Self { app: app.clone(), name, journal, memory, finder: Finder::open(app.library())?, ticket: None })
    }

    /// Returns the session's cursor when it last looked.
    fn serve(mut self) -> Result<Cursor> {
        let (mut seen, mut active) = (0, Instant::now());
        loop {
            let written = self.journal.written();
            let session = self.journal.session()?;
            if session.cursor() != seen {
                (seen, active) = (session.cursor(), Instant::now());
            }
            self.app = self.app.reloaded();
            let Some(category) = self.app.config.judge_category().map(str::to_owned).filter(|_| !session.has_ended())
            else {
                return Ok(seen);
            };
            self.work(&category)?;
            let (asleep, is_waiting) = (Instant::now(), !self.memory.resident.offers().is_empty());
            while self.journal.written() == written && asleep.elapsed() < if is_waiting { RETRY } else { 5 * RETRY } {
                std::thread::sleep(POLL);
            }
            if active.elapsed() >= if self.ticket.is_some() { IDLE_IN_LINE } else { IDLE } {
                return Ok(seen);
            }
        }
    }

    /// Takes in new events, and wakes the judge if it is due and has a slot.
    fn work(&mut self, category: &str) -> Result<()> {
        let Self { app, name, journal, memory, finder, ticket } = self;
        let mut venue = Live { app, name, journal };
        let is_behind = !journal.events_after(memory.resident.cursor(), 1)?.is_empty();
        if !is_behind && (memory.resident.offers().is_empty() || memory.resident.pause(now()).is_some()) {
            *ticket = None;
            return Ok(());
        }
        let slots = app.config.max_wakes;
        if !is_behind && ticket.as_ref().map(|ticket| ticket.has_slot(slots)).transpose()? == Some(false) {
            return Ok(());
        }
        let about = journal.about()?.context("the session has no record of its host")?;
        let (catalog, _) = Catalog::for_hook(app.library(), false)?;
        finder.prepare_quickly(app.library(), &catalog)?;
        let notes = SessionNotes::new(app, Some(&catalog), Some(about.host));
        let policy = policy::recall(app, &app.cwd);
        let card = |id: &str| notes.card_of(id);
        let mut judge =
            Judge { app, policy: &policy, catalog: &catalog, finder, card: &card, session: &about.session, memory };
        judge.catch_up(&mut venue)?;

        if judge.is_due(now()) {
            let place = ticket.take().map_or_else(|| Ticket::take(&app.dirs), Ok)?;
            if place.has_slot(slots)? {
                judge.wake(&mut venue, &app.model(category))?;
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

impl Venue for Live<'_> {
    fn now(&self) -> Millis {
        now()
    }

    fn events_after(&self, cursor: Cursor, limit: usize) -> Result<Vec<Recorded>> {
        let start =
            if limit == usize::MAX { cursor.max(self.session()?.cursor().saturating_sub(MAX_ARREARS)) } else { cursor };
        Ok(self.journal.events_after(start, limit)?.into_iter().map(|stored| stored.recorded).collect())
    }

    fn session(&self) -> Result<Session> {
        self.journal.session()
    }

    fn update(&mut self, change: &mut dyn FnMut(&mut Session) -> Vec<Mark>) -> Result<()> {
        self.journal.update(|session| {
            let marks = change(session);
            self.journal.add_marks(session.cursor(), marks)
        })
    }

    fn memories(&self, recorded: &Recorded) -> Vec<Offer> {
        let Event::Prompt { text } = &recorded.event else { return Vec::new() };
        let memories =
            faults::noting(&self.app.dirs, "judge", backend::memories(self.app, self.journal, text.as_str()));
        let offer = |backend::Memory { path, text }| Offer { id: format!("{OUTSIDE}{path}"), path, text };
        memories.into_iter().flatten().map(offer).collect()
    }

    fn audit(&self, entry: &serde_json::Value) {
        faults::noting(&self.app.dirs, "judge", audit::append(&self.app.dirs, self.name, entry));
    }
}
