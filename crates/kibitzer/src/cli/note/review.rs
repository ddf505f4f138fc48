//! `kibitzer note review`.

use anyhow::Result;

use crate::app::App;
use crate::cli::output::Output;
use crate::notes::Store;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: &App, _: &Store, _: &Args, _: &Output) -> Result<()> {
    anyhow::bail!("this command is not built yet")
}
