//! What a host tells Kibitzer, and what its reply to that report is able to carry.

mod ending;

use serde::{Deserialize, Serialize};

pub use self::ending::{Ending, Stop};
use crate::event::Event;

#[derive(Debug, Clone, PartialEq)]
pub enum Signal {
    Started {
        resumed: bool,
    },
    Event(Event),
    /// Where the steps from here on happen. The folder may be absolute.
    At(crate::event::Site),
    /// The user has approved this plan.
    Plan(String),
    /// Text that the host is showing in the model's place. It may be the model's, or an error of
    /// the host's own.
    Draft(String),
    /// The host has replaced the conversation with a summary.
    Compacted,
    /// The agent has given its final answer to a prompt.
    Answered,
    Ended,
    Companion(Companion),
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

/// What only the companions listen to.
#[derive(Debug, Clone, PartialEq)]
pub enum Companion {
    /// The size of the context as the provider measured it, and the window if the host knows it.
    Usage { tokens: u64, window: Option<u64> },
    /// The size of the context in a session that has just been resumed.
    Baseline { tokens: u64 },
    /// A model's reply is over, or never came.
    Ending(Ending),
    /// The host has changed model by itself.
    Fallback { from: String, to: String },
    /// The model in use.
    Model(String),
    /// A session has been loaded whose last request failed, in a host that lets Kibitzer rewind it.
    Stranded(Stranded),
}

/// The end of a session that got only errors.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Stranded {
    /// Tells this tail from any other, in any session.
    pub id: String,
    /// The host's id for the first entry to leave out.
    pub from: String,
    /// How the last request failed.
    pub ending: Ending,
    /// All that came after the last good turn.
    pub text: String,
    /// Whether that includes tool calls, whose effects remain.
    pub ran_tools: bool,
}
