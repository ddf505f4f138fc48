//! Brings the catalog in line with the files, reading only those that have changed.

use std::collections::HashMap;

use anyhow::Result;
use kibitzer_base::{Dirs, database, platform};
use kibitzer_core::trigger::prefilter::{Bucket, Sieve, surface_number};
use rusqlite::{OptionalExtension, Transaction};

use super::{COUNT, Catalog, FILTERS_PER_NOTE, REVISION};
use crate::choices::Choices;
use crate::parallel::in_parallel;
use crate::sources::{Kind, Source};
use crate::{Entry, overlay, sources};

/// Hooks cannot read while a transaction commits, so each is kept short.
const BATCH: usize = 8000;
/// Files that are read between two reports of progress.
const ROUND: usize = 200;

#[derive(Debug, Clone, Copy)]
pub struct Progress {
    pub done: usize,
    pub total: usize,
}

struct Changed<'a> {
    source: &'a Source,
    path: String,
    version: String,
}

/// How many filters are filed under each key.
type Loads = HashMap<Bucket, u64>;

impl Catalog {
    /// Stops early, with what it has done kept, when `progress` returns false.
    pub(super) fn refresh(
        &mut self,
        dirs: &Dirs,
        sources: &[Source],
        choices: &Choices,
        progress: &mut dyn FnMut(Progress) -> bool,
    ) -> Result<Progress> {
        let mut gone: HashMap<String, String> = self.versions()?.into_iter().collect();
        let overlay = std::fs::metadata(overlay::folder(dirs))
            .map(|folder| platform::file_version(&folder))
            .unwrap_or_default();
        let (mut changed, mut count) = (Vec::new(), 0);
        for source in sources {
            let is_always = source.kind == Kind::Repository && choices.is_always();
            let always = if is_always { "always" } else { "" };
            for file in source.files() {
                let id = sources::note_id(&source.label, &file.path);
                let trust = choices
                    .admitted_hash(&id)
                    .unwrap_or(if choices.is_waiting(&id) {
                        "waiting"
                    } else {
                        ""
                    });
                let overlay = if source.kind == Kind::Own {
                    ""
                } else {
                    &overlay
                };
                let version = format!("{} {trust}{always} {overlay}", file.version);
                if gone.remove(&id).as_ref() != Some(&version) {
                    changed.push(Changed {
                        source,
                        path: file.path,
                        version,
                    });
                }
                count += 1;
            }
        }
        let mut state = Progress {
            done: 0,
            total: changed.len() + gone.len(),
        };
        if state.total == 0 {
            return Ok(state);
        }
        self.sieves = Default::default();
        // Postings are inserted all over their tree, which does not fit the usual 2 MB.
        self.connection
            .execute_batch("PRAGMA cache_size = -32768")?;
        let mut loads = self.loads()?;
        let mut gone: Vec<String> = gone.into_keys().collect();
        let mut rounds = changed.chunks(ROUND);
        let mut going = true;
        while going && state.done < state.total {
            state.done += gone.len();
            let mut batch = Vec::new();
            while going
                && batch.len() < BATCH
                && let Some(round) = rounds.next()
            {
                let entries = in_parallel(round, |file| {
                    Entry::read(dirs, file.source, &file.path, choices)
                });
                batch.extend(
                    entries
                        .into_iter()
                        .zip(round.iter().map(|file| &file.version)),
                );
                state.done += round.len();
                going = progress(state);
            }
            let transaction = self
                .connection
                .transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
            let replaced = batch.iter().map(|((entry, _), _)| entry.card.id.clone());
            remove(&transaction, gone.drain(..).chain(replaced), &mut loads)?;
            for ((entry, filters), version) in &batch {
                insert(&transaction, entry, filters, version, &mut loads)?;
            }
            write_sieves(&transaction, &loads)?;
            transaction.execute("INSERT OR REPLACE INTO facts VALUES(?, ?)", (COUNT, count))?;
            transaction.execute(
                "INSERT OR REPLACE INTO facts VALUES(?, hex(randomblob(8)))",
                [REVISION],
            )?;
            transaction.commit()?;
        }
        Ok(state)
    }

    fn loads(&self) -> Result<Loads> {
        let mut query = self
            .connection
            .prepare("SELECT key, count(*) FROM postings GROUP BY key")?;
        Ok(query
            .query_map((), |row| Ok((row.get(0)?, row.get(1)?)))?
            .collect::<Result<_, _>>()?)
    }
}

fn remove(
    transaction: &Transaction,
    ids: impl Iterator<Item = String>,
    loads: &mut Loads,
) -> Result<()> {
    let mut remove_note = transaction.prepare("DELETE FROM notes WHERE id = ? RETURNING number")?;
    let mut remove_entry =
        transaction.prepare("DELETE FROM entries WHERE number = ? RETURNING keys")?;
    let mut remove_filters =
        transaction.prepare("DELETE FROM filters WHERE number BETWEEN ? AND ?")?;
    let mut remove_rules = transaction.prepare("DELETE FROM rules WHERE number BETWEEN ? AND ?")?;
    let mut unpost =
        transaction.prepare("DELETE FROM postings WHERE key = ? AND filter BETWEEN ? AND ?")?;
    for id in ids {
        let Some(note) = remove_note
            .query_row([id], |row| row.get::<_, i64>(0))
            .optional()?
        else {
            continue;
        };
        let (first, last) = (note * FILTERS_PER_NOTE, (note + 1) * FILTERS_PER_NOTE - 1);
        remove_filters.execute([first, last])?;
        remove_rules.execute([first, last])?;
        for key in remove_entry.query_row([note], |row| database::json::<Vec<Bucket>>(row, 0))? {
            let removed = unpost.execute([key, first, last])? as u64;
            loads
                .entry(key)
                .and_modify(|load| *load = load.saturating_sub(removed));
        }
    }
    Ok(())
}

fn insert(
    transaction: &Transaction,
    entry: &Entry,
    filters: &[crate::rules::Filed],
    version: &str,
    loads: &mut Loads,
) -> Result<()> {
    let card = &entry.card;
    let row = (
        &card.id,
        version,
        entry.wording(),
        card.is_system(),
        entry.is_armed(),
        !entry.problems.is_empty(),
        entry.waits(),
    );
    let note = transaction
        .prepare_cached("INSERT INTO notes VALUES(NULL, ?, ?, ?, ?, ?, ?, ?)")?
        .insert(row)?;
    let mut post = transaction.prepare_cached("INSERT OR IGNORE INTO postings VALUES(?, ?)")?;
    let mut keys = Vec::new();
    let first = note * FILTERS_PER_NOTE;
    for (number, card) in (first..).zip([card].into_iter().chain(&entry.rules)) {
        if !card.triggers.is_empty() {
            transaction
                .prepare_cached("INSERT INTO rules VALUES(?, ?)")?
                .execute((number, serde_json::to_string(card)?))?;
        }
    }
    for (number, (rule, filter)) in (first..).zip(filters) {
        transaction
            .prepare_cached("INSERT INTO filters VALUES(?, ?, ?)")?
            .execute((number, first + *rule as i64, filter.to_bytes()))?;
        for key in filter.keys(|key| loads.get(&key).copied().unwrap_or_default()) {
            *loads.entry(key).or_default() += post.execute([key, number])? as u64;
            keys.push(key);
        }
    }
    let row = (
        note,
        serde_json::to_string(entry)?,
        serde_json::to_string(&keys)?,
    );
    Ok(transaction
        .prepare_cached("INSERT INTO entries VALUES(?, ?, ?)")?
        .execute(row)
        .map(drop)?)
}

/// A surface that no trigger watches has no sieve, and costs a hook nothing.
fn write_sieves(transaction: &Transaction, loads: &Loads) -> Result<()> {
    let mut surfaces: [Vec<Bucket>; kibitzer_core::trigger::Surface::COUNT] = Default::default();
    for (&key, _) in loads.iter().filter(|(_, load)| **load > 0) {
        if let Some(keys) = surfaces.get_mut(usize::from(surface_number(key))) {
            keys.push(key);
        }
    }
    for (surface, keys) in surfaces.iter().enumerate() {
        transaction.execute("DELETE FROM facts WHERE name = ?", [surface])?;
        if !keys.is_empty() {
            transaction.execute(
                "INSERT INTO facts VALUES(?, ?)",
                (surface, Sieve::of(keys).0),
            )?;
        }
    }
    Ok(())
}
