//! The per-session worker.

use anyhow::Result;

use crate::app::App;

pub fn rouse(_: &App, _: &str) -> Result<()> {
    Ok(())
}
