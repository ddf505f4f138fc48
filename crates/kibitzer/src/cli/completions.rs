//! `kibitzer completions`.

use anyhow::Result;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: &Args, _: clap::Command) -> Result<()> {
    anyhow::bail!("this command is not built yet")
}

pub fn man(_: clap::Command) -> Result<()> {
    anyhow::bail!("this command is not built yet")
}
