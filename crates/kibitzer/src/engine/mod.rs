//! Drives the core: from a hook, from a transcript, and in the background.

pub mod chores;
mod companions;
pub mod confirming;
pub mod live;
pub mod notes;
mod pinning;
pub mod replay;
mod unrecorded;
pub mod worker;
