//! Claude Code.

pub mod hook;
pub mod install;
pub mod repair;
pub mod transcript;
