//! Why a note spoke or kept quiet. Silences are recorded too, so that a quiet advisor can be told from a dead one.

use serde::{Deserialize, Serialize};

use crate::card::Card;
use crate::event::Cursor;
use crate::redact::Redacted;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decision {
    pub cursor: Cursor,
    pub id: String,
    pub path: String,
    pub by: By,
    pub outcome: Outcome,
    pub reason: Redacted,
    /// What was said, if anything was.
    pub hint: Option<String>,
}

impl Decision {
    pub fn new(cursor: Cursor, card: &Card, by: By, outcome: Outcome, reason: &str) -> Self {
        let (id, path) = (card.id.clone(), card.path.clone());
        Self { cursor, id, path, by, outcome, reason: Redacted::new(reason), hint: None }
    }

    pub fn saying(self, hint: &str) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum By {
    Trigger,
    Judge,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Nudged,
    /// The call was refused, once.
    Held,
    /// An `unless` matched.
    Vetoed,
    AlreadySurfaced,
    /// The agent has read, written or quoted the note.
    AlreadyKnown,
    /// `max_items` others went out first.
    OverLimit,
    /// A compaction came before a carrier did.
    Dropped,
    Expired,
    Superseded,
    Muted,
    Untrusted,
    /// The judge saw the note and said nothing.
    Declined,
    /// The judge's hint broke a rule.
    Rejected,
    CoolingDown,
    OverBudget,
    /// The note has no triggers.
    Unarmed,
    /// The note has triggers, and none matched.
    NoMatch,
}

impl Outcome {
    pub fn spoke(self) -> bool {
        matches!(self, Outcome::Nudged | Outcome::Held)
    }
}
