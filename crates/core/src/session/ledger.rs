//! What the agent has been told, or has seen for itself, in this session.

use std::collections::{BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};

use crate::card::Card;
use crate::decision::{Outcome, Silence};

const MAX_OPENED: usize = 64;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Ledger {
    surfaced: BTreeSet<String>,
    held: BTreeSet<String>,
    /// The Markdown files that the agent has read or written, as it named them, and whether each is
    /// surely a note.
    opened: VecDeque<(String, bool)>,
}

impl Ledger {
    pub fn has_surfaced(&self, id: &str) -> bool {
        self.surfaced.contains(id)
    }

    /// Why the note may not be nudged in this session, if there is a reason.
    pub fn silence(&self, card: &Card) -> Option<Silence> {
        if self.has_surfaced(&card.id) {
            return Some(Silence {
                outcome: Outcome::AlreadySurfaced,
                reason: "the note has already surfaced in this session",
            });
        }
        // Outside the stores, a bare file name is too little to tell a note from a project's file
        // of the same name.
        let located = card.id.replace(':', "/");
        let is_note = |(opened, in_store): &(String, bool)| {
            let ends_in = |end: &str| {
                opened
                    .strip_suffix(end)
                    .is_some_and(|rest| rest.is_empty() || rest.ends_with(['/', ':']))
            };
            if *in_store {
                ends_in(&card.path)
            } else {
                located.contains('/') && ends_in(&located)
            }
        };
        self.opened.iter().any(is_note).then_some(Silence {
            outcome: Outcome::AlreadyKnown,
            reason: "the agent has just read or written the note",
        })
    }

    pub(super) fn mark(&mut self, id: &str) {
        self.surfaced.insert(id.into());
    }

    /// A note that was held meanwhile did reach the agent, and stays marked.
    pub(super) fn unmark(&mut self, id: &str) {
        if !self.held.contains(id) {
            self.surfaced.remove(id);
        }
    }

    pub(super) fn has_held(&self, id: &str) -> bool {
        self.held.contains(id)
    }

    pub(super) fn mark_held(&mut self, id: &str) {
        self.held.insert(id.into());
        self.mark(id);
    }

    pub(super) fn mark_opened(&mut self, path: String, in_store: bool) {
        self.opened.retain(|(earlier, _)| *earlier != path);
        self.opened.push_front((path, in_store));
        self.opened.truncate(MAX_OPENED);
    }

    pub(super) fn compact(&mut self, repeat: bool) {
        self.held.clear();
        self.opened.clear();
        if repeat {
            self.surfaced.clear();
        }
    }
}
