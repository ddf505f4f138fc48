//! Learns notes from past sessions.

pub mod past;

use anyhow::{Result, bail};

use crate::app::App;

pub fn chores(_: &App) -> Result<()> {
    Ok(())
}

pub fn summary(_: &App) -> Option<String> {
    None
}

pub fn stats(_: &App) -> Result<Vec<(&'static str, u64)>> {
    bail!("this command is not built yet")
}

pub fn clear(_: &App) -> Result<usize> {
    bail!("this command is not built yet")
}
