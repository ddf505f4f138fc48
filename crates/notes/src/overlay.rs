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
}

pub(crate) fn file(dirs: &Dirs, hash: &str) -> JsonFile<Arming> {
    JsonFile::precious(folder(dirs).join(format!("{hash}.json")))
}

pub(super) fn folder(dirs: &Dirs) -> PathBuf {
    dirs.data.join("overlay")
}

/// What the note says for itself comes first.
pub(super) fn apply(dirs: &Dirs, hash: &str, note: &mut Note) {
    if !note.triggers.is_empty() || note.background_only {
        return;
    }
    match file(dirs, hash).read() {
        Ok(None) => {}
        Ok(Some(arming)) => {
            note.hint = note.hint.take().or(arming.hint);
            note.hold |= arming.hold && !note.header.contains_key("hold");
            note.read_triggers(serde_json::json!(arming.triggers));
        }
        Err(error) => note.problems.push(format!("{error:#}")),
    }
}
