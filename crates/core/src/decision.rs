//! Why a note spoke or kept quiet. Silences are recorded too, so that a quiet advisor can be told
//! from a dead one.

use serde::{Deserialize, Serialize};

use crate::event::Cursor;
use crate::redact::Redacted;

/// What became of one note at one event.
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
    /// The fingerprint of the trigger that matched, if one did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trigger: Option<u32>,
    /// How firmly it stopped the agent, if it did.
    #[serde(default)]
    pub hold: crate::rule::Hold,
}

impl Decision {
    /// The rule's name, unless it is its note's own.
    pub fn rule(&self) -> Option<&str> {
        crate::rule::split_id(&self.id).1
    }

    pub fn saying(self, hint: &str) -> Self {
        Self {
            hint: Some(hint.into()),
            ..self
        }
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
    /// The call was refused or put to the user, or the agent was sent back.
    Held,
    /// The step matched, and the context did not.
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
    /// The rule waits for the user to say that it should be enforced.
    Parked,
    /// A model is being asked about the match.
    Checking,
    /// The model said that the match is not worth a line.
    Skipped,
    /// The trigger has a `check`, and no model answered it.
    Unchecked,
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

/// A reason for a note to keep quiet.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Silence {
    pub outcome: Outcome,
    pub reason: &'static str,
}
