//! `kibitzer doctor`.

use anstyle::AnsiColor;
use anyhow::Result;
use kibitzer_base::{Finding, Level};

use super::output::{Line, Output, Reported, counted};
use crate::app::App;
use crate::doctor;

#[derive(clap::Args)]
pub struct Args {
    /// Try each model first, as the judge and arming call it, instead of going by its last call
    #[arg(long)]
    try_model: bool,
}

pub fn run(app: &App, args: &Args, output: &Output) -> Result<()> {
    let tried = if args.try_model {
        doctor::try_models(app)
    } else {
        Vec::new()
    };
    let mut problems = 0;
    for finding in doctor::examine(app).chain(tried) {
        problems += usize::from(finding.level == Level::Problem);
        print(&finding, output)?;
    }
    if problems == 0 {
        return output.text("\nNo problem found.");
    }
    output.text(format!("\n{} found.", counted(problems, "problem")))?;
    Err(Reported.into())
}

fn print(finding: &Finding, output: &Output) -> Result<()> {
    let text = &finding.text;
    let topic = format!(" {:9} ", finding.topic);
    let line = match finding.level {
        Level::Ok => Line::new()
            .coloured(AnsiColor::Green, "✓")
            .plain(topic)
            .plain(text),
        Level::Note => Line::new().dim("·").dim(topic).dim(text),
        Level::Problem => Line::new()
            .coloured(AnsiColor::Red, "✗")
            .bold(topic)
            .plain(text),
    };
    output.row(&serde_json::to_value(finding)?, line)?;
    finding
        .fix
        .iter()
        .try_for_each(|fix| output.text(format!("{:12}→ {fix}", "")))
}
