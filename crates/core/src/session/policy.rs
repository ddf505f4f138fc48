//! The settings and surroundings that a step depends on.

use serde::{Deserialize, Serialize};

use crate::companions;
use crate::place::Place;
use crate::reply::TextLimit;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum HoldMode {
    /// Notes with `hold: true`.
    #[default]
    Marked,
    All,
    Never,
}

/// Where a session's reports come from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// Each text comes once, and in order.
    Transcript,
    /// The model's text may come twice, or before it is known to be the model's.
    Hooks,
    /// As `Hooks`, and no result is reported for a refused call, although the model gets one.
    HooksWithoutRefusals,
    /// As the last, and the host cuts a refusal so short that nothing can ride on it.
    HooksWithShortRefusals,
}

/// The rules that a session runs under.
#[derive(Debug, Clone)]
pub struct Policy {
    pub recall: bool,
    pub max_items: usize,
    pub hold: HoldMode,
    pub repeat_after_compaction: bool,
    /// User turns without a save before a reminder, or `None` for no reminders.
    pub remind_every: Option<u32>,
    /// Whether a reminder also comes when the user objects, or a known error is solved.
    pub remind_at_moments: bool,
    /// Which of this report's errors an earlier session has met, by `signs::error_key`.
    pub known_errors: Vec<u64>,
    /// `None` if there is no model to put a match to.
    pub confirm: Option<super::Confirm>,
    /// Whether the host can put a call to a user now.
    pub can_ask: bool,
    /// Whether it can send the agent back when a turn ends.
    pub can_send_back: bool,
    /// Its prompts are another agent's, and its turns are not the user's.
    pub is_subagent: bool,
    pub place: Place,
    pub source: Source,
    pub text_limit: TextLimit,
    pub companions: companions::Policy,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            recall: true,
            max_items: 2,
            hold: HoldMode::Marked,
            repeat_after_compaction: false,
            remind_every: None,
            remind_at_moments: false,
            known_errors: Vec::new(),
            confirm: None,
            can_ask: true,
            can_send_back: true,
            is_subagent: false,
            place: Place::default(),
            source: Source::Transcript,
            text_limit: TextLimit::USUAL,
            companions: companions::Policy::default(),
        }
    }
}
