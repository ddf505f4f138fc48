//! A rule is first calibrated on the few firings that there are, often only the mistake that it was
//! learned from. So the model sees it again each time that the sessions in which it fires have
//! doubled, which finds a noisy rule early and costs a good one few calls.

use anyhow::Result;
use kibitzer_model::jobs::outage;
use kibitzer_model::{Asker, JobError};
use kibitzer_notes::standings::Standings;
use kibitzer_notes::{Catalog, Entry};

use super::backtest::Backtest;
use super::revision::{candidate, models_rules, settle};
use crate::app::App;
use crate::record::{notices, track_record};

/// One new firing shows little.
const FEWEST_NEW: usize = 2;

/// The rules that the model may still change, each with the cases that it was calibrated on.
fn open_rules(app: &App, rules: &[Entry]) -> Result<Vec<(Entry, usize)>> {
    let standings = Standings::file(app.library()).load()?;
    let with_cases = |entry: &Entry| {
        let cases = standings
            .of(&entry.card)
            .filter(|it| !it.is_enforced)?
            .cases;
        Some((entry.clone(), cases))
    };
    Ok(rules.iter().filter_map(with_cases).collect())
}

fn is_due(known: usize, new: usize) -> bool {
    new > known && new >= FEWEST_NEW
}

/// Calibrates the chosen rules that are due. Returns the id of each that has changed, with a line
/// for the user.
pub fn run(
    app: &App,
    asker: &Asker,
    is_chosen: impl Fn(&Entry, usize) -> bool,
) -> Result<Result<Vec<(String, String)>, JobError>> {
    let mut rules = open_rules(app, &models_rules(&Catalog::current(app.library())?)?)?;
    rules.retain(|(entry, known)| is_chosen(entry, *known));
    if rules.is_empty() || app.config.is_reviewed() {
        return Ok(Ok(Vec::new()));
    }
    let backtest = Backtest::run(app, rules.iter().map(|(entry, _)| entry.card.clone()));
    rules.retain(|(entry, known)| {
        let cases = backtest.of(&entry.card.id).len();
        is_due(*known, cases.saturating_sub(*known))
    });
    let mut candidates: Vec<_> = rules
        .iter()
        .map(|(entry, _)| candidate(&entry.card))
        .collect();
    let jobs = match super::calibrate(app, asker, &mut candidates)? {
        Ok(jobs) => jobs,
        Err(stop) => return Ok(Err(stop)),
    };
    let mut changes = Vec::new();
    for ((entry, _), candidate) in rules.into_iter().zip(candidates) {
        changes.extend(settle(app, &entry, candidate)?.map(|line| (entry.card.id, line)));
    }
    jobs.iter().for_each(|job| asker.forget(job));
    Ok(Ok(changes))
}

/// Replaying every session is slow, so in the background only rules that have spoken often enough
/// are replayed.
pub fn chores(app: &App) -> Result<()> {
    if !app.config.arms_unasked() || app.config.deep_category().is_none() {
        return Ok(());
    }
    let rules = models_rules(&Catalog::recent(app.library())?)?;
    if rules.is_empty() {
        return Ok(());
    }
    let records = track_record::of(app, &rules);
    let has_spoken = |entry: &Entry, known| {
        let record = records.get(entry.card.id.as_str());
        record.is_some_and(|record| is_due(known, record.fired))
    };
    let open = open_rules(app, &rules)?;
    if !open.iter().any(|(entry, known)| has_spoken(entry, *known)) {
        return Ok(());
    }
    let Some(asker) = app.background_asker(|app| app.config.arms_unasked())? else {
        return Ok(());
    };
    match run(app, &asker, has_spoken)? {
        Ok(changes) => changes
            .into_iter()
            .try_for_each(|(id, line)| notices::add(app, &id, line)),
        Err(stop) => outage(Some(stop), "revising rules"),
    }
}
