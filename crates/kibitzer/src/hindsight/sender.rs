//! Sends what is due in a project's spools. A parcel leaves the queue only when the server says
//! that it is stored, so this process can be killed at any point.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use kibitzer_base::config::RetainMode;
use kibitzer_base::{Backend, Lock, MINUTE, files, now};
use kibitzer_core::{Backoff, Schedule};

use super::api::{Api, Operation};
use super::client::ServerError;
use super::packing::{Parcel, new_operation};
use super::spool::Spool;
use super::{capture, folder};
use crate::app::App;
use crate::jobs::Job;

/// After this long the sender leaves the rest to the one that the next prompt starts.
const LIFETIME: Duration = Duration::from_secs(60);
/// Each try may cost the server a model call, so the wait grows to 17 hours.
const REJECTED: Schedule = Schedule::doubling(MINUTE, 1024 * MINUTE);
/// How long the server may work on a parcel. It grows, so that a slow server gets to finish.
const OPERATION_TIME: Schedule = Schedule::doubling(60 * MINUTE, 1024 * MINUTE);
const ROUNDS: Schedule = Schedule::doubling(100, 8000);
const FLUSH_PAUSE: Duration = Duration::from_millis(400);
const TURN_TIMEOUT: Duration = Duration::from_secs(300);

/// What one round over the spools came to.
#[derive(Debug, Default)]
pub struct Round {
    pub stored: usize,
    /// Parcels that the server is still working on.
    pub running: usize,
    /// Why the server turned down each parcel that it did.
    pub rejected: Vec<String>,
}

fn job(app: &App) -> Job {
    Job::new(folder(app).join("next.lock"), &["memory", "deliver"])
}

/// Makes due what the project's sessions other than this one hold.
fn finishing(app: &App, session: &str) -> Job {
    Job::new(
        folder(app).join("finishing.lock"),
        &["memory", "deliver", "--besides", session],
    )
}

/// Exists from the start of a round until one ends with nothing left.
fn behind_marker(app: &App) -> PathBuf {
    folder(app).join("behind")
}

/// Keeps every sender away from the queue.
pub(super) fn take_turn(app: &App) -> Result<Lock> {
    Lock::wait(&folder(app).join("turn.lock"), TURN_TIMEOUT)
}

pub fn is_behind(app: &App) -> bool {
    behind_marker(app).exists()
}

pub fn start(app: &App) -> Result<()> {
    job(app).start(app)
}

/// Also sends what the project's other sessions have left.
pub fn start_after_others(app: &App, session: &str) -> Result<()> {
    if !Spool::folder(app).exists() {
        return Ok(());
    }
    finishing(app, session).start(app)
}

/// The background process.
pub fn run(app: &App, besides: Option<&str>) -> Result<()> {
    if !Spool::folder(app).exists() {
        return Ok(());
    }
    if let Some(session) = besides {
        finishing(app, session).run(|| capture::finish_others(app, session))?;
    }
    job(app).run(|| deliver(app))
}

/// Makes rounds, with growing pauses, until nothing is left that waiting would help.
fn deliver(app: &App) -> Result<()> {
    let started = Instant::now();
    let mut backoff = Backoff::default();
    while Spool::folder(app).exists() {
        let turn = take_turn(app)?;
        let app = &app.reloaded();
        if app.config.backend() != Backend::Hindsight {
            break;
        }
        let least = match round(app, false) {
            Ok(round) if round.running == 0 => break,
            Ok(_) => None,
            // The queue keeps the server's errors for `doctor`.
            Err(error) if ServerError::is_denial(&error) => break,
            Err(error) if error.is::<ServerError>() => Some(Duration::from_secs(1)),
            Err(error) => return Err(error),
        };
        drop(turn);
        backoff.fail(&ROUNDS, 0, least);
        match backoff.wait_from(&ROUNDS, 0) {
            Some(pause) if started.elapsed() + pause <= LIFETIME => job(app).sleep(pause)?,
            _ => break,
        }
    }
    Ok(())
}

/// Sends everything now, due or not, and waits a while for the server to store it.
pub fn flush(app: &App) -> Result<Round> {
    capture::finish_others(app, "")?;
    let _turn = take_turn(app)?;
    let (started, mut all) = (Instant::now(), round(app, true)?);
    while all.running > 0 && started.elapsed() < LIFETIME {
        std::thread::sleep(FLUSH_PAUSE);
        let next = round(app, false)?;
        all = Round {
            stored: all.stored + next.stored,
            ..next
        };
    }
    Ok(all)
}

/// Takes each spool as far as it goes without waiting. `at_once` ignores the pause after a
/// rejection.
fn round(app: &App, at_once: bool) -> Result<Round> {
    files::open_private(&behind_marker(app))?;
    Spool::sweep(app);
    let (mut round, spools) = (Round::default(), Spool::unsent(app));
    if !spools.is_empty() {
        let api = Api::new(app)?;
        let mode = app.config.retain_mode;
        spools
            .iter()
            .try_for_each(|spool| advance(&api, spool, mode, at_once, &mut round))?;
    }
    if round.running == 0 && round.rejected.is_empty() {
        fs::remove_file(behind_marker(app))?;
    }
    Ok(round)
}

fn advance(
    api: &Api,
    spool: &Spool,
    mode: RetainMode,
    at_once: bool,
    round: &mut Round,
) -> Result<()> {
    let mut progress = spool.progress();
    loop {
        if progress.parcel.is_none() {
            progress.pack(&spool.name, &spool.bytes()?, mode);
            // The parcel's ids are on disk before the server can learn them.
            spool.progress_file().write(&progress)?;
        }
        let before = progress.clone();
        let Some(parcel) = &mut progress.parcel else {
            return Ok(());
        };
        let stored = if at_once || parcel.accepted || parcel.backoff.is_due(&REJECTED, now()) {
            offer(api, spool, parcel)
        } else {
            Ok(false)
        };
        match (&stored, &parcel.error) {
            (Err(error), _) => parcel.error = Some(format!("{error:#}")),
            (Ok(false), Some(cause)) => round.rejected.push(cause.clone()),
            (Ok(false), None) => round.running += 1,
            (Ok(true), _) => progress.parcel = None,
        }
        if progress != before {
            spool.progress_file().write(&progress)?;
        }
        if !stored? {
            return Ok(());
        }
        round.stored += 1;
    }
}

fn is_stranded(parcel: &Parcel) -> bool {
    let allowed = OPERATION_TIME.wait_after(parcel.backoff.failures.saturating_add(1));
    parcel
        .running_since
        .is_some_and(|since| now() - since > allowed)
}

/// Returns whether the parcel is stored. An error is one that any other parcel would meet too.
fn offer(api: &Api, spool: &Spool, parcel: &mut Parcel) -> Result<bool> {
    let known = if parcel.accepted {
        api.operation(&spool.bank, parcel)?
    } else {
        Operation::Unknown
    };
    let operation = match known {
        Operation::Unknown => api.retain(&spool.bank, parcel).or_else(|error| {
            match ServerError::status_of(&error) {
                Some(400 | 409 | 413 | 422) => error.downcast().map(Operation::Failed),
                _ => Err(error),
            }
        })?,
        Operation::Running if is_stranded(parcel) => api.abandon(&spool.bank, parcel)?,
        known => known,
    };
    parcel.running_since = match operation {
        Operation::Running => parcel.running_since.or(Some(now())),
        _ => None,
    };
    (parcel.accepted, parcel.error) = (true, None);
    if let Operation::Failed(cause) = &operation {
        parcel.backoff.fail(&REJECTED, now(), None);
        (parcel.accepted, parcel.operation, parcel.error) =
            (false, new_operation(), Some(cause.to_string()));
    }
    Ok(matches!(operation, Operation::Done))
}
