//! Counts of what happened in each recent session. They are cached, so that thousands of sessions
//! can be summed up without opening each one.

use std::collections::{BTreeMap, HashMap};

use kibitzer_base::{DAY, JsonFile, MINUTE, now};
use kibitzer_core::{Mark, Millis, Outcome};
use kibitzer_notes::parallel::in_parallel;
use serde::{Deserialize, Serialize};

use super::sessions::SessionFile;
use crate::app::App;

/// Long enough for any seven days of the local clock.
const KEPT: Millis = 8 * DAY;
/// A day starts at a multiple of this in every time zone.
const SLOT: Millis = 15 * MINUTE;
/// A file that is newer than this could change again without getting another time.
const SETTLED: Millis = 2000;

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Counts {
    pub nudges: usize,
    pub holds: usize,
    pub silences: usize,
    pub wakes: usize,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Tally {
    /// The file's time when it was counted.
    modified: Millis,
    /// When its latest event came, unless it is a subagent's session.
    pub active: Option<Millis>,
    /// By the start of the slot that they fall in.
    pub counts: BTreeMap<Millis, Counts>,
}

/// The tallies of those of the project's `sessions` that have been used in the last week.
pub fn recent(app: &App, sessions: &[SessionFile]) -> Vec<Tally> {
    let cache: JsonFile<HashMap<String, Tally>> =
        JsonFile::disposable(app.project.state.join("tallies.json"));
    let (known, now) = (cache.load().unwrap_or_default(), now());
    let sessions = &sessions[..sessions.partition_point(|file| now - file.modified < KEPT)];
    let cached = |file: &SessionFile| {
        let tally = known.get(&file.name);
        tally.filter(|tally| tally.modified == file.modified)
    };
    let tallies = in_parallel(sessions, |file| {
        cached(file).cloned().or_else(|| count(file))
    });
    let settled = || {
        let counted = sessions.iter().zip(&tallies);
        counted
            .filter(|(file, _)| now - file.modified > SETTLED)
            .filter_map(|(file, tally)| Some((file, tally.as_ref()?)))
    };
    if settled().any(|(file, _)| cached(file).is_none()) {
        let named = settled().map(|(file, tally)| (file.name.clone(), tally.clone()));
        // Without the cache the next count is only slower.
        let _ = cache.write(&named.collect());
    }
    tallies.into_iter().flatten().collect()
}

/// `None` for a session that cannot be read, which is for `doctor` to report.
fn count(file: &SessionFile) -> Option<Tally> {
    let journal = file.open().ok()?;
    let mut tally = Tally {
        modified: file.modified,
        ..Tally::default()
    };
    if journal.about().ok()??.subagent.is_none() {
        tally.active = journal.timings(1).ok()?.first().map(|(at, _)| *at);
    }
    for stored in journal.marks().ok()? {
        let slot = stored.at - stored.at.rem_euclid(SLOT);
        let counts = tally.counts.entry(slot).or_default();
        match stored.mark {
            Mark::Decision(decision) if decision.outcome == Outcome::Nudged => counts.nudges += 1,
            Mark::Decision(decision) if decision.outcome == Outcome::Held => counts.holds += 1,
            Mark::Decision(_) => counts.silences += 1,
            Mark::Wake(_) => counts.wakes += 1,
            _ => {}
        }
    }
    Some(tally)
}
