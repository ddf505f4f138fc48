//! The save reminder: one hidden line that asks for a save, when the user has just objected, when a
//! known error has just been solved, and after enough turns without either.

use serde::{Deserialize, Serialize};

use super::Policy;
use crate::event::{Action, Event};
use crate::outbox::Outbox;
use crate::reply::Aside;
use crate::signal::{Companion, Signal, Stop};
use crate::signs;
use crate::signs::{Attempt, TRIES};

const KIND: &str = "save-reminder";
const OVERDUE: &str = "Nothing has been saved to memory for a while. If this conversation has produced a correction, a \
                    decision with its reason, or a failure with its fix that a later session would need, save it with \
                    memory_save when there is a natural pause. Saving nothing is fine, and this needs no reply.";
const CORRECTED: &str = "If the user has just corrected you or stated a rule that holds beyond this task, save it now \
                    with memory_save, with a trigger that matches the mistake. Otherwise save nothing. This needs no reply.";
const SOLVED: &str = "An earlier session met the error that you have just got past. If the cause would catch the next \
                    session too, save the fix with memory_save, with a trigger that matches the failing call. This needs no reply.";

/// The most reminders that a session gets for a moment.
const MOMENTS: u32 = 3;
/// A sign other than the user's words counts only this many turns after the last reminder.
const QUIET_TURNS: u32 = 5;
/// A shorter prompt after an interruption only says to go on.
const REASON_BYTES: usize = 12;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Reminder {
    turns: u32,
    /// What the last save reset, in case it turns out to have been refused.
    before_save: u32,
    moments: u32,
    /// Turns until a weak sign counts again.
    quiet: u32,
    /// The last step was a call that got no result, or failed.
    is_cut_short: bool,
    /// The user stopped the latest reply.
    is_aborted: bool,
    /// The latest call, if it is a shell command.
    command: Option<Attempt>,
    known_error: Option<KnownError>,
}

/// A failure that an earlier session had too.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct KnownError {
    command: Attempt,
    results_since: usize,
}

impl Reminder {
    /// Takes each event of the work.
    pub fn step(&mut self, event: &Event, policy: &Policy, outbox: &mut Outbox) {
        let was_cut_short = std::mem::take(&mut self.is_cut_short);
        match event {
            Event::Prompt { text } => {
                self.turns = self.turns.saturating_add(1);
                self.quiet = self.quiet.saturating_sub(1);
                self.known_error = None;
                let interrupts = was_cut_short && text.len() >= REASON_BYTES;
                if signs::is_objection(text) || (interrupts && self.quiet == 0) {
                    self.remind(CORRECTED, policy, outbox);
                }
                if policy.remind_every.is_some_and(|every| self.turns >= every) {
                    self.saved(outbox);
                    outbox.push(Aside {
                        prompt_only: true,
                        ..Aside::hidden(KIND, OVERDUE)
                    });
                }
            }
            Event::Assistant { .. } => {}
            Event::ToolCall { action, .. } => {
                self.is_cut_short = true;
                self.command = match action {
                    Action::Shell { command } => Some(Attempt::new(command)),
                    _ => None,
                };
            }
            Event::ToolResult { text, is_error, .. } => {
                self.result(text, *is_error, policy, outbox)
            }
        }
    }

    fn result(&mut self, text: &str, is_error: bool, policy: &Policy, outbox: &mut Outbox) {
        if let Some(reason) = signs::refusal(text) {
            self.is_cut_short = true;
            if !reason.is_empty() && self.quiet == 0 {
                self.remind(CORRECTED, policy, outbox);
            }
            return;
        }
        self.is_cut_short = is_error;
        self.known_error.take_if(|error| {
            error.results_since += 1;
            error.results_since > TRIES
        });
        let Some(command) = self.command.take() else {
            return;
        };
        if is_error {
            let known = &policy.known_errors;
            if !known.is_empty() && signs::error_key(text).is_some_and(|key| known.contains(&key)) {
                self.known_error = Some(KnownError {
                    command,
                    results_since: 0,
                });
            }
        } else if let Some(error) = self
            .known_error
            .take_if(|error| command.retries(&error.command))
        {
            let passed_by_itself = error.results_since == 1 && error.command == command;
            if !passed_by_itself && self.quiet == 0 {
                self.remind(SOLVED, policy, outbox);
            }
        }
    }

    fn remind(&mut self, text: &str, policy: &Policy, outbox: &mut Outbox) {
        if policy.remind_at_moments && self.moments < MOMENTS && !outbox.holds(KIND) {
            (self.turns, self.quiet) = (0, QUIET_TURNS);
            self.moments += 1;
            outbox.push(Aside::hidden(KIND, text));
        }
    }

    /// Notes how a turn ends, which tells whether the next prompt interrupts it.
    pub fn watch(&mut self, signal: &Signal) {
        match signal {
            Signal::Answered if !self.is_aborted => self.is_cut_short = false,
            Signal::Companion(Companion::Ending(ending)) => {
                self.is_aborted = ending.stop == Stop::Aborted;
                self.is_cut_short |= self.is_aborted;
            }
            _ => {}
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
