//! Matches that wait for a model's word before they speak.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::watching::Verdict;
use super::{Session, World};
use crate::card::Card;
use crate::decision::{By, Decision, Outcome};
use crate::event::Cursor;
use crate::redact::Redacted;
use crate::trigger::Key;

const CHECKS_PER_RULE: u8 = 5;
const MATCHED_CHARS: usize = 1200;

/// Which matches are put to a model.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Confirm {
    /// Those of a model's rules without a clean record, and every `check`.
    #[default]
    Untried,
    All,
    Never,
}

/// A match that a model is to look at.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Doubt {
    /// The rule's.
    pub id: String,
    pub cursor: Cursor,
    /// The trigger's `check`.
    pub question: Option<String>,
    /// What matched, and what `after` and `missing` found.
    pub reason: Redacted,
    pub matched: Redacted,
    pub trigger: u32,
}

/// What came of asking the model.
#[derive(Debug, Clone, PartialEq)]
pub enum Ruling {
    Say,
    Skip(String),
    Failed(String),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Checks {
    pub waiting: Vec<Doubt>,
    counts: BTreeMap<String, u8>,
}

impl Checks {
    pub fn may_ask(&self, id: &str) -> bool {
        self.counts
            .get(id)
            .is_none_or(|count| *count < CHECKS_PER_RULE)
    }
}

impl Session {
    /// Puts a match in line for the model, if there is one to ask.
    pub(super) fn doubt(&mut self, card: &Card, verdict: &Verdict, world: &mut World) -> Outcome {
        if self.checks.waiting.iter().any(|doubt| doubt.id == card.id) {
            return Outcome::Checking;
        }
        if matches!(world.policy.confirm, None | Some(Confirm::Never))
            || !self.checks.may_ask(&card.id)
        {
            return Outcome::Unchecked;
        }
        *self.checks.counts.entry(card.id.clone()).or_default() += 1;
        let share = MATCHED_CHARS / verdict.matches.len().max(1);
        let matched: Vec<String> = verdict
            .matches
            .iter()
            .map(|each| each.excerpt(share, world.patterns))
            .collect();
        self.checks.waiting.push(Doubt {
            id: card.id.clone(),
            cursor: self.cursor,
            question: verdict.trigger.get(Key::Check).map(str::to_owned),
            reason: Redacted::new(&verdict.reason(world)),
            matched: Redacted::new(&matched.join("\n")),
            trigger: verdict.trigger.fingerprint(),
        });
        Outcome::Checking
    }

    /// `card` is `None` if the rule has gone meanwhile. A skip does not use the rule up.
    pub(super) fn settle(
        &mut self,
        id: &str,
        card: Option<&Card>,
        ruling: &Ruling,
    ) -> Option<Decision> {
        let place = self
            .checks
            .waiting
            .iter()
            .position(|doubt| doubt.id == id)?;
        let doubt = self.checks.waiting.remove(place);
        let card = card.filter(|card| self.ledger.silence(card).is_none())?;
        let (outcome, result) = match ruling {
            Ruling::Say => (Outcome::Nudged, "and the model's check agreed".into()),
            Ruling::Skip(why) => (
                Outcome::Skipped,
                format!("but the model's check said no: {why}"),
            ),
            Ruling::Failed(cause) if doubt.question.is_some() => {
                (Outcome::Unchecked, format!("but its check failed: {cause}"))
            }
            Ruling::Failed(cause) => (Outcome::Nudged, format!("and it spoke unchecked: {cause}")),
        };
        let mut decision = card.decision(
            doubt.cursor,
            By::Trigger,
            outcome,
            &format!("{}, {result}", doubt.reason),
        );
        decision.trigger = Some(doubt.trigger);
        if outcome.spoke() {
            self.queue(card, &card.hint);
            decision = decision.saying(&card.hint);
        }
        Some(decision)
    }
}
