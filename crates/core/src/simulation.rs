//! A session that lives in memory. `replay`, `note test`, back-tests and all reading of past
//! sessions run on it, and so decide as a live session does.

use std::collections::VecDeque;

use crate::Millis;
use crate::card::Card;
use crate::event::{Cursor, Event, Recorded};
use crate::session::{Effects, Input, Notes, Policy, Session, World};
use crate::signal::{Carrier, Signal, Via};
use crate::trigger::prefilter::{Filter, Probe};
use crate::trigger::{Patterns, Surface, UNLESS_WINDOW};

pub struct Simulation<'a> {
    now: Millis,
    policy: Policy,
    notes: &'a dyn Notes,
    patterns: &'a mut Patterns,
    session: Session,
    /// The latest events, in order.
    recent: VecDeque<Recorded<String>>,
    /// How many of them are kept.
    pub window: usize,
}

impl<'a> Simulation<'a> {
    pub fn new(
        now: Millis,
        policy: Policy,
        notes: &'a dyn Notes,
        patterns: &'a mut Patterns,
    ) -> Self {
        Self {
            now,
            policy,
            notes,
            patterns,
            session: Session::default(),
            recent: VecDeque::new(),
            window: UNLESS_WINDOW as usize,
        }
    }

    pub fn session(&self) -> &Session {
        &self.session
    }

    /// Takes the next signal of a transcript, with the carrier that a host would have had for it.
    pub fn play(&mut self, signal: Signal) -> Effects {
        let carrier = match signal {
            Signal::Event(Event::Prompt { .. }) => Carrier::Model(Via::Prompt),
            Signal::Event(Event::ToolResult { .. }) => Carrier::Model(Via::Steer),
            _ => Carrier::Nothing,
        };
        let history = &|cursor| events_after(&self.recent, cursor).collect();
        let world = World {
            now: self.now,
            policy: &self.policy,
            notes: self.notes,
            history,
            patterns: self.patterns,
        };
        let effects = self.session.handle(Input::Report {
            signals: &[signal],
            carrier,
            world,
        });
        self.recent.extend(effects.events.iter().cloned());
        self.recent
            .drain(..self.recent.len().saturating_sub(self.window));
        effects
    }

    /// Takes a signal that only sets the scene: whatever matches there is not used up, and stops
    /// nothing.
    pub fn play_unheard(&mut self, signal: Signal) {
        let mut policy = Policy {
            hold: crate::session::HoldMode::Never,
            max_items: 0,
            ..self.policy.clone()
        };
        std::mem::swap(&mut policy, &mut self.policy);
        self.play(signal);
        self.policy = policy;
    }

    /// Takes an input that is no report, such as the judge's.
    pub fn handle(&mut self, input: Input) -> Effects {
        self.session.handle(input)
    }

    /// The events after `cursor` that are still in the window.
    pub fn events_after(&self, cursor: Cursor) -> impl Iterator<Item = Recorded> {
        events_after(&self.recent, cursor)
    }
}

fn events_after(
    recent: &VecDeque<Recorded<String>>,
    cursor: Cursor,
) -> impl Iterator<Item = Recorded> {
    recent
        .iter()
        .skip_while(move |each| each.cursor <= cursor)
        .map(Recorded::redacted)
}

/// Rules in memory, behind the same filters as in a catalog.
pub struct Filtered(Vec<(Card, Vec<StoredFilter>)>);

type StoredFilter = (Surface, Vec<u8>);

impl Filtered {
    pub fn new(cards: Vec<Card>) -> Self {
        let filters = |card: &Card| {
            let watched = card
                .triggers
                .iter()
                .flat_map(|it| it.watched())
                .map(|(_, step)| step);
            let filters = card
                .triggers
                .iter()
                .chain(watched)
                .filter_map(|step| Filter::of(step).ok());
            filters
                .map(|filter| (filter.surface, filter.to_bytes()))
                .collect()
        };
        Self(
            cards
                .into_iter()
                .map(|card| (card.clone(), filters(&card)))
                .collect(),
        )
    }
}

impl Notes for Filtered {
    fn cards(&self, probes: &[Probe]) -> Vec<Card> {
        let passes = |(surface, filter): &StoredFilter| {
            probes
                .iter()
                .any(|probe| probe.surface == *surface && probe.passes(filter))
        };
        self.0
            .iter()
            .filter(|(_, filters)| filters.iter().any(passes))
            .map(|(card, _)| card.clone())
            .collect()
    }
}
