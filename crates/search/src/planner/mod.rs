//! Decides which notes the judge is shown, and when it is woken.
//!
//! Each event is a query. A note's *evidence* is how far its score stands above the crowd of
//! also-rans, which rises with the size of the store. Evidence is gathered at every event and
//! fades; a step that is hard to take back wakes the judge on little of it, an output only on a
//! lot, and a read never. Nothing depends on how many wakes there have been, so a late event has
//! the chance of an early one.

mod step;

use std::collections::BTreeMap;

use anyhow::Result;
use kibitzer_core::{Cursor, Event};
use serde::{Deserialize, Serialize};

use self::step::{Kind, Step};
use crate::index::Query;
use crate::{Embedder, Hit, Index};

pub const MAX_CANDIDATES: usize = 8;

/// The rank whose score stands for chance resemblance.
const CROWD_RANK: usize = 32;
/// The floor serves a store too small to have a crowd; the ceiling, a crowd that is itself
/// relevant.
const CROWD_FLOOR: f32 = 0.05;
const CROWD_CEILING: f32 = 0.3;
/// The evidence that earns a place, that wakes at a decisive step, and that wakes at an output.
const TO_GATHER: f32 = 0.03;
const TO_WAKE_IF_DECISIVE: f32 = 0.16;
const TO_WAKE: f32 = 0.2;
/// Without embeddings the right note stands out less, and a decisive step must do with this.
const TO_WAKE_BY_WORDS: f32 = 0.12;
/// By how much new evidence must beat the evidence on which a note was offered.
const TO_OFFER_AGAIN: f32 = 0.15;
/// The share of its evidence that a gathered note keeps from one step to the next.
const FADE: f32 = 0.7;
const MAX_REMEMBERED: usize = 1024;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub id: String,
    pub excerpt: String,
    pub score: f32,
}

/// One session's memory of what is worth offering and what has been offered.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Planner {
    /// Strongest first.
    gathered: Vec<Gathered>,
    offered: BTreeMap<String, Offer>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Gathered {
    /// Its score is the faded evidence.
    candidate: Candidate,
    peak: f32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Offer {
    evidence: f32,
    cursor: Cursor,
}

impl Planner {
    /// Takes in the next event. Any candidates, best first, mean that the judge should wake now.
    pub fn observe(
        &mut self,
        cursor: Cursor,
        event: &Event<impl AsRef<str>>,
        index: &Index,
        embedder: Option<&Embedder>,
        excluded: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<Candidate>> {
        let Some(step) = Step::of(event) else {
            return Ok(Vec::new());
        };
        let mut query = Query::new(&step.text, embedder)?;
        // Loop variables, flags and digits match by accident.
        query.terms.retain(|term| term.len() > 1);
        self.gather(index.rank(&query, CROWD_RANK, excluded)?);
        for gathered in std::mem::take(&mut self.gathered) {
            if !excluded(&gathered.candidate.id) && index.contains(&gathered.candidate.id)? {
                self.gathered.push(gathered);
            }
        }
        let needed = match step.kind {
            Kind::Decisive if embedder.is_none() => TO_WAKE_BY_WORDS,
            Kind::Decisive => TO_WAKE_IF_DECISIVE,
            Kind::Output => TO_WAKE,
            Kind::Reading => return Ok(Vec::new()),
        };
        let wake = self
            .gathered
            .first()
            .is_some_and(|best| best.candidate.score >= needed);
        Ok(if wake { self.offer(cursor) } else { Vec::new() })
    }

    /// Lets a note be offered again on ordinary evidence.
    pub fn forget(&mut self, id: &str) {
        self.offered.remove(id);
    }

    fn gather(&mut self, hits: Vec<Hit>) {
        for gathered in &mut self.gathered {
            gathered.candidate.score *= FADE;
        }
        let crowd = hits
            .get(CROWD_RANK - 1)
            .map_or(0.0, |hit| hit.score)
            .clamp(CROWD_FLOOR, CROWD_CEILING);
        for Hit { id, score, excerpt } in hits {
            let evidence = score - crowd;
            if self
                .offered
                .get(&id)
                .is_some_and(|offer| evidence < offer.evidence + TO_OFFER_AGAIN)
            {
                continue;
            }
            let candidate = Candidate {
                id,
                excerpt,
                score: evidence,
            };
            match self
                .gathered
                .iter_mut()
                .find(|known| known.candidate.id == candidate.id)
            {
                Some(known) if known.candidate.score >= evidence => {}
                Some(known) => {
                    *known = Gathered {
                        candidate,
                        peak: known.peak.max(evidence),
                    }
                }
                None => self.gathered.push(Gathered {
                    candidate,
                    peak: evidence,
                }),
            }
        }
        self.gathered
            .retain(|gathered| gathered.candidate.score >= TO_GATHER);
        self.gathered
            .sort_by(|a, b| b.candidate.score.total_cmp(&a.candidate.score));
        self.gathered.truncate(CROWD_RANK);
    }

    fn offer(&mut self, cursor: Cursor) -> Vec<Candidate> {
        let chosen: Vec<Gathered> = self
            .gathered
            .drain(..self.gathered.len().min(MAX_CANDIDATES))
            .collect();
        for Gathered { candidate, peak } in &chosen {
            self.offered.insert(
                candidate.id.clone(),
                Offer {
                    evidence: *peak,
                    cursor,
                },
            );
        }
        while self.offered.len() > MAX_REMEMBERED
            && let Some(oldest) = self.offered.values().map(|offer| offer.cursor).min()
        {
            self.offered.retain(|_, offer| offer.cursor > oldest);
        }
        chosen
            .into_iter()
            .map(|gathered| gathered.candidate)
            .collect()
    }
}
