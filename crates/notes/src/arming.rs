//! Keeps hints and triggers for notes that Kibitzer must not change.

use std::fs::File;
use std::time::SystemTime;

use anyhow::Result;

use crate::overlay::Arming;
use crate::sources::Kind;
use crate::{Entry, Library, catalog, overlay};

/// Puts them in the overlay, and makes them count at once.
pub fn save_outside(library: Library, armed: &[(&Entry, &Arming)]) -> Result<()> {
    for (entry, arming) in armed {
        overlay::file(library.dirs, &entry.hash).write(arming)?;
        // Catalogs read a note of our own stores again only when its file has changed.
        if entry.kind == Kind::Own {
            let _ = File::open(&entry.file).and_then(|file| file.set_modified(SystemTime::now()));
        }
    }
    if armed.is_empty() {
        Ok(())
    } else {
        catalog::notes_changed(library)
    }
}
