//! A note as the catalog knows it: all but its body.

use std::path::PathBuf;

use anyhow::Result;
use kibitzer_base::{Dirs, files};
use kibitzer_core::trigger::prefilter::Filter;
use kibitzer_core::{Card, Millis, Redacted};
use serde::{Deserialize, Serialize};

use crate::choices::Choices;
use crate::sources::{Kind, Source, note_id};
use crate::{Note, note, overlay};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub card: Card,
    /// The label of its source: `project`, `global`, or another.
    pub store: String,
    pub kind: Kind,
    pub file: PathBuf,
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
    ) -> (Self, Vec<Filter>) {
        let id = note_id(&source.label, path);
        let file = source.root.join(path);
        let text = note::read_text(&file);
        let hash = text.as_deref().map(note::hash).unwrap_or_default();
        let mut note = Note::parse(text.as_deref().unwrap_or_default());
        note.problems
            .extend(text.as_ref().err().map(ToString::to_string));
        if source.kind != Kind::Own || note.read_only {
            overlay::apply(dirs, &hash, &mut note);
        }
        let untrusted = match source.kind {
            Kind::Repository => choices.admitted_hash(&id) != Some(&hash),
            Kind::Own | Kind::Outside => choices.is_waiting(&id),
        };
        let (hint, passages) = if note.triggers.is_empty() {
            Default::default()
        } else {
            (note.spoken(), note.passages())
        };
        let (triggers, mut filters): (Vec<_>, Vec<_>) = note.triggers.into_iter().unzip();
        let card = Card {
            id,
            path: path.into(),
            hint,
            hold: note.hold,
            triggers,
            passages,
            expires: note.expires,
            superseded: note.superseded,
            untrusted,
            muted: false,
        };
        if untrusted || card.is_system() {
            filters.clear();
        }
        let clean = |problems: &[String]| -> Vec<String> {
            problems.iter().map(|it| Redacted::new(it).into()).collect()
        };
        let entry = Self {
            card,
            store: source.label.clone(),
            kind: source.kind,
            file,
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

    /// The file as it is now. Text that has changed since it was trusted is refused.
    pub fn text(&self) -> Result<String> {
        let text = note::read_text(&self.file)?;
        let changed = self.kind == Kind::Repository && note::hash(&text) != self.hash;
        anyhow::ensure!(
            !changed,
            "{} has just changed; see `kibitzer trust`",
            self.file.display()
        );
        Ok(text)
    }

    /// Whether it could be read, and may come up as a nudge.
    pub fn can_speak(&self, now: Millis) -> bool {
        self.is_readable && self.card.may_speak(now)
    }

    /// Changes whenever what search sees of it does, which an overlay's hint can do alone. `None`
    /// if it may not be searched.
    pub fn wording(&self) -> Option<String> {
        (!self.card.untrusted && self.is_readable)
            .then(|| files::digest(self.hash.clone() + &self.card.hint, 16))
    }

    /// Whether triggers would be of use to it, and it has none.
    pub fn needs_arming(&self, now: Millis) -> bool {
        self.can_speak(now) && self.card.triggers.is_empty() && !self.background_only
    }
}
