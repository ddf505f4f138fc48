//! The judge's round trip over an invented session, for `doctor`: its instructions, tools and
//! envelope, and then the results of the calls that the model makes.

use std::time::Duration;

use kibitzer_core::chat::{Message, ToolResult};
use kibitzer_core::judge::{Limits, Resident, WAKE_MILLIS};
use kibitzer_core::{Event, Offer, Recorded, Redacted};
use kibitzer_model::Metered;
use kibitzer_model::meter::CallError;

use super::wake::{ask, turn_of};

const PROMPT: &str = "Reset the staging database.";
const PATH: &str = "staging.md";
const EXCERPT: &str = "What a reset of the staging database destroys…";
const NOTE: &str = "The staging database is shared with support, and a reset wipes their cases.";
const ASKING: &str =
    "This turn tests the connection. Read the candidate whole with the `memory` tool.";
/// Ten tokens.
const FILLER: &str = "This line is only here to fill the context.\n";

/// Returns whether the model called a tool. `padding` is how many tokens to add, to learn whether
/// the server has room for them.
pub fn rehearse(model: &Metered, limits: &Limits, padding: u64) -> Result<bool, CallError> {
    let prompt = Recorded {
        cursor: 1,
        event: Event::Prompt {
            text: Redacted::new(PROMPT),
        },
        about_memory: false,
    };
    let offer = Offer {
        id: PATH.into(),
        path: PATH.into(),
        text: Redacted::new(EXCERPT),
    };
    let mut resident = Resident::default();
    resident.observe(&prompt, &[offer], limits);
    resident.begin(0, "doctor", limits);
    let text = FILLER.repeat(padding as usize / 10) + ASKING;
    resident.add(Message::User { text }, None);

    let timeout = Duration::from_millis(WAKE_MILLIS.unsigned_abs());
    let reply = ask(model, resident.messages(), timeout)?;
    if reply.calls.is_empty() {
        return Ok(false);
    }
    let results = reply.calls.iter().map(|call| ToolResult {
        id: call.id.clone(),
        text: NOTE.into(),
        is_error: false,
    });
    let results = results.collect();
    resident.add(turn_of(&reply), None);
    resident.add(Message::ToolResults { results }, None);
    ask(model, resident.messages(), timeout).map(|_| true)
}
