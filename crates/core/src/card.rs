//! What the engine needs to know of a note.

use serde::{Deserialize, Serialize};

use crate::Millis;
use crate::decision::Outcome;
use crate::reply::Nudge;
use crate::text::one_line;
use crate::trigger::Trigger;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Card {
    /// Unique among all stores.
    pub id: String,
    /// Relative to the note's store.
    pub path: String,
    /// The note's own hint, or a quotation from it.
    pub hint: String,
    pub hold: bool,
    pub triggers: Vec<Trigger>,
    /// Passages, on one line each, whose presence in a text shows that it quotes the note.
    pub passages: Vec<String>,
    pub expires: Option<Millis>,
    pub superseded: bool,
    pub untrusted: bool,
    pub muted: bool,
}

impl Card {
    pub fn is_system(&self) -> bool {
        is_system_path(&self.path)
    }

    /// Why this note may not speak in any session, if there is a reason.
    pub fn silence(&self, now: Millis) -> Option<(Outcome, &'static str)> {
        let reasons = [
            (self.untrusted, Outcome::Untrusted, "the note came from someone else and waits for `kibitzer trust`"),
            (self.superseded, Outcome::Superseded, "the note has been superseded"),
            (self.expires.is_some_and(|end| end <= now), Outcome::Expired, "the note has expired"),
            (self.muted, Outcome::Muted, "the note is muted"),
        ];
        reasons.into_iter().find(|(holds, ..)| *holds).map(|(_, outcome, reason)| (outcome, reason))
    }

    pub fn is_quoted_in(&self, text: &str) -> bool {
        let text = one_line(text);
        self.passages.iter().any(|passage| text.contains(passage))
    }

    pub fn nudge(&self, hint: &str) -> Nudge {
        Nudge { id: self.id.clone(), path: self.path.clone(), hint: hint.into() }
    }
}

/// Letter case is ignored, as it is by many file systems.
pub fn is_system_path(path: &str) -> bool {
    path.split_once('/').is_some_and(|(folder, _)| folder.eq_ignore_ascii_case("system"))
}
