//! One session's events and marks, whether it was recorded live or replayed.

use anyhow::Result;
use kibitzer_core::mark::Wake;
use kibitzer_core::{Cursor, Decision, Mark, Millis, Recorded};

use crate::app::App;
use crate::record::recording::Recording;

#[derive(Debug, Default)]
pub struct SessionLog {
    pub title: String,
    /// Each with its time, unless it was replayed.
    pub events: Vec<(Recorded, Option<Millis>)>,
    pub marks: Vec<(Cursor, Mark)>,
    pub has_judge: bool,
}

impl SessionLog {
    pub fn of(recording: &Recording, app: &App) -> Result<Self> {
        let events = recording.journal.events_after(0, usize::MAX)?;
        let kind = if recording.about.subagent.is_some() {
            "subagent"
        } else {
            "session"
        };
        let mut log = SessionLog {
            title: format!("{} {kind} {}", recording.about.host, recording.id()),
            events: events
                .into_iter()
                .map(|stored| (stored.recorded, Some(stored.at)))
                .collect(),
            marks: recording
                .journal
                .marks()?
                .into_iter()
                .map(|stored| (stored.cursor, stored.mark))
                .collect(),
            has_judge: app.config.judge_category().is_some(),
        };
        log.has_judge = log.has_judge || log.wakes().next().is_some();
        Ok(log)
    }

    pub fn last_cursor(&self) -> Cursor {
        self.events
            .last()
            .map_or(0, |(recorded, _)| recorded.cursor)
    }

    pub fn decisions(&self) -> impl Iterator<Item = &Decision> {
        self.marks.iter().filter_map(|(_, mark)| mark.decision())
    }

    pub fn wakes(&self) -> impl Iterator<Item = (Cursor, &Wake)> {
        self.marks.iter().filter_map(|(at, mark)| match mark {
            Mark::Wake(wake) => Some((*at, wake)),
            _ => None,
        })
    }
}
