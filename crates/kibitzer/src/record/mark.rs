//! What a session's record holds beside its events.

use kibitzer_core::chat::Usage;
use kibitzer_core::companions;
use kibitzer_core::decision::Decision;
use kibitzer_core::reply::Reply;
use kibitzer_core::session::Step;
use kibitzer_core::signal::Via;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "mark", rename_all = "snake_case")]
pub enum Mark {
    Decision(Decision),
    Delivered { path: String, via: Via },
    Compacted,
    Companion(companions::Record),
    Wake(Wake),
}

/// One turn of the judge. In `replay --wakes` no model is called, and `tokens` is an estimate of the request.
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
    /// Moves a step's decisions and records out as marks.
    pub fn of_step(step: &mut Step, compacted: bool) -> Vec<Mark> {
        let marks = compacted.then_some(Mark::Compacted).into_iter();
        marks
            .chain(step.decisions.drain(..).map(Mark::Decision))
            .chain(step.companions.drain(..).map(Mark::Companion))
            .collect()
    }

    pub fn of_reply(reply: &Reply) -> impl Iterator<Item = Mark> {
        reply.recalled.iter().map(|each| Mark::Delivered { path: each.path.clone(), via: each.via })
    }
}
