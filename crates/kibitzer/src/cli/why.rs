//! `kibitzer why`, and the printing that `replay --why` shares with it.

use std::collections::{BTreeMap, HashMap};

use anstyle::AnsiColor;
use anyhow::Result;
use kibitzer_core::shell::quote;
use kibitzer_core::{Cursor, Hold, Outcome};
use kibitzer_notes::Catalog;
use serde_json::json;

use super::output::{Line, Output, counted};
use crate::app::App;
use crate::inspect::explain;
use crate::inspect::explain::{Cause, Explanation};
use crate::inspect::log::SessionLog;
use crate::record::recording::{Recording, no_session};

/// How many silent notes of each kind a person is shown, unless they ask for all.
const SHOWN: usize = 5;
/// The same for silences that the engine decided on, which say more.
const DECIDED_SHOWN: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// Explain this note or rule alone
    path: Option<String>,
    /// The session's id, or the start of it [default: the project's latest]
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Give the reason for every silent note, however many there are
    #[arg(long)]
    all: bool,
}

pub fn run(app: &App, args: &Args, output: &Output) -> Result<()> {
    let Some(recording) = Recording::choose(app, args.session.as_deref())? else {
        output.say(no_session(app));
        return Ok(());
    };
    let log = SessionLog::of(&recording, app)?;
    let catalog = Catalog::recent(app.library())?;
    let mut entries = catalog.entries()?;
    let named = args
        .path
        .as_deref()
        .map(|name| id_of(name, &catalog, &log))
        .transpose()?;
    let is_named = |id: &String| {
        named
            .as_ref()
            .is_none_or(|named| named == id || named == kibitzer_core::rule::split_id(id).0)
    };
    entries = entries
        .iter()
        .flat_map(kibitzer_notes::Entry::by_rule)
        .filter(|entry| is_named(&entry.card.id))
        .collect();
    let mut rows = explain::all(app, &log, &entries);
    rows.retain(|row| is_named(&row.id));

    output.text(
        Line::new()
            .bold(&log.title)
            .dim(format!("  {}", counted(log.events.len(), "event"))),
    )?;
    print(&rows, None, args.all, output)?;
    if let Some((cursor, error)) = log
        .wakes()
        .filter_map(|(at, wake)| Some((at, wake.error.as_ref()?)))
        .last()
    {
        output.warn(&format!("the judge failed at event {cursor}: {error}"));
    }
    let subagents = recording.subagents(app);
    if let Some(latest) = subagents.first() {
        let count = counted(subagents.len(), "subagent");
        output.say(format!(
            "It had {count}, explained apart: the latest by `kibitzer why --session {latest}`."
        ));
    }
    if rows.is_empty() {
        output.say("There are no notes yet; `kibitzer note add --help` shows how to save one.");
    } else if let Some(spoken) = rows
        .iter()
        .rfind(|row| row.outcome.spoke())
        .filter(|_| !output.json)
        && entries
            .iter()
            .any(|entry| entry.card.id == spoken.id && !entry.card.muted)
    {
        output.say(Line::new().dim(format!(
            "Not useful? `kibitzer mute {}` silences it.",
            quote(&spoken.id)
        )));
    }
    Ok(())
}

/// A note that has been removed since can still be asked about.
fn id_of(name: &str, catalog: &Catalog, log: &SessionLog) -> Result<String> {
    catalog
        .find_rule(name)
        .map(|entry| entry.card.id)
        .or_else(|error| {
            let is_it = |path: &str| path == name || path.strip_suffix(".md") == Some(name);
            log.decisions()
                .find(|it| is_it(&it.id) || is_it(&it.path))
                .map(|it| it.id.clone())
                .ok_or(error)
        })
}

/// JSON has every row. For a person, repeats are folded and, unless `in_full`, long lists of
/// silences are cut short.
pub fn print(
    rows: &[Explanation],
    file: Option<&str>,
    in_full: bool,
    output: &Output,
) -> Result<()> {
    if output.json {
        return rows.iter().try_for_each(|row| {
            let mut json = json!(row);
            if let Some(file) = file {
                json["file"] = json!(file);
            }
            output.data(&json)
        });
    }
    let mut cursors: HashMap<(&str, Cause), Vec<Cursor>> = HashMap::new();
    rows.iter().for_each(|row| {
        cursors
            .entry((&row.id, row.outcome))
            .or_default()
            .push(row.cursor)
    });
    let mut shown = HashMap::<Cause, usize>::new();
    let mut left_out = BTreeMap::<Cause, usize>::new();
    for row in rows {
        let repeats = cursors.remove(&(row.id.as_str(), row.outcome));
        if row.outcome.spoke() {
            output.text(line(row))?;
        } else if let Some(repeats) = repeats {
            let count = shown.entry(row.outcome).or_default();
            *count += 1;
            if in_full
                || *count
                    <= if row.by.is_some() {
                        DECIDED_SHOWN
                    } else {
                        SHOWN
                    }
            {
                output.text(line(row).dim(again(&repeats)))?;
            } else {
                *left_out.entry(row.outcome).or_default() += 1;
            }
        }
    }
    let rest: Vec<String> = left_out
        .iter()
        .map(|(cause, count)| format!("{count} {}", cause.label()))
        .collect();
    if rest.is_empty() {
        return Ok(());
    }
    output.text(format!(
        "  More silent notes: {}. `kibitzer why PATH` explains one, and --all each.",
        rest.join(", ")
    ))
}

fn again(cursors: &[Cursor]) -> String {
    match cursors {
        [] | [_] => String::new(),
        [_, second] => format!(" (again at event {second})"),
        [_, .., last] => format!(
            " ({} more times, the last at event {last})",
            cursors.len() - 1
        ),
    }
}

fn line(row: &Explanation) -> Line {
    let place = if row.is_at_event() {
        format!("  event {}: ", row.cursor)
    } else {
        "  ".into()
    };
    let line = verdict(Line::from(place), row.outcome, row.hold);
    let hint = row
        .hint
        .as_ref()
        .map(|hint| format!("\n    {hint}"))
        .unwrap_or_default();
    let delivery = match row.delivered {
        Some(cursor) => format!("; delivered with event {cursor}"),
        None if row.outcome == Cause::Engine(Outcome::Nudged) => "; not delivered".into(),
        None => String::new(),
    };
    line.plain("  ")
        .bold(&row.id)
        .plain(hint)
        .dim(format!("\n    {}{delivery}", row.reason))
}

/// Adds the outcome to a line.
pub fn verdict(line: Line, outcome: Cause, hold: Hold) -> Line {
    match outcome {
        Cause::Engine(Outcome::Held) if hold == Hold::Always => {
            line.coloured(AnsiColor::Magenta, "✦ refused the call")
        }
        Cause::Engine(Outcome::Held) if hold == Hold::Ask => {
            line.coloured(AnsiColor::Magenta, "✦ asked the user")
        }
        Cause::Engine(Outcome::Held) => line.coloured(AnsiColor::Magenta, "✦ held the call once"),
        Cause::Engine(Outcome::Nudged) => line.coloured(AnsiColor::Magenta, "✦ nudged"),
        silence => line.coloured(AnsiColor::Yellow, silence.label()),
    }
}
