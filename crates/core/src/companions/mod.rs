//! Small state machines that keep a long session healthy, and speak through the outbox.

use serde::{Deserialize, Serialize};

use crate::outbox::Outbox;
use crate::signal::{self, Carrier};

/// What only the companions listen to.
#[derive(Debug, Clone, PartialEq)]
pub enum Signal {
    /// The size of the context as the provider measured it, and the window if the host knows it.
    Usage { tokens: u64, window: Option<u64> },
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Policy {}

/// Something that `status` and `timeline` should know of.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "companion", rename_all = "snake_case")]
pub enum Record {
    Usage { tokens: u64, window: Option<u64> },
    HeadsUp { threshold: u8 },
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Companions {}

impl Companions {
    pub fn step(&mut self, _: &Policy, _: &signal::Signal, _: Carrier, _: &mut Outbox) -> Vec<Record> {
        Vec::new()
    }

    /// The provider's last error, until a turn succeeds.
    pub fn pinned_error(&self) -> Option<&str> {
        None
    }
}
