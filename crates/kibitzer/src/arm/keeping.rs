//! Stores a hint and triggers: in the note's front matter where the note is ours, and otherwise in
//! the overlay.

use anyhow::{Result, ensure};
use kibitzer_core::Past;
use kibitzer_core::redact::secrets;
use kibitzer_notes::store::saving;
use kibitzer_notes::{
    Arming, Author, Entry, GLOBAL, Kind, Note, NotePath, Store, Write, front_matter, note,
};
use serde_json::{Value, json};

use super::author::Subject;
use super::ledger::{Ledger, Written, substance};
use crate::app::App;

/// A note as the model saw it.
#[derive(Debug)]
pub struct Job {
    pub entry: Entry,
    /// Without what an earlier arming put there.
    text: String,
    original: String,
    wants_hint: bool,
    pub in_overlay: bool,
}

impl Job {
    /// Fails, before anything is paid for, if the result could not be kept.
    pub fn new(app: &App, entry: &Entry, ledger: &Ledger) -> Result<Self> {
        let original = entry.text()?;
        let mut text = original.clone();
        ensure!(
            note::hash(&text) == entry.hash,
            "it has just been changed; arm it again"
        );
        let note = Note::parse(&text);
        let in_overlay = entry.kind != Kind::Own || entry.read_only;
        if in_overlay {
            ensure!(
                note.all_triggers().next().is_none() && !note.background_only,
                "it is read-only, and sets `triggers` itself"
            );
        } else {
            Store::new(app.library(), entry.store == GLOBAL)
                .file(&NotePath::new(&entry.card.path)?)?;
            let earlier = ledger
                .written
                .get(&entry.card.id)
                .map(|written| &written.arming);
            let wrote_hint =
                earlier.is_some_and(|earlier| earlier.hint.is_some() && earlier.hint == note.hint);
            let wrote_hold = earlier.is_some_and(|earlier| earlier.hold)
                && note.hold == kibitzer_core::Hold::Once;
            let stale = [
                ("hint", wrote_hint),
                ("hold", wrote_hold),
                ("triggers", note.header.contains_key("triggers")),
            ];
            for (key, _) in stale.into_iter().filter(|(_, is_stale)| *is_stale) {
                text = front_matter::set(&text, key, &Value::Null);
            }
        }
        Ok(Self {
            entry: entry.clone(),
            wants_hint: Note::parse(&text).hint.is_none(),
            text,
            original,
            in_overlay,
        })
    }

    pub fn is_global(&self) -> bool {
        self.entry.store == GLOBAL
    }

    pub fn subject(&self) -> Subject<'_> {
        let Self {
            entry,
            text,
            wants_hint,
            ..
        } = self;
        Subject {
            path: &entry.card.path,
            text,
            is_global: self.is_global(),
            wants_hint: *wants_hint,
        }
    }

    /// The write that arms a note of our own, and what to remember of it.
    pub fn write(&self, store: &Store, arming: &Arming) -> Result<(Write, Written)> {
        let text = with_arming(&self.text, arming)?;
        let hold = arming.hold && !Note::parse(&self.text).header.contains_key("hold");
        let written = Written {
            hash: note::hash(&text),
            substance: substance(&Note::parse(&text)),
            arming: Arming {
                hold,
                ..arming.clone()
            },
        };
        let write = Write::new(NotePath::new(&self.entry.card.path)?, Some(text))
            .expecting(Some(self.original.clone()));
        saving::check(store, &write, Author::Armer, &Past::none())?;
        Ok((write, written))
    }
}

/// The note with these keys in its front matter. A `hold` of its own stays.
pub fn with_arming(text: &str, arming: &Arming) -> Result<String> {
    let before = Note::parse(text);
    let hold = (arming.hold && !before.header.contains_key("hold")).then_some(json!(true));
    // A model's wording must not pass for the user's.
    let is_new_wording = before.source.as_deref() == Some("user")
        && arming.hint.is_some()
        && arming.hint != before.hint;
    let keys = [
        ("hint", arming.hint.as_deref().map(Value::from)),
        ("hint_source", is_new_wording.then_some(json!("agent"))),
        ("hold", hold),
        ("triggers", Some(json!(arming.triggers))),
    ];
    let armed = keys
        .iter()
        .fold(text.to_owned(), |text, (key, value)| match value {
            Some(value) => front_matter::set(&text, key, value),
            None => text,
        });
    let after = Note::parse(&armed);
    let is_intact = after.body == before.body
        && after.triggers.len() == arming.triggers.len()
        && after.background_only == arming.triggers.is_empty();
    ensure!(
        is_intact,
        "its front matter is too damaged to take triggers; mend it"
    );
    ensure!(
        secrets(&armed).count() <= secrets(text).count(),
        "a trigger looks like a secret; arm it again"
    );
    Ok(armed)
}
