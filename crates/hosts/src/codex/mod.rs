//! Codex.

mod exec;
pub mod hook;
pub mod install;
pub mod repair;
mod script;
pub mod transcript;
