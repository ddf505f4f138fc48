//! `kibitzer memory learn`.

use anyhow::Result;

use crate::app::App;
use crate::cli::output::Output;

pub fn run(_: &App, _: &Output) -> Result<()> {
    anyhow::bail!("this command is not built yet")
}
