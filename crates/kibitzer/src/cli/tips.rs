//! `kibitzer tips` and `--list-tips`.

use std::collections::BTreeSet;
use std::io;
use std::io::Write;

use anstyle::AnsiColor;
use anyhow::Result;
use kibitzer_base::{config, now};
use kibitzer_hosts::Host;
use serde_json::{Value, json};

use super::output::{Line, Output};
use crate::app::App;
use crate::setup;
use crate::tips::{Gates, History, Tip, catalog};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Go by this agent, and not by those that are connected
    #[arg(long, global = true)]
    host: Option<Host>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show the mechanism behind a tip, your settings for it, and its source files
    Explain {
        /// The tip's id, or some of its words
        #[arg(required = true, value_name = "ID")]
        words: Vec<String>,
    },
    /// Print a source file that an explanation cites, as it was compiled into this binary
    Source { path: String },
}

pub fn run(app: &App, args: &Args, output: &Output) -> Result<()> {
    let history = History::file(&app.dirs).load()?;
    let gates = Gates::new(app, &history, now())?;
    let hosts = || {
        let hosts = args
            .host
            .map_or_else(|| setup::connected(app), |host| vec![host]);
        if hosts.is_empty() {
            output.warn("no agent is connected, so this goes by all of them");
            return Host::ALL.into();
        }
        hosts
    };
    match &args.command {
        Some(Command::Source { path }) => {
            Ok(io::stdout().write_all(catalog::source(path)?.as_bytes())?)
        }
        Some(Command::Explain { words }) => explain(
            app,
            &Standing::of(catalog::find(&words.join(" "))?, &gates, &hosts(), &history),
            output,
        ),
        None => {
            let hosts = hosts();
            catalog::all()?
                .into_iter()
                .try_for_each(|tip| Standing::of(tip, &gates, &hosts, &history).print(output))?;
            let today = if history.has_had_todays(now()) {
                "Today's tip has been shown. "
            } else {
                ""
            };
            output.text(Line::new().dim(format!(
                "\n{today}`kibitzer tips explain ID` gives the mechanism behind one."
            )))
        }
    }
}

pub fn list_all() -> Result<()> {
    Ok(writeln!(
        io::stdout(),
        "{}",
        catalog::all()?.iter().map(listed).collect::<Value>()
    )?)
}

fn listed(tip: &Tip) -> Value {
    let mut row = json!({"id": tip.id, "text": tip.text});
    if let Some(command) = &tip.command {
        row["requiresCommand"] = command.as_str().into();
    }
    row
}

/// A tip as it stands for this user.
struct Standing {
    tip: Tip,
    /// Why none of the hosts can show it.
    reason: Option<String>,
    row: Value,
}

impl Standing {
    fn of(mut tip: Tip, gates: &Gates, hosts: &[Host], history: &History) -> Self {
        let results: Vec<_> = hosts.iter().map(|&host| gates.pass(&tip, host)).collect();
        let reason = if let Some(text) = results.iter().flatten().next() {
            tip.text.clone_from(text);
            None
        } else {
            let reasons: BTreeSet<String> = results.into_iter().filter_map(Result::err).collect();
            Some(Vec::from_iter(reasons).join("; "))
        };
        let last_shown = history
            .last_shown(&tip.id)
            .and_then(|time| jiff::Timestamp::from_millisecond(time).ok());
        let mut row = listed(&tip);
        (row["available"], row["reason"], row["last_shown"]) =
            (json!(reason.is_none()), json!(reason), json!(last_shown));
        Self { tip, reason, row }
    }

    fn print(&self, output: &Output) -> Result<()> {
        output.data(&self.row)?;
        self.print_text(output)
    }

    fn print_text(&self, output: &Output) -> Result<()> {
        let (id, text) = (format!(" {:17} ", self.tip.id), &self.tip.text);
        let Some(reason) = &self.reason else {
            return output.text(
                Line::new()
                    .coloured(AnsiColor::Green, "✓")
                    .bold(id)
                    .plain(text),
            );
        };
        output.text(Line::new().dim("·").dim(id).dim(text))?;
        output.text(Line::new().dim(format!("{:20}not now: {reason}", "")))
    }
}

fn explain(app: &App, standing: &Standing, output: &Output) -> Result<()> {
    let tip = &standing.tip;
    standing.print_text(output)?;
    output.text(format!("\n{}", tip.explanation.trim_end()))?;

    let mut settings = Vec::new();
    for name in tip.when.keys().chain(&tip.settings) {
        let (key, name) = config::find(name)?;
        let value = app.config.value(key, &name);
        let origin = app.config.origin(&name).to_string();
        if settings.is_empty() {
            output.text(Line::new().bold("\nYour settings"))?;
        }
        let shown = if value.is_null() {
            "unset".into()
        } else {
            value.to_string()
        };
        output.text(
            Line::new()
                .plain(format!("  {name} = {shown}"))
                .dim(format!("  ({origin})")),
        )?;
        settings.push(json!({"key": name, "value": value, "origin": origin}));
    }
    output.text(
        Line::new()
            .bold("\nSource")
            .dim("  (`kibitzer tips source PATH` prints a file)"),
    )?;
    for (path, symbols) in tip.sources()? {
        output.text(
            Line::new()
                .plain(format!("  {path}"))
                .dim(format!("  {}", symbols.join(", "))),
        )?;
    }
    let mut row = standing.row.clone();
    (row["explanation"], row["settings"], row["sources"]) = (
        json!(tip.explanation),
        json!(settings),
        json!(tip.sources()?),
    );
    output.data(&row)
}
