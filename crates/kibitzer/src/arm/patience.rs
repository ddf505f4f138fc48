//! When to try again, and when to give up: for one job, for one run of jobs, and for the model as a whole.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::Result;
use kibitzer_base::clock::{DAY, HOUR, MINUTE, now};
use kibitzer_base::config::keys;
use kibitzer_base::files;
use kibitzer_core::Millis;
use serde::{Deserialize, Serialize};

use super::asking::{Asker, Setback};
use crate::app::App;

/// The wait before each retry of a job in the background. After the last, only a command tries again.
const RETRY_AFTER: [Millis; 3] = [10 * MINUTE, 2 * HOUR, DAY];
const LONGEST_PAUSE: Millis = 6 * HOUR;
/// This many failed jobs in a row are the model's fault and not theirs.
const HOPELESS: usize = 5;
const AT_ONCE: usize = 4;

/// The failures of one job.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Attempts {
    pub failed: usize,
    pub last: Millis,
}

impl Attempts {
    pub fn is_due(&self, now: Millis) -> bool {
        self.failed == 0 || RETRY_AFTER.get(self.failed - 1).is_some_and(|wait| (now - self.last).abs() >= *wait)
    }

    pub fn is_spent(&self) -> bool {
        self.failed > RETRY_AFTER.len()
    }

    /// An outage costs the job no attempt.
    pub fn record(&mut self, setback: &Setback) {
        self.failed += usize::from(setback.is_the_jobs());
        self.last = now();
    }
}

/// Keeps background work away from a model that has failed. A change of its settings ends the pause.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Pause {
    model: String,
    outages: u32,
    until: Millis,
}

impl Pause {
    pub fn holds(app: &App, category: &str) -> bool {
        (1..=LONGEST_PAUSE).contains(&(Self::load(app, category).until - now()))
    }

    fn load(app: &App, category: &str) -> Self {
        let settings = [keys::PROVIDER, keys::MODEL, keys::BASE_URL, keys::KEY_VARIABLE, keys::LOGIN];
        let model = files::digest(settings.map(|key| app.config.of_category(category, &key).to_string()).concat(), 16);
        let stored: Option<Self> = files::read_json(&Self::file(app)).ok().flatten();
        stored.filter(|pause| pause.model == model).unwrap_or(Self { model, ..Self::default() })
    }

    fn lengthened(self, asked: Option<Duration>, now: Millis) -> Self {
        let wait = (MINUTE << self.outages.min(16)).max(asked.unwrap_or_default().as_millis() as Millis);
        Self { outages: self.outages + 1, until: now + wait.min(LONGEST_PAUSE), ..self }
    }

    fn file(app: &App) -> PathBuf {
        app.dirs.state.join("model-pause.json")
    }
}

/// Does `work` for each job and hands the outcomes to `done`, on this thread. Returns why it stopped early, if it did.
///
/// For a waiting user several jobs run at once, but only after the first, which finds a wrong key or fills the
/// provider's prompt cache.
pub fn work_through<J: Sync, R: Send>(
    asker: &Asker,
    jobs: &[J],
    work: impl Fn(&J) -> Result<R, Setback> + Sync,
    mut done: impl FnMut(&J, Result<R, &Setback>) -> Result<()>,
) -> Result<Option<Setback>> {
    let (mut stop, mut streak, mut has_worked) = (None, 0, false);
    let mut settle = |job: &J, outcome: Result<R, Setback>| -> Result<bool> {
        match outcome {
            Ok(result) => {
                (streak, has_worked) = (0, true);
                done(job, Ok(result))?;
            }
            Err(setback) => {
                done(job, Err(&setback))?;
                streak += 1;
                if !setback.is_the_jobs() {
                    stop = Some(setback);
                } else if streak >= HOPELESS {
                    let cause = format!("the model failed {HOPELESS} times in a row, last because {setback}");
                    stop = Some(Setback::Outage(cause, None));
                }
            }
        }
        Ok(stop.is_none())
    };
    let (alone, together) = jobs.split_at(if asker.in_background() { jobs.len() } else { jobs.len().min(1) });
    let mut goes_on = true;
    for job in alone {
        goes_on = goes_on && settle(job, work(job))?;
    }
    if goes_on {
        in_parallel(together, &work, &mut settle)?;
    }
    let app = asker.app;
    if has_worked {
        let _ = std::fs::remove_file(Pause::file(app));
    }
    if let Some(Setback::Outage(_, asked)) = &stop {
        files::write_json(&Pause::file(app), &Pause::load(app, asker.category()).lengthened(*asked, now()))?;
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
pub fn background_outcome(stop: Option<Setback>, doing: &str) -> Result<()> {
    match stop {
        Some(Setback::Outage(cause, _)) => anyhow::bail!("{doing} has paused: {cause}"),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_is_retried_three_times_with_longer_waits() {
        let due = |failed, waited| Attempts { failed, last: 0 }.is_due(waited);
        assert!(due(0, 0) && !due(1, MINUTE) && due(1, HOUR) && !due(2, HOUR) && due(3, DAY) && !due(4, 999 * DAY));
    }

    #[test]
    fn an_outage_costs_a_job_no_attempt() {
        let mut attempts = Attempts::default();
        [Setback::Outage(String::new(), None), Setback::OverBudget].iter().for_each(|each| attempts.record(each));
        assert_eq!(attempts.failed, 0);
    }

    #[test]
    fn a_pause_doubles_up_to_a_limit_and_honours_the_server() {
        let after = |outages| (0..outages).fold(Pause::default(), |pause, _| pause.lengthened(None, 0)).until;
        assert_eq!([after(1), after(3), after(70)], [MINUTE, 4 * MINUTE, LONGEST_PAUSE]);
        assert_eq!(Pause::default().lengthened(Some(Duration::from_secs(3600)), 0).until, HOUR);
    }
}
