//! One conversation, as a state machine. A caller loads it, lets it handle an input, stores it, and
//! only then delivers.

mod calls;
mod firing;
mod interface;
mod ledger;
mod place;
mod policy;
mod reminder;
mod replies;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use self::calls::{Calls, Subject};
pub use self::interface::{Effects, Input, Notes, Proposal, World};
use self::ledger::Ledger;
pub use self::place::Place;
pub use self::policy::{HoldMode, Policy, Source};
use self::reminder::Reminder;
use self::replies::Replies;
use crate::card::Card;
use crate::companions::Companions;
use crate::decision::{By, Decision, Outcome, Silence};
use crate::event::{Action, Cursor, Event, Recorded};
use crate::mark::Mark;
use crate::outbox::Outbox;
use crate::reply::{Aside, BRIEFING, Nudge, Recalled, is_hold_echo};
use crate::signal::{Carrier, Signal};
use crate::text::{one_line, without_colours};
use crate::{Millis, hint, injected};

/// All that Kibitzer remembers of one conversation. Only `handle` changes it.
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
    replies: Replies,
    outbox: Outbox,
    companions: Companions,
}

impl Session {
    pub fn cursor(&self) -> Cursor {
        self.cursor
    }

    /// Whether the host has closed the session, and nothing has happened since.
    pub fn has_ended(&self) -> bool {
        self.ended
    }

    pub fn has_surfaced(&self, id: &str) -> bool {
        self.ledger.has_surfaced(id)
    }

    /// Whether `Input::SayOnce` has been given this name.
    pub fn has_said(&self, name: &str) -> bool {
        self.done.contains(name)
    }

    /// Whether an aside of this kind waits for a carrier.
    pub fn is_waiting(&self, kind: &str) -> bool {
        self.outbox.holds(kind)
    }

    /// The provider's last error, until a turn succeeds.
    pub fn pinned_error(&self) -> Option<&str> {
        self.companions.pinned_error()
    }

    /// Why the note may not be nudged now, if there is a reason.
    pub fn silence(&self, card: &Card, now: Millis) -> Option<Silence> {
        if card.is_system() {
            return Some(Silence {
                outcome: Outcome::Rejected,
                reason: "notes under system/ are never nudged",
            });
        }
        card.silence(now).or_else(|| self.ledger.silence(card))
    }

    pub fn handle(&mut self, input: Input) -> Effects {
        let mut effects = Effects::default();
        match input {
            Input::Report {
                signals,
                carrier,
                world,
            } => self.report(signals, carrier, world, &mut effects),
            Input::Hint(proposal) => effects
                .marks
                .push((self.cursor, Mark::Decision(self.admit(&proposal)))),
            Input::Say(aside) => self.outbox.push(aside),
            Input::SayOnce(name, aside) => {
                if self.done.insert(name.into()) {
                    self.outbox.push(aside);
                }
            }
            Input::Cancel(kind) => self.outbox.cancel(kind),
        }
        effects
    }

    fn report(
        &mut self,
        signals: &[Signal],
        carrier: Carrier,
        mut world: World,
        effects: &mut Effects,
    ) {
        let source = world.policy.source;
        let mut held = Vec::new();
        for signal in signals {
            if source != Source::Transcript {
                if let Some(text) = self.replies.confirmed_by(signal) {
                    self.step(&text, carrier, &mut world, effects);
                }
                if self.replies.is_resent(signal) {
                    continue;
                }
            }
            held.extend(self.step(signal, carrier, &mut world, effects));
        }
        effects.reply = self.outbox.reply(carrier, held, world.policy.text_limit);
        for Recalled { path, via, .. } in effects.reply.recalled.clone() {
            effects
                .marks
                .push((self.cursor, Mark::Delivered { path, via }));
        }
        if source == Source::HooksWithoutRefusals
            && let Some(text) = effects.reply.refusal.clone()
            && let Some(Signal::Event(Event::ToolCall { id, tool, .. })) = signals
                .iter()
                .rfind(|signal| matches!(signal, Signal::Event(Event::ToolCall { .. })))
        {
            let result = Event::result(id, tool, text, true);
            self.step(&Signal::Event(result), carrier, &mut world, effects);
        }
    }

    /// Takes one signal, and returns the notes for which its call is refused.
    fn step(
        &mut self,
        signal: &Signal,
        carrier: Carrier,
        world: &mut World,
        effects: &mut Effects,
    ) -> Vec<Nudge> {
        let policy = world.policy;
        let mut held = Vec::new();
        if matches!(signal, Signal::Event(event) if self.calls.is_repeat(event)) {
            return held;
        }
        self.ended = *signal == Signal::Ended;
        self.reminder.watch(signal);
        let mut marks = Vec::new();
        if let Signal::Event(event) = signal
            && let Some(recorded) = self.record(policy, event)
        {
            if policy.recall && !recorded.about_memory {
                let decisions = self.fire(&recorded.event, &effects.events, world, &mut held);
                marks.extend(decisions.into_iter().map(Mark::Decision));
            }
            effects.events.push(recorded);
        } else if *signal == Signal::Compacted {
            marks.push(Mark::Compacted);
            marks.extend(self.compact(policy).into_iter().map(Mark::Decision));
        }
        let incidents = self
            .companions
            .step(&policy.companions, signal, carrier, &mut self.outbox);
        marks.extend(incidents.into_iter().map(Mark::Companion));
        effects
            .marks
            .extend(marks.into_iter().map(|mark| (self.cursor, mark)));
        if policy.recall && !self.briefed && matches!(carrier, Carrier::Model(_)) {
            self.briefed = true;
            if let Some(text) = world.notes.briefing() {
                self.outbox.push(Aside::hidden(BRIEFING, text));
            }
        }
        held
    }

    fn admit(&mut self, proposal: &Proposal) -> Decision {
        let Proposal {
            now,
            policy,
            card,
            hint,
            cursor,
            accepted,
        } = *proposal;
        let decide = |outcome, reason: &str| card.decision(cursor, By::Judge, outcome, reason);
        if !policy.recall {
            decide(Outcome::Rejected, "recall is turned off")
        } else if let Some(Silence { outcome, reason }) = self.silence(card, now) {
            decide(outcome, reason)
        } else if accepted >= policy.max_items {
            decide(Outcome::OverLimit, "this wake has used every place")
        } else if let Err(fault) = hint::check(hint) {
            decide(Outcome::Rejected, &fault.to_string())
        } else {
            self.queue(card, &one_line(hint));
            decide(
                Outcome::Nudged,
                &format!("the judge chose it in its wake at event {cursor}"),
            )
            .saying(&one_line(hint))
        }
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
            Event::Prompt { text } | Event::Assistant { text } if text.trim().is_empty() => {
                return None;
            }
            Event::Prompt { .. } | Event::Assistant { .. } => false,
            Event::ToolCall {
                id, tool, action, ..
            } => self.open_call(&policy.place, id, tool, action),
            Event::ToolResult {
                id, text, is_error, ..
            } => {
                let subject = self.calls.close(id);
                if subject == Subject::Save && *is_error {
                    self.reminder.save_failed();
                }
                subject != Subject::Work || is_hold_echo(text)
            }
        };
        if is_prompt {
            self.calls.abandon_unnamed();
        }
        if !about_memory {
            self.reminder.step(&event, policy, &mut self.outbox);
        }
        self.cursor += 1;
        Some(Recorded {
            cursor: self.cursor,
            event,
            about_memory,
        })
    }

    /// Returns whether the call is about the memory alone. Of a command that does other work too,
    /// only that is kept.
    fn open_call(&mut self, place: &Place, id: &str, tool: &str, action: &mut Action) -> bool {
        let concerns_memory = place.concerns_memory(tool, action);
        for path in calls::named_notes(action, concerns_memory) {
            self.ledger.mark_opened(path, concerns_memory);
        }
        let mut subject = if concerns_memory {
            Subject::Memory
        } else {
            Subject::Work
        };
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
        dropped
            .iter()
            .for_each(|nudge| self.ledger.unmark(&nudge.id));
        self.ledger.compact(policy.repeat_after_compaction);
        self.compacted_at = self.cursor;
        self.briefed = false;
        let reason =
            "a compaction came before the hint could be delivered, so the note may surface again";
        let card = |Nudge { id, path, .. }| Card {
            id,
            path,
            ..Card::default()
        };
        dropped
            .into_iter()
            .map(|nudge| card(nudge).decision(self.cursor, By::Trigger, Outcome::Dropped, reason))
            .collect()
    }
}

#[cfg(test)]
mod tests;
