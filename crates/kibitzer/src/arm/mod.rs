//! Has a model write hints and triggers for notes that lack them.

pub mod author;
mod habits;
pub mod instructions;
mod keeping;
pub mod layout;
mod ledger;
pub mod review;

use std::time::Duration;

use anyhow::Result;
use kibitzer_base::{Lock, now};
use kibitzer_core::Past;
use kibitzer_model::jobs::{RETRIES, count_failure, outage, work_through};
use kibitzer_model::{Asker, JobError};
use kibitzer_notes::arming::save_outside;
use kibitzer_notes::store::saving;
use kibitzer_notes::{Arming, Catalog, Entry, Kind, Store};

use self::author::Author;
use self::keeping::Job;
pub use self::keeping::with_arming;
use self::ledger::Ledger;
pub use self::ledger::substance;
use crate::app::App;
use crate::calibrate;
use crate::calibrate::Candidate;

/// The background commits, looks at the settings and lets a waiting command in after this many
/// notes.
const BATCH: usize = 10;

/// What became of one note.
pub type Outcome = Result<Arming, String>;

/// Whether the note may be sent to a model. A muted one may, if the user asks for that.
pub fn may_arm(entry: &Entry) -> bool {
    entry.is_readable && !entry.card.is_system() && entry.card.is_current(now())
}

/// A note whose triggers are all broken is for its writer to mend, and not for a model to
/// overwrite.
fn lacks_triggers(entry: &Entry) -> bool {
    entry.needs_arming(now()) && (entry.bad_triggers.is_empty() || entry.kind == Kind::Instructions)
}

/// The notes that have no triggers, or whose text has changed since a model wrote them.
pub fn pending(app: &App, entries: &[Entry]) -> Vec<Entry> {
    let ledger = Ledger::load(app);
    let is_pending = |entry: &&Entry| {
        lacks_triggers(entry) || (entry.can_speak(now()) && ledger.is_outdated(entry))
    };
    entries.iter().filter(is_pending).cloned().collect()
}

pub fn unarmed(app: &App, entries: &[Entry]) -> usize {
    pending(app, entries).len()
}

/// What to do about unarmed notes.
pub fn advice(app: &App) -> &'static str {
    match (app.config.deep_category(), app.config.arms_unasked()) {
        (Some(_), true) => "they are armed in the background, or now by `kibitzer arm`",
        (Some(_), false) => "`kibitzer arm` has the model write their triggers",
        (None, _) => {
            "ask your agent to arm your Kibitzer notes, or set a model and run `kibitzer arm`"
        }
    }
}

/// The tokens that arming these notes takes if no answer has to go back.
pub fn estimate(app: &App, entries: &[Entry]) -> u64 {
    let author = Author::new(app);
    let of = |entry: &Entry| match entry.kind {
        Kind::Instructions => instructions::estimate(app, entry),
        _ => author.estimate(entry.file.metadata().map_or(0, |file| file.len())),
    };
    entries.iter().map(of).sum()
}

/// Held from choosing notes until their triggers are stored, so that no two processes pay for the
/// same note.
pub fn lease(app: &App, timeout: Duration) -> Result<Option<Lock>> {
    Lock::take_within(&app.project.state.join("arming.lock"), timeout)
}

/// Arms new and changed notes in the background.
pub fn chores(app: &App) -> Result<()> {
    let mut tried = std::collections::BTreeSet::new();
    loop {
        let app = &app.reloaded();
        if !app.config.arms_unasked() || app.config.deep_category().is_none() {
            return Ok(());
        }
        let Some(lease) = lease(app, Duration::ZERO)? else {
            return Ok(());
        };
        let ledger = Ledger::load(app);
        let attempts = |entry: &Entry| {
            ledger
                .failures
                .get(&entry.hash)
                .copied()
                .unwrap_or_default()
        };
        let mut due = pending(app, &Catalog::current(app.library())?.entries()?);
        due.retain(|entry| attempts(entry).is_due(&RETRIES, now()) && !tried.contains(&entry.hash));
        // A cloned repository's files cost nothing until the user has asked.
        let is_wanted = kibitzer_notes::instructions::Armed::file(app.library())
            .read()?
            .is_some();
        due.retain(|entry| is_wanted || entry.kind != Kind::Instructions);
        // A note that the server chokes on must not stand in the way of the others.
        due.sort_by_key(|entry| attempts(entry).failed_at);
        due.truncate(BATCH);
        if due.is_empty() {
            return Ok(());
        }
        let Some(asker) = app.background_asker(|app| app.config.arms_unasked())? else {
            return Ok(());
        };
        tried.extend(due.iter().map(|entry| entry.hash.clone()));
        let report = arm(app, &asker, &Author::new(app), &due, &mut || {})?;
        if report.stop.is_some() {
            return outage(report.stop, "arming");
        }
        drop(lease);
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[derive(Debug, Default)]
pub struct Report {
    /// Notes that were never reached are not here.
    pub outcomes: Vec<(Entry, Outcome)>,
    pub warnings: Vec<String>,
    pub stop: Option<JobError>,
}

/// Arms the notes, with one commit to each store.
pub fn arm(
    app: &App,
    asker: &Asker,
    author: &Author,
    entries: &[Entry],
    on_note: &mut dyn FnMut(),
) -> Result<Report> {
    let (mut ledger, mut report) = (Ledger::load(app), Report::default());
    let (files, entries): (Vec<&Entry>, Vec<&Entry>) = entries
        .iter()
        .partition(|entry| entry.kind == Kind::Instructions);
    if !files.is_empty() {
        instructions::arm(app, asker, &files, &mut report, on_note)?;
        for (entry, _) in report
            .outcomes
            .iter()
            .filter(|(_, outcome)| outcome.is_err())
        {
            ledger
                .failures
                .entry(entry.hash.clone())
                .or_default()
                .fail(&RETRIES, now(), None);
        }
        if report.stop.is_some() {
            return Ok(report);
        }
    }
    let mut jobs = Vec::new();
    for entry in entries {
        match Job::new(app, entry, &ledger) {
            Ok(job) => jobs.push(job),
            Err(error) => report
                .outcomes
                .push((entry.clone(), Err(format!("{error:#}")))),
        }
    }
    let mut answered = Vec::new();
    let work = |job: &&Job| author.arm(asker, job.subject());
    let stop = work_through(
        asker,
        &jobs.iter().collect::<Vec<_>>(),
        work,
        |job, outcome| {
            on_note();
            match outcome {
                Ok(arming) => answered.push((*job, arming)),
                Err(failure) => {
                    count_failure(
                        ledger.failures.entry(job.entry.hash.clone()).or_default(),
                        failure,
                    );
                    ledger.save(app)?;
                    if failure.is_the_jobs() {
                        report
                            .outcomes
                            .push((job.entry.clone(), Err(failure.to_string())));
                    }
                }
            }
            Ok(())
        },
    )?;
    report.stop = stop;
    let mut calibrations = Vec::new();
    match calibrated(app, asker, &mut answered)? {
        Ok(jobs) => calibrations = jobs,
        Err(stop) => {
            report.stop = Some(stop);
            answered.clear();
        }
    }
    keep(app, &answered, &mut ledger, &mut report)?;
    answered
        .iter()
        .for_each(|(job, _)| asker.forget(&job.subject().job()));
    calibrations.iter().for_each(|job| asker.forget(job));
    report
        .outcomes
        .sort_by(|(a, _), (b, _)| a.card.id.cmp(&b.card.id));
    Ok(report)
}

/// Replays the new triggers over past sessions, and has the model keep, narrow or park them.
fn calibrated(
    app: &App,
    asker: &Asker,
    answered: &mut [(&Job, Arming)],
) -> Result<Result<Vec<String>, JobError>> {
    let mut armed: Vec<_> = answered
        .iter_mut()
        .filter(|(_, arming)| !arming.triggers.is_empty())
        .collect();
    let candidate = |(job, arming): &(&Job, Arming)| {
        let hint = arming
            .hint
            .clone()
            .or_else(|| Some(job.entry.description.clone()));
        let rule = kibitzer_core::Rule {
            hint,
            hold: arming.hold.into(),
            triggers: arming.triggers.clone(),
            ..Default::default()
        };
        Candidate {
            id: job.entry.card.id.clone(),
            folder: job.entry.card.folder.clone(),
            rule,
            ..Candidate::default()
        }
    };
    let mut candidates: Vec<Candidate> = armed.iter().map(|each| candidate(each)).collect();
    let jobs = calibrate::calibrate(app, asker, &mut candidates)?;
    if jobs.is_ok() {
        calibrate::keep_standings(app, &candidates)?;
    }
    for ((_, arming), candidate) in armed.iter_mut().zip(candidates) {
        arming.hold &= candidate.rule.hold != kibitzer_core::Hold::No;
        arming.triggers = candidate.rule.triggers;
    }
    Ok(jobs)
}

fn keep(
    app: &App,
    answered: &[(&Job, Arming)],
    ledger: &mut Ledger,
    report: &mut Report,
) -> Result<()> {
    let (outside, own): (Vec<_>, Vec<_>) = answered.iter().partition(|(job, _)| job.in_overlay);
    let outside: Vec<_> = outside
        .iter()
        .map(|(job, arming)| (&job.entry, arming))
        .collect();
    save_outside(app.library(), &outside)?;
    for (entry, arming) in outside {
        ledger.failures.remove(&entry.hash);
        report.outcomes.push((entry.clone(), Ok(arming.clone())));
    }
    for store in [false, true].map(|is_global| Store::new(app.library(), is_global)) {
        let mut writes = Vec::new();
        for (job, arming) in own
            .iter()
            .filter(|(job, _)| job.is_global() == store.is_global)
        {
            let Entry { card, hash, .. } = &job.entry;
            let outcome = match job.write(&store, arming) {
                Ok((write, written)) => {
                    writes.push(write);
                    ledger.failures.remove(hash);
                    ledger.written.insert(card.id.clone(), written.clone());
                    Ok(written.arming)
                }
                Err(error) => {
                    ledger
                        .failures
                        .entry(hash.clone())
                        .or_default()
                        .fail(&RETRIES, now(), None);
                    Err(format!("{error:#}"))
                }
            };
            report.outcomes.push((job.entry.clone(), outcome));
        }
        let message = match &writes[..] {
            [] => continue,
            [only] => format!("Arm {}", only.path),
            _ => format!("Arm {} notes", writes.len()),
        };
        report.warnings.extend(
            store
                .apply(&writes, saving::Author::Armer, &message, &Past::none())?
                .remarks,
        );
    }
    ledger.save(app)
}
