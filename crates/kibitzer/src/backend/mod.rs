//! The ways of remembering automatically.

pub mod local;

use anyhow::Result;
use kibitzer_hosts::Host;
use kibitzer_hosts::hook::Report;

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
