//! What Kibitzer has done today and over the week.

use anyhow::Result;
use jiff::{ToSpan, ZonedDateTime};
use kibitzer_core::Millis;
use kibitzer_model::Meter;
use serde::Serialize;

use crate::app::App;
use crate::record::tally::Tally;
use crate::record::{sessions, tally};

/// Hook time is taken from the latest sessions, and from the latest events of each.
const TIMED_SESSIONS: usize = 100;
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
    let sessions = sessions::of_project(app);
    let tallies = tally::recent(app, &sessions);
    let timed = sessions.iter().take(TIMED_SESSIONS);
    let timings: Vec<(Millis, u64)> = timed
        .filter_map(|file| file.open().ok()?.timings(TIMED_EVENTS).ok())
        .flatten()
        .collect();
    for period in &mut periods {
        tallies.iter().for_each(|tally| period.add(tally));
        let within = timings.iter().filter(|(at, _)| *at >= period.start);
        let mut micros: Vec<u64> = within.map(|(_, micros)| *micros).collect();
        micros.sort_unstable();
        let millis = |micros: &u64| *micros as f64 / 1000.0;
        period.hook_median_ms = micros.get(micros.len() / 2).map(millis);
        period.hook_slowest_ms = micros.last().map(millis);
    }
    Ok(periods)
}

impl Activity {
    fn add(&mut self, tally: &Tally) {
        self.sessions += usize::from(tally.active >= Some(self.start));
        for (_, counts) in tally.counts.range(self.start..) {
            self.nudges += counts.nudges;
            self.holds += counts.holds;
            self.silences += counts.silences;
            self.wakes += counts.wakes;
        }
    }
}
