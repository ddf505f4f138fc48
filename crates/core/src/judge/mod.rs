//! The resident judge's rules: what it is shown, when it may wake, and when it must stop.
//! "Resident" needs no process: the judge is a stored list of messages.

mod backlog;
mod envelope;
mod pace;
mod resident;

pub use self::backlog::Offer;
pub use self::envelope::show_event;
pub use self::pace::{Pause, TELL_USER_AT};
pub use self::resident::{Resident, Wake};
use crate::Millis;

pub const WAKE_MILLIS: Millis = 90_000;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Limits {
    /// Characters of each kind of event.
    pub prompt: usize,
    pub assistant: usize,
    pub tool_args: usize,
    pub result_head: usize,
    pub max_items: usize,
    pub tool_budget: u32,
    /// A successor takes over at 60% of this.
    pub max_tokens: u64,
}

impl Limits {
    /// The size of conversation at which a successor takes over.
    pub fn handover_tokens(&self) -> u64 {
        self.max_tokens.saturating_mul(6).div_ceil(10)
    }
}

#[cfg(test)]
mod tests;
