//! Chooses the sessions that a run learns from.

use anyhow::Result;
use kibitzer_base::{DAY, HOUR, MINUTE, now};
use kibitzer_core::Millis;
use kibitzer_model::jobs::RETRIES;

use super::ledger::Ledger;
use super::pieces::{Cutter, Piece};
use crate::app::App;
use crate::past;
use crate::past::PastSession;
use crate::record::sessions;
use crate::record::sessions::SessionFile;

pub const MAX_AGE: Millis = 30 * DAY;
const IDLE: Millis = 12 * HOUR;
const MAX_SESSIONS: usize = 64;
/// A host that crashed reports no end, so a session also stops being live after this long without
/// an event.
const LIVE: Millis = 10 * MINUTE;

#[derive(Debug)]
pub struct Planned {
    pub saved: PastSession,
    pub name: String,
    pub modified: Millis,
    /// Those that have not been read before.
    pub pieces: Vec<Piece>,
}

#[derive(Debug, Default)]
pub struct Plan {
    /// Newest first.
    pub sessions: Vec<Planned>,
    /// Sessions that have changed but hold nothing new, each with its time.
    pub(super) settled: Vec<(String, Millis)>,
    /// How many sessions are left out because they are running, and because there are too many.
    pub live: usize,
    pub beyond: usize,
    /// Lessons that an earlier run found and did not get to save.
    pub unfinished: usize,
    pub warnings: Vec<String>,
}

impl Plan {
    /// Calls no model and writes nothing.
    pub fn new(app: &App, in_background: bool) -> Result<Self> {
        let ledger = Ledger::load(app)?;
        let mut plan = Self {
            unfinished: ledger.unfinished(),
            ..Self::default()
        };
        let mut planned_pieces = ledger.pieces.clone();
        for session in past::sessions(app) {
            // A recording cuts old tool texts, so the pieces of a session would change as it grew.
            let Some(file) = &session.transcript else {
                continue;
            };
            let name = match session.host {
                Some(host) => sessions::name(host, &session.id, None),
                None => file.display().to_string(),
            };
            let modified = session.modified;
            let known = ledger
                .sessions
                .get(&name)
                .filter(|known| known.modified >= modified);
            let must_wait = now() - modified < IDLE
                || known.is_some_and(|known| !known.attempts.is_due(&RETRIES, now()));
            if (now() - modified > MAX_AGE && app.history.is_none())
                || known.is_some_and(|known| known.is_done)
                || (in_background && must_wait)
            {
                continue;
            }
            if session.recording.as_ref().is_some_and(is_live) {
                plan.live += 1;
            } else if plan.sessions.len() == MAX_SESSIONS && app.history.is_none() {
                plan.beyond += 1;
            } else {
                let mut cutter = Cutter::default();
                if let Err(error) = session.read(app, &mut |event| cutter.push(&event)) {
                    plan.warnings.push(format!("{error:#}"));
                    continue;
                }
                let mut pieces = cutter.finish();
                if pieces
                    .iter()
                    .all(|piece| ledger.pieces.contains(&piece.digest()))
                {
                    plan.settled.push((name, modified));
                    continue;
                }
                pieces.retain(|piece| planned_pieces.insert(piece.digest()));
                plan.sessions
                    .extend((!pieces.is_empty()).then_some(Planned {
                        saved: session,
                        name,
                        modified,
                        pieces,
                    }));
            }
        }
        Ok(plan)
    }

    pub fn is_empty(&self) -> bool {
        self.sessions.is_empty() && self.unfinished == 0
    }

    pub fn pieces(&self) -> impl Iterator<Item = (&Planned, &Piece)> {
        self.sessions
            .iter()
            .flat_map(|session| session.pieces.iter().map(move |piece| (session, piece)))
    }
}

fn is_live(session: &SessionFile) -> bool {
    let has_ended = || {
        session
            .open()
            .and_then(|journal| journal.session())
            .is_ok_and(|session| session.has_ended())
    };
    now() - session.modified < LIVE && !has_ended()
}
