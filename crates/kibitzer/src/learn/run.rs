//! One run of learning: read sessions, merge their lessons, then arm and save the notes.

use anyhow::Result;
use kibitzer_base::{files, now};
use kibitzer_core::{Hold, Millis, Rule};
use kibitzer_model::jobs::{RETRIES, count_failure, work_through};
use kibitzer_model::{Asker, JobError};
use kibitzer_notes::store::saving;
use kibitzer_notes::{Arming, Entry, Note, NotePath, Store, Write, front_matter};
use serde_json::json;

use super::ledger::{Draft, Ledger, Lesson, Progress};
use super::merging::{Batch, Merged};
use super::pieces::Piece;
use super::plan::{MAX_AGE, Plan, Planned};
use super::reading::Reading;
use super::{learned, live, pages, reading, repeats};
use crate::app::App;
use crate::arm::author::{Author, Subject};
use crate::arm::{substance, with_arming};
use crate::calibrate::Candidate;
use crate::{calibrate, past};

/// A session's summary is kept for this long after the session.
const SUMMARIES_KEPT: Millis = 3 * MAX_AGE;

/// Gets what is being done, how much of it is done, and how much there is.
pub type OnProgress<'a> = &'a mut dyn FnMut(&'static str, usize, usize);

#[derive(Debug, Default)]
pub struct Report {
    pub sessions: usize,
    /// Lessons that were dropped because the transcript does not prove them.
    pub unproved: usize,
    /// Each new note, with its arming if that worked.
    pub notes: Vec<(Draft, Option<Arming>)>,
    /// The notes that got more evidence.
    pub repeated: Vec<String>,
    /// A line on each earlier rule that was narrowed or parked.
    pub revised: Vec<String>,
    /// The notes are in the review inbox.
    pub waits: bool,
    pub warnings: Vec<String>,
    /// Jobs that a later run tries again.
    pub failures: Vec<String>,
    pub stop: Option<JobError>,
}

struct Run<'a> {
    app: &'a App,
    asker: &'a Asker<'a>,
    ledger: Ledger,
    report: Report,
}

/// The caller holds the lease, and has held it since it made the plan.
pub fn learn(app: &App, asker: &Asker, plan: &Plan, progress: OnProgress) -> Result<Report> {
    app.project.register(&app.dirs)?;
    let mut run = Run {
        app,
        asker,
        ledger: Ledger::load(app)?,
        report: Report::default(),
    };
    run.read_sessions(plan, progress)?;
    if run.report.stop.is_none() {
        run.write_notes(progress)?;
    }
    // In the background this is one of the chores, and need not follow every turn.
    if run.report.stop.is_none() && !asker.in_background() {
        run.recheck()?;
    }
    run.ledger
        .sessions
        .retain(|_, session| now() - session.modified < SUMMARIES_KEPT);
    run.ledger.save(app)?;
    pages::publish(app, &mut run.ledger)?;
    Ok(run.report)
}

impl Run<'_> {
    fn read_sessions(&mut self, plan: &Plan, progress: OnProgress) -> Result<()> {
        let (asker, jobs) = (self.asker, plan.pieces().collect::<Vec<_>>());
        let (mut done, mut failed) = (0, Vec::new());
        progress("Reading sessions", 0, jobs.len());
        let work =
            |(session, piece): &(&Planned, &Piece)| reading::read(asker, session, &piece.lines);
        self.report.stop = work_through(asker, &jobs, work, |(session, piece), outcome| {
            done += 1;
            progress("Reading sessions", done, jobs.len());
            match outcome {
                Ok(reading) => {
                    self.ledger.pieces.extend(piece.ids.iter().cloned());
                    self.keep_reading(session, piece.number, reading)
                }
                // However many of its pieces fail, a session loses one attempt a run.
                Err(_) if failed.contains(&session.name) => Ok(()),
                Err(failure) => {
                    failed.push(session.name.clone());
                    count_failure(
                        &mut progress_of(&mut self.ledger, &session.name, session.modified)
                            .attempts,
                        failure,
                    );
                    if failure.is_the_jobs() {
                        self.report
                            .failures
                            .push(format!("{}: {failure}", session.file));
                    }
                    self.ledger.save(self.app)
                }
            }
        })?;
        Ok(())
    }

    fn keep_reading(&mut self, session: &Planned, piece: usize, reading: Reading) -> Result<()> {
        let Self { ledger, report, .. } = self;
        let is_done = session
            .pieces
            .iter()
            .flat_map(|piece| &piece.ids)
            .all(|id| ledger.pieces.contains(id));
        let progress = progress_of(ledger, &session.name, session.modified);
        progress.is_done = is_done;
        progress.is_in_episodes = !session.episodes.is_empty();
        if !reading.summary.is_empty() && session.commits.is_empty() {
            progress.summaries.insert(piece, reading.summary);
        }
        report.sessions += usize::from(is_done);
        report.unproved += reading.unproved;
        // One sentence may prove two lessons, but only the first time that it is read.
        let digest =
            |lesson: &Lesson| files::digest(format!("{} {}", lesson.session, lesson.quote), 16);
        let mut lessons = reading.lessons;
        lessons.retain(|lesson| !ledger.quotes.contains(&digest(lesson)));
        ledger.quotes.extend(lessons.iter().map(digest));
        ledger.lessons.extend(lessons);
        ledger
            .lessons
            .sort_by_key(|lesson| (lesson.at, lesson.session.clone(), lesson.place));
        ledger.save(self.app)?;
        reading.jobs.iter().for_each(|job| self.asker.forget(job));
        Ok(())
    }

    /// Each batch is saved before the next is merged, so that a later lesson meets the notes of the
    /// earlier ones.
    fn write_notes(&mut self, progress: OnProgress) -> Result<()> {
        let (author, total) = (Author::new(self.app), self.ledger.unfinished());
        loop {
            progress(
                "Writing notes",
                total.saturating_sub(self.ledger.unfinished()),
                total,
            );
            self.save_repeats()?;
            self.calibrate_drafts()?;
            if self.report.stop.is_none() {
                self.save_drafts(&author)?;
            }
            let is_due = !self.asker.in_background() || self.ledger.merging.is_due(&RETRIES, now());
            if self.report.stop.is_some()
                || self.ledger.lessons.is_empty()
                || !is_due
                || !self.merge()?
            {
                return Ok(());
            }
        }
    }

    /// Returns whether to go on.
    fn merge(&mut self) -> Result<bool> {
        let (app, asker) = (self.app, self.asker);
        let (batch, mut goes_on) = (Batch::next(app, &self.ledger)?, false);
        let work = |batch: &Batch| batch.ask(app, asker);
        self.report.stop = work_through(
            asker,
            std::slice::from_ref(&batch),
            work,
            |batch, outcome| {
                let Self { ledger, report, .. } = self;
                goes_on = outcome.is_ok();
                match outcome {
                    Ok(merged) => report.warnings.extend(batch.settle(app, merged, ledger)?),
                    Err(failure) if failure.is_the_jobs() => {
                        count_failure(&mut ledger.merging, failure);
                        // The next batch is smaller, and a request that was too long has cost
                        // nothing.
                        goes_on = matches!(failure, JobError::TooLong)
                            && ledger.merging.failures <= RETRIES.retries;
                        report.failures.extend(
                            (!goes_on).then(|| format!("lessons could not be merged: {failure}")),
                        );
                        if ledger.merging.failures > RETRIES.retries {
                            report
                                .warnings
                                .push(format!("gave up on the lesson “{}”", batch.lessons[0].text));
                            batch.settle(app, Merged::default(), ledger)?;
                        }
                    }
                    Err(_) => {}
                }
                ledger.save(app)
            },
        )?;
        if goes_on {
            batch.jobs().iter().for_each(|job| asker.forget(job));
        }
        Ok(goes_on)
    }

    fn save_repeats(&mut self) -> Result<()> {
        while let Some(repeat) = self.ledger.repeats.pop() {
            repeats::save(self.app, repeat, &mut self.ledger, &mut self.report)?;
            self.ledger.save(self.app)?;
        }
        Ok(())
    }

    /// A rule that is tied to files speaks at each session's first read, and has nothing to narrow.
    fn calibrate_drafts(&mut self) -> Result<()> {
        let (mut due, mut candidates) = (Vec::new(), Vec::new());
        for draft in &mut self.ledger.drafts {
            if let Some(arming) = &draft.arming
                && !(draft.is_whole || draft.is_calibrated || arming.triggers.is_empty())
            {
                let rule = Rule {
                    quote: draft.evidence.last().map(|lesson| lesson.quote.clone()),
                    hint: arming.hint.clone(),
                    hold: arming.hold.into(),
                    triggers: arming.triggers.clone(),
                    ..Rule::default()
                };
                candidates.push(Candidate {
                    id: draft.path.clone(),
                    rule,
                    ..Candidate::default()
                });
                due.push(draft);
            }
        }
        if due.is_empty() {
            return Ok(());
        }
        let jobs = match calibrate::calibrate(self.app, self.asker, &mut candidates)? {
            Ok(jobs) => jobs,
            Err(stop) => {
                self.report.stop = Some(stop);
                return Ok(());
            }
        };
        calibrate::keep_standings(self.app, &candidates)?;
        for (draft, Candidate { rule, .. }) in due.into_iter().zip(candidates) {
            draft.is_calibrated = true;
            if let Some(arming) = &mut draft.arming {
                arming.hold &= rule.hold != Hold::No;
                arming.triggers = rule.triggers;
            }
        }
        self.ledger.save(self.app)?;
        jobs.iter().for_each(|job| self.asker.forget(job));
        Ok(())
    }

    /// The sessions that were just read may show an earlier rule to be noisy.
    fn recheck(&mut self) -> Result<()> {
        let is_learned = |entry: &Entry, _| self.ledger.notes.contains_key(&entry.card.id);
        match calibrate::recheck::run(self.app, self.asker, is_learned)? {
            Ok(changes) => {
                self.report.revised = changes.into_iter().map(|(_, line)| line).collect()
            }
            Err(stop) => self.report.stop = Some(stop),
        }
        Ok(())
    }

    fn save_drafts(&mut self, author: &Author) -> Result<()> {
        let asker = self.asker;
        let drafts: Vec<_> = self
            .ledger
            .drafts
            .iter()
            .map(|draft| (draft.clone(), learned::compose(draft)))
            .collect();
        // A note that cannot be armed is still worth having.
        let work = |(draft, text): &(Draft, String)| match &draft.arming {
            Some(arming) => Ok(Some(arming.clone())),
            None => match author.arm(asker, subject(draft, text)) {
                Err(failure) if failure.is_the_jobs() => Ok(None),
                outcome => outcome.map(Some),
            },
        };
        self.report.stop = work_through(asker, &drafts, work, |(draft, text), outcome| {
            let Ok(arming) = outcome else { return Ok(()) };
            self.save(draft, text, arming)?;
            self.ledger.drafts.retain(|other| other.path != draft.path);
            self.ledger.save(self.app)?;
            asker.forget(&subject(draft, text).job());
            Ok(())
        })?;
        Ok(())
    }

    /// The note and the marks on those that it supersedes are one commit. Doing it again changes
    /// nothing.
    fn save(&mut self, draft: &Draft, text: &str, arming: Option<Arming>) -> Result<()> {
        let (app, by) = (self.app, saving::Author::Learned);
        let store = Store::new(app.library(), false);
        let past = past::for_lint(app);
        let path = NotePath::new(&draft.path)?;
        let plain = Write::new(path.clone(), Some(text.into()));
        if let Err(refusal) = saving::check(&store, &plain, by, &past) {
            self.report
                .warnings
                .push(format!("a lesson was not saved: {refusal:#}"));
            return Ok(());
        }
        let armed = arming
            .as_ref()
            .and_then(|arming| with_arming(text, arming).ok());
        let arming = arming.filter(|_| armed.is_some());
        let mut writes = Vec::new();
        if saving::latest(&store, &path)?.is_none() {
            writes
                .push(Write::new(path, Some(armed.unwrap_or_else(|| text.into()))).expecting(None));
        }
        let mut draft = draft.clone();
        for old in std::mem::take(&mut draft.supersedes) {
            let path = NotePath::new(&old)?;
            let Some(before) = saving::latest(&store, &path)? else {
                continue;
            };
            let after = front_matter::set(&before, "superseded_by", &json!(draft.path));
            let write = Write::new(path, Some(after)).expecting(Some(before));
            match saving::check(&store, &write, by, &past) {
                Ok(_) => {
                    writes.push(write);
                    draft.supersedes.push(old);
                }
                Err(refusal) => self
                    .report
                    .warnings
                    .push(format!("{old} is not marked as superseded: {refusal:#}")),
            }
        }
        let saved = store.apply(&writes, by, &format!("Learn {}", draft.path), &past)?;
        self.ledger
            .notes
            .insert(draft.path.clone(), substance(&Note::parse(text)));
        if self.asker.in_background() && !saved.waits {
            live::announce(app, &draft.path, &draft.description)?;
        }
        self.report.waits = saved.waits;
        self.report.warnings.extend(saved.remarks);
        self.report.notes.push((draft, arming));
        Ok(())
    }
}

fn subject<'a>(draft: &'a Draft, text: &'a str) -> Subject<'a> {
    Subject {
        path: &draft.path,
        text,
        is_global: false,
        wants_hint: true,
    }
}

/// A transcript that has changed starts with fresh attempts.
pub(super) fn progress_of<'a>(
    ledger: &'a mut Ledger,
    name: &str,
    modified: Millis,
) -> &'a mut Progress {
    let progress = ledger.sessions.entry(name.into()).or_default();
    if progress.modified < modified {
        *progress = Progress {
            modified,
            summaries: std::mem::take(&mut progress.summaries),
            ..Progress::default()
        };
    }
    progress
}
