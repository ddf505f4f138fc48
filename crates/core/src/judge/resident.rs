//! One session's judge: its conversation, and its bookkeeping from one wake to the next.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::backlog::{Backlog, Offer, Shown};
use super::pace::{Pace, Pause};
use super::{Limits, WAKE_MILLIS, envelope};
use crate::Millis;
use crate::backoff::Backoff;
use crate::chat::Message;
use crate::event::{Cursor, Event, Recorded};
use crate::redact::Redacted;
use crate::text::one_line;

const TASK_CHARS: usize = 200;
/// A prompt shorter than this is an answer or a "go on", and no new task.
const LEAST_TASK_CHARS: usize = 40;
/// How many paths of each kind a successor is told of.
const REMEMBERED_PATHS: usize = 50;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Resident {
    messages: Vec<Message>,
    /// The conversation's size at the last request.
    tokens: u64,
    cursor: Cursor,
    task: Redacted,
    /// Since the last envelope.
    unsent: Backlog,
    /// Since the last wake that ended well. A new judge gets this after a failure.
    unjudged: Backlog,
    /// The notes that this judge may nudge: each one's id, by the path that it was shown.
    known: BTreeMap<String, String>,
    declined: Vec<String>,
    delivered: Vec<String>,
    pace: Pace,
}

/// One model turn, with its tool calls.
#[derive(Debug, Clone)]
pub struct Wake {
    deadline: Millis,
    calls_left: u32,
    /// All that it has been offered, steering included.
    pub offers: Vec<Offer>,
    /// The ids of the notes that were accepted.
    pub accepted: Vec<String>,
    rejections: Vec<String>,
}

impl Wake {
    /// `None` once the wake is out of time or of calls.
    pub fn time_left(&self, now: Millis) -> Option<Millis> {
        Some((self.deadline - now).min(WAKE_MILLIS)).filter(|&left| left > 0 && self.calls_left > 0)
    }

    /// Spends one tool call, if one is left.
    pub fn take_call(&mut self) -> bool {
        self.calls_left
            .checked_sub(1)
            .map(|left| self.calls_left = left)
            .is_some()
    }

    /// A rejected nudge may be corrected once.
    pub fn may_try(&self, id: &str) -> bool {
        self.rejections
            .iter()
            .filter(|rejected| *rejected == id)
            .count()
            < 2
    }

    pub fn reject(&mut self, id: &str) {
        self.rejections.push(id.into());
    }

    /// The offers that the judge did not try to nudge.
    pub fn passed_over(&self) -> impl Iterator<Item = &Offer> {
        self.offers.iter().filter(|offer| {
            !self.accepted.contains(&offer.id) && !self.rejections.contains(&offer.id)
        })
    }
}

impl Resident {
    /// The last event that it has taken in.
    pub fn cursor(&self) -> Cursor {
        self.cursor
    }

    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// The candidates that wait for a wake. Without any there is none.
    pub fn offers(&self) -> &[Offer] {
        &self.unsent.offers
    }

    pub fn pause(&self, now: Millis) -> Option<Pause> {
        self.pace.pause(now)
    }

    /// Buffers an event, with the candidates that it brought.
    pub fn observe(&mut self, recorded: &Recorded, offers: &[Offer], limits: &Limits) {
        self.cursor = recorded.cursor;
        if recorded.about_memory {
            return;
        }
        if let Event::Prompt { text } = &recorded.event
            && (self.task.as_str().is_empty() || text.as_str().len() >= LEAST_TASK_CHARS)
        {
            self.task = Redacted::new(&one_line(text.as_str())).cut(TASK_CHARS);
        }
        let shown = Shown::of(recorded, limits);
        for backlog in [&mut self.unsent, &mut self.unjudged] {
            backlog.add_event(shown.clone());
            backlog.add_offers(offers);
        }
    }

    /// Takes back the candidates that are no longer wanted, such as those that a trigger has raised
    /// meanwhile.
    pub fn keep_offers(&mut self, mut is_wanted: impl FnMut(&Offer) -> bool) {
        self.unsent.offers.retain(&mut is_wanted);
        self.unjudged.offers.retain(is_wanted);
    }

    /// Starts a wake with one envelope, after handing over to a successor if the conversation has
    /// grown too long.
    pub fn begin(&mut self, now: Millis, session: &str, limits: &Limits) -> Wake {
        if self.tokens >= limits.handover_tokens() {
            self.forget();
            let text = envelope::reseed(
                session,
                &self.task,
                self.cursor,
                &self.declined,
                &self.delivered,
                limits,
            );
            self.messages.push(Message::User { text });
        }
        let mut wake = Wake {
            deadline: now + WAKE_MILLIS,
            calls_left: limits.tool_budget,
            offers: Vec::new(),
            accepted: Vec::new(),
            rejections: Vec::new(),
        };
        self.steer(&mut wake, session, limits);
        wake
    }

    /// Sends all that has arrived since the last envelope, if anything has.
    pub fn steer(&mut self, wake: &mut Wake, session: &str, limits: &Limits) {
        let mut backlog = std::mem::take(&mut self.unsent);
        if backlog == Backlog::default() {
            return;
        }
        for offer in &mut backlog.offers {
            offer.path = self.introduce(&offer.id, &offer.path);
        }
        let text = envelope::turn(
            self.messages.is_empty(),
            session,
            &self.task,
            &backlog,
            self.cursor,
            limits,
        );
        self.messages.push(Message::User { text });
        backlog
            .offers
            .retain(|new| wake.offers.iter().all(|old| old.id != new.id));
        wake.offers.extend(backlog.offers);
    }

    /// Lets the judge nudge a note, and returns the path to show it under: its id, if another note
    /// has its path.
    pub fn introduce(&mut self, id: &str, path: &str) -> String {
        let name = if self.known.get(path).is_none_or(|owner| owner == id) {
            path
        } else {
            id
        };
        self.known.insert(name.into(), id.into());
        name.into()
    }

    /// The id of the note that was offered or found under this path.
    pub fn known(&self, path: &str) -> Option<&str> {
        self.known.get(path).map(String::as_str)
    }

    /// Adds the model's reply, or its tools' results. `tokens` is the conversation's size, where
    /// that was measured.
    pub fn add(&mut self, message: Message, tokens: Option<u64>) {
        self.messages.push(message);
        self.tokens = tokens.unwrap_or(self.tokens);
    }

    pub fn accept(&mut self, wake: &mut Wake, now: Millis, id: &str, path: &str) {
        if wake.accepted.is_empty() {
            self.pace.spoke(now);
        }
        wake.accepted.push(id.into());
        self.declined.retain(|declined| declined != path);
        remember(&mut self.delivered, path);
    }

    /// Ends a wake that was answered, even if it then ran out of time or of calls.
    pub fn finish(&mut self, wake: &Wake) {
        for offer in wake
            .offers
            .iter()
            .filter(|offer| !wake.accepted.contains(&offer.id))
        {
            remember(&mut self.declined, &offer.path);
        }
        self.unjudged.clone_from(&self.unsent);
        self.pace.backoff = Backoff::default();
    }

    /// Drops the conversation, and keeps the wake's events and candidates for a new judge.
    pub fn abandon(&mut self) {
        self.forget();
        self.unsent.clone_from(&self.unjudged);
    }

    /// Abandons the wake and backs off. `chance` is a random number from 0 to 1, and `requested` is
    /// the provider's `retry-after`. Returns how many failures there have been in a row.
    pub fn fail(&mut self, now: Millis, chance: f64, requested: Option<Duration>) -> u32 {
        self.abandon();
        self.pace.failed(now, chance, requested)
    }

    fn forget(&mut self) {
        self.messages.clear();
        self.known.clear();
        self.tokens = 0;
    }
}

fn remember(paths: &mut Vec<String>, path: &str) {
    paths.retain(|earlier| earlier != path);
    paths.insert(0, path.into());
    paths.truncate(REMEMBERED_PATHS);
}
