//! `kibitzer note test`.

use anyhow::{Result, bail};
use kibitzer_base::{ago, now};
use kibitzer_core::shell::quote;
use kibitzer_core::{Card, Decision, Patterns, Silence};
use kibitzer_notes::{Catalog, Store};
use serde_json::{Value, json};

use crate::app::App;
use crate::cli::output::{Line, Output, counted};
use crate::cli::why::verdict;
use crate::inspect::explain::Cause;
use crate::inspect::trial;
use crate::past;
use crate::past::PastSession;

#[derive(clap::Args)]
#[command(after_help = "With no event given, the note is tried on the project's past sessions.")]
pub struct Args {
    /// The note, as `note list` names it, or one rule as PATH#NAME
    #[arg(value_name = "PATH")]
    note: String,
    /// Try it on this shell command
    #[arg(long, visible_alias = "run", allow_hyphen_values = true)]
    command: Option<String>,
    /// Try it on an edit of this file
    #[arg(long, visible_alias = "edit", value_name = "FILE")]
    path: Option<String>,
    /// The new text of that edit
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    content: Option<String>,
    /// Try it on a grep for this pattern, or a read of this file
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    search: Option<String>,
    /// Try it on this tool result
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    output: Option<String>,
    /// Try it on this prompt
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// Text that came earlier in the session, for `unless` to see
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    after: Option<String>,
    /// Try it on an example as `examples` has them, such as '{"run": "git commit", "after":
    /// [{"edit": "a.go"}]}'
    #[arg(long, value_name = "JSON", value_parser = |text: &str| serde_json::from_str::<Value>(text))]
    example: Vec<Value>,
    /// The git branch on which the event happens
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// Use the transcripts in this folder as the past sessions
    #[arg(long, value_name = "DIR")]
    history: Option<std::path::PathBuf>,
    /// How many of the latest sessions to try it on
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u16).range(1..=500))]
    sessions: u16,
}

impl Args {
    fn examples(&self) -> Vec<Value> {
        let steps = [
            json!({"prompt": self.prompt}),
            json!({"search": self.search}),
            json!({"path": self.path, "content": self.content}),
            json!({"command": self.command}),
            json!({"error": self.output}),
        ];
        let mut examples = Vec::new();
        for mut step in steps {
            if let Value::Object(keys) = &mut step {
                keys.retain(|_, value| !value.is_null());
                if keys.is_empty() {
                    continue;
                }
            }
            step["branch"] = json!(self.branch);
            step["after"] = self
                .after
                .iter()
                .map(|text| json!({"says": text}))
                .collect();
            examples.push(step);
        }
        [examples, self.example.clone()].concat()
    }
}

pub fn run(app: &App, store: &Store, args: &Args, output: &Output) -> Result<()> {
    let app = &past::with_history(app, args.history.as_deref())?;
    let entry = Catalog::current(app.library())?.find_rule(&store.id(&args.note))?;
    let card = &entry.card;
    output.warn_of_problems(&entry);
    if card.is_system() {
        bail!(
            "{} is under system/: every session gets it at its start, and it never fires",
            card.id
        );
    } else if !entry.is_armed() {
        bail!(
            "{} has no working trigger to try; write some, or run `kibitzer arm {}`",
            card.id,
            quote(&card.id)
        );
    } else if let Some(Silence { reason, .. }) = card.silence(now()) {
        output.warn(&format!(
            "its triggers are tried here, but in a session it stays silent: {reason}"
        ));
    }
    let examples = args.examples();
    if examples.is_empty() && (args.after.is_some() || args.branch.is_some()) {
        bail!(
            "--after needs an event to come before, and --branch one to happen there, such as --command"
        );
    }
    let limit = if args.history.is_some() {
        usize::MAX
    } else {
        args.sessions.into()
    };
    for card in entry.cards() {
        if examples.is_empty() {
            on_past(app, card, limit, output)?;
        }
        examples
            .iter()
            .try_for_each(|example| on_example(app, card, example, output))?;
    }
    Ok(())
}

fn on_example(app: &App, card: &Card, example: &Value, output: &Output) -> Result<()> {
    let (
        kind,
        Decision {
            outcome,
            reason,
            hint,
            hold,
            ..
        },
    ) = trial::on_example(app, card, example)?;
    let name = card
        .name()
        .map(|name| format!("  {name}"))
        .unwrap_or_default();
    let row = json!({
        "path": card.path, "rule": card.name(), "kind": kind, "fires": outcome.spoke(), "outcome": outcome, "reason": reason, "hint": hint,
    });
    let hint = hint.map(|hint| format!("\n  {hint}")).unwrap_or_default();
    output.row(
        &row,
        verdict(Line::new(), Cause::Engine(outcome), hold)
            .bold(name)
            .plain(hint)
            .dim(format!("\n  {reason}")),
    )
}

fn on_past(app: &App, card: &Card, limit: usize, output: &Output) -> Result<()> {
    let mut sessions = past::sessions(app);
    sessions.truncate(limit);
    if sessions.is_empty() {
        let example = format!("kibitzer note test {} --command '…'", quote(&card.id));
        output.say(format!(
            "This project has no past session to try it on. Give it an event, as in `{example}`."
        ));
        return Ok(());
    }
    let (mut events, mut tried, mut spoke) = (0, 0, 0);
    let (notes, mut patterns) = (trial::alone(card), Patterns::default());
    for past in &sessions {
        match trial::on_past(app, past, &notes, &mut patterns) {
            Ok(trial) => {
                (events, tried) = (events + trial.events, tried + 1);
                spoke += usize::from(
                    trial
                        .decisions
                        .iter()
                        .any(|(decision, _)| decision.outcome.spoke()),
                );
                print_session(past, &trial.decisions, output)?;
            }
            Err(error) => output.warn(&format!("{error:#}")),
        }
    }
    let (tried, events) = (counted(tried, "session"), counted(events, "event"));
    output.text(format!(
        "{} would have spoken in {spoke} of {tried} ({events}).",
        card.id
    ))
}

/// A person is shown each time that the note speaks, and the first silence of each kind.
fn print_session(
    past: &PastSession,
    decisions: &[(Decision, String)],
    output: &Output,
) -> Result<()> {
    let PastSession {
        host, id: session, ..
    } = past;
    if !decisions.is_empty() {
        let name = host.map(|host| format!("{host} ")).unwrap_or_default();
        output.text(
            Line::new()
                .bold(format!("{name}session {session}"))
                .dim(format!("  {}", ago(past.modified))),
        )?;
    }
    let mut shown = Vec::new();
    for (decision, event) in decisions {
        let Decision {
            cursor, outcome, ..
        } = decision;
        output.data(&json!({
            "path": decision.path, "rule": decision.rule(), "host": host, "session": session, "cursor": cursor,
            "fires": outcome.spoke(), "outcome": outcome, "reason": decision.reason, "event": event,
        }))?;
        if outcome.spoke() || !shown.contains(outcome) {
            shown.push(*outcome);
            let alike = decisions
                .iter()
                .filter(|(other, _)| other.outcome == *outcome && !outcome.spoke())
                .count();
            let more = if alike > 1 {
                format!(" (and {} more)", alike - 1)
            } else {
                String::new()
            };
            let line = verdict(
                Line::from(format!("  event {cursor}: ")),
                Cause::Engine(*outcome),
                decision.hold,
            );
            output.text(
                line.plain(format!("{more}  {event}"))
                    .dim(format!("\n    {}", decision.reason)),
            )?;
        }
    }
    Ok(())
}
