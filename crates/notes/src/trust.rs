//! Admitting notes that other people wrote. Trust is given to a text, never to a name.

use anyhow::{Result, ensure};

use crate::sources::{GLOBAL, Kind};
use crate::{Catalog, Choices, Entry, Library, Store, note, sources, trusted_copy};

/// A text that waits to be admitted.
#[derive(Debug)]
pub struct Offer {
    /// The note as it would be.
    pub entry: Entry,
    /// The text that is in force meanwhile.
    pub trusted: Option<String>,
    pub text: String,
}

impl Offer {
    /// Reads the files of those `entries` that wait.
    pub fn all(library: Library, entries: &[Entry]) -> Vec<Result<Self>> {
        let sources = sources::all(library);
        let read = |entry: &Entry| {
            let text = note::read_text(&entry.file)?;
            let mut offered = entry.clone();
            let mut trusted = None;
            if entry.trusted_copy.is_some()
                && let Some(source) = sources.iter().find(|source| source.label == entry.store)
            {
                trusted = Some(entry.text()?);
                let no_choices = Choices::default();
                offered = Entry::read(library.dirs, source, &entry.card.path, &no_choices).0;
            }
            ensure!(offered.hash == note::hash(&text), changed(entry));
            Ok(Self {
                entry: offered,
                trusted,
                text,
            })
        };
        let waiting = entries.iter().filter(|entry| entry.waits());
        waiting.map(read).collect()
    }
}

fn changed(entry: &Entry) -> String {
    format!(
        "{} has changed meanwhile; run `kibitzer trust` again to see how",
        entry.card.id
    )
}

/// Admits exactly these texts, or none.
pub fn admit(library: Library, offers: &[Offer]) -> Result<()> {
    // A synced note is admitted by its name, so no sync may replace its text during the check.
    let synced = || offers.iter().filter(|it| it.entry.kind == Kind::Own);
    let stores: Vec<Store> = [false, true]
        .into_iter()
        .filter(|&is_global| synced().any(|it| (it.entry.store == GLOBAL) == is_global))
        .map(|is_global| Store::new(library, is_global))
        .collect();
    let locks = stores
        .iter()
        .map(Store::begin)
        .collect::<Result<Vec<_>>>()?;
    for Offer { entry, text, .. } in offers {
        if entry.kind == Kind::Repository {
            trusted_copy::keep(library.dirs, text)?;
        } else {
            ensure!(note::read_text(&entry.file)? == *text, changed(entry));
        }
    }
    Choices::update(library, |choices| {
        for Offer { entry, .. } in offers {
            choices.admit(&entry.card.id, &entry.hash);
        }
    })?;
    drop(locks);
    Catalog::current(library).map(drop)
}
