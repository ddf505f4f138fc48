//! When the judge may not wake: after it has spoken twice in a short time, and after a failure.

use serde::{Deserialize, Serialize};

use crate::Millis;

const COOLDOWN: Millis = 10 * 60_000;
const SPEAKING_WAKES: usize = 2;
const FIRST_BACKOFF: Millis = 1000;
const LONGEST_BACKOFF: Millis = 5 * 60_000;
/// The most that a provider's `retry-after` is believed.
const LONGEST_REQUESTED: Millis = 60 * 60_000;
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
    failures: u32,
    failed_at: Millis,
    retry_at: Millis,
}

impl Pace {
    /// A time in the future means that the clock was set back, and is not waited for.
    pub fn pause(&self, now: Millis) -> Option<Pause> {
        let recent = self.spoke_at.iter().filter(|&&at| (at..at + COOLDOWN).contains(&now)).count();
        let cooling = (recent >= SPEAKING_WAKES).then_some(Pause::CoolingDown);
        cooling.or((self.failed_at..self.retry_at).contains(&now).then_some(Pause::BackingOff))
    }

    pub fn spoke(&mut self, now: Millis) {
        self.spoke_at.insert(0, now);
        self.spoke_at.truncate(SPEAKING_WAKES);
    }

    pub fn succeeded(&mut self) {
        (self.failures, self.failed_at, self.retry_at) = (0, 0, 0);
    }

    /// `chance` is a random number from 0 to 1. Returns how many failures there have been in a row.
    pub fn failed(&mut self, now: Millis, chance: f64, requested: Option<Millis>) -> u32 {
        let step = (FIRST_BACKOFF << self.failures.min(16)).min(LONGEST_BACKOFF);
        let jittered = ((step as f64 * (0.75 + chance / 2.0)) as Millis).clamp(FIRST_BACKOFF, LONGEST_BACKOFF);
        self.failed_at = now;
        self.retry_at = now + jittered.max(requested.unwrap_or_default().min(LONGEST_REQUESTED));
        self.failures = self.failures.saturating_add(1);
        self.failures
    }
}
