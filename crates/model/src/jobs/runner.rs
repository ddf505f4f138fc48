//! Works through a list of model jobs, and knows when to stop.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc;

use anyhow::Result;
use kibitzer_base::{DAY, MINUTE, now};
use kibitzer_core::{Backoff, Schedule};

use super::asker::{Asker, JobError};

/// A job that fails in the background waits 10 minutes, 2 hours and a day. After that only a
/// command tries it again.
pub const RETRIES: Schedule = Schedule {
    first: 10 * MINUTE,
    factor: 12,
    longest: DAY,
    retries: 3,
};
/// This many failed jobs in a row are the model's fault and not theirs.
const HOPELESS: usize = 5;
const AT_ONCE: usize = 4;

/// Counts a failure against a job. An outage costs it no try, and only sends it to the back of the
/// line.
pub fn count_failure(backoff: &mut Backoff, failure: &JobError) {
    if failure.is_the_jobs() {
        backoff.fail(&RETRIES, now(), None);
    } else if backoff.failures == 0 {
        backoff.failed_at = now();
    }
}

/// Does `work` for each job and hands the outcomes to `done`, on this thread. Returns why it
/// stopped early, if it did.
///
/// For a waiting user several jobs run at once, but only after the first, which finds a wrong key
/// or fills the provider's prompt cache.
pub fn work_through<J: Sync, R: Send>(
    asker: &Asker,
    jobs: &[J],
    work: impl Fn(&J) -> Result<R, JobError> + Sync,
    mut done: impl FnMut(&J, Result<R, &JobError>) -> Result<()>,
) -> Result<Option<JobError>> {
    let mut stop = None;
    let mut streak = 0;
    let mut settle = |job: &J, outcome: Result<R, JobError>| -> Result<bool> {
        match outcome {
            Ok(result) => {
                streak = 0;
                done(job, Ok(result))?;
            }
            Err(failure) => {
                done(job, Err(&failure))?;
                streak += 1;
                if !failure.is_the_jobs() {
                    stop = Some(failure);
                } else if streak >= HOPELESS {
                    let cause = format!(
                        "the model failed {HOPELESS} times in a row, last because {failure}"
                    );
                    stop = Some(JobError::Outage(cause, None));
                }
            }
        }
        Ok(stop.is_none())
    };
    let (alone, together) = jobs.split_at(if asker.in_background() {
        jobs.len()
    } else {
        jobs.len().min(1)
    });
    let mut goes_on = true;
    for job in alone {
        goes_on = goes_on && settle(job, work(job))?;
    }
    if goes_on {
        in_parallel(together, &work, &mut settle)?;
    }
    if let Some(JobError::Outage(cause, requested)) = &stop {
        asker.model.pause(cause, *requested)?;
    }
    Ok(stop)
}

/// Starts no more jobs once `settle` has returned false or failed.
fn in_parallel<J: Sync, R: Send>(
    jobs: &[J],
    work: &(impl Fn(&J) -> R + Sync),
    settle: &mut impl FnMut(&J, R) -> Result<bool>,
) -> Result<()> {
    let (next, stopped) = (&AtomicUsize::new(0), &AtomicBool::new(false));
    std::thread::scope(|scope| {
        let (sender, outcomes) = mpsc::sync_channel(0);
        for _ in 0..AT_ONCE.min(jobs.len()) {
            let sender = sender.clone();
            scope.spawn(move || {
                while let Some(job) = jobs.get(next.fetch_add(1, Ordering::Relaxed))
                    && !stopped.load(Ordering::Relaxed)
                    && sender.send((job, work(job))).is_ok()
                {}
            });
        }
        drop(sender);
        for (job, outcome) in outcomes {
            stopped.fetch_or(!settle(job, outcome)?, Ordering::Relaxed);
        }
        Ok(())
    })
}

/// What a stop means for background work: only an outage is worth telling `doctor` about.
pub fn outage(stop: Option<JobError>, doing: &str) -> Result<()> {
    match stop {
        Some(JobError::Outage(cause, _)) => anyhow::bail!("{doing} has paused: {cause}"),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use kibitzer_base::HOUR;

    use super::*;

    #[test]
    fn a_job_is_retried_three_times_with_longer_waits() {
        let due = |failures, waited| {
            let mut backoff = Backoff::default();
            (0..failures).for_each(|_| backoff.fail(&RETRIES, 0, None));
            backoff.is_due(&RETRIES, waited)
        };
        assert!(
            due(0, 0)
                && !due(1, MINUTE)
                && due(1, HOUR)
                && !due(2, HOUR)
                && due(3, DAY)
                && !due(4, 999 * DAY)
        );
    }

    #[test]
    fn an_outage_costs_a_job_no_try() {
        let mut backoff = Backoff::default();
        [JobError::Outage(String::new(), None), JobError::OverBudget]
            .iter()
            .for_each(|each| count_failure(&mut backoff, each));
        assert_eq!(backoff.failures, 0);
    }
}
