//! Makes what Kibitzer did, and did not do, visible. Nothing here changes a note or a session.

pub mod account;
pub mod activity;
mod citations;
pub mod explain;
mod miss;
mod record;
pub mod status;
pub mod timeline;
pub mod trial;
pub mod upkeep;

use anyhow::Result;
use kibitzer_base::clock::now;
use kibitzer_core::Millis;
use kibitzer_notes::choices::Choices;
use kibitzer_notes::{Catalog, Entry};

use self::explain::Cause;
pub use self::upkeep::checks;
use crate::app::App;

/// The catalog's notes, with those that the user has muted marked so.
pub fn entries(app: &App, catalog: &Catalog) -> Result<Vec<Entry>> {
    let (mut entries, choices, now) = (catalog.entries()?, Choices::load(app.library())?, now());
    for entry in &mut entries {
        entry.card.muted = choices.muted(&entry.card.id, now).is_some();
    }
    Ok(entries)
}

/// A few words on how a note stands.
pub fn marks(entry: &Entry, now: Millis) -> Vec<String> {
    let card = &entry.card;
    let marks = [
        (card.is_system(), "system"),
        (card.hold && !card.triggers.is_empty(), "hold"),
        (entry.background_only, "background"),
        (entry.needs_arming(now), "unarmed"),
        (entry.bad_triggers().next().is_some(), "bad trigger"),
        (entry.read_only, "read-only"),
    ];
    let silence = card.silence(now).map(|(outcome, _)| Cause::Engine(outcome).label());
    silence.into_iter().chain(marks.into_iter().filter(|(holds, _)| *holds).map(|(_, mark)| mark.into())).collect()
}

/// A note's id as one word of a shell command.
pub fn word(id: &str) -> String {
    let is_plain = id.chars().all(|c| c.is_alphanumeric() || "-_./:".contains(c));
    if is_plain { id.into() } else { format!("'{}'", id.replace('\'', r"'\''")) }
}
