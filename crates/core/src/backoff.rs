//! When to try again after a failure.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Millis;

/// How the waits between tries grow.
#[derive(Debug, Clone, Copy)]
pub struct Schedule {
    pub first: Millis,
    pub factor: Millis,
    pub longest: Millis,
    /// After this many retries have failed there is no other.
    pub retries: u32,
}

impl Schedule {
    /// Waits that double from `first` to `longest`, for ever.
    pub const fn doubling(first: Millis, longest: Millis) -> Self {
        Self {
            first,
            factor: 2,
            longest,
            retries: u32::MAX,
        }
    }

    pub const fn at_most(self, retries: u32) -> Self {
        Self { retries, ..self }
    }

    pub fn wait_after(&self, failures: u32) -> Millis {
        let growth = self.factor.saturating_pow(failures.saturating_sub(1));
        self.first.saturating_mul(growth).min(self.longest)
    }
}

/// The failures in a row of one piece of work. The aliases are the names in stored format 1.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Backoff {
    #[serde(alias = "failed", alias = "rejections")]
    pub failures: u32,
    #[serde(alias = "last")]
    pub failed_at: Millis,
    /// No retry comes before this, whatever the schedule says.
    #[serde(alias = "not_before")]
    retry_at: Millis,
}

impl Backoff {
    /// Counts a failure. `requested` is a wait that the other side has asked for.
    pub fn fail(&mut self, schedule: &Schedule, now: Millis, requested: Option<Duration>) {
        let requested = requested.map_or(0, |wait| wait.as_millis().min(u32::MAX.into()) as Millis);
        self.failures = self.failures.saturating_add(1);
        self.failed_at = now;
        self.retry_at = now + schedule.wait_after(self.failures).max(requested);
    }

    /// As `fail`, with the wait moved by up to a quarter. `chance` is a random number from 0 to 1.
    pub fn fail_with_jitter(
        &mut self,
        schedule: &Schedule,
        now: Millis,
        requested: Option<Duration>,
        chance: f64,
    ) {
        let wait =
            schedule.wait_after(self.failures.saturating_add(1)) as f64 * (0.75 + chance / 2.0);
        let wait = (wait as Millis).clamp(schedule.first, schedule.longest);
        self.fail(&Schedule::doubling(wait, wait), now, requested);
    }

    /// How long is left until the next try, or `None` if there is to be none.
    pub fn wait_from(&self, schedule: &Schedule, now: Millis) -> Option<Duration> {
        // A failure in the future means that the clock was set back, and is not waited for.
        let left = if self.failures == 0 || now < self.failed_at {
            0
        } else if self.retry_at > 0 {
            self.retry_at - now
        } else {
            self.failed_at + schedule.wait_after(self.failures) - now
        };
        (self.failures <= schedule.retries)
            .then(|| Duration::from_millis(left.max(0).unsigned_abs()))
    }

    pub fn is_due(&self, schedule: &Schedule, now: Millis) -> bool {
        self.wait_from(schedule, now) == Some(Duration::ZERO)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SCHEDULE: Schedule = Schedule::doubling(1000, 5000).at_most(4);

    #[test]
    fn waits_grow_to_a_limit_and_then_end() {
        let mut backoff = Backoff::default();
        assert!(backoff.is_due(&SCHEDULE, 0));
        let waits = [(); 5].map(|()| {
            backoff.fail(&SCHEDULE, 7, None);
            backoff.wait_from(&SCHEDULE, 7).map(|wait| wait.as_secs())
        });
        assert_eq!(waits, [Some(1), Some(2), Some(4), Some(5), None]);
    }

    #[test]
    fn a_requested_wait_is_kept_and_a_clock_set_back_is_not_waited_for() {
        let mut backoff = Backoff::default();
        backoff.fail(&SCHEDULE, 100, Some(Duration::from_secs(60)));
        assert_eq!(
            [99, 60_099, 60_100].map(|now| backoff.is_due(&SCHEDULE, now)),
            [true, false, true]
        );
    }

    #[test]
    fn waits_stored_in_format_1_still_hold() {
        for stored in [
            r#"{"failed": 2, "last": 10}"#,
            r#"{"rejections": 1, "not_before": 2010}"#,
        ] {
            let backoff: Backoff = serde_json::from_str(stored).unwrap();
            assert_eq!(
                [2009, 2010].map(|now| backoff.is_due(&SCHEDULE, now)),
                [false, true]
            );
        }
    }
}
