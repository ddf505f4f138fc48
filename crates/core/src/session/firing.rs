//! Decides, for one event, which notes' triggers speak, which hold the call, and why the others
//! keep quiet.

use std::cell::LazyCell;
use std::cmp::Reverse;

use super::{HoldMode, Session, World};
use crate::card::Card;
use crate::decision::{By, Decision, Outcome};
use crate::event::{Cursor, Event, Recorded};
use crate::reply::Nudge;
use crate::trigger::prefilter::Probe;
use crate::trigger::{Key, Patterns, UNLESS_WINDOW, describe};

/// Keeps one event beside thousands of similar notes from flooding the record.
const MAX_SILENCES: usize = 20;

/// What a note's triggers make of an event.
struct Verdict {
    vetoed: bool,
    reason: String,
    trigger: u32,
    /// A longer match is a more specific one.
    length: usize,
}

/// `None` if no trigger matches. `earlier` gives the texts of the events that an `unless` can see,
/// latest first.
fn verdict<'a>(
    card: &Card,
    event: &Event<impl AsRef<str>>,
    earlier: impl Fn() -> &'a [(Cursor, String)],
    patterns: &mut Patterns,
) -> Option<Verdict> {
    let mut first_veto = None;
    for trigger in &card.triggers {
        let Some(matches) = trigger.find(event, patterns) else {
            continue;
        };
        let reason = describe(&matches, patterns);
        let length = matches.iter().map(|each| each.length).sum();
        let veto = trigger.get(Key::Unless).and_then(|_| {
            let mut veto_in = |text: &str| Some(trigger.veto(text, patterns)?.describe(patterns));
            let here = veto_in(&event.text()).map(|veto| format!("{veto} in the same event"));
            here.or_else(|| {
                earlier().iter().find_map(|(cursor, text)| {
                    Some(format!("{} at event {cursor}", veto_in(text)?))
                })
            })
        });
        let Some(veto) = veto else {
            return Some(Verdict {
                vetoed: false,
                reason,
                trigger: trigger.fingerprint(),
                length,
            });
        };
        first_veto.get_or_insert(Verdict {
            vetoed: true,
            reason: format!("{reason}, but {veto}"),
            trigger: trigger.fingerprint(),
            length,
        });
    }
    first_veto
}

impl Session {
    /// Decides on each note that matches the event. `unsaved` are the events before it in the same
    /// report, and `held` gets the notes that refuse the call.
    pub(super) fn fire(
        &mut self,
        event: &Event,
        unsaved: &[Recorded<String>],
        world: &mut World,
        held: &mut Vec<Nudge>,
    ) -> Vec<Decision> {
        let mut decisions = Vec::new();
        let (mut nudged, mut silences) = (0, 0);
        for (verdict, card) in self.matches(event, unsaved, world) {
            let (outcome, why_not) = self.outcome(&card, &verdict, event, nudged, world);
            match outcome {
                Outcome::Held => {
                    self.ledger.mark_held(&card.id);
                    self.outbox.withdraw(&card.id);
                    held.push(card.nudge(&card.hint));
                }
                Outcome::Nudged => {
                    nudged += 1;
                    self.queue(&card, &card.hint);
                }
                _ if silences == MAX_SILENCES => continue,
                _ => silences += 1,
            }
            let reason = match why_not {
                Some(why) => format!("{}, but {why}", verdict.reason),
                None => verdict.reason,
            };
            let mut decision = card.decision(self.cursor, By::Trigger, outcome, &reason);
            decision.trigger = Some(verdict.trigger);
            decisions.push(if outcome.spoke() {
                decision.saying(&card.hint)
            } else {
                decision
            });
        }
        decisions
    }

    /// The notes with a trigger that matches, the most specific first.
    fn matches(
        &self,
        event: &Event,
        unsaved: &[Recorded<String>],
        world: &mut World,
    ) -> Vec<(Verdict, Card)> {
        let Some(probe) = Probe::of(event) else {
            return Vec::new();
        };
        let since = self
            .compacted_at
            .max(self.cursor.saturating_sub(UNLESS_WINDOW + 1));
        let earlier = LazyCell::new(|| {
            let events = (world.history)(since)
                .into_iter()
                .chain(unsaved.iter().map(Recorded::redacted));
            let work = events
                .rev()
                .filter(|each| each.cursor > since && !each.about_memory);
            work.map(|each| (each.cursor, each.event.text()))
                .collect::<Vec<_>>()
        });
        let mut matched = Vec::new();
        for card in world.notes.cards(&probe) {
            if !card.is_system()
                && let Some(verdict) = verdict(&card, event, || earlier.as_slice(), world.patterns)
            {
                matched.push((verdict, card));
            }
        }
        matched.sort_by_cached_key(|(verdict, card)| (Reverse(verdict.length), card.id.clone()));
        matched
    }

    /// What becomes of a note that matches, and what kept it quiet if the verdict does not say.
    fn outcome(
        &self,
        card: &Card,
        verdict: &Verdict,
        event: &Event,
        nudged: usize,
        world: &World,
    ) -> (Outcome, Option<&'static str>) {
        let policy = world.policy;
        let wants_hold = matches!(event, Event::ToolCall { .. })
            && (policy.hold == HoldMode::All || (policy.hold == HoldMode::Marked && card.hold));
        if let Some(silence) = card.silence(world.now) {
            (silence.outcome, Some(silence.reason))
        } else if card.is_quoted_in(&event.text()) {
            (Outcome::AlreadyKnown, Some("this event quotes the note"))
        } else if verdict.vetoed {
            (Outcome::Vetoed, None)
        } else if wants_hold && !self.ledger.has_held(&card.id) {
            (Outcome::Held, None)
        } else if let Some(silence) = self.ledger.silence(card) {
            (silence.outcome, Some(silence.reason))
        } else if nudged >= policy.max_items {
            (Outcome::OverLimit, Some("other notes took every place"))
        } else {
            (Outcome::Nudged, None)
        }
    }
}
