//! Drives the core: from a hook, from a transcript, and in the background.

pub mod chores;
mod companions;
mod library;
pub mod live;
pub mod replay;
pub mod worker;
