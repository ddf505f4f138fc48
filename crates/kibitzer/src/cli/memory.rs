//! `kibitzer memory`.

use anyhow::{Result, bail};
use kibitzer_base::{Backend, faults};
use serde_json::{Map, Value, json};

use super::output::{Line, Output, counted};
use crate::app::App;
use crate::hindsight::{health, opening, sender, tools};
use crate::learn;

const IS_OFF: &str =
    "The backend is off. `kibitzer config set memory.backend local` or `hindsight` turns one on.";

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show what the backend gives the agent (the default)
    View {
        /// With hindsight: ask the server about this, instead of showing what the latest session
        /// got
        query: Vec<String>,
    },
    /// Learn from past sessions now; with hindsight, send all that is queued
    Learn(super::learn::Args),
    #[command(hide = true)]
    LearnTurn,
    /// Show the backend's figures
    Stats,
    /// Remove what the backend has remembered of this project; with hindsight, from the server too
    Clear {
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
    #[command(hide = true)]
    Deliver {
        #[arg(long)]
        besides: Option<String>,
    },
    #[command(hide = true)]
    Recall { session: String },
}

pub fn run(app: &App, args: &Args, output: &Output) -> Result<()> {
    let backend = app.config.backend();
    let in_background = |result| {
        faults::or_record(&app.dirs, "hindsight", result);
        Ok(())
    };
    match &args.command {
        None => view(app, backend, "", output),
        Some(Command::View { query }) => view(app, backend, &query.join(" "), output),
        Some(Command::Learn(args)) if backend == Backend::Hindsight && args.is_plain() => {
            flush(app, output)
        }
        Some(Command::Learn(args)) => super::learn::run(app, args, output),
        Some(Command::LearnTurn) => {
            faults::or_record(&app.dirs, "learning", learn::after_turn(app));
            Ok(())
        }
        Some(Command::Stats) => stats(app, backend, output),
        Some(Command::Clear { yes }) => clear(app, backend, *yes, output),
        Some(Command::Deliver { besides }) => in_background(sender::run(app, besides.as_deref())),
        Some(Command::Recall { session }) => in_background(opening::run(app, session)),
    }
}

fn view(app: &App, backend: Backend, query: &str, output: &Output) -> Result<()> {
    let (text, why_none) = match backend {
        Backend::Hindsight if !query.is_empty() => (Some(tools::recall(app, query)?), ""),
        Backend::Hindsight => (
            opening::latest(app),
            "The latest session was given no memories. `kibitzer memory view WORDS` asks the server.",
        ),
        Backend::Local => (
            learn::summary(app),
            "There is no summary yet. `kibitzer memory learn` writes one.",
        ),
        Backend::Off => (None, IS_OFF),
    };
    output.row(
        &json!({"backend": backend, "text": text}),
        text.as_deref().unwrap_or(why_none),
    )
}

fn flush(app: &App, output: &Output) -> Result<()> {
    let round = sender::flush(app)?;
    let (stored, running, rejected) = (round.stored, round.running, round.rejected);
    let unfinished = if running > 0 {
        format!(" It is still working on {running}.")
    } else {
        String::new()
    };
    output.row(
        &json!({"backend": "hindsight", "stored": stored, "running": running, "rejected": rejected.len()}),
        format!("The server has stored {}.{unfinished}", counted(stored, "document")),
    )?;
    match rejected.first() {
        Some(cause) => bail!(
            "{cause}; still queued: {}",
            counted(rejected.len(), "document")
        ),
        None => Ok(()),
    }
}

fn stats(app: &App, backend: Backend, output: &Output) -> Result<()> {
    let mut figures = Map::from_iter([("backend".into(), json!(backend))]);
    match backend {
        Backend::Off => {}
        Backend::Local => figures.extend(
            learn::stats(app)?
                .into_iter()
                .map(|(name, n)| (name.into(), json!(n))),
        ),
        Backend::Hindsight => figures.extend(serde_json::from_value::<Map<_, _>>(json!(
            health::stats(app)?
        ))?),
    }
    for (name, value) in figures.iter().filter(|(_, value)| !value.is_null()) {
        let value = value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned);
        output.text(
            Line::new()
                .dim(format!("{}: ", name.replace('_', " ")))
                .plain(value),
        )?;
    }
    output.data(&Value::Object(figures))
}

fn clear(app: &App, backend: Backend, yes: bool, output: &Output) -> Result<()> {
    let (question, noun, clear): (_, _, fn(&App) -> Result<usize>) = match backend {
        Backend::Off => return output.row(&json!({"backend": "off", "removed": 0}), IS_OFF),
        Backend::Local => (
            "Remove what was learned in this project?",
            "file",
            learn::clear,
        ),
        Backend::Hindsight => (
            "Delete this project's memories from the server, for everyone and for good?",
            "document",
            health::clear,
        ),
    };
    if !yes && !output.is_agreed(question)? {
        return output.text("Nothing was removed.");
    }
    let removed = clear(app)?;
    output.row(
        &json!({"backend": backend, "removed": removed}),
        format!("Removed {}.", counted(removed, noun)),
    )
}
