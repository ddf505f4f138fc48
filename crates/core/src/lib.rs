//! Kibitzer's rules. Nothing here touches a file, a clock, the environment or a thread, so the hook, the worker and
//! `replay` get the same answers from the same input.

pub mod backoff;
pub mod card;
pub mod chat;
pub mod companions;
pub mod decision;
pub mod event;
pub mod hint;
pub mod injected;
pub mod judge;
pub mod lint;
pub mod mark;
pub mod outbox;
pub mod redact;
pub mod reply;
pub mod session;
pub mod shell;
pub mod signal;
pub mod simulation;
pub mod text;
pub mod trigger;

/// Milliseconds since the Unix epoch.
pub type Millis = i64;
