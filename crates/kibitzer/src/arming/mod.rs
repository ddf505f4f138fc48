//! Has a model write hints and triggers.

use anyhow::Result;

use crate::app::App;

/// Arms new and changed notes in the background.
pub fn chores(_: &App) -> Result<()> {
    Ok(())
}
