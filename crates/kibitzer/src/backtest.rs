//! Tries a trigger on the project's past events, to catch one that would fire too often.

use std::collections::VecDeque;
use std::sync::OnceLock;

use kibitzer_core::event::Event;
use kibitzer_core::redact::Redacted;
use kibitzer_core::text::{cut, one_line};
use kibitzer_core::trigger::{Patterns, Trigger};
use kibitzer_hosts::transcript::Saved;

use crate::app::App;
use crate::past;
use crate::record::sessions;

const MAX_EVENTS: usize = 3000;
/// With fewer recorded events than this, as on the first day, the hosts' saved sessions make up the number.
const ENOUGH_EVENTS: usize = 1000;
/// An agent that saves a note waits for this, so only so much is read.
const MAX_TRANSCRIPTS: usize = 20;
const MAX_TRANSCRIPT_BYTES: u64 = 32 << 20;
const EVENT_BYTES: usize = 8000;
/// A mistake worth a note is rare. A trigger is noisy from this many matches, if they are also this share of events.
const NOISY_MATCHES: usize = 5;
const NOISY_PERCENT: usize = 5;
/// An `unless` that matches this share of events, and this many, is hardly ever absent from the 30 that it sees.
const SMOTHERING_MATCHES: usize = 20;
const SMOTHERING_PERCENT: usize = 20;

pub struct Backtest<'a> {
    app: &'a App,
    events: OnceLock<Vec<Event<Redacted>>>,
}

impl<'a> Backtest<'a> {
    pub fn new(app: &'a App) -> Self {
        Self { app, events: OnceLock::new() }
    }

    /// How often the trigger would have fired, with examples, if that is too often.
    pub fn noise(&self, trigger: &Trigger, patterns: &mut Patterns) -> Option<String> {
        let events = self.events();
        let fires = |event: &&Event<Redacted>| {
            trigger.find(event, patterns).is_some() && trigger.veto(&event.text(), patterns).is_none()
        };
        let fired: Vec<_> = events.iter().filter(fires).collect();
        if fired.len() < NOISY_MATCHES || fired.len() * 100 < events.len() * NOISY_PERCENT {
            return None;
        }
        let mut examples: Vec<String> = Vec::new();
        for example in fired.iter().map(|event| format!("`{}`", matching_part(trigger, event, patterns))) {
            if examples.len() < 3 && !examples.contains(&example) {
                examples.push(example);
            }
        }
        let (count, total) = (fired.len(), events.len());
        Some(format!("would have fired on {count} of the last {total} events, such as {}", examples.join(", ")))
    }

    /// Says so if the trigger's `unless` is so common here that the trigger would hardly ever fire.
    pub fn smothering(&self, trigger: &Trigger, patterns: &mut Patterns) -> Option<String> {
        trigger.unless.as_ref()?;
        let events = self.events();
        let count = events.iter().filter(|event| trigger.veto(&event.text(), patterns).is_some()).count();
        (count >= SMOTHERING_MATCHES && count * 100 >= events.len() * SMOTHERING_PERCENT)
            .then(|| format!("its `unless` is not specific: it matches {count} of the last {} events", events.len()))
    }

    fn events(&self) -> &[Event<Redacted>] {
        self.events.get_or_init(|| self.load())
    }

    fn load(&self) -> Vec<Event<Redacted>> {
        let recorded = sessions::of_project(self.app);
        let journals = recorded.iter().filter_map(|session| session.open().ok());
        let stored = journals.flat_map(|journal| journal.latest_events(MAX_EVENTS).unwrap_or_default());
        let work = stored.filter(|each| !each.recorded.about_memory).map(|each| each.recorded.event);
        let mut events: Vec<_> = work.take(MAX_EVENTS).collect();
        if events.len() >= ENOUGH_EVENTS {
            return events;
        }
        let is_new = |saved: &Saved| {
            let name = sessions::name(saved.host, &saved.session, None);
            recorded.iter().all(|session| session.name != name)
        };
        let is_small = |saved: &Saved| saved.path.metadata().is_ok_and(|file| file.len() <= MAX_TRANSCRIPT_BYTES);
        for saved in past::find(self.app).into_iter().filter(is_new).filter(is_small).take(MAX_TRANSCRIPTS) {
            if events.len() < ENOUGH_EVENTS {
                events.extend(self.latest_in(&saved, MAX_EVENTS - events.len()));
            }
        }
        events
    }

    /// A transcript that cannot be read only makes the test weaker.
    fn latest_in(&self, saved: &Saved, limit: usize) -> VecDeque<Event<Redacted>> {
        let mut latest = VecDeque::new();
        let _ = past::read(self.app, saved, &mut |event| {
            latest.push_front(event.map(|text| Redacted::head(text, EVENT_BYTES)));
            latest.truncate(limit);
        });
        latest
    }
}

/// The event's text from shortly before the match, which may be far down a long result.
fn matching_part(trigger: &Trigger, event: &Event<Redacted>, patterns: &mut Patterns) -> String {
    let text = event.text();
    let Trigger { command, content, output, prompt, .. } = trigger;
    let pattern = [command, content, output, prompt].into_iter().flatten().next();
    let found = pattern.and_then(|pattern| patterns.find(pattern, &text)).map_or(0, |span| span.start);
    let start = text.floor_char_boundary(found.saturating_sub(30));
    format!("{}{}", if start > 0 { "…" } else { "" }, cut(&one_line(&text[start..]), 80))
}

impl kibitzer_notes::vetting::Backtest for Backtest<'_> {
    fn noise(&self, trigger: &Trigger, patterns: &mut Patterns) -> Option<String> {
        self.noise(trigger, patterns)
    }
}
