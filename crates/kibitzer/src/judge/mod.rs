//! The resident judge, joined to its notes, its tools and its model. The worker and `replay` drive
//! the same code, each as a [`JudgedSession`].

pub mod audit;
pub mod lease;
pub mod rehearsal;
mod tools;
mod wake;
mod workspace;

use anyhow::Result;
use kibitzer_base::Config;
use kibitzer_core::judge::{Limits, Pause, Resident};
use kibitzer_core::{
    By, Card, Cursor, Effects, Input, Mark, Millis, Offer, Outcome, Policy, Recorded, Redacted,
    Session,
};
use kibitzer_notes::{Catalog, Searcher};
use kibitzer_search::Planner;
use serde::{Deserialize, Serialize};

use crate::app::App;

/// A judge that is turned on in mid-session starts this many events back.
const MAX_CATCH_UP: usize = 200;

/// The session that a judge serves.
pub trait JudgedSession {
    fn now(&self) -> Millis;
    /// The first `limit` events after `cursor`.
    fn events_after(&self, cursor: Cursor, limit: usize) -> Result<Vec<Recorded>>;
    fn session(&self) -> Result<Session>;
    fn handle(&mut self, input: Input) -> Result<Effects>;
    /// Adds a mark at the session's latest event.
    fn record(&mut self, mark: Mark) -> Result<()>;
    /// Candidates from outside the notes.
    fn memories(&self, recorded: &Recorded) -> Vec<Offer>;
    /// Adds to the audit trail.
    fn audit(&self, entry: &serde_json::Value);
}

/// What a judge keeps between wakes, and between workers.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct JudgeState {
    pub resident: Resident,
    planner: Planner,
    /// The ids of the notes that it has nudged.
    accepted: Vec<String>,
}

pub struct Judge<'a> {
    pub app: &'a App,
    pub policy: &'a Policy,
    pub catalog: &'a Catalog,
    pub searcher: &'a Searcher,
    /// A note as it stands for this session, by id.
    pub card: &'a dyn Fn(&str) -> Option<Card>,
    /// The host's id for the session.
    pub session: &'a str,
    pub memory: &'a mut JudgeState,
}

/// Marks a candidate that is no note of ours, and so is in no catalog.
pub const OUTSIDE: &str = "backend:";

pub fn limits(config: &Config) -> Limits {
    Limits {
        prompt: config.prompt_cap,
        assistant: config.assistant_cap,
        tool_args: config.args_cap,
        result_head: config.result_cap,
        max_items: config.max_items,
        tool_budget: config.tool_budget,
        max_tokens: config.judge_tokens,
    }
}

impl Judge<'_> {
    fn limits(&self) -> Limits {
        Limits {
            max_items: self.policy.max_items,
            ..limits(&self.app.config)
        }
    }

    fn card(&self, id: &str) -> Option<Card> {
        match id.strip_prefix(OUTSIDE) {
            Some(path) => Some(Card {
                id: id.into(),
                path: path.into(),
                ..Card::default()
            }),
            None => (self.card)(id),
        }
    }

    fn may_speak(&self, id: &str, session: &Session, now: Millis) -> bool {
        self.card(id)
            .is_some_and(|card| session.silence(&card, now).is_none())
    }

    /// Takes in the events that have come since it last did, and finds their candidates.
    pub fn catch_up(&mut self, judged: &mut dyn JudgedSession) -> Result<()> {
        let (now, limits) = (judged.now(), self.limits());
        let oldest = judged
            .session()?
            .cursor()
            .saturating_sub(MAX_CATCH_UP as Cursor);
        let events =
            judged.events_after(self.memory.resident.cursor().max(oldest), MAX_CATCH_UP)?;
        let session = judged.session()?;
        // A compaction can take a nudge back, and the note must then be free to come again.
        let JudgeState {
            planner, accepted, ..
        } = self.memory;
        accepted
            .extract_if(.., |id| !session.has_surfaced(id))
            .for_each(|id| planner.forget(&id));
        for recorded in &events {
            let offers = if recorded.about_memory {
                Vec::new()
            } else {
                self.candidates(judged, recorded, &session)?
            };
            self.memory.resident.observe(recorded, &offers, &limits);
            if self.memory.resident.pause(now) == Some(Pause::CoolingDown) {
                let reason =
                    "the judge has spoken twice in ten minutes; the note waits for its next wake";
                self.record(judged, &offers, Outcome::CoolingDown, reason)?;
            }
        }
        let mut resident = std::mem::take(&mut self.memory.resident);
        resident.keep_offers(|offer| self.may_speak(&offer.id, &session, now));
        self.memory.resident = resident;
        Ok(())
    }

    fn candidates(
        &mut self,
        judged: &dyn JudgedSession,
        recorded: &Recorded,
        session: &Session,
    ) -> Result<Vec<Offer>> {
        let mut planner = std::mem::take(&mut self.memory.planner);
        let is_excluded = |id: &str| !self.may_speak(id, session, judged.now());
        let Searcher {
            index, embedder, ..
        } = self.searcher;
        let found = planner.observe(
            recorded.cursor,
            &recorded.event,
            index,
            embedder.as_ref(),
            &is_excluded,
        );
        self.memory.planner = planner;
        let mut offers = judged.memories(recorded);
        for candidate in found? {
            let Some(entry) = self.catalog.entry(&candidate.id)? else {
                continue;
            };
            let is_repeated = candidate.excerpt.contains(&entry.description);
            let text = if is_repeated {
                candidate.excerpt
            } else {
                format!("{}\n{}", entry.description, candidate.excerpt)
            };
            offers.push(Offer {
                id: candidate.id,
                path: entry.card.path,
                text: Redacted::new(&text),
            });
        }
        Ok(offers)
    }

    /// Whether there is a candidate, and nothing to wait for but a slot.
    pub fn is_due(&self, now: Millis) -> bool {
        !self.memory.resident.offers().is_empty() && self.memory.resident.pause(now).is_none()
    }

    fn record<'o>(
        &self,
        judged: &mut dyn JudgedSession,
        offers: impl IntoIterator<Item = &'o Offer>,
        outcome: Outcome,
        reason: &str,
    ) -> Result<()> {
        let cursor = self.memory.resident.cursor();
        let mut cards = offers.into_iter().filter_map(|offer| self.card(&offer.id));
        cards.try_for_each(|card| {
            judged.record(Mark::Decision(card.decision(
                cursor,
                By::Judge,
                outcome,
                reason,
            )))
        })
    }
}
