//! What `/kibitzer` runs in every agent, so that it takes the same words in all of them.

use anyhow::{Result, bail};
use clap::{CommandFactory, Parser};

use super::Cli;
use super::output::Output;
use crate::app::App;
use crate::record::recording::Recording;

/// Each word, the command that it stands for, and what it does.
const WORDS: &[(&str, &[&str], &str)] = &[
    ("status", &["status"], "the state; the same as no word"),
    (
        "why",
        &["why"],
        "explain this session's nudges and silences",
    ),
    (
        "wrong",
        &["wrong"],
        "mark the latest nudge, or RULE, as wrong",
    ),
    (
        "mute",
        &["mute"],
        "silence the latest nudge's rule, or RULE",
    ),
    ("unmute", &["unmute"], "let RULE speak again"),
    ("list", &["note", "list"], "list the notes and their rules"),
    ("arm", &["arm"], "turn instructions and notes into rules"),
    ("audit", &["audit"], "show how often each rule was broken"),
    ("view", &["memory", "view"], "show the automatic memory"),
    ("stats", &["memory", "stats"], "count the automatic memory"),
    (
        "learn",
        &["memory", "learn"],
        "learn from past sessions now",
    ),
    ("clear", &["memory", "clear"], "delete the automatic memory"),
];

const CLEAR_QUESTION: &str = "This deletes the project's automatic memories; with Hindsight, from the \
    server, for everyone and for good. To go ahead, type `/kibitzer clear --yes`.";

#[derive(clap::Args)]
pub struct Args {
    /// The session in which it was typed
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// What followed `/kibitzer`, as separate arguments or as one
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    words: Vec<String>,
}

/// Hosts show only stdout, and some show nothing of a command that fails.
pub fn run(app: &App, args: &Args, output: &Output) -> Result<()> {
    match answer(app, args, output) {
        Err(error) if !error.is::<super::Reported>() => output.text(format!("{error:#}")),
        _ => Ok(()),
    }
}

fn answer(app: &App, args: &Args, output: &Output) -> Result<()> {
    let words: Vec<&str> = match args.words.as_slice() {
        [line] => line.split_whitespace().collect(),
        words => words.iter().map(String::as_str).collect(),
    };
    let (&word, rest) = words.split_first().unwrap_or((&"status", &[]));
    let Some((_, command, _)) = WORDS.iter().find(|(known, ..)| *known == word) else {
        let rows = WORDS
            .iter()
            .map(|(word, _, does)| format!("\n  {word:8}{does}"));
        bail!("/kibitzer takes one of:{}", rows.collect::<String>());
    };
    if word == "clear" && !rest.contains(&"--yes") {
        return output.text(CLEAR_QUESTION);
    }
    let mut line: Vec<String> = [&["kibitzer"], *command, rest]
        .concat()
        .into_iter()
        .map(str::to_owned)
        .collect();
    let session = args.session.as_deref().filter(|id| !id.is_empty());
    if word == "mute" && rest.first().is_none_or(|first| first.starts_with("--for")) {
        line.push(latest_rule(app, session)?);
    }
    if let Some(id) = session
        && takes_session(word)
        && !rest.iter().any(|each| each.starts_with("--session"))
    {
        line.push(format!("--session={id}"));
    }
    let cli = Cli::try_parse_from(line)?;
    let json = cli.json;
    super::run(cli, &Output { json })?;
    if words.is_empty() {
        output.text("\n/kibitzer also takes why, wrong, mute, list, arm, audit and help.")?;
    }
    Ok(())
}

fn takes_session(command: &str) -> bool {
    Cli::command().find_subcommand(command).is_some_and(|it| {
        it.get_arguments()
            .any(|arg| arg.get_long() == Some("session"))
    })
}

fn latest_rule(app: &App, session: Option<&str>) -> Result<String> {
    let marks = match Recording::choose(app, session)? {
        Some(recording) => recording.journal.marks()?,
        None => Vec::new(),
    };
    let mut decisions = marks.iter().filter_map(|stored| stored.mark.decision());
    match decisions.rfind(|decision| decision.outcome.spoke()) {
        Some(decision) => Ok(decision.id.clone()),
        None => bail!("Nothing has spoken in this session; name a rule from `/kibitzer list`."),
    }
}
