//! Tries a trigger on the project's recorded events, to catch one that would fire too often.

use std::cell::OnceCell;

use kibitzer_core::event::Event;
use kibitzer_core::redact::Redacted;
use kibitzer_core::text::{cut, one_line};
use kibitzer_core::trigger::{Patterns, Trigger};

use crate::app::App;
use crate::state::sessions;

const MAX_EVENTS: usize = 3000;
/// A mistake worth a note is rare. A trigger is noisy from this many matches, if they are also this share of events.
const NOISY_MATCHES: usize = 5;
const NOISY_PERCENT: usize = 5;

pub struct Backtest<'a> {
    app: &'a App,
    events: OnceCell<Vec<Event<Redacted>>>,
}

impl<'a> Backtest<'a> {
    pub fn new(app: &'a App) -> Self {
        Self { app, events: OnceCell::new() }
    }

    /// How often the trigger would have fired, with examples, if that is too often.
    pub fn noise(&self, trigger: &Trigger, patterns: &mut Patterns) -> Option<String> {
        let events = self.events.get_or_init(|| self.load());
        let fires = |event: &&Event<Redacted>| {
            trigger.find(event, patterns).is_some() && trigger.veto(&event.text(), patterns).is_none()
        };
        let fired: Vec<_> = events.iter().filter(fires).collect();
        if fired.len() < NOISY_MATCHES || fired.len() * 100 < events.len() * NOISY_PERCENT {
            return None;
        }
        let mut examples: Vec<String> =
            fired.iter().map(|event| format!("`{}`", cut(&one_line(&event.text()), 80))).collect();
        examples.dedup();
        examples.truncate(3);
        Some(format!(
            "would have fired on {} of the last {} events, such as {}",
            fired.len(),
            events.len(),
            examples.join(", ")
        ))
    }

    fn load(&self) -> Vec<Event<Redacted>> {
        let journals = sessions::of_project(self.app).into_iter().filter_map(|session| session.open().ok());
        let stored = journals.flat_map(|journal| journal.latest_events(MAX_EVENTS).unwrap_or_default());
        stored.filter(|each| !each.recorded.about_memory).map(|each| each.recorded.event).take(MAX_EVENTS).collect()
    }
}
