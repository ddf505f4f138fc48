//! Accounts for every note in a session. The engine records a decision only where a trigger matched
//! or the judge looked, so the other silences are worked out here, from the notes as they are now.

use std::collections::HashMap;

use kibitzer_base::{files, millis, now};
use kibitzer_core::{By, Cursor, Decision, Mark, Outcome, Patterns, Redacted, Silence};
use kibitzer_notes::sources::OH_MY_OPENAGENT;
use kibitzer_notes::{Entry, Kind};
use serde::Serialize;

use super::log::SessionLog;
use super::miss;
use super::miss::{Closeness, Miss, Seen};
use crate::app::App;

/// How many bytes the search for near misses may scan, and what compiling one trigger counts as.
const SEARCH_BYTES: usize = 400 << 20;
const COMPILE_BYTES: usize = 200 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// A trigger matches an event, and the engine made no decision there.
    NotChecked,
    BadTrigger,
    Unreadable,
    BackgroundOnly,
    System,
    RecallOff,
    #[serde(untagged)]
    Engine(Outcome),
}

#[derive(Debug, Clone, Serialize)]
pub struct Explanation {
    /// For a silence that belongs to no event, the session's last.
    pub cursor: Cursor,
    pub path: String,
    pub outcome: Cause,
    pub reason: Redacted,
    pub id: String,
    /// The rule's name, unless it is its note's own.
    pub rule: Option<String>,
    /// How firmly it stopped the agent.
    pub hold: kibitzer_core::Hold,
    /// `None` where the engine recorded nothing.
    pub by: Option<By>,
    pub hint: Option<String>,
    /// For a nudge, the event that carried it to the model.
    pub delivered: Option<Cursor>,
    /// A trigger matched in part, or in full without effect.
    pub near: bool,
}

impl Cause {
    pub fn spoke(self) -> bool {
        matches!(self, Cause::Engine(outcome) if outcome.spoke())
    }

    /// Such as "already surfaced".
    pub fn label(self) -> String {
        serde_json::json!(self)
            .as_str()
            .unwrap_or_default()
            .replace('_', " ")
    }
}

impl Explanation {
    /// Whether it tells of something that happened at its cursor.
    pub fn is_at_event(&self) -> bool {
        self.by.is_some() || self.near
    }
}

/// The recorded decisions in their order.
pub fn decisions(log: &SessionLog) -> Vec<Explanation> {
    let mut rows: Vec<Explanation> = Vec::new();
    let mut waiting: HashMap<&str, usize> = HashMap::new();
    for (at, mark) in &log.marks {
        match mark {
            Mark::Decision(decision) => {
                if decision.outcome == Outcome::Nudged {
                    waiting.insert(&decision.id, rows.len());
                }
                let (decision, hold) = (decision.clone(), decision.hold);
                rows.push(Explanation {
                    cursor: decision.cursor,
                    rule: decision.rule().map(str::to_owned),
                    hold,
                    path: decision.path,
                    outcome: Cause::Engine(decision.outcome),
                    reason: decision.reason,
                    id: decision.id,
                    by: Some(decision.by),
                    hint: decision.hint,
                    delivered: None,
                    near: false,
                });
            }
            Mark::Delivered { path, .. } => {
                if let Some(row) = waiting.remove(path.as_str()) {
                    rows[row].delivered = Some(*at);
                }
            }
            _ => {}
        }
    }
    rows
}

/// The recorded decisions, and one more row for each of `entries` whose silence they leave
/// unexplained.
pub fn all(app: &App, log: &SessionLog, entries: &[Entry]) -> Vec<Explanation> {
    let mut rows = decisions(log);
    let mut decided: HashMap<&str, Vec<&Decision>> = HashMap::new();
    log.decisions()
        .for_each(|decision| decided.entry(&decision.id).or_default().push(decision));
    let mut explainer = Explainer {
        log,
        recall: app.config.recall,
        events: log
            .events
            .iter()
            .map(|(recorded, _)| Seen::new(recorded))
            .collect(),
        patterns: Patterns::default(),
        spent: 0,
    };
    for entry in &entries.iter().flat_map(Entry::by_rule).collect::<Vec<_>>() {
        rows.extend(
            explainer.silence(
                entry,
                decided
                    .get(entry.card.id.as_str())
                    .map_or(&[], Vec::as_slice),
            ),
        );
    }
    rows.sort_by_key(|row| {
        (
            !row.is_at_event(),
            if row.is_at_event() { row.cursor } else { 0 },
        )
    });
    rows
}

struct Explainer<'a> {
    log: &'a SessionLog,
    recall: bool,
    events: Vec<Seen<'a>>,
    patterns: Patterns,
    spent: usize,
}

impl Explainer<'_> {
    fn silence(&mut self, entry: &Entry, decided: &[&Decision]) -> Option<Explanation> {
        let barred = entry.card.silence(now());
        let is_explained = match barred {
            Some(Silence { outcome, .. }) => {
                decided.iter().any(|decision| decision.outcome == outcome)
            }
            None => decided
                .iter()
                .any(|decision| decision.by == By::Trigger || decision.outcome.spoke()),
        };
        if is_explained {
            return None;
        }
        let may_search = decided.is_empty() || barred.is_none();
        let miss = may_search.then(|| self.nearest(entry)).flatten();
        let near = miss
            .as_ref()
            .filter(|miss| miss.closeness >= Closeness::Half);
        let whole = near.filter(|miss| miss.closeness == Closeness::Whole);
        let (outcome, reason, near) = match self.bar(entry) {
            Some((outcome, reason)) => {
                // An agent may be reading this, and the patterns of an untrusted note are a
                // stranger's words.
                let matched =
                    whole.map(|miss| match miss.cursor.filter(|_| entry.card.untrusted) {
                        Some(cursor) => format!("a trigger matched at event {cursor}, but "),
                        None => format!("{}, but ", miss.text),
                    });
                (outcome, matched.unwrap_or_default() + &reason, whole)
            }
            None => {
                let (outcome, reason) = self.of_triggers(entry, miss.as_ref());
                let judge = if decided.is_empty() {
                    self.of_judge(entry)
                } else {
                    String::new()
                };
                (outcome, reason + &judge, near)
            }
        };
        Some(Explanation {
            cursor: near
                .and_then(|miss| miss.cursor)
                .unwrap_or(self.log.last_cursor()),
            path: entry.card.path.clone(),
            outcome,
            reason: Redacted::new(&reason),
            id: entry.card.id.clone(),
            rule: entry.card.name().map(str::to_owned),
            hold: Default::default(),
            by: None,
            hint: None,
            delivered: None,
            near: near.is_some(),
        })
    }

    fn nearest(&mut self, entry: &Entry) -> Option<Miss> {
        let triggers = &entry.card.triggers;
        if triggers.is_empty() || self.spent > SEARCH_BYTES {
            return None;
        }
        self.spent +=
            triggers.len() * (COMPILE_BYTES + self.events.iter().map(Seen::bytes).sum::<usize>());
        miss::nearest(triggers, &self.events, &mut self.patterns)
    }

    /// What keeps a note from triggers and from the judge alike.
    fn bar(&self, entry: &Entry) -> Option<(Cause, String)> {
        Some(
            if let Some(Silence { outcome, reason }) = entry.card.silence(now()) {
                (Cause::Engine(outcome), reason.into())
            } else if !entry.is_readable {
                (Cause::Unreadable, entry.problems.join("; "))
            } else if !self.recall {
                (
                    Cause::RecallOff,
                    String::from("memory.recall.enabled is false"),
                )
            } else if entry.card.is_system() && entry.kind == Kind::Outside {
                (
                    Cause::System,
                    "another tool's notes under system/ are left to that tool".into(),
                )
            } else if entry.card.is_system() {
                (
                    Cause::System,
                    "notes under system/ are given at the start of a session, and never as nudges"
                        .into(),
                )
            } else {
                return None;
            },
        )
    }

    fn of_triggers(&self, entry: &Entry, miss: Option<&Miss>) -> (Cause, String) {
        let broken = entry.bad_triggers.join("; ");
        let also = if broken.is_empty() {
            String::new()
        } else {
            format!("; it also has a bad {broken}")
        };
        let no_match = Cause::Engine(Outcome::NoMatch);
        match miss {
            Some(miss) if miss.closeness == Closeness::Whole => (
                Cause::NotChecked,
                format!("{}, but {}", miss.text, self.why_not_checked(entry, miss)),
            ),
            Some(miss) => (no_match, format!("no trigger matched: {}{also}", miss.text)),
            None if !entry.card.triggers.is_empty() => (
                no_match,
                format!(
                    "no match is on record; name the note to have its nearest miss found{also}"
                ),
            ),
            None if !broken.is_empty() => (
                Cause::BadTrigger,
                format!("no trigger of the note works: {broken}"),
            ),
            None if entry.background_only => {
                (Cause::BackgroundOnly, "the note has `triggers: []`".into())
            }
            None => (
                Cause::Engine(Outcome::Unarmed),
                "the note has no triggers, which `kibitzer arm` writes".into(),
            ),
        }
    }

    fn why_not_checked(&self, entry: &Entry, miss: &Miss) -> &'static str {
        let event = self
            .log
            .events
            .iter()
            .find(|(recorded, _)| Some(recorded.cursor) == miss.cursor);
        let saved = files::modified(&entry.file).map(millis);
        match event {
            Some((recorded, _)) if recorded.about_memory => miss::ABOUT_MEMORY,
            Some((_, Some(at))) if saved >= Some(*at) => {
                "the note was saved or changed after that event"
            }
            _ if entry.store == OH_MY_OPENAGENT => {
                "oh-my-openagent's own recall looks after its notes"
            }
            _ => {
                "no decision is on record there: the note was not in use yet, or too many others kept quiet at that \
                 event, or the hook had a fault, which `kibitzer status` would show"
            }
        }
    }

    fn of_judge(&self, entry: &Entry) -> String {
        match self
            .log
            .wakes()
            .find(|(_, wake)| wake.candidates.contains(&entry.card.path))
        {
            Some((cursor, wake)) => match &wake.error {
                Some(error) => {
                    format!("; the judge was offered it at event {cursor}, and failed: {error}")
                }
                None => {
                    format!("; the judge was offered it at event {cursor}, and gave no verdict")
                }
            },
            None => match self
                .log
                .wakes()
                .filter_map(|(_, wake)| wake.error.as_ref())
                .last()
            {
                Some(error) => format!("; the judge never saw it, and has failed: {error}"),
                None if self.log.has_judge => "; the judge was never offered it".into(),
                None => "; the judge is off".into(),
            },
        }
    }
}
