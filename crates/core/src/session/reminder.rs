//! The save reminder: after enough user turns without a save, one hidden line asks for one.

use serde::{Deserialize, Serialize};

use crate::outbox::Outbox;
use crate::reply::Aside;

const KIND: &str = "save-reminder";
const TEXT: &str = "Nothing has been saved to memory for a while. If this conversation has produced a correction, a \
                    decision with its reason, or a failure with its fix that a later session would need, save it with \
                    memory_save when there is a natural pause. Saving nothing is fine, and this needs no reply.";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Reminder {
    turns: u32,
    /// What the last save reset, in case it turns out to have been refused.
    before_save: u32,
}

impl Reminder {
    pub fn user_turn(&mut self, every: Option<u32>, outbox: &mut Outbox) {
        self.turns = self.turns.saturating_add(1);
        if every.is_some_and(|every| self.turns >= every) {
            self.saved(outbox);
            outbox.push(Aside {
                prompt_only: true,
                ..Aside::hidden(KIND, TEXT)
            });
        }
    }

    pub fn saved(&mut self, outbox: &mut Outbox) {
        self.before_save = std::mem::take(&mut self.turns);
        outbox.cancel(KIND);
    }

    pub fn save_failed(&mut self) {
        self.turns += std::mem::take(&mut self.before_save);
    }
}
