//! What the engine needs to know of a rule.

use serde::{Deserialize, Serialize};

use crate::Millis;
use crate::decision::{By, Decision, Outcome, Silence};
use crate::event::Cursor;
use crate::redact::Redacted;
use crate::reply::Nudge;
use crate::text::one_line;
use crate::trigger::Trigger;

/// One rule, with what it needs of its note. The note's own rule also stands for the note.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Card {
    /// Unique among all stores: the note's id, and `#NAME` unless it is the note's own rule.
    pub id: String,
    /// Relative to the note's store.
    pub path: String,
    /// The note's own hint, or a quotation from it.
    pub hint: String,
    pub hold: crate::rule::Hold,
    pub triggers: Vec<Trigger>,
    /// Passages, on one line each, whose presence in a text shows that it quotes the note.
    pub passages: Vec<String>,
    pub expires: Option<Millis>,
    pub superseded: bool,
    pub untrusted: bool,
    pub muted: bool,
    /// The words that the rule comes from.
    pub quote: Option<String>,
    /// The note's body, if that goes with the hint.
    pub body: Option<String>,
    /// The file and line, if the rule is one of the project's own instructions.
    pub instruction: Option<String>,
    /// The package that it governs, relative to the project. Empty for all of it.
    pub folder: String,
    /// Why it is silent until the user wants it.
    pub parked: Option<String>,
    pub is_models: bool,
    /// A model wrote it, and it has no clean record.
    pub is_untried: bool,
}

impl Card {
    pub fn note_id(&self) -> &str {
        crate::rule::split_id(&self.id).0
    }

    /// The rule's name, unless it is its note's own.
    pub fn name(&self) -> Option<&str> {
        crate::rule::split_id(&self.id).1
    }

    /// Whether both are one rule that has arrived by two ways, such as a store and a repository.
    pub fn is_copy_of(&self, other: &Card) -> bool {
        let name = |card: &Card| {
            card.name()
                .or(card.path.rsplit('/').next())
                .map(str::to_owned)
        };
        name(self) == name(other)
            && self.hint == other.hint
            && self.triggers == other.triggers
            && self.folder == other.folder
    }

    pub fn is_system(&self) -> bool {
        is_system_path(&self.path)
    }

    /// Why the note is not in force, if it is not. A mute is named only if there is no other
    /// reason.
    pub fn silence(&self, now: Millis) -> Option<Silence> {
        let (outcome, reason) = if self.untrusted {
            (
                Outcome::Untrusted,
                "the note came from someone else and waits for `kibitzer trust`",
            )
        } else if self.superseded {
            (Outcome::Superseded, "the note has been superseded")
        } else if self.expires.is_some_and(|end| end <= now) {
            (Outcome::Expired, "the note has expired")
        } else if self.muted {
            (Outcome::Muted, "the note is muted")
        } else if self.parked.is_some() {
            (
                Outcome::Parked,
                "the rule is parked; `kibitzer unmute` enforces it",
            )
        } else {
            return None;
        };
        Some(Silence { outcome, reason })
    }

    /// Whether what it says still stands, though the user may have muted it.
    pub fn is_current(&self, now: Millis) -> bool {
        self.silence(now)
            .is_none_or(|silence| matches!(silence.outcome, Outcome::Muted | Outcome::Parked))
    }

    /// Whether it may come up as a nudge in a session that has not heard it yet.
    pub fn may_speak(&self, now: Millis) -> bool {
        !self.is_system() && self.silence(now).is_none()
    }

    pub fn decision(&self, cursor: Cursor, by: By, outcome: Outcome, reason: &str) -> Decision {
        Decision {
            cursor,
            id: self.id.clone(),
            path: self.path.clone(),
            by,
            outcome,
            reason: Redacted::new(reason),
            hint: None,
            trigger: None,
            hold: crate::rule::Hold::No,
        }
    }

    pub fn is_quoted_in(&self, text: &str) -> bool {
        let text = one_line(text);
        self.passages.iter().any(|passage| text.contains(passage))
    }

    pub fn nudge(&self, hint: &str) -> Nudge {
        Nudge {
            id: self.id.clone(),
            path: self.path.clone(),
            hint: hint.into(),
            body: self.body.clone(),
            instruction: self.instruction.clone(),
        }
    }
}

/// Letter case is ignored, as it is by many file systems.
pub fn is_system_path(path: &str) -> bool {
    path.split_once('/')
        .is_some_and(|(folder, _)| folder.eq_ignore_ascii_case("system"))
}
