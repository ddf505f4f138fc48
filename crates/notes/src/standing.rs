//! Tells the user when the notes under `system/` are more than a session is given.

use anyhow::Result;
use kibitzer_base::now;

use crate::{Catalog, Kind, Note};

/// What fits in the hosts with the least room, beside the heading and a few hints.
const MAX_CHARS: usize = 7000;
/// The brackets and line ends around each note's path.
const FRAME_CHARS: usize = 7;

/// A warning that names the first note which those hosts do not get whole.
pub fn overflow(catalog: &Catalog) -> Result<Option<String>> {
    let (mut total, mut first_cut) = (0, None);
    for entry in catalog.system_entries()? {
        if entry.kind == Kind::Outside || entry.card.silence(now()).is_some() {
            continue;
        }
        let note = Note::without_triggers(&entry.text().unwrap_or_default());
        let said = match note.body.trim() {
            "" => &note.description,
            body => body,
        };
        total += FRAME_CHARS + entry.card.path.chars().count() + said.chars().count();
        if total > MAX_CHARS {
            first_cut.get_or_insert(entry.card.id);
        }
    }
    Ok(first_cut.map(|id| {
        format!(
            "the notes under system/ have {total} characters, and Claude Code and Codex take about \
             {MAX_CHARS}, so there they are cut from {id} on"
        )
    }))
}
