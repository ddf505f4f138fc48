//! Which of the project's sessions have met which error. Only fingerprints are kept.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use kibitzer_base::{JsonFile, now};
use kibitzer_core::Millis;
use kibitzer_core::text::fingerprint;
use serde::{Deserialize, Serialize};

use crate::app::App;

/// The errors that were met longest ago go first.
const ERRORS_KEPT: usize = 1000;
const SESSIONS_KEPT: usize = 20;

/// By `signs::error_key`.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Errors(BTreeMap<u64, Met>);

#[derive(Debug, Default, Serialize, Deserialize)]
struct Met {
    last: Millis,
    sessions: BTreeSet<u64>,
}

impl Errors {
    pub fn load(app: &App) -> Result<Self> {
        file(app).load()
    }

    /// Stores each error with the name of the session that met it.
    pub fn record(app: &App, met: &[(u64, String)]) -> Result<Self> {
        let known = Self::load(app)?;
        let is_known = |(key, session): &(u64, String)| {
            let met = known.0.get(key);
            met.is_some_and(|met| met.sessions.contains(&fingerprint(session)))
        };
        if met.iter().all(is_known) {
            return Ok(known);
        }
        file(app).update(|errors| {
            errors.add(met);
            while errors.0.len() > ERRORS_KEPT
                && let Some((&oldest, _)) = errors.0.iter().min_by_key(|(_, met)| met.last)
            {
                errors.0.remove(&oldest);
            }
        })?;
        Self::load(app)
    }

    pub fn add(&mut self, met: &[(u64, String)]) {
        for (key, session) in met {
            let met = self.0.entry(*key).or_default();
            met.last = now();
            if met.sessions.len() < SESSIONS_KEPT {
                met.sessions.insert(fingerprint(session));
            }
        }
    }

    pub fn sessions(&self, key: u64) -> usize {
        self.0.get(&key).map_or(0, |met| met.sessions.len())
    }
}

fn file(app: &App) -> JsonFile<Errors> {
    JsonFile::disposable(app.project.state.join("errors.json"))
}
