//! Drives the core: from a hook, from a transcript, and in the background.

pub mod chores;
mod companions;
pub mod live;
pub mod notes;
pub mod replay;
pub mod worker;
