//! Decides, for one event, which notes' triggers speak, which hold the call, and why the others keep quiet.

use std::cell::LazyCell;
use std::cmp::Reverse;

use super::{HoldMode, Lookup, Policy, Session, Step};
use crate::Millis;
use crate::card::Card;
use crate::decision::{By, Decision, Outcome};
use crate::event::{Cursor, Event};
use crate::trigger::prefilter::Probe;
use crate::trigger::{Patterns, UNLESS_WINDOW, describe};

/// Keeps one event beside thousands of similar notes from flooding the record.
const MAX_SILENCES: usize = 20;

/// What a note's triggers make of an event.
pub struct Verdict {
    pub vetoed: bool,
    pub reason: String,
    /// A longer match is a more specific one.
    length: usize,
}

/// `None` if no trigger matches. `earlier` gives the texts of the events that an `unless` can see, latest first.
pub fn verdict<'a>(
    card: &Card,
    event: &Event<impl AsRef<str>>,
    earlier: impl Fn() -> &'a [(Cursor, String)],
    patterns: &mut Patterns,
) -> Option<Verdict> {
    let mut first_veto = None;
    for trigger in &card.triggers {
        let Some(matches) = trigger.find(event, patterns) else { continue };
        let (reason, length) = (describe(&matches, patterns), matches.iter().map(|each| each.length).sum());
        let veto = trigger.unless.as_ref().and_then(|_| {
            let mut veto_in = |text: &str| Some(trigger.veto(text, patterns)?.describe(patterns));
            let here = veto_in(&event.text()).map(|veto| format!("{veto} in the same event"));
            here.or_else(|| {
                earlier().iter().find_map(|(cursor, text)| Some(format!("{} at event {cursor}", veto_in(text)?)))
            })
        });
        let Some(veto) = veto else { return Some(Verdict { vetoed: false, reason, length }) };
        first_veto.get_or_insert(Verdict { vetoed: true, reason: format!("{reason}, but {veto}"), length });
    }
    first_veto
}

impl Session {
    pub(super) fn fire(
        &mut self,
        now: Millis,
        policy: &Policy,
        event: &Event,
        lookup: &dyn Lookup,
        patterns: &mut Patterns,
        step: &mut Step,
    ) {
        let Some(probe) = Probe::of(event) else { return };
        let since = self.compacted_at.max(self.cursor.saturating_sub(UNLESS_WINDOW + 1));
        let earlier = LazyCell::new(|| lookup.texts_after(since));
        let cards = lookup.cards(&probe).into_iter().filter(|card| !card.is_system());
        let mut matched: Vec<(Verdict, Card)> =
            cards.filter_map(|card| Some((verdict(&card, event, || earlier.as_slice(), patterns)?, card))).collect();
        matched.sort_by_cached_key(|(verdict, card)| (Reverse(verdict.length), card.id.clone()));

        let (mut nudged, mut silences) = (0, 0);
        for (verdict, card) in matched {
            let wants_hold = matches!(event, Event::ToolCall { .. })
                && (policy.hold == HoldMode::All || (policy.hold == HoldMode::Marked && card.hold));
            let quoted =
                || card.is_quoted_in(&event.text()).then_some((Outcome::AlreadyKnown, "this event quotes the note"));
            let (outcome, why_not) = match card.silence(now).or_else(quoted) {
                Some((outcome, why_not)) => (outcome, Some(why_not)),
                None if verdict.vetoed => (Outcome::Vetoed, None),
                None if wants_hold && !self.ledger.has_held(&card.id) => (Outcome::Held, None),
                None => match self.ledger.silence(&card) {
                    Some((outcome, why_not)) => (outcome, Some(why_not)),
                    None if nudged >= policy.max_items => (Outcome::OverLimit, Some("other notes took every place")),
                    None => (Outcome::Nudged, None),
                },
            };
            let reason = why_not.map_or_else(|| verdict.reason.clone(), |why| format!("{}, but {why}", verdict.reason));
            let decision = Decision::new(self.cursor, &card, By::Trigger, outcome, &reason);
            match outcome {
                Outcome::Held => {
                    self.ledger.mark_held(&card.id);
                    self.outbox.withdraw(&card.id);
                    step.held.push(card.nudge(&card.hint));
                }
                Outcome::Nudged => {
                    nudged += 1;
                    self.queue(&card, &card.hint);
                }
                _ => silences += 1,
            }
            if outcome.spoke() {
                step.decisions.push(decision.saying(&card.hint));
            } else if silences <= MAX_SILENCES {
                step.decisions.push(decision);
            }
        }
    }
}
