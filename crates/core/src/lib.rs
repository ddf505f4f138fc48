//! Kibitzer's rules. Nothing here touches a file, a clock, the environment or a thread, so the
//! hook, the worker and `replay` get the same answers from the same input.

pub mod backoff;
pub mod card;
pub mod chat;
pub mod companions;
pub mod decision;
pub mod event;
pub mod examples;
pub mod hint;
pub mod injected;
pub mod judge;
pub mod lint;
pub mod mark;
mod nudge;
pub mod outbox;
pub mod path;
pub mod place;
pub mod redact;
pub mod reply;
pub mod rule;
pub mod session;
pub mod shell;
pub mod signal;
pub mod signs;
pub mod simulation;
pub mod step;
pub mod text;
pub mod trigger;

pub use self::backoff::{Backoff, Schedule};
pub use self::card::Card;
pub use self::companions::Incident;
pub use self::decision::{By, Decision, Outcome, Silence};
pub use self::event::{Action, Change, Cursor, Event, Recorded, Site};
pub use self::judge::Offer;
pub use self::lint::Past;
pub use self::mark::Mark;
pub use self::redact::Redacted;
pub use self::reply::{Aside, Reply, TextLimit};
pub use self::rule::{Hold, Rule};
pub use self::session::{Effects, Input, Notes, Policy, Session, Source, World};
pub use self::signal::{Carrier, Companion, Ending, Signal, Stop, Via};
pub use self::simulation::Simulation;
pub use self::text::{cut, one_line};
pub use self::trigger::{Patterns, Trigger};

/// Milliseconds since the Unix epoch.
pub type Millis = i64;
