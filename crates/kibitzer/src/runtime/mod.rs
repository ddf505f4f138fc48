//! Drives the core: from a hook, from a transcript, and in the background.

pub mod chores;
pub mod companions;
pub mod library;
pub mod live;
pub mod replay;
pub mod worker;
