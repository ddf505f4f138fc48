//! Makes what Kibitzer did, and did not do, visible. Everything here only reads.

pub mod account;
pub mod explain;
mod miss;

use anyhow::Result;

use crate::app::{App, now};
use crate::notes::choices::Choices;
use crate::notes::{Catalog, Entry};

/// The catalog's notes, with those that the user has muted marked so.
pub fn entries(app: &App, catalog: &Catalog) -> Result<Vec<Entry>> {
    let (mut entries, choices, now) = (catalog.entries()?, Choices::load(app)?, now());
    for entry in &mut entries {
        entry.card.muted = choices.muted(&entry.card.id, now).is_some();
    }
    Ok(entries)
}

fn bad_triggers(entry: &Entry) -> impl Iterator<Item = &str> {
    entry.problems.iter().map(String::as_str).filter(|problem| problem.starts_with("trigger "))
}

/// A note's id as one word of a shell command.
pub fn word(id: &str) -> String {
    let is_plain = id.chars().all(|c| c.is_alphanumeric() || "-_./:".contains(c));
    if is_plain { id.into() } else { format!("'{}'", id.replace('\'', r"'\''")) }
}
