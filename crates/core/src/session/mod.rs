//! One conversation, as a state machine. A caller loads it, steps it, stores it, and only then delivers.

mod calls;
mod firing;
mod ledger;
mod place;
mod policy;
mod reminder;
mod replies;
mod shell;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use self::calls::{Calls, Subject};
pub use self::firing::{Verdict, verdict};
pub use self::ledger::Ledger;
pub use self::place::Place;
pub use self::policy::{HoldMode, Policy};
use self::reminder::Reminder;
use self::replies::Replies;
use crate::card::Card;
use crate::companions::Companions;
use crate::decision::{By, Decision, Outcome};
use crate::event::{Action, Cursor, Event};
use crate::outbox::{Aside, Outbox};
use crate::redact::Redacted;
use crate::reply::{BRIEFING, Nudge, is_hold_echo};
use crate::signal::{Carrier, Signal};
use crate::text::{one_line, without_colours};
use crate::trigger::prefilter::Probe;
use crate::trigger::{Patterns, TEXT_LIMIT};
use crate::{Millis, companions, hint, injected};

/// What a step may ask for. Most steps need little of it, so it is fetched on demand.
pub trait Lookup {
    /// The notes with a trigger that may match.
    fn cards(&self, probe: &Probe) -> Vec<Card>;
    /// The redacted text of each recorded step of the work after `cursor`, latest first.
    fn texts_after(&self, cursor: Cursor) -> Vec<(Cursor, String)>;
    /// The `system/` notes, as one text.
    fn briefing(&self) -> Option<String>;
}

/// An event with its place in the session, without injected blocks.
#[derive(Debug, Clone, PartialEq)]
pub struct Recorded<T = Redacted> {
    pub cursor: Cursor,
    pub event: Event<T>,
    /// It reads or writes notes, or repeats Kibitzer's words, and so must feed no trigger, query or backend.
    pub about_memory: bool,
}

impl Recorded<String> {
    pub fn redacted(&self) -> Recorded {
        let event = self.event.map(|text| Redacted::head(text, TEXT_LIMIT));
        Recorded { cursor: self.cursor, event, about_memory: self.about_memory }
    }
}

/// What one signal led to. Advice is not here: it waits in the outbox.
#[derive(Debug, Default)]
pub struct Step {
    pub recorded: Option<Recorded<String>>,
    pub decisions: Vec<Decision>,
    /// The notes for which this call is refused.
    pub held: Vec<Nudge>,
    pub companions: Vec<companions::Record>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Session {
    cursor: Cursor,
    compacted_at: Cursor,
    briefed: bool,
    ended: bool,
    ledger: Ledger,
    calls: Calls,
    reminder: Reminder,
    /// Names of things that happen once per session.
    done: BTreeSet<String>,
    /// Only hooks need it: a transcript has each text once, and in order.
    pub replies: Replies,
    pub outbox: Outbox,
    pub companions: Companions,
}

impl Session {
    pub fn cursor(&self) -> Cursor {
        self.cursor
    }

    /// Whether the host has closed the session, and nothing has happened since.
    pub fn has_ended(&self) -> bool {
        self.ended
    }

    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    /// True the first time that it is asked about `name`.
    pub fn first_time(&mut self, name: &str) -> bool {
        self.done.insert(name.into())
    }

    pub fn step(
        &mut self,
        now: Millis,
        policy: &Policy,
        signal: &Signal,
        carrier: Carrier,
        lookup: &dyn Lookup,
        patterns: &mut Patterns,
    ) -> Step {
        let mut step = Step::default();
        if matches!(signal, Signal::Event(event) if self.calls.is_repeat(event)) {
            return step;
        }
        self.ended = *signal == Signal::Ended;
        match signal {
            Signal::Event(event) => {
                if let Some(recorded) = self.record(policy, event) {
                    if policy.recall && !recorded.about_memory {
                        self.fire(now, policy, &recorded.event, lookup, patterns, &mut step);
                    }
                    step.recorded = Some(recorded);
                }
            }
            Signal::Compacted => step.decisions = self.compact(policy),
            Signal::Started { .. } | Signal::Draft(_) | Signal::Answered | Signal::Ended | Signal::Companion(_) => {}
        }
        step.companions = self.companions.step(&policy.companions, signal, carrier, &mut self.outbox);
        if policy.recall && !self.briefed && matches!(carrier, Carrier::Model(_)) {
            self.briefed = true;
            if let Some(text) = lookup.briefing() {
                self.outbox.push(Aside::hidden(BRIEFING, text));
            }
        }
        step
    }

    /// Admits a hint from the judge, which is trusted with nothing: every rule is applied again here.
    /// `accepted` is how many of its hints this wake has had already.
    pub fn admit(
        &mut self,
        now: Millis,
        policy: &Policy,
        card: &Card,
        hint: &str,
        accepted: usize,
    ) -> Result<(), (Outcome, String)> {
        let barred = card.is_system().then_some((Outcome::Rejected, "notes under system/ are never nudged"));
        let off = (!policy.recall).then_some((Outcome::Rejected, "recall is turned off"));
        let full = (accepted >= policy.max_items).then_some((Outcome::OverLimit, "this wake has used every place"));
        if let Some((outcome, reason)) = barred.or(off).or(card.silence(now)).or(self.ledger.silence(card)).or(full) {
            return Err((outcome, reason.into()));
        }
        hint::check(hint).map_err(|fault| (Outcome::Rejected, fault.to_string()))?;
        self.queue(card, &one_line(hint));
        Ok(())
    }

    /// Marking and queueing go together, so that no crash leaves one without the other.
    fn queue(&mut self, card: &Card, hint: &str) {
        self.ledger.mark(&card.id);
        self.outbox.push_nudge(card.nudge(hint));
    }

    /// Gives the event its cursor. A message made only of injected text is no event.
    fn record(&mut self, policy: &Policy, raw: &Event) -> Option<Recorded<String>> {
        let mut event = raw.map(|text| injected::strip(&without_colours(text)).into_owned());
        policy.place.localise(&mut event);
        let is_prompt = matches!(event, Event::Prompt { .. });
        let about_memory = match &mut event {
            Event::Prompt { text } | Event::Assistant { text } if text.trim().is_empty() => return None,
            Event::Prompt { .. } | Event::Assistant { .. } => false,
            Event::ToolCall { id, tool, action, .. } => self.open_call(&policy.place, id, tool, action),
            Event::ToolResult { id, text, is_error, .. } => {
                let subject = self.calls.close(id);
                if subject == Subject::Save && *is_error {
                    self.reminder.save_failed();
                }
                subject != Subject::Work || is_hold_echo(text)
            }
        };
        if is_prompt {
            self.calls.abandon_unnamed();
            self.reminder.user_turn(policy.remind_every, &mut self.outbox);
        }
        self.cursor += 1;
        Some(Recorded { cursor: self.cursor, event, about_memory })
    }

    /// Returns whether the call is about the memory alone. Of a command that does other work too, only that is kept.
    fn open_call(&mut self, place: &Place, id: &str, tool: &str, action: &mut Action) -> bool {
        let concerns_memory = place.concerns_memory(tool, action);
        for path in calls::named_notes(action, concerns_memory) {
            self.ledger.mark_opened(path, concerns_memory);
        }
        let mut subject = if concerns_memory { Subject::Memory } else { Subject::Work };
        if concerns_memory && place::is_save(tool, action) {
            self.reminder.saved(&mut self.outbox);
            subject = Subject::Save;
        }
        if concerns_memory
            && let Action::Shell { command } = action
            && let Some(work) = place.other_work(command)
        {
            (*command, subject) = (work, Subject::Work);
        }
        self.calls.open(id, subject);
        subject != Subject::Work
    }

    fn compact(&mut self, policy: &Policy) -> Vec<Decision> {
        let dropped = self.outbox.compact();
        dropped.iter().for_each(|nudge| self.ledger.unmark(&nudge.id));
        self.ledger.compact(policy.repeat_after_compaction);
        self.compacted_at = self.cursor;
        self.briefed = false;
        let reason = "a compaction came before the hint could be delivered, so the note may surface again";
        let card = |Nudge { id, path, .. }| Card { id, path, ..Card::default() };
        dropped
            .into_iter()
            .map(|nudge| Decision::new(self.cursor, &card(nudge), By::Trigger, Outcome::Dropped, reason))
            .collect()
    }
}

#[cfg(test)]
mod tests;
