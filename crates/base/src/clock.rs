//! The time, and its wording for a person.

use std::time::{SystemTime, UNIX_EPOCH};

use kibitzer_core::Millis;

pub const MINUTE: Millis = 60 * 1000;
pub const HOUR: Millis = 60 * MINUTE;
pub const DAY: Millis = 24 * HOUR;

pub fn now() -> Millis {
    millis(SystemTime::now())
}

pub fn millis(time: SystemTime) -> Millis {
    time.duration_since(UNIX_EPOCH)
        .map_or(0, |since| since.as_millis() as Millis)
}

/// The local date, such as `2030-01-31`.
pub fn date(at: Millis) -> String {
    let time = jiff::Timestamp::from_millisecond(at).unwrap_or_default();
    jiff::tz::TimeZone::system()
        .to_datetime(time)
        .date()
        .to_string()
}

pub fn ago(time: Millis) -> String {
    match (now() - time) / MINUTE {
        ..1 => "just now".into(),
        minutes @ 1..120 => format!("{minutes} min ago"),
        minutes @ 120..2880 => format!("{} hours ago", minutes / 60),
        minutes => format!("{} days ago", minutes / 1440),
    }
}
