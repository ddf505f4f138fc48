//! When the judge may not wake: after it has spoken twice in a short time, and after a failure.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Millis;
use crate::backoff::{Backoff, Schedule};

const COOLDOWN: Millis = 10 * 60_000;
const SPEAKING_WAKES: usize = 2;
const RETRIES: Schedule = Schedule::doubling(1000, 5 * 60_000);
/// The user is told at this many failures in a row.
pub const TELL_USER_AT: u32 = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pause {
    CoolingDown,
    BackingOff,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Pace {
    spoke_at: Vec<Millis>,
    #[serde(flatten)]
    pub backoff: Backoff,
}

impl Pace {
    /// A time in the future means that the clock was set back, and is not waited for.
    pub fn pause(&self, now: Millis) -> Option<Pause> {
        let recent = self
            .spoke_at
            .iter()
            .filter(|&&at| (at..at + COOLDOWN).contains(&now))
            .count();
        if recent >= SPEAKING_WAKES {
            Some(Pause::CoolingDown)
        } else if self.backoff.is_due(&RETRIES, now) {
            None
        } else {
            Some(Pause::BackingOff)
        }
    }

    pub fn spoke(&mut self, now: Millis) {
        self.spoke_at.insert(0, now);
        self.spoke_at.truncate(SPEAKING_WAKES);
    }

    /// `chance` is a random number from 0 to 1. Returns how many failures there have been in a row.
    pub fn failed(&mut self, now: Millis, chance: f64, requested: Option<Duration>) -> u32 {
        self.backoff
            .fail_with_jitter(&RETRIES, now, requested, chance);
        self.backoff.failures
    }
}
