//! Gemini CLI.

pub mod hook;
pub mod install;
pub mod transcript;
