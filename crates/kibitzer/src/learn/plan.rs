//! Chooses what a run learns from.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use kibitzer_base::{DAY, HOUR, MINUTE, now};
use kibitzer_core::Millis;
use kibitzer_hosts::Host;
use kibitzer_model::jobs::RETRIES;

use super::commits::Commit;
use super::episodes::{Episode, Sign};
use super::errors::Errors;
use super::ledger::Ledger;
use super::pieces::{Cutter, Piece};
use super::{commits, episodes, pieces, steps};
use crate::app::App;
use crate::past;
use crate::past::PastSession;
use crate::record::sessions;
use crate::record::sessions::SessionFile;

pub const MAX_AGE: Millis = 30 * DAY;
/// The end of a turn looks only at sessions that have changed this lately, so that no backlog comes
/// before the lesson that has just been given.
const AT_WORK: Millis = HOUR;
const MAX_SESSIONS: usize = 64;
/// A host that crashed reports no end, so a session also stops being live after this long without
/// an event.
const LIVE: Millis = 10 * MINUTE;
/// Of an episode that many sessions have, the first few are read, with the count.
const REPEATS_READ: usize = 3;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Scope {
    /// The episodes of past sessions, for a user who waits.
    #[default]
    Episodes,
    /// The same in the background, where a session that has failed waits for its retry.
    Backlog,
    /// The same for the sessions at work.
    Turn,
    Whole,
    Commits,
}

/// A session, or the repository's log.
#[derive(Debug, Default)]
pub struct Planned {
    /// Its name in the ledger.
    pub name: String,
    pub host: Option<Host>,
    pub id: String,
    /// Where it is read from.
    pub file: String,
    pub modified: Millis,
    /// Empty where a session is read whole.
    pub episodes: Vec<Episode>,
    /// What has not been read before.
    pub pieces: Vec<Piece>,
    pub commits: Vec<Commit>,
}

impl Planned {
    /// The commit that a line is from, if this is the log.
    pub fn commit(&self, place: usize) -> Option<&Commit> {
        self.commits.iter().find(|commit| commit.number == place)
    }
}

#[derive(Debug, Default)]
pub struct Plan {
    pub scope: Scope,
    /// Newest first.
    pub sessions: Vec<Planned>,
    /// Sessions that have changed but hold nothing new, each with its time.
    pub(super) settled: Vec<(String, Millis)>,
    /// The errors that were found, each with its session's name.
    pub(super) errors: Vec<(u64, String)>,
    /// How many sessions are left out because they are running, and because there are too many.
    pub live: usize,
    pub beyond: usize,
    /// Lessons that an earlier run found and did not get to save.
    pub unfinished: usize,
    pub warnings: Vec<String>,
}

impl Plan {
    /// Calls no model and writes nothing.
    pub fn new(app: &App, scope: Scope) -> Result<Self> {
        let ledger = Ledger::load(app)?;
        let mut plan = Self {
            scope,
            unfinished: ledger.unfinished(),
            ..Self::default()
        };
        if scope == Scope::Commits {
            plan.add_commits(app)?;
        } else {
            for session in past::sessions(app) {
                if let Err(error) = plan.add_session(app, &ledger, &session) {
                    plan.warnings.push(format!("{error:#}"));
                }
            }
            plan.group(app)?;
        }
        plan.keep_unread(&ledger);
        Ok(plan)
    }

    fn add_commits(&mut self, app: &App) -> Result<()> {
        let (commits, episodes) = commits::episodes(app)?.into_iter().unzip();
        self.sessions.push(Planned {
            name: "commits".into(),
            file: app.project.workspace.display().to_string(),
            modified: now(),
            episodes,
            commits,
            ..Planned::default()
        });
        Ok(())
    }

    fn add_session(&mut self, app: &App, ledger: &Ledger, session: &PastSession) -> Result<()> {
        let is_whole = self.scope == Scope::Whole;
        // A recording cuts old tool texts, so the pieces of a session would change as it grew.
        let recording = session.recording.as_ref().filter(|_| !is_whole);
        let Some(file) = session.transcript.as_ref().or(recording.map(|it| &it.file)) else {
            return Ok(());
        };
        let file = file.display().to_string();
        let name = session
            .host
            .map_or(file.clone(), |host| sessions::name(host, &session.id, None));
        let modified = session.modified;
        let known = ledger
            .sessions
            .get(&name)
            .filter(|known| known.modified >= modified);
        let is_done =
            known.is_some_and(|known| known.is_done && !(is_whole && known.is_in_episodes));
        let must_wait = matches!(self.scope, Scope::Backlog | Scope::Turn)
            && known.is_some_and(|known| !known.attempts.is_due(&RETRIES, now()));
        let max_age = if self.scope == Scope::Turn {
            AT_WORK
        } else {
            MAX_AGE
        };
        let is_bounded = app.history.is_none();
        // A folder's times are too coarse to show that a file has not changed.
        if (is_bounded && (is_done || now() - modified > max_age)) || must_wait {
            return Ok(());
        }
        if is_whole && session.recording.as_ref().is_some_and(is_live) {
            self.live += 1;
            return Ok(());
        }
        if is_bounded && self.sessions.len() == MAX_SESSIONS {
            self.beyond += 1;
            return Ok(());
        }
        let mut planned = Planned {
            name,
            host: session.host,
            id: session.id.clone(),
            file,
            modified,
            ..Planned::default()
        };
        if is_whole {
            let mut cutter = Cutter::default();
            session.read_recorded(app, &mut |recorded| {
                cutter.push(recorded.cursor as usize, &recorded.event)
            })?;
            planned.pieces = cutter.finish();
        } else {
            planned.episodes = episodes::cut(&steps::of(app, session)?);
        }
        self.sessions.push(planned);
        Ok(())
    }

    /// Counts each episode's repeats, and leaves out the errors that neither recur nor were solved.
    fn group(&mut self, app: &App) -> Result<()> {
        let mut met: HashMap<u64, BTreeSet<String>> = HashMap::new();
        for session in &self.sessions {
            for episode in &session.episodes {
                met.entry(episode.group)
                    .or_default()
                    .insert(session.name.clone());
                if episode.is_failure() {
                    self.errors.push((episode.group, session.name.clone()));
                }
            }
        }
        let mut errors = Errors::load(app)?;
        errors.add(&self.errors);
        let mut read: HashMap<u64, usize> = HashMap::new();
        for session in self.sessions.iter_mut().rev() {
            session.episodes.retain_mut(|episode| {
                episode.sessions = met[&episode.group]
                    .len()
                    .max(errors.sessions(episode.group));
                if episode.sign == Sign::Recurring && episode.sessions == 1 {
                    return false;
                }
                let times = read.entry(episode.group).or_default();
                *times += 1;
                *times <= REPEATS_READ || episode.sign == Sign::Correction
            });
        }
        Ok(())
    }

    /// A resumed or forked session pays only for what is new in it.
    fn keep_unread(&mut self, ledger: &Ledger) {
        let mut taken = ledger.pieces.clone();
        self.sessions.retain_mut(|session| {
            let episodes = session.episodes.iter().map(|episode| &episode.id);
            let mut ids = episodes.chain(session.pieces.iter().flat_map(|piece| &piece.ids));
            if ids.all(|id| ledger.pieces.contains(id)) {
                self.settled.push((session.name.clone(), session.modified));
                return false;
            }
            session
                .episodes
                .retain(|episode| taken.insert(episode.id.clone()));
            session
                .pieces
                .retain(|piece| piece.ids.iter().all(|id| taken.insert(id.clone())));
            session
                .pieces
                .extend(pieces::of_episodes(&session.episodes));
            !session.pieces.is_empty()
        });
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
