//! What calibration, use and the user have made of each rule in one project.

use std::collections::BTreeMap;

use anyhow::Result;
use kibitzer_base::JsonFile;
use kibitzer_core::{Card, Millis, Trigger};
use serde::{Deserialize, Serialize};

use crate::Library;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Standing {
    /// Of the triggers that all this was found for. Other triggers start afresh.
    pub triggers: u32,
    /// Why it is silent until the user wants it.
    pub parked: Option<String>,
    /// It has fired in past sessions, and rightly each time.
    pub is_clean: bool,
    /// The user has answered that it is to be enforced, and it is not parked again.
    pub is_enforced: bool,
    /// When it was last calibrated.
    pub at: Millis,
    /// In how many past sessions it had fired by then.
    pub cases: usize,
}

/// By the rule's id.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Standings(BTreeMap<String, Standing>);

fn digest(triggers: &[Trigger]) -> u32 {
    triggers
        .iter()
        .fold(0, |all, each| all.rotate_left(5) ^ each.fingerprint())
}

impl Standings {
    pub fn file(library: Library) -> JsonFile<Self> {
        JsonFile::precious(library.project.data.join("standings.json"))
    }

    pub fn update<R>(library: Library, change: impl FnOnce(&mut Self) -> R) -> Result<R> {
        library.project.register(library.dirs)?;
        Self::file(library).update(change)
    }

    pub fn of(&self, card: &Card) -> Option<&Standing> {
        self.0
            .get(&card.id)
            .filter(|it| it.triggers == digest(&card.triggers))
    }

    pub fn entry(&mut self, id: &str, triggers: &[Trigger]) -> &mut Standing {
        let triggers = digest(triggers);
        let standing = self.0.entry(id.into()).or_default();
        if standing.triggers != triggers {
            *standing = Standing {
                triggers,
                is_enforced: standing.is_enforced,
                ..Standing::default()
            };
        }
        standing
    }

    /// Only a model's rules have a standing.
    pub(crate) fn apply(&self, card: &mut Card) {
        if let Some(standing) = self.of(card) {
            card.is_models = true;
            card.is_untried = !standing.is_clean && !standing.is_enforced;
            card.parked = standing.parked.clone().filter(|_| !standing.is_enforced);
        }
    }
}
