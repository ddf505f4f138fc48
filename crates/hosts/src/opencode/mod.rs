//! OpenCode.

pub mod database;
pub mod hook;
pub mod install;
pub mod transcript;
