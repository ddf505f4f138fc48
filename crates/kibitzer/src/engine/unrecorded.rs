//! Holds, for a session whose record cannot be written: the disk is full, or another program has
//! locked it.

use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;

use kibitzer_base::{files, now};
use kibitzer_core::reply::Text;
use kibitzer_core::{Carrier, Hold, Input, Notes, Patterns, Policy, Reply, Session, Signal, World};

/// The refusal that these signals would meet in a new session. Nothing else is said, since it could
/// not be marked as said.
pub fn reply(signals: &[Signal], policy: &Policy, notes: &dyn Notes, record: &Path) -> Reply {
    let policy = &Policy {
        can_send_back: false,
        max_items: 0,
        ..policy.clone()
    };
    let world = World {
        now: now(),
        policy,
        notes,
        history: &|_| Vec::new(),
        patterns: &mut Patterns::default(),
    };
    let effects = Session::default().handle(Input::Report {
        signals,
        carrier: Carrier::Nothing,
        world,
    });
    let firmest = effects
        .decisions()
        .map(|decision| decision.hold)
        .max()
        .unwrap_or_default();
    let refusal = Reply {
        hidden: Vec::new(),
        lines: Vec::new(),
        ..effects.reply
    };
    if firmest != Hold::Once {
        return refusal;
    }
    // An empty file fits on a full disk, and lets the same call run when it is repeated.
    let call = effects
        .events
        .last()
        .map(|recorded| recorded.event.text())
        .unwrap_or_default();
    match File::create_new(record.with_extension(format!("{}.held", files::digest(call, 16)))) {
        Ok(_) => refusal,
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Reply { lines: vec![Text { kind: "holds-off".into(), text: "Kibitzer cannot record this session, so only simple holds apply. `kibitzer doctor` says more.".into() }], ..Reply::default() },
        Err(error) => Reply {
            lines: vec![holds_are_off(&format!(
                "it cannot record this session ({error})"
            ))],
            ..Reply::default()
        },
    }
}

pub fn holds_are_off(cause: &str) -> Text {
    Text {
        kind: "holds-off".into(),
        text: format!("Kibitzer: holds are off, as {cause}. `kibitzer doctor` says more."),
    }
}
