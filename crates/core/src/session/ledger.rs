//! What the agent has been told, or has seen for itself, in this session.

use std::collections::{BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};

use crate::card::Card;
use crate::decision::{Outcome, Silence};

const MAX_OPENED: usize = 64;
const MAX_HELD_CALLS: usize = 32;
/// How often the agent may go through one rule's hold, and be sent back by any rule.
const TWICE: u8 = 2;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct HeldCalls {
    /// Digests, each with whether the call has been repeated.
    calls: VecDeque<(u64, bool)>,
    passed: u8,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Ledger {
    surfaced: BTreeSet<String>,
    held: BTreeSet<String>,
    holds: std::collections::BTreeMap<String, HeldCalls>,
    /// How often the agent has been sent back, and whether that was in this turn.
    sent_back: (u8, bool),
    /// The rules that the user has called wrong.
    wrong: BTreeSet<String>,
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
        // An agent has read its instructions, and breaks them anyway. Outside the stores, a bare
        // file name is too little to tell a note from a project's file of the same name.
        if card.instruction.is_some() {
            return None;
        }
        let located = card.note_id().replace(':', "/");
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

    /// Whether the agent has gone through the rule's hold so often that it is off.
    pub(super) fn is_spent(&self, id: &str) -> bool {
        self.holds.get(id).is_some_and(|hold| hold.passed >= TWICE)
    }

    /// Whether this call is to be refused: each different one is, once.
    pub(super) fn holds(&mut self, id: &str, call: u64) -> bool {
        // A ledger of format 1 says that a call was held, and not which.
        let is_unnamed = self.held.contains(id) && !self.holds.contains_key(id);
        let hold = self.holds.entry(id.into()).or_default();
        if is_unnamed {
            hold.calls.push_front((call, false));
        }
        if hold.passed >= TWICE {
            return false;
        }
        if let Some((_, is_repeated)) = hold.calls.iter_mut().find(|(each, _)| *each == call) {
            hold.passed += u8::from(!std::mem::replace(is_repeated, true));
            return false;
        }
        hold.calls.push_front((call, false));
        hold.calls.truncate(MAX_HELD_CALLS);
        true
    }

    pub(super) fn may_send_back(&self) -> bool {
        self.sent_back.0 < TWICE && !self.sent_back.1
    }

    pub(super) fn send_back(&mut self) {
        self.sent_back = (self.sent_back.0 + 1, true);
    }

    pub(super) fn new_turn(&mut self) {
        self.sent_back.1 = false;
    }

    pub(super) fn is_wrong(&self, id: &str) -> bool {
        self.wrong.contains(id)
    }

    pub(super) fn mark_wrong(&mut self, id: &str) {
        self.wrong.insert(id.into());
    }

    pub(super) fn mark_held(&mut self, id: &str) {
        self.held.insert(id.into());
        self.holds.entry(id.into()).or_default();
        self.mark(id);
    }

    pub(super) fn mark_opened(&mut self, path: String, in_store: bool) {
        self.opened.retain(|(earlier, _)| *earlier != path);
        self.opened.push_front((path, in_store));
        self.opened.truncate(MAX_OPENED);
    }

    pub(super) fn compact(&mut self, repeat: bool) {
        self.held.clear();
        self.holds.values_mut().for_each(|hold| hold.calls.clear());
        self.opened.clear();
        if repeat {
            self.surfaced.clear();
        }
    }
}
