//! A copy of each text that was admitted from a repository. It stays in force while a later change
//! to the file waits, so that no commit switches a rule off by touching it.

use std::path::PathBuf;

use anyhow::Result;
use kibitzer_base::{Dirs, files};

use crate::sources::Kind;
use crate::{Choices, Library, note, sources};

fn copy(dirs: &Dirs, hash: &str) -> PathBuf {
    dirs.data.join("trusted").join(format!("{hash}.md"))
}

pub(crate) fn keep(dirs: &Dirs, text: &str) -> Result<()> {
    files::write(&copy(dirs, &note::hash(text)), text.as_bytes())
}

/// Makes the copies that are missing, as they are for what an earlier release admitted.
pub fn keep_missing(library: Library) -> Result<()> {
    let choices = Choices::load(library)?;
    for source in sources::all(library) {
        if source.kind != Kind::Repository {
            continue;
        }
        for file in source.files() {
            let id = sources::note_id(&source.label, &file.path);
            if let Some(hash) = choices.admitted_hash(&id)
                && !copy(library.dirs, hash).exists()
                && let Ok(text) = note::read_text(&source.root.join(&file.path))
                && note::hash(&text) == hash
            {
                keep(library.dirs, &text)?;
            }
        }
    }
    Ok(())
}

/// The copy that stands in for a repository's note, whose file holds the text with this `hash`.
pub(crate) fn stand_in(dirs: &Dirs, choices: &Choices, id: &str, hash: &str) -> Option<PathBuf> {
    if choices.trusts(id, hash) {
        return None;
    }
    let admitted = choices.admitted_hash(id)?;
    let copy = copy(dirs, admitted);
    let is_intact = note::read_text(&copy).is_ok_and(|text| note::hash(&text) == admitted);
    is_intact.then_some(copy)
}
