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
    /// Also list what each connected agent cannot do
    #[arg(long)]
    limits: bool,
}

pub fn run(app: &App, args: &Args, output: &Output) -> Result<()> {
    let tried = if args.try_model {
        doctor::try_models(app)
    } else {
        Vec::new()
    };
    let findings: Vec<Finding> = doctor::examine(app).chain(tried).collect();
    for finding in &findings {
        output.data(&serde_json::to_value(finding)?)?;
    }
    let (problems, rest): (Vec<_>, Vec<_>) =
        findings.iter().partition(|it| it.level == Level::Problem);
    let (limits, rest): (Vec<_>, Vec<_>) = rest.into_iter().partition(|it| it.is_limit);
    let (advice, facts): (Vec<_>, Vec<_>) = rest.into_iter().partition(|it| it.fix.is_some());

    let verdict = match problems.len() {
        0 => "No problem found.".into(),
        count => format!("{} found.", counted(count, "problem")),
    };
    output.text(Line::new().bold(verdict))?;
    problems.iter().try_for_each(|it| print(it, output))?;
    section("You could also", &advice, output)?;
    section("Checked", &facts, output)?;
    if args.limits {
        section("What your agents cannot do", &limits, output)?;
    } else if !limits.is_empty() {
        let more = "\n`kibitzer doctor --limits` lists what your agents cannot do.";
        output.text(Line::new().dim(more))?;
    }
    if problems.is_empty() {
        Ok(())
    } else {
        Err(Reported.into())
    }
}

fn section(title: &str, findings: &[&Finding], output: &Output) -> Result<()> {
    if !findings.is_empty() {
        output.text(Line::new().bold(format!("\n{title}")))?;
    }
    findings.iter().try_for_each(|it| print(it, output))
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
    output.text(line)?;
    finding
        .fix
        .iter()
        .try_for_each(|fix| output.text(format!("{:12}→ {fix}", "")))
}
