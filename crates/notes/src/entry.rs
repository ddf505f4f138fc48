//! A note as the catalog knows it: all but its body.

use std::path::PathBuf;

use anyhow::Result;
use kibitzer_base::{Dirs, files};
use kibitzer_core::{Card, Millis, Redacted};
use serde::{Deserialize, Serialize};

use crate::choices::Choices;
use crate::sources::{Kind, Source, note_id};
use crate::{Note, instructions, note, overlay, rules, trusted_copy};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// The note's own rule, which has no triggers if there is none.
    pub card: Card,
    /// Its named rules.
    pub rules: Vec<Card>,
    /// The label of its source: `project`, `global`, or another.
    pub store: String,
    pub kind: Kind,
    pub file: PathBuf,
    /// The text that is in force, while a change to the file waits for `kibitzer trust`.
    pub trusted_copy: Option<PathBuf>,
    pub description: String,
    /// Of its text.
    pub hash: String,
    pub is_readable: bool,
    pub background_only: bool,
    pub read_only: bool,
    pub problems: Vec<String>,
    /// Those of the problems that have cost it a trigger.
    pub bad_triggers: Vec<String>,
}

impl Entry {
    /// Reads one file. The filters are those of the triggers that may run.
    pub(super) fn read(
        dirs: &Dirs,
        source: &Source,
        path: &str,
        choices: &Choices,
    ) -> (Self, Vec<rules::Filed>) {
        let id = note_id(&source.label, path);
        let file = source.file(path);
        let mut text = note::read_text(&file);
        let mut trusted_copy = None;
        if source.kind == Kind::Repository {
            let hash = text.as_deref().map(note::hash).unwrap_or_default();
            trusted_copy = trusted_copy::stand_in(dirs, choices, &id, &hash);
            text = trusted_copy.as_deref().map_or(text, note::read_text);
        }
        let hash = text.as_deref().map(note::hash).unwrap_or_default();
        let whole = text.as_deref().unwrap_or_default();
        let instructions = (source.kind == Kind::Instructions).then_some(whole);
        let mut note = match instructions {
            Some(text) => instructions::as_note(path, text, source.armed.as_ref()),
            None => Note::parse(whole),
        };
        note.problems
            .extend(text.as_ref().err().map(ToString::to_string));
        if instructions.is_none() && (source.kind != Kind::Own || note.read_only) {
            overlay::apply(dirs, &hash, &mut note);
        }
        let untrusted = match source.kind {
            Kind::Repository => !choices.trusts(&id, &hash),
            Kind::Own | Kind::Outside => choices.is_waiting(&id),
            Kind::Instructions => false,
        };
        let (hint, passages) = if note.triggers.is_empty() {
            Default::default()
        } else {
            (note.spoken(), note.passages())
        };
        let mut card = Card {
            id,
            path: path.into(),
            hint,
            hold: note.hold,
            passages,
            expires: note.expires,
            superseded: note.superseded,
            untrusted,
            folder: source.folder(path),
            ..Card::default()
        };
        let (rules, mut filters) = rules::cards(&mut card, &note, instructions);
        if untrusted || card.is_system() {
            filters.clear();
        }
        let clean = |problems: &[String]| -> Vec<String> {
            problems.iter().map(|it| Redacted::new(it).into()).collect()
        };
        let entry = Self {
            card,
            rules,
            store: source.label.clone(),
            kind: source.kind,
            file,
            trusted_copy,
            description: note.description,
            hash,
            is_readable: text.is_ok(),
            background_only: note.background_only,
            read_only: note.read_only,
            problems: [clean(&note.bad_triggers), clean(&note.problems)].concat(),
            bad_triggers: clean(&note.bad_triggers),
        };
        (entry, filters)
    }

    /// Whether its file holds text that the user has yet to admit.
    pub fn waits(&self) -> bool {
        self.card.untrusted || self.trusted_copy.is_some()
    }

    /// The text that is in force. Text that has changed since it was trusted is refused.
    pub fn text(&self) -> Result<String> {
        let text = note::read_text(self.trusted_copy.as_ref().unwrap_or(&self.file))?;
        let changed = self.kind == Kind::Repository && note::hash(&text) != self.hash;
        anyhow::ensure!(
            !changed,
            "{} has just changed; see `kibitzer trust`",
            self.file.display()
        );
        Ok(text)
    }

    /// Its rules that have triggers.
    pub fn cards(&self) -> impl Iterator<Item = &Card> {
        [&self.card]
            .into_iter()
            .filter(|own| !own.triggers.is_empty())
            .chain(&self.rules)
    }

    pub fn is_armed(&self) -> bool {
        self.cards().next().is_some()
    }

    /// The note once for each of its rules, with that rule as its card.
    pub fn by_rule(&self) -> Vec<Entry> {
        let bare = Entry {
            rules: Vec::new(),
            ..self.clone()
        };
        let mut all: Vec<Entry> = self
            .cards()
            .map(|card| Entry {
                card: card.clone(),
                ..bare.clone()
            })
            .collect();
        if all.is_empty() {
            all.push(bare);
        }
        all
    }

    /// Whether it could be read, and may come up as a nudge.
    pub fn can_speak(&self, now: Millis) -> bool {
        self.is_readable && self.card.may_speak(now)
    }

    /// Changes whenever what search sees of it does, which an overlay's hint can do alone. `None`
    /// if it may not be searched.
    pub fn wording(&self) -> Option<String> {
        (!self.card.untrusted && self.is_readable && self.kind != Kind::Instructions)
            .then(|| files::digest(self.hash.clone() + &self.card.hint, 16))
    }

    /// Whether triggers would be of use to it, and it has none.
    pub fn needs_arming(&self, now: Millis) -> bool {
        self.can_speak(now)
            && !self.background_only
            && (!self.is_armed() || self.kind == Kind::Instructions)
    }
}
