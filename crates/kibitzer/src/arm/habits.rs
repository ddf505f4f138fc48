//! What the project's latest sessions have really used. An instruction file says "main" and "run
//! the tests", and a rule needs the branch's name and every command that does that.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use kibitzer_core::{Action, Event, Mark, Patterns, Redacted, shell};
use kibitzer_notes::parallel::in_parallel;

use crate::app::App;
use crate::past;
use crate::past::PastSession;

const SESSIONS: usize = 40;
const WORD_BYTES: usize = 60;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Branch,
    Command,
    Tool,
}

/// Each kind, its label, and how many of it are listed.
const LISTS: [(Kind, &str, usize); 3] = [
    (Kind::Branch, "Branches", 6),
    (Kind::Command, "Commands", 70),
    (Kind::Tool, "Other tools", 20),
];

/// What two sessions or more have used, commonest first, each with their number.
pub fn of_project(app: &App) -> Redacted {
    let mut sessions = past::sessions(app);
    sessions.truncate(SESSIONS);
    let mut counts: BTreeMap<(Kind, String), usize> = BTreeMap::new();
    for habit in in_parallel(&sessions, |it| of_session(app, it))
        .into_iter()
        .flatten()
    {
        *counts.entry(habit).or_default() += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().filter(|(_, count)| *count > 1).collect();
    counts.sort_by_key(|(_, count)| Reverse(*count));
    let line = |(kind, label, most): (Kind, &str, usize)| {
        let own = counts.iter().filter(|((each, _), _)| *each == kind);
        let own = own.map(|((_, name), count)| format!("{name} ({count})"));
        let own: Vec<String> = own.take(most).collect();
        (!own.is_empty()).then(|| format!("{label}: {}\n", own.join(", ")))
    };
    Redacted::new(&String::from_iter(LISTS.into_iter().filter_map(line)))
}

/// A session that cannot be read has none. The back-test reports it.
fn of_session(app: &App, session: &PastSession) -> BTreeSet<(Kind, String)> {
    let mut habits = BTreeSet::new();
    let _ = session.play(
        app,
        &Vec::new(),
        &mut Patterns::default(),
        &mut |effects, _| {
            for (_, mark) in effects.marks {
                if let Mark::At(site) = mark {
                    habits.extend(site.branch.map(|name| (Kind::Branch, name)));
                }
            }
            for recorded in effects.events {
                let Event::ToolCall { tool, action, .. } = recorded.event else {
                    continue;
                };
                match action {
                    Action::Shell { command } => {
                        let commands = shell::commands(&command);
                        habits.extend(commands.iter().map(|it| (Kind::Command, name_of(it))));
                    }
                    Action::Other { .. } => drop(habits.insert((Kind::Tool, tool))),
                    _ => {}
                }
            }
        },
    );
    habits.retain(|(_, name)| !name.is_empty() && name.len() <= WORD_BYTES);
    habits
}

/// The program with its subcommands, such as `npm run lint`, and without paths, numbers or prose.
fn name_of(command: &shell::Command) -> String {
    let is_subcommand = |word: &&str| {
        word.starts_with(|c: char| c.is_ascii_lowercase())
            && word
                .chars()
                .all(|c| c.is_ascii_lowercase() || "-:".contains(c))
    };
    let [program, rest @ ..] = command.head();
    let words = [program]
        .into_iter()
        .chain(rest.into_iter().take_while(is_subcommand));
    words.collect::<Vec<_>>().join(" ")
}
