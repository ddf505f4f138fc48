//! Hints and triggers for notes that Kibitzer must not change, keyed by the hash of the note's
//! text.

use std::path::PathBuf;

use kibitzer_base::{Dirs, JsonFile};
use kibitzer_core::Trigger;
use serde::{Deserialize, Serialize};

use crate::Note;

/// No triggers means that the note is background only.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Arming {
    pub hint: Option<String>,
    pub hold: bool,
    pub triggers: Vec<Trigger>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<serde_json::Value>,
}

impl Arming {
    pub fn is_background(&self) -> bool {
        self.triggers.is_empty() && self.rules.is_empty()
    }
}

pub(crate) fn file(dirs: &Dirs, hash: &str) -> JsonFile<Arming> {
    JsonFile::precious(folder(dirs).join(format!("{hash}.json")))
}

pub(super) fn folder(dirs: &Dirs) -> PathBuf {
    dirs.data.join("overlay")
}

/// What the note says for itself comes first.
pub(super) fn apply(dirs: &Dirs, hash: &str, note: &mut Note) {
    if note.all_triggers().next().is_some() || note.background_only {
        return;
    }
    match file(dirs, hash).read() {
        Ok(None) => {}
        Ok(Some(arming)) => {
            note.hint = note.hint.take().or(arming.hint);
            if !note.header.contains_key("hold") {
                note.hold = arming.hold.into();
            }
            note.source = Some("agent".into());
            note.read_triggers(serde_json::json!(arming.triggers));
            note.read_rules(&arming.rules);
            note.background_only &= note.rules.is_empty();
        }
        Err(error) => note.problems.push(format!("{error:#}")),
    }
}
