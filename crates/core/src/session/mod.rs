//! One conversation, as a state machine. A caller loads it, lets it handle an input, stores it, and
//! only then delivers.

mod calls;
mod checks;
mod context;
mod events;
mod firing;
mod interface;
mod ledger;
mod policy;
mod reminder;
mod replies;
mod trail;
mod watching;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use self::calls::Calls;
use self::checks::Checks;
pub use self::checks::{Confirm, Doubt, Ruling};
pub use self::interface::{Effects, Input, Notes, Proposal, World};
use self::ledger::Ledger;
pub use self::policy::{HoldMode, Policy, Source};
use self::reminder::Reminder;
use self::replies::Replies;
pub use self::trail::Trail;
use crate::card::Card;
use crate::companions::Companions;
use crate::decision::{By, Decision, Outcome, Silence};
use crate::event::{Cursor, Event, Site};
use crate::mark::Mark;
use crate::outbox::Outbox;
pub use crate::place::Place;
use crate::reply::{Aside, BRIEFING, Nudge, Recalled, Stopping};
use crate::signal::{Carrier, Signal};
use crate::text::one_line;
use crate::{Millis, hint};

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
    site: Site,
    trail: Trail,
    checks: Checks,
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

    pub fn trail(&self) -> &Trail {
        &self.trail
    }

    /// The matches that wait for a model's word.
    pub fn doubts(&self) -> &[Doubt] {
        &self.checks.waiting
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
            Input::Checked(id, card, ruling) => {
                let decision = self.settle(id, card, ruling);
                effects
                    .marks
                    .extend(decision.map(|it| (self.cursor, Mark::Decision(it))));
            }
            Input::Wrong(id) => {
                self.ledger.mark_wrong(id);
                self.outbox.withdraw(id);
                effects
                    .marks
                    .push((self.cursor, Mark::Wrong { id: id.into() }));
            }
            Input::Trail(trail) => self.trail.clone_from(trail),
            Input::Forget => {
                self.trail.forget_texts();
                self.checks.waiting.clear();
            }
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
        let mut stopping = Stopping::default();
        for signal in signals {
            if source != Source::Transcript {
                if let Some(text) = self.replies.confirmed_by(signal) {
                    self.step(&text, carrier, &mut world, effects, &mut stopping);
                }
                if self.replies.is_resent(signal) {
                    continue;
                }
            }
            self.step(signal, carrier, &mut world, effects, &mut stopping);
        }
        effects.has_doubts = !self.doubts().is_empty();
        if source == Source::HooksWithShortRefusals && stopping.refuses() {
            effects.reply.stop(stopping);
        } else {
            effects.reply = self
                .outbox
                .reply(carrier, stopping, world.policy.text_limit);
        }
        for Recalled { id: path, via, .. } in effects.reply.recalled.clone() {
            effects
                .marks
                .push((self.cursor, Mark::Delivered { path, via }));
        }
        if matches!(
            source,
            Source::HooksWithoutRefusals | Source::HooksWithShortRefusals
        ) && effects.reply.question.is_none()
            && let Some(text) = effects.reply.refusal.clone()
            && let Some(Signal::Event(Event::ToolCall { id, tool, .. })) = signals
                .iter()
                .rfind(|signal| matches!(signal, Signal::Event(Event::ToolCall { .. })))
        {
            let result = Event::result(id, tool, text, true);
            self.step(
                &Signal::Event(result),
                carrier,
                &mut world,
                effects,
                &mut Stopping::default(),
            );
        }
    }

    /// Takes one signal, and adds the rules that stop the agent there to `stopping`.
    fn step(
        &mut self,
        signal: &Signal,
        carrier: Carrier,
        world: &mut World,
        effects: &mut Effects,
        stopping: &mut Stopping,
    ) {
        let policy = world.policy;
        let mut marks = Vec::new();
        let mut decisions = Vec::new();
        match signal {
            Signal::Event(event) if self.calls.is_repeat(event) => return,
            Signal::Event(event) => decisions = self.take_event(event, world, effects, stopping),
            Signal::At(site) => {
                let site = Site {
                    cwd: policy.place.resolve("", &site.cwd),
                    branch: site.branch.clone(),
                };
                if site != self.site {
                    effects.marks.push((self.cursor, Mark::At(site.clone())));
                    self.site = site;
                }
                return;
            }
            Signal::Plan(plan) => self.trail.approve(plan),
            Signal::Answered if !policy.is_subagent => {
                marks.push(Mark::Answered);
                decisions = self.end_turn(world, effects, stopping);
            }
            Signal::Compacted => {
                marks.push(Mark::Compacted);
                decisions = self.compact(policy);
            }
            _ => {}
        }
        self.ended = *signal == Signal::Ended;
        self.reminder.watch(signal);
        marks.extend(decisions.into_iter().map(Mark::Decision));
        let incidents = self
            .companions
            .step(&policy.companions, signal, carrier, &mut self.outbox);
        marks.extend(incidents.into_iter().map(Mark::Companion));
        effects
            .marks
            .extend(marks.into_iter().map(|mark| (self.cursor, mark)));
        if policy.recall && !self.briefed && matches!(carrier, Carrier::Model(_)) {
            let briefing = world.notes.briefing();
            // Notes that cannot be read now are tried again at the next carrier.
            self.briefed = briefing.is_some() || world.notes.is_whole();
            if let Some(text) = briefing {
                self.outbox.push(Aside::hidden(BRIEFING, text));
            }
        }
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
