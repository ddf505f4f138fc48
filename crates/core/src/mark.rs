//! What a session's record holds beside its events.

use serde::{Deserialize, Serialize};

use crate::chat::Usage;
use crate::companions;
use crate::decision::Decision;
use crate::signal::Via;

/// Something that Kibitzer decided, said or noticed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "mark", rename_all = "snake_case")]
pub enum Mark {
    Decision(Decision),
    Delivered {
        path: String,
        via: Via,
    },
    Compacted,
    /// The agent's shell has changed folder or branch.
    At(crate::event::Site),
    /// The agent has ended its turn.
    Answered,
    /// The user has called this rule's latest nudge wrong.
    Wrong {
        id: String,
    },
    Companion(companions::Incident),
    Wake(Wake),
}

/// One turn of the judge. In `replay --wakes` no model is called, and `tokens` is an estimate of
/// the request.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Wake {
    /// Paths.
    pub candidates: Vec<String>,
    pub tokens: u64,
    pub usage: Usage,
    pub tool_calls: u32,
    pub millis: u64,
    pub error: Option<String>,
}

impl Mark {
    pub fn decision(&self) -> Option<&Decision> {
        if let Mark::Decision(decision) = self {
            Some(decision)
        } else {
            None
        }
    }
}
