//! Makes what Kibitzer did, and did not do, visible. Nothing here changes a note or a session.

pub mod activity;
pub mod audit;
pub mod audit_page;
pub mod citations;
pub mod explain;
pub mod log;
mod miss;
pub mod status;
pub mod stuck;
pub mod timeline;
use crate::record::track_record;
pub mod trial;
pub mod upkeep;

use kibitzer_core::{Millis, Silence};
use kibitzer_notes::Entry;

use self::explain::Cause;
pub use self::upkeep::checks;

/// A few words on how a note stands.
pub fn marks(entry: &Entry, now: Millis) -> Vec<String> {
    let card = &entry.card;
    let marks = [
        (card.is_system(), "system"),
        (
            entry
                .cards()
                .any(|card| card.hold != kibitzer_core::Hold::No),
            "hold",
        ),
        (entry.background_only && !entry.is_armed(), "background"),
        (entry.needs_arming(now) && !entry.is_armed(), "unarmed"),
        (!entry.bad_triggers.is_empty(), "bad trigger"),
        (entry.read_only, "read-only"),
        (entry.trusted_copy.is_some(), "change waits"),
    ];
    let silence = card
        .silence(now)
        .map(|Silence { outcome, .. }| Cause::Engine(outcome).label());
    silence
        .into_iter()
        .chain(
            marks
                .into_iter()
                .filter(|(holds, _)| *holds)
                .map(|(_, mark)| mark.into()),
        )
        .collect()
}
