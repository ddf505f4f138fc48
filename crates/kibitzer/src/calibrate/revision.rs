//! A model's rule that goes wrong in use goes back to calibration, or with no model is parked. The
//! user's own rules are only flagged.

use anyhow::Result;
use kibitzer_core::shell::quote;
use kibitzer_core::trigger::Key;
use kibitzer_core::{Card, Hold, Past, Rule};
use kibitzer_model::jobs::outage;
use kibitzer_notes::instructions::Armed;
use kibitzer_notes::standings::Standings;
use kibitzer_notes::{
    Author, Catalog, Entry, GLOBAL, Kind, Note, NotePath, Store, Write, front_matter,
};
use serde_json::{Value, json};

use super::Candidate;
use crate::app::App;
use crate::record::track_record::TrackRecord;
use crate::record::{notices, track_record};

/// Revises or parks each rule against which there is a new complaint, and has the user told.
/// `may_ask` allows a model's call.
pub fn run(app: &App, may_ask: bool) -> Result<()> {
    let rules = models_rules(&Catalog::recent(app.library())?)?;
    if rules.is_empty() {
        return Ok(());
    }
    let (records, standings) = (
        track_record::of(app, &rules),
        Standings::file(app.library()).load()?,
    );
    let mut candidates = Vec::new();
    for entry in &rules {
        let standing = standings.of(&entry.card).cloned().unwrap_or_default();
        let in_use = records
            .get(entry.card.id.as_str())
            .and_then(|record| complaint(record, standing.at));
        if let Some(complaint) = in_use.or_else(|| vanished(app, entry, standing.at))
            && !standing.is_enforced
        {
            let mut candidate = candidate(&entry.card);
            candidate.complaint = Some(complaint);
            candidates.push((entry, candidate));
        }
    }
    let (entries, mut candidates): (Vec<&Entry>, Vec<Candidate>) = candidates.into_iter().unzip();
    let asker = if may_ask && !candidates.is_empty() && !app.config.is_reviewed() {
        app.background_asker(|app| app.config.recall)?
    } else {
        None
    };
    if let Some(asker) = &asker {
        match super::calibrate(app, asker, &mut candidates)? {
            Ok(jobs) => jobs.iter().for_each(|job| asker.forget(job)),
            Err(stop) => return outage(Some(stop), "revising rules"),
        }
    }
    for (entry, candidate) in entries.into_iter().zip(candidates) {
        if let Some(line) = settle(app, entry, candidate)? {
            notices::add(app, &entry.card.id, line)?;
        }
    }
    Ok(())
}

/// The rules that a model has written and that may speak, one in each entry.
pub(super) fn models_rules(catalog: &Catalog) -> Result<Vec<Entry>> {
    let entries = catalog.armed_entries()?;
    let rules = entries.iter().flat_map(Entry::by_rule);
    Ok(rules
        .filter(|entry| entry.card.is_models && entry.card.may_speak(kibitzer_base::now()))
        .collect())
}

/// A stored rule, to be calibrated again.
pub(super) fn candidate(card: &Card) -> Candidate {
    let rule = Rule {
        name: card.name().unwrap_or_default().into(),
        quote: card.quote.clone(),
        hint: Some(card.hint.clone()),
        hold: card.hold.min(Hold::Once),
        triggers: card.triggers.clone(),
        ..Rule::default()
    };
    Candidate {
        id: card.id.clone(),
        folder: card.folder.clone(),
        rule,
        is_in_use: true,
        ..Candidate::default()
    }
}

/// Stores what has become of the entry's rule, and returns a line for the user if it has changed.
/// A rule that has a complaint against it, or needs new triggers, is parked unless it gets them.
pub(super) fn settle(app: &App, entry: &Entry, mut candidate: Candidate) -> Result<Option<String>> {
    let is_changed = candidate.rule.triggers != entry.card.triggers;
    let id = quote(&entry.card.id);
    let line =
        if is_changed && candidate.parked.is_none() && store(app, entry, &candidate.rule).is_ok() {
            Some(format!(
                "Kibitzer narrowed the rule {id}. `kibitzer audit` shows where it fires now."
            ))
        } else {
            candidate.rule.triggers.clone_from(&entry.card.triggers);
            let complaint = candidate.complaint.as_deref();
            candidate.parked = complaint
                .and_then(|text| Some(text.lines().next()?.into()))
                .or(candidate.parked)
                .or_else(|| {
                    is_changed.then(|| "it fires wrongly, and its note cannot be changed.".into())
                });
            let why = candidate.parked.as_ref();
            why.map(|why| {
                format!("Kibitzer parked the rule {id}: {why} `kibitzer unmute {id}` enforces it.")
            })
        };
    super::keep_standings(app, &[candidate])?;
    Ok(line)
}

/// What has been held against a rule since it was last calibrated. The first line is for the user.
fn complaint(record: &TrackRecord, since: kibitzer_core::Millis) -> Option<String> {
    let (_, what, events) = record.complaints.iter().find(|(at, ..)| *at > since)?;
    Some(format!("{what}.\nThat was at: {events}"))
}

/// Whether every file that the rule's steps name lies in a folder that is gone.
fn vanished(app: &App, entry: &Entry, calibrated: kibitzer_core::Millis) -> Option<String> {
    let card: &Card = &entry.card;
    let is_gone = |glob: &String| {
        let fixed = glob.split(['*', '?', '[', '{']).next().unwrap_or_default();
        let folder = fixed.rsplit_once('/').unwrap_or_default().0;
        !folder.is_empty()
            && !kibitzer_core::path::is_absolute(folder)
            && ["", &card.folder]
                .iter()
                .all(|base| !app.project.workspace.join(base).join(folder).exists())
            && was_tracked(app, folder, calibrated)
    };
    let has_vanished = |trigger: &kibitzer_core::Trigger| {
        let globs = [trigger.texts(Key::Edit), trigger.texts(Key::Read)].concat();
        !globs.is_empty()
            && globs
                .iter()
                .filter(|glob| !glob.starts_with('!'))
                .all(is_gone)
    };
    (entry.store != GLOBAL && card.triggers.iter().all(has_vanished))
        .then(|| "the folders that it watches are gone.".into())
}

/// A rule may well forbid a folder that never existed, so only one that a later commit has removed
/// counts.
fn was_tracked(app: &App, folder: &str, since: kibitzer_core::Millis) -> bool {
    let since = format!("--since=@{} +0000", since / 1000);
    let git = kibitzer_base::Git::new(&app.project.workspace, &app.variables);
    git.run(&[
        "log",
        "-1",
        "--format=%h",
        "--diff-filter=D",
        "--no-renames",
        &since,
        "--",
        folder,
    ])
    .is_ok_and(|found| !found.trim().is_empty())
}

/// Puts new triggers where the rule is kept. That fails for a note that Kibitzer may not change.
fn store(app: &App, entry: &Entry, rule: &Rule) -> Result<()> {
    let change = |rules: &mut [Value]| {
        for old in rules
            .iter_mut()
            .filter(|old| old["name"] == rule.name.as_str())
        {
            old["triggers"] = json!(rule.triggers);
            old["hold"] = rule.hold.into();
            old["examples"] = rule.examples.clone();
        }
    };
    if entry.kind == Kind::Instructions {
        return Armed::update(app.library(), |armed| {
            change(
                &mut armed
                    .files
                    .entry(entry.card.path.clone())
                    .or_default()
                    .rules,
            )
        });
    }
    anyhow::ensure!(
        entry.kind == Kind::Own && !entry.read_only && entry.card.hold <= Hold::Once,
        "it is not Kibitzer's to change"
    );
    let before = entry.text()?;
    let text = if rule.name.is_empty() {
        front_matter::set(
            &front_matter::set(&before, "examples", &rule.examples),
            "triggers",
            &json!(rule.triggers),
        )
    } else {
        let mut rules = Note::parse(&before)
            .header
            .get("rules")
            .map_or(&[][..], kibitzer_core::rule::listed)
            .to_vec();
        change(&mut rules);
        front_matter::set(&before, "rules", &rules.into())
    };
    let write = Write::new(NotePath::new(&entry.card.path)?, Some(text)).expecting(Some(before));
    Store::new(app.library(), entry.store == GLOBAL)
        .apply(
            &[write],
            Author::Armer,
            &format!("Narrow {}", entry.card.id),
            &Past::none(),
        )
        .map(drop)
}
