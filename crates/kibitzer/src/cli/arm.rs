//! `kibitzer arm`.

#[path = "learn.rs"]
pub(super) mod learn;

use anyhow::Result;

use crate::app::App;
use crate::cli::output::Output;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: &App, _: &Args, _: &Output) -> Result<()> {
    anyhow::bail!("this command is not built yet")
}
