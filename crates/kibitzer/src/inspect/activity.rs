//! What Kibitzer has done today and over the week.

use anyhow::Result;
use jiff::{ToSpan, ZonedDateTime};
use kibitzer_core::{Mark, Millis, Outcome};
use kibitzer_model::Meter;
use serde::Serialize;

use crate::app::App;
use crate::record::recording::Recording;

/// Hook time is taken from this many of each session's latest events.
const TIMED_EVENTS: usize = 500;

#[derive(Debug, Default, Serialize)]
pub struct Activity {
    pub sessions: usize,
    pub nudges: usize,
    pub holds: usize,
    pub silences: usize,
    pub wakes: usize,
    /// Of all projects, as the daily limit is.
    pub tokens: u64,
    pub hook_median_ms: Option<f64>,
    pub hook_slowest_ms: Option<f64>,
    #[serde(skip)]
    start: Millis,
    #[serde(skip)]
    micros: Vec<u64>,
}

/// Today, and the seven days that end today, by the local clock.
pub fn today_and_week(app: &App) -> Result<[Activity; 2]> {
    let meter = Meter::file(&app.dirs).load()?;
    let today = ZonedDateTime::now();
    let period = |days_back: i64| -> Result<Activity> {
        let start = today.checked_sub(days_back.days())?.start_of_day()?;
        let days = meter
            .days
            .range(start.date().to_string()..=today.date().to_string());
        let tokens = days.map(|(_, tokens)| *tokens).fold(0, u64::saturating_add);
        Ok(Activity {
            tokens,
            start: start.timestamp().as_millisecond(),
            ..Activity::default()
        })
    };
    let mut periods = [period(0)?, period(6)?];
    let week_start = periods[1].start;
    for Recording { journal, about, .. } in
        Recording::all(app).take_while(|recording| recording.file.modified >= week_start)
    {
        let events = journal.latest_events(TIMED_EVENTS).unwrap_or_default();
        let marks = journal.marks().unwrap_or_default();
        for period in &mut periods {
            let start = period.start;
            let events = events.iter().filter(|event| event.at >= start);
            period.sessions +=
                usize::from(about.subagent.is_none() && events.clone().next().is_some());
            period.micros.extend(events.map(|event| event.micros));
            marks
                .iter()
                .filter(|stored| stored.at >= start)
                .for_each(|stored| period.count(&stored.mark));
        }
    }
    for period in &mut periods {
        period.micros.sort_unstable();
        let millis = |micros: &u64| *micros as f64 / 1000.0;
        period.hook_median_ms = period.micros.get(period.micros.len() / 2).map(millis);
        period.hook_slowest_ms = period.micros.last().map(millis);
    }
    Ok(periods)
}

impl Activity {
    fn count(&mut self, mark: &Mark) {
        match mark {
            Mark::Decision(decision) if decision.outcome == Outcome::Nudged => self.nudges += 1,
            Mark::Decision(decision) if decision.outcome == Outcome::Held => self.holds += 1,
            Mark::Decision(_) => self.silences += 1,
            Mark::Wake(_) => self.wakes += 1,
            _ => {}
        }
    }
}
