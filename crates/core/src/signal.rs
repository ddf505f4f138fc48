//! What a host tells Kibitzer, and what its reply to that report is able to carry.

use serde::{Deserialize, Serialize};

use crate::companions;
use crate::event::Event;

#[derive(Debug, Clone, PartialEq)]
pub enum Signal {
    Started {
        resumed: bool,
    },
    Event(Event),
    /// Text that the host is showing in the model's place. It may be the model's, or an error of the host's own.
    Draft(String),
    /// The host has replaced the conversation with a summary.
    Compacted,
    /// The agent has given its final answer to a prompt.
    Answered,
    Ended,
    Companion(companions::Signal),
}

/// What the reply to one report can hold without costing a model turn.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Carrier {
    Nothing,
    /// A line for the user, and no text for the model.
    Screen,
    /// Text for the model, and lines for the user.
    Model(Via),
}

/// The moment at which hidden text reached the model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Via {
    /// With a tool result.
    Steer,
    /// After the final answer, beside an aside that had to go out anyway.
    Wake,
    /// With a prompt, or at the start of a session.
    Prompt,
}
