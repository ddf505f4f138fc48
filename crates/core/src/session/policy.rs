//! The settings and surroundings that a step depends on.

use serde::{Deserialize, Serialize};

use super::place::Place;
use crate::companions;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum HoldMode {
    /// Notes with `hold: true`.
    #[default]
    Marked,
    All,
    Never,
}

#[derive(Debug, Clone)]
pub struct Policy {
    pub recall: bool,
    pub max_items: usize,
    pub hold: HoldMode,
    pub repeat_after_compaction: bool,
    /// User turns without a save before a reminder, or `None` for no reminders.
    pub remind_every: Option<u32>,
    pub place: Place,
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
            place: Place::default(),
            companions: companions::Policy::default(),
        }
    }
}
