//! Which rules the agent has broken in past sessions. It needs no model.

use kibitzer_base::now;
use kibitzer_notes::Entry;
use serde::Serialize;

use super::track_record;
use super::track_record::TrackRecord;
use crate::app::App;
use crate::calibrate::backtest::{Backtest, Case};

pub const CASES_SHOWN: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum State {
    Active,
    Untried,
    Parked,
    Muted,
}

#[derive(Debug, Serialize)]
pub struct Row {
    pub path: String,
    pub rule: Option<String>,
    pub id: String,
    pub hint: String,
    /// The file and line, for one of the project's instructions.
    pub instruction: Option<String>,
    pub state: State,
    pub parked: Option<String>,
    /// In how many it was broken, and in how many of those a failure or an objection followed.
    pub sessions: usize,
    pub costly: usize,
    pub firings: usize,
    /// A model would still have to confirm each firing.
    pub needs_check: bool,
    /// The latest first.
    pub cases: Vec<Case>,
    pub record: TrackRecord,
}

pub struct Audit {
    /// The most costly first.
    pub rows: Vec<Row>,
    pub backtest: Backtest,
}

impl Audit {
    pub fn of(app: &App, entries: &[Entry]) -> Self {
        let mut rules: Vec<Entry> = entries
            .iter()
            .filter(|entry| entry.is_armed())
            .flat_map(Entry::by_rule)
            .collect();
        rules.retain(|entry| entry.card.is_current(now()) && !entry.card.is_system());
        let backtest = Backtest::run(app, rules.iter().map(|entry| entry.card.clone()));
        let records = track_record::of(app, &rules);
        let row = |Entry { card, .. }: &Entry| {
            let (cases, record) = (
                backtest.of(&card.id),
                records.get(card.id.as_str()).cloned().unwrap_or_default(),
            );
            let state = if card.muted {
                State::Muted
            } else if card.parked.is_some() {
                State::Parked
            } else if cases.is_empty() && record.fired == 0 {
                State::Untried
            } else {
                State::Active
            };
            Row {
                path: card.path.clone(),
                rule: card.name().map(str::to_owned),
                id: card.id.clone(),
                hint: card.hint.clone(),
                instruction: card.instruction.clone(),
                state,
                parked: card.parked.clone(),
                sessions: cases.len(),
                costly: cases.iter().filter(|case| case.is_costly()).count(),
                firings: cases.iter().map(|case| case.firings).sum(),
                needs_check: card
                    .triggers
                    .iter()
                    .all(|it| it.has(kibitzer_core::trigger::Key::Check)),
                cases: cases.iter().take(CASES_SHOWN).cloned().collect(),
                record,
            }
        };
        let mut rows: Vec<Row> = rules.iter().map(row).collect();
        rows.sort_by_key(|row| {
            (
                row.state != State::Active,
                row.needs_check,
                std::cmp::Reverse((row.costly, row.sessions)),
            )
        });
        Self { rows, backtest }
    }

    pub fn headline(&self) -> String {
        let (rules, sessions) = (self.rows.len(), self.backtest.sessions.len());
        let broken = self
            .rows
            .iter()
            .filter(|row| row.sessions > 0 && !row.needs_check)
            .count();
        let plural = |count| if count == 1 { "" } else { "s" };
        format!(
            "Your agent broke {broken} of your {rules} rule{} in the last {sessions} session{}.",
            plural(rules),
            plural(sessions)
        )
    }
}

impl Row {
    /// How often it was broken, and how it has fared in use.
    pub fn summary(&self) -> String {
        let mut text = format!(
            "{} in {} session{}",
            if self.needs_check {
                "matched, unchecked,"
            } else {
                "broken"
            },
            self.sessions,
            if self.sessions == 1 { "" } else { "s" }
        );
        if self.costly > 0 {
            text += &format!(", {} with a failure or an objection", self.costly);
        }
        let TrackRecord {
            fired,
            heeded,
            overridden,
            wrong,
            ..
        } = self.record;
        if fired > 0 {
            text += &format!(
                "; in use: {fired} fired, {heeded} heeded, {overridden} overridden, {wrong} called wrong"
            );
        }
        text
    }
}
