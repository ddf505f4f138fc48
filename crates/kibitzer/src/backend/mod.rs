//! The ways of remembering automatically.

pub mod local;
mod migration;
pub mod takeover;

use anyhow::Result;
use kibitzer_core::chat::ToolSpec;
use kibitzer_core::redact::Redacted;
use kibitzer_hosts::Host;
use kibitzer_hosts::hook::Report;
use serde_json::Value;

pub use self::migration::migrate;
use crate::app::App;
use crate::state::journal::Journal;

/// Runs in every hook before the report's signals are stepped. What it puts in the outbox rides this reply.
pub fn before_step(_: &App, _: Host, _: &Report, _: &Journal) -> Result<()> {
    Ok(())
}

/// Runs in every hook once the report's events are stored.
pub fn after_step(_: &App, _: Host, _: &Report, _: &Journal) -> Result<()> {
    Ok(())
}

/// Runs in the background when a session starts or notes have changed.
pub fn chores(_: &App) -> Result<()> {
    Ok(())
}

/// Something that the backend remembers, offered to the judge like a note.
#[derive(Debug, Clone, PartialEq)]
pub struct Memory {
    pub path: String,
    pub text: Redacted,
}

pub fn memories(_: &App, _: &Journal, _query: &str) -> Result<Vec<Memory>> {
    Ok(Vec::new())
}

pub fn tools(_: &App) -> Vec<ToolSpec> {
    Vec::new()
}

pub fn call_tool(_: &App, _name: &str, _args: &Value) -> Option<Result<String>> {
    None
}

pub fn checks(_: &App) -> Vec<crate::doctor::Finding> {
    Vec::new()
}
