//! Runs one note alone through the session machine, on made-up events or on the project's past sessions.

use std::collections::VecDeque;
use std::path::Path;

use anyhow::Result;
use kibitzer_base::clock::{millis, now};
use kibitzer_core::Millis;
use kibitzer_core::card::Card;
use kibitzer_core::decision::Decision;
use kibitzer_core::event::Cursor;
use kibitzer_core::session::{Lookup, Policy, Recorded, Session};
use kibitzer_core::signal::{Carrier, Signal, Via};
use kibitzer_core::text::{cut, one_line};
use kibitzer_core::trigger::prefilter::Probe;
use kibitzer_core::trigger::{Patterns, UNLESS_WINDOW};
use kibitzer_hosts::Host;
use kibitzer_hosts::transcript::Saved;

use super::account::Kept;
use super::miss;
use super::miss::{Closeness, Seen};
use crate::app::App;
use crate::past;
use crate::record::mark::Mark;

const QUOTED_CHARS: usize = 100;

/// One session, with one note.
pub struct Trial<'a> {
    policy: Policy,
    patterns: &'a mut Patterns,
    session: Session,
    scene: Scene,
    /// Each with the start of its event's text.
    pub decisions: Vec<(Decision, String)>,
}

struct Scene {
    card: Card,
    /// Latest first.
    recent: VecDeque<Recorded<String>>,
}

impl<'a> Trial<'a> {
    /// The triggers are what is tried, so a mute, an expiry or recall being off does not count here.
    pub fn new(card: &Card, policy: Policy, patterns: &'a mut Patterns) -> Self {
        let card = Card { muted: false, untrusted: false, superseded: false, expires: None, ..card.clone() };
        Self {
            policy: Policy { recall: true, ..policy },
            patterns,
            session: Session::default(),
            scene: Scene { card, recent: VecDeque::new() },
            decisions: Vec::new(),
        }
    }

    pub fn events(&self) -> Cursor {
        self.session.cursor()
    }

    pub fn step(&mut self, signal: &Signal) {
        let carrier = Carrier::Model(Via::Steer);
        let step = self.session.step(now(), &self.policy, signal, carrier, &self.scene, self.patterns);
        self.session.outbox.take(carrier);
        let Some(recorded) = step.recorded else { return };
        let quote = || cut(&one_line(&recorded.redacted().event.text()), QUOTED_CHARS);
        self.decisions.extend(step.decisions.into_iter().map(|decision| (decision, quote())));
        self.scene.recent.push_front(recorded);
        self.scene.recent.truncate(UNLESS_WINDOW as usize);
    }

    /// Why the latest event led to no decision.
    pub fn nearest_miss(&mut self) -> String {
        let latest = self.scene.recent.front().map(Recorded::redacted);
        let events: Vec<Seen> = latest.iter().map(Seen::new).collect();
        match miss::nearest(&self.scene.card.triggers, &events, self.patterns) {
            Some(miss) if miss.closeness == Closeness::Whole => format!("{}, but {}", miss.text, miss::ABOUT_MEMORY),
            miss => miss.map(|miss| miss.text).unwrap_or_default(),
        }
    }
}

impl Lookup for Scene {
    fn cards(&self, _: &Probe) -> Vec<Card> {
        vec![self.card.clone()]
    }

    fn texts_after(&self, cursor: Cursor) -> Vec<(Cursor, String)> {
        let visible = self.recent.iter().filter(|each| each.cursor > cursor && !each.about_memory);
        visible.map(|each| (each.cursor, each.redacted().event.text())).collect()
    }

    fn briefing(&self) -> Option<String> {
        None
    }
}

/// A past session of the project.
pub struct Past {
    pub host: Host,
    pub session: String,
    pub at: Millis,
    source: Source,
}

enum Source {
    Transcript(Saved),
    Recorded(Box<Kept>),
}

impl Past {
    /// Latest first. Of a session that exists in both forms the transcript is taken, as its texts are never cut.
    pub fn latest(app: &App, limit: usize) -> Vec<Self> {
        let saved = past::find(app);
        let is_new = |kept: &Kept| !saved.iter().any(|it| it.host == kept.about.host && it.session == kept.id());
        let kept = Kept::all(app).filter(is_new).take(limit).map(|kept| Self {
            host: kept.about.host,
            session: kept.id().into(),
            at: kept.file.modified,
            source: Source::Recorded(kept.into()),
        });
        let mut all: Vec<Self> = kept.collect();
        all.extend(saved.into_iter().map(|saved| Self {
            host: saved.host,
            session: saved.session.clone(),
            at: millis(saved.modified),
            source: Source::Transcript(saved),
        }));
        all.sort_by_key(|past| std::cmp::Reverse(past.at));
        all.truncate(limit);
        all
    }

    /// `policy` gives the rules for an agent that works in the given folder, if that is known.
    pub fn play<'a>(
        &self,
        card: &Card,
        policy: impl Fn(Option<&Path>) -> Policy,
        patterns: &'a mut Patterns,
    ) -> Result<Trial<'a>> {
        match &self.source {
            Source::Transcript(saved) => {
                let transcript = saved.open()?;
                let mut trial = Trial::new(card, policy(transcript.cwd.as_deref()), patterns);
                transcript.read(&mut |signal| trial.step(&signal))?;
                Ok(trial)
            }
            Source::Recorded(kept) => {
                let marks = kept.journal.marks()?.into_iter().filter(|stored| stored.mark == Mark::Compacted);
                let compactions: Vec<Cursor> = marks.map(|stored| stored.cursor).collect();
                // Recorded paths are relative to the project already.
                let mut trial = Trial::new(card, policy(None), patterns);
                for stored in kept.journal.events_after(0, usize::MAX)? {
                    trial.step(&Signal::Event(stored.recorded.event.map(str::to_owned)));
                    if compactions.contains(&stored.recorded.cursor) {
                        trial.step(&Signal::Compacted);
                    }
                }
                Ok(trial)
            }
        }
    }
}
