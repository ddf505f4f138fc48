//! Decides which of the rules that match speak, which stop the agent, and why the others keep
//! quiet.

use std::cmp::Reverse;

use super::checks::Confirm;
use super::watching::Verdict;
use super::{HoldMode, Session, World};
use crate::card::Card;
use crate::decision::{By, Decision, Outcome, Silence};
use crate::reply::{Aside, Stopping};
use crate::rule::Hold;
use crate::shell::quote;
use crate::trigger::{Key, describe};

/// Keeps one event beside thousands of similar notes from flooding the record.
const MAX_SILENCES: usize = 20;

/// What a hold would stop.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Occasion {
    /// A call, by its digest.
    Call(u64),
    Stop,
    Other,
}

pub(super) struct Firing<'a> {
    pub occasion: Occasion,
    /// The event's text.
    pub text: &'a str,
    /// It is about notes, so only a hold counts.
    pub about_memory: bool,
}

impl Session {
    /// Decides on each rule that matches, and adds those that stop the agent to `stopping`.
    pub(super) fn fire(
        &mut self,
        mut matched: Vec<(Card, Verdict)>,
        firing: &Firing,
        world: &mut World,
        stopping: &mut Stopping,
    ) -> Vec<Decision> {
        // A longer match is a more specific one.
        matched.sort_by_cached_key(|(card, verdict)| {
            let length: usize = verdict.matches.iter().map(|each| each.length).sum();
            (
                Reverse(length),
                Reverse(card.hold),
                card.untrusted,
                card.id.contains(':'),
                card.id.clone(),
            )
        });
        let mut decisions = Vec::new();
        let (mut nudged, mut silences) = (0, 0);
        for (place, (card, verdict)) in matched.iter().enumerate() {
            let hold = self.firmness(card, verdict, firing.occasion, world);
            let mut twins = matched[..place].iter().take(MAX_SILENCES);
            let is_twin = |(other, _): &(Card, Verdict)| {
                other.is_copy_of(card) && other.is_current(world.now)
            };
            if (firing.about_memory && hold == Hold::No) || twins.any(is_twin) {
                continue;
            }
            let silence = self.reason_for_silence(card, verdict, hold, firing, world);
            let outcome = match silence {
                Some(silence) => silence.outcome,
                None if self.stops(card, hold, firing.occasion) => Outcome::Held,
                None if let Some(silence) = self.ledger.silence(card) => silence.outcome,
                None if self.needs_check(card, verdict, firing.occasion, world) => {
                    self.doubt(card, verdict, world)
                }
                None if nudged >= world.policy.max_items => Outcome::OverLimit,
                None => Outcome::Nudged,
            };
            match outcome {
                Outcome::Held => {
                    self.outbox.withdraw(&card.id);
                    stopping.add(
                        card.nudge(&card.hint),
                        hold,
                        firing.occasion == Occasion::Stop,
                    );
                }
                Outcome::Nudged => {
                    nudged += 1;
                    self.queue(card, &card.hint);
                    if firing.occasion == Occasion::Stop {
                        self.outbox.push(Aside::line(
                            "stop",
                            format!("Kibitzer: {} ({})", card.hint, card.id),
                        ));
                    }
                }
                Outcome::Checking => {}
                _ if silences == MAX_SILENCES => continue,
                _ => silences += 1,
            }
            let why_not = match outcome {
                Outcome::OverLimit => Some("other notes took every place"),
                Outcome::Checking => Some("a model is asked first"),
                Outcome::Unchecked => {
                    Some("its `check` needs a model, and is asked five times a session at most")
                }
                Outcome::Held | Outcome::Nudged | Outcome::Vetoed => None,
                _ => silence
                    .or_else(|| self.ledger.silence(card))
                    .map(|silence| silence.reason),
            };
            let mut reason = verdict.reason(world);
            reason.extend(why_not.map(|why| format!(", but {why}")));
            let mut decision = card.decision(self.cursor, By::Trigger, outcome, &reason);
            decision.trigger = Some(verdict.trigger.fingerprint());
            decision.hold = if outcome == Outcome::Held {
                hold
            } else {
                Hold::No
            };
            decisions.push(if outcome.spoke() {
                decision.saying(&card.hint)
            } else {
                decision
            });
        }
        if stopping.sends_back() {
            self.ledger.send_back();
        }
        decisions
    }

    /// How firm the rule is here, given the settings and what the host can do.
    fn firmness(&self, card: &Card, verdict: &Verdict, occasion: Occasion, world: &World) -> Hold {
        let policy = world.policy;
        let hold = match policy.hold {
            HoldMode::Never => Hold::No,
            HoldMode::Marked => card.hold,
            HoldMode::All => card.hold.max(Hold::Once),
        };
        match occasion {
            _ if verdict.trigger.has(Key::Check) => Hold::No,
            Occasion::Call(_) if hold == Hold::Ask && !policy.can_ask => Hold::Always,
            Occasion::Call(_) => hold,
            Occasion::Stop if policy.can_send_back && self.ledger.may_send_back() => {
                hold.min(Hold::Once)
            }
            Occasion::Stop | Occasion::Other => Hold::No,
        }
    }

    fn reason_for_silence(
        &self,
        card: &Card,
        verdict: &Verdict,
        hold: Hold,
        firing: &Firing,
        world: &World,
    ) -> Option<Silence> {
        let silence = |outcome, reason| Some(Silence { outcome, reason });
        if let Some(silence) = card.silence(world.now) {
            Some(silence)
        } else if hold < Hold::Ask && self.ledger.is_wrong(&card.id) {
            silence(
                Outcome::Muted,
                "the user has called it wrong in this session",
            )
        } else if hold == Hold::No && card.is_quoted_in(firing.text) {
            silence(Outcome::AlreadyKnown, "this event quotes the note")
        } else if verdict.context.is_err() {
            silence(Outcome::Vetoed, "")
        } else {
            None
        }
    }

    /// Whether the rule stops the agent here. This counts the agent's passing through a hold.
    fn stops(&mut self, card: &Card, hold: Hold, occasion: Occasion) -> bool {
        let stops = match (hold, occasion) {
            (Hold::No, _) => false,
            (Hold::Once, Occasion::Call(digest)) => {
                let was_spent = self.ledger.is_spent(&card.id);
                let holds = self.ledger.holds(&card.id, digest);
                if !was_spent && self.ledger.is_spent(&card.id) {
                    let line = format!(
                        "Kibitzer: the agent has gone through the hold of {} twice, so it is off for this session. With `hold: always` it would stay on.",
                        quote(&card.id)
                    );
                    self.outbox.push(Aside::line("hold-spent", line));
                }
                holds
            }
            _ => true,
        };
        if stops {
            self.ledger.mark_held(&card.id);
        }
        stops
    }

    fn needs_check(
        &self,
        card: &Card,
        verdict: &Verdict,
        occasion: Occasion,
        world: &World,
    ) -> bool {
        let is_doubted = match world.policy.confirm {
            Some(Confirm::All) => true,
            Some(Confirm::Untried) => card.is_untried,
            Some(Confirm::Never) | None => false,
        };
        verdict.trigger.has(Key::Check)
            || (is_doubted && occasion != Occasion::Stop && self.checks.may_ask(&card.id))
    }
}

impl Verdict {
    /// What matched, and what the context made of it.
    pub(super) fn reason(&self, world: &mut World) -> String {
        let matched = describe(&self.matches, world.patterns);
        match &self.context {
            Ok(found) => found
                .iter()
                .fold(matched, |all, each| format!("{all}, and {each}")),
            Err(veto) => format!("{matched}, but {veto}"),
        }
    }
}
