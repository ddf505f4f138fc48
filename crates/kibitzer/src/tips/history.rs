//! When each tip was last shown, and the rotation that follows from it.

use std::collections::BTreeMap;

use kibitzer_base::{DAY, Dirs, JsonFile};
use kibitzer_core::Millis;
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct History {
    #[serde(rename = "tipsHistory")]
    shown: BTreeMap<String, Millis>,
}

impl History {
    pub fn file(dirs: &Dirs) -> JsonFile<Self> {
        JsonFile::disposable(dirs.state.join("tips.json"))
    }

    pub fn record(&mut self, id: &str, now: Millis) {
        self.shown.insert(id.into(), now);
    }

    /// `None` sorts first, which puts the tips that were never shown ahead of the rest.
    pub fn last_shown(&self, id: &str) -> Option<Millis> {
        self.shown.get(id).copied()
    }

    pub fn shown_within(&self, id: &str, span: Millis, now: Millis) -> bool {
        self.last_shown(id)
            .is_some_and(|time| is_within(time, span, now))
    }

    pub fn has_had_todays(&self, now: Millis) -> bool {
        self.shown.values().any(|&time| is_within(time, DAY, now))
    }
}

/// Either way round, so that a date left by a wrong clock does not end tips for years.
fn is_within(time: Millis, span: Millis, now: Millis) -> bool {
    now.abs_diff(time) < span.unsigned_abs()
}
