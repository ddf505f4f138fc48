//! `kibitzer install`.

use anyhow::Result;

use crate::app::App;
use crate::cli::output::Output;

#[derive(clap::Args)]
pub struct Args {}

#[derive(clap::Args)]
pub struct UninstallArgs {}

pub fn run(_: &App, _: &Args, _: &Output) -> Result<()> {
    anyhow::bail!("this command is not built yet")
}

pub fn uninstall(_: &App, _: &UninstallArgs, _: &Output) -> Result<()> {
    anyhow::bail!("this command is not built yet")
}
