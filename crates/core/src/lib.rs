//! Kibitzer's rules. Nothing here touches a file, a clock, the environment or a thread, so the hook, the worker and
//! `replay` get the same answers from the same input.

pub mod chat;
pub mod companions;
pub mod event;
pub mod outbox;
pub mod reply;
pub mod signal;
pub mod text;
