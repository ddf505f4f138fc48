//! What arming remembers between runs. Losing it costs at most a few repeated calls.

use std::collections::BTreeMap;

use anyhow::Result;
use kibitzer_base::{JsonFile, files};
use kibitzer_core::Backoff;
use kibitzer_notes::{Arming, Entry, Note};
use serde::{Deserialize, Serialize};

use crate::app::App;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    /// By the hash of the note's text, so that a changed note starts afresh.
    pub failures: BTreeMap<String, Backoff>,
    /// What was written into front matter, by note id.
    pub written: BTreeMap<String, Written>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Written {
    /// Of the whole text, as it was left.
    pub hash: String,
    pub substance: String,
    pub arming: Arming,
}

impl Ledger {
    pub fn load(app: &App) -> Self {
        file(app).load().unwrap_or_default()
    }

    pub fn save(&self, app: &App) -> Result<()> {
        file(app).write(self)
    }

    /// Whether the note says something new, and still has the triggers that were written for what
    /// it said before.
    pub fn is_outdated(&self, entry: &Entry) -> bool {
        self.written.get(&entry.card.id).is_some_and(|written| {
            written.hash != entry.hash
                && !entry.read_only
                && written.arming.triggers == entry.card.triggers
                && entry
                    .text()
                    .is_ok_and(|text| substance(&Note::parse(&text)) != written.substance)
        })
    }
}

/// A digest of what a note says, apart from its other keys and its spacing.
pub fn substance(note: &Note) -> String {
    files::digest(
        kibitzer_core::one_line(&format!("{} {}", note.description, note.body)),
        16,
    )
}

fn file(app: &App) -> JsonFile<Ledger> {
    JsonFile::disposable(app.project.state.join("arming.json"))
}
