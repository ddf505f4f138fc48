//! `kibitzer install`.

use anyhow::Result;

use crate::app::App;
use crate::cli::output::Output;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: &App, _: &Args, _dry_run: bool, _: &Output) -> Result<()> {
    Ok(())
}
