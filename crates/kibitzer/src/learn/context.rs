//! What the model that writes notes is told of the project: its files, its instructions, and the
//! notes that it has.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;
use kibitzer_base::date;
use kibitzer_core::text::map_strings;
use kibitzer_core::{Card, Redacted, cut, one_line};
use kibitzer_notes::{Catalog, Entry, Inbox, Kind, Note, Store, instructions, note};
use serde_json::json;

use super::learned;
use super::ledger::Lesson;
use crate::app::App;
use crate::arm::{layout, may_arm};

/// Shared evenly among the instruction files.
const INSTRUCTION_CHARS: usize = 24_000;
/// One in so many of the notes that are shown, the nearest, is shown whole and with its rule.
const WHOLE_SHARE: usize = 4;
const WHOLE_CHARS: usize = 6000;
const EXCERPT_CHARS: usize = 200;

/// The part that is the same for every batch, and so belongs in what providers cache.
pub fn project(app: &App) -> String {
    let known = instructions::find::known(app.library());
    let share = INSTRUCTION_CHARS / known.len().max(1);
    let shown = |(name, file): &(String, PathBuf)| {
        let text = format!("{name}:\n{}", note::read_text(file).ok()?);
        Some(cut(Redacted::new(&text).as_str(), share) + "\n")
    };
    let texts = known.iter().filter_map(shown);
    format!(
        "# The project\n\n<files>\n{}</files>\n<instructions>\n{}</instructions>",
        layout::of_project(app),
        String::from_iter(texts)
    )
}

/// One line for each of the notes and instructions' rules that share most words with some lesson,
/// and for what waits in the inbox.
pub fn nearest_notes(app: &App, lessons: &[Lesson], limit: usize) -> Result<String> {
    let words = |text: &str| {
        kibitzer_search::terms(text)
            .into_iter()
            .collect::<HashSet<_>>()
    };
    let topics: Vec<_> = lessons.iter().map(|lesson| words(&lesson.text)).collect();
    let closeness = |text: &str| {
        let own = words(text);
        Reverse(
            topics
                .iter()
                .map(|topic| topic.intersection(&own).count())
                .max(),
        )
    };
    let mut entries: Vec<Entry> = Catalog::current(app.library())?
        .entries()?
        .into_iter()
        .filter(may_arm)
        .collect();
    let files = entries.extract_if(.., |entry| entry.kind == Kind::Instructions);
    let mut rules: Vec<Card> = files.flat_map(|file| file.rules).collect();
    rules.sort_by_cached_key(|card| closeness(&card.hint));
    let rules = rules.iter().take(limit.div_ceil(WHOLE_SHARE)).map(|card| {
        let mut row = json!({"path": card.id, "text": card.hint, "triggers": card.triggers});
        map_strings(&mut row, &|text| Redacted::new(text).into());
        format!("{row}\n")
    });
    entries.sort_by_cached_key(|entry| {
        closeness(&format!(
            "{} {} {}",
            entry.card.path, entry.description, entry.card.hint
        ))
    });
    let is_parked = |path: &str| {
        let mut cards = entries.iter().take(limit).map(|entry| &entry.card);
        cards.any(|card| card.id == path && card.parked.is_some())
    };
    let stored = entries
        .iter()
        .take(limit)
        .filter_map(|entry| Some((entry.card.id.clone(), entry.text().ok()?)));
    let store = Store::new(app.library(), false);
    let waiting = Inbox::of(&store).list().0.into_iter().rev().take(limit);
    let notes = waiting
        .filter_map(|proposal| Some((proposal.path, proposal.text?)))
        .chain(stored);
    let mut notes: Vec<(String, String)> = notes.collect();
    notes.sort_by_cached_key(|(_, text)| closeness(text));
    let line = |(rank, (path, text)): (usize, (String, String))| {
        let is_whole = rank < limit.div_ceil(WHOLE_SHARE);
        let chars = if is_whole { WHOLE_CHARS } else { EXCERPT_CHARS };
        let note = Note::parse(&text);
        let excerpt = cut(
            &one_line(Redacted::head(&note.body, 8 * chars).as_str()),
            chars,
        );
        let (path, date) = (Redacted::new(&path), learned::time(&note).map(date));
        let mut row =
            json!({"path": path, "date": date, "description": note.description, "text": excerpt});
        if is_parked(path.as_str()) {
            row["parked"] = true.into();
        }
        if is_whole && let Some(triggers) = note.header.get("triggers") {
            row["triggers"] = triggers.clone();
            map_strings(&mut row["triggers"], &|text| Redacted::new(text).into());
        }
        format!("{row}\n")
    };
    let notes = notes.into_iter().enumerate().map(line);
    Ok(notes.chain(rules).collect())
}
