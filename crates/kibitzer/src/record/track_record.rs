//! How each rule has fared in the project's recent sessions.

use std::collections::HashMap;

use kibitzer_base::{files, millis};
use kibitzer_core::trigger::Key;
use kibitzer_core::{By, Card, Cursor, Decision, Event, Hold, Mark, Millis, Outcome, Patterns};
use kibitzer_notes::Entry;

use crate::app::App;
use crate::record::journal::Journal;
use crate::record::recording::Recording;

const SESSIONS: usize = 100;
/// A held call counts as repeated if the same call comes within this many events.
const REPEAT_WINDOW: usize = 12;
/// A missing step counts as having followed within this many.
const HEED_WINDOW: usize = 40;

#[derive(Debug, Clone, Default, serde::Serialize)]
pub struct TrackRecord {
    /// Nudges and holds by triggers.
    pub fired: usize,
    pub holds: usize,
    pub repeated: usize,
    /// The missing step followed, or the held call was not repeated.
    pub heeded: usize,
    /// The held call was repeated without the missing step.
    pub overridden: usize,
    pub wrong: usize,
    /// When it was called wrong, or overridden a second time in a row; that in words; and the
    /// matches.
    #[serde(skip)]
    pub complaints: Vec<(Millis, &'static str, String)>,
}

/// By id. Only what a rule's present text and triggers did counts, so one that is armed anew starts
/// afresh.
pub fn of<'a>(app: &App, entries: &'a [Entry]) -> HashMap<&'a str, TrackRecord> {
    let by_id: HashMap<&str, (&Entry, &Card)> = entries
        .iter()
        .flat_map(|entry| {
            entry
                .cards()
                .map(move |card| (card.id.as_str(), (entry, card)))
        })
        .collect();
    let mut records: HashMap<&str, TrackRecord> = HashMap::new();
    // For each rule, its previous hold if that was overridden.
    let mut overrides: HashMap<&str, String> = HashMap::new();
    let mut patterns = Patterns::default();
    let recordings: Vec<Recording> = Recording::all(app).take(SESSIONS).collect();
    for Recording { journal, .. } in recordings.iter().rev() {
        let mut latest: HashMap<&str, String> = HashMap::new();
        for stored in journal.marks().unwrap_or_default() {
            if let Mark::Wrong { id } = &stored.mark
                && let Some((id, reason)) = latest.get_key_value(id.as_str())
            {
                let record = records.entry(id).or_default();
                record.wrong += 1;
                record
                    .complaints
                    .push((stored.at, "the user called it wrong", reason.clone()));
            }
            let Some(decision) = stored.mark.decision().filter(|it| it.outcome.spoke()) else {
                continue;
            };
            let Some(&(entry, card)) = by_id.get(decision.id.as_str()) else {
                continue;
            };
            if !is_current(entry, card, decision, stored.at) {
                continue;
            }
            let record = records.entry(&card.id).or_default();
            let reason = decision.reason.to_string();
            let has_followed = has_followed(journal, card, decision.cursor, &mut patterns);
            let is_held = decision.outcome == Outcome::Held;
            let is_repeated =
                is_held && decision.hold <= Hold::Once && was_repeated(journal, decision.cursor);
            record.fired += 1;
            record.holds += usize::from(is_held);
            record.repeated += usize::from(is_repeated);
            record.heeded += usize::from(has_followed || (is_held && !is_repeated));
            let previous = overrides.remove(card.id.as_str());
            if is_repeated && !has_followed {
                record.overridden += 1;
                overrides.insert(&card.id, reason.clone());
                record.complaints.extend(previous.map(|previous| {
                    (
                        stored.at,
                        "the agent overrode its hold twice in a row",
                        format!("{previous}; and {reason}"),
                    )
                }));
            }
            latest.insert(&card.id, reason);
        }
    }
    records
}

/// Whether a step that the rule misses came soon after it spoke.
fn has_followed(journal: &Journal, card: &Card, cursor: Cursor, patterns: &mut Patterns) -> bool {
    let wanted = card
        .triggers
        .iter()
        .flat_map(|it| it.steps(Key::Missing).iter().chain(it.steps(Key::Never)));
    let wanted: Vec<_> = wanted.collect();
    !wanted.is_empty()
        && journal
            .recorded_after(cursor, HEED_WINDOW)
            .unwrap_or_default()
            .iter()
            .any(|recorded| {
                wanted
                    .iter()
                    .any(|step| step.find(&recorded.event, patterns).is_some())
            })
}

/// Arming a note that Kibitzer only reads leaves its file alone, so the patterns are compared too.
/// A named rule shares its file with others, and goes by them alone.
fn is_current(entry: &Entry, card: &Card, decision: &Decision, at: Millis) -> bool {
    let is_unchanged =
        card.name().is_some() || files::modified(&entry.file).map_or(0, millis) <= at;
    let is_there = |fired| {
        card.triggers
            .iter()
            .any(|trigger| trigger.fingerprint() == fired)
    };
    decision.by == By::Trigger && is_unchanged && decision.trigger.is_none_or(is_there)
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
