//! `kibitzer note history`.

use anyhow::Result;

use crate::app::App;
use crate::cli::output::Output;
use crate::notes::Store;

#[derive(clap::Args)]
pub struct Args {}

#[derive(clap::Args)]
pub struct UndoArgs {}

pub fn run(_: &App, _: &Store, _: &Args, _: &Output) -> Result<()> {
    anyhow::bail!("this command is not built yet")
}

pub fn undo(_: &App, _: &Store, _: &UndoArgs, _: &Output) -> Result<()> {
    anyhow::bail!("this command is not built yet")
}
