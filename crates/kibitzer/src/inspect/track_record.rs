//! How each note has fared in the project's recent sessions.

use std::collections::HashMap;

use kibitzer_base::{files, millis};
use kibitzer_core::{By, Cursor, Decision, Event, Mark, Millis, Outcome};
use kibitzer_notes::Entry;

use crate::app::App;
use crate::record::journal::Journal;
use crate::record::recording::Recording;

const SESSIONS: usize = 100;
/// A held call counts as repeated if the same call comes within this many events.
const REPEAT_WINDOW: usize = 12;

#[derive(Debug, Clone, Copy, Default)]
pub struct TrackRecord {
    /// Nudges and holds by triggers.
    pub fired: usize,
    pub holds: usize,
    pub repeated: usize,
}

/// By id. Only what a note's present text and triggers did counts, so a note that is armed anew
/// starts afresh.
pub fn of<'a>(app: &App, entries: &'a [Entry]) -> HashMap<&'a str, TrackRecord> {
    let by_id: HashMap<&str, &Entry> = entries
        .iter()
        .map(|entry| (entry.card.id.as_str(), entry))
        .collect();
    let mut records: HashMap<&str, TrackRecord> = HashMap::new();
    for Recording { journal, .. } in Recording::all(app).take(SESSIONS) {
        for stored in journal.marks().unwrap_or_default() {
            let Mark::Decision(decision) = &stored.mark else {
                continue;
            };
            let entry = by_id
                .get(decision.id.as_str())
                .filter(|_| decision.outcome.spoke());
            let Some(entry) = entry.filter(|entry| is_current(entry, decision, stored.at)) else {
                continue;
            };
            let record = records.entry(&entry.card.id).or_default();
            record.fired += 1;
            if decision.outcome == Outcome::Held {
                record.holds += 1;
                record.repeated += usize::from(was_repeated(&journal, decision.cursor));
            }
        }
    }
    records
}

/// Arming a note that Kibitzer only reads leaves its file alone, so the patterns are compared too.
fn is_current(entry: &Entry, decision: &Decision, at: Millis) -> bool {
    let saved = files::modified(&entry.file).map_or(0, millis);
    let is_there = |fired| {
        entry
            .card
            .triggers
            .iter()
            .any(|trigger| trigger.fingerprint() == fired)
    };
    decision.by == By::Trigger && saved <= at && decision.trigger.is_none_or(is_there)
}

fn was_repeated(journal: &Journal, cursor: Cursor) -> bool {
    let events = journal
        .events_after(cursor.saturating_sub(1), REPEAT_WINDOW + 1)
        .unwrap_or_default();
    let mut calls = events
        .iter()
        .filter_map(|stored| match &stored.recorded.event {
            Event::ToolCall { action, .. } => Some((stored.recorded.cursor, action)),
            _ => None,
        });
    let held = calls.next().filter(|(at, _)| *at == cursor);
    held.is_some_and(|(_, held)| calls.any(|(_, later)| later == held))
}
