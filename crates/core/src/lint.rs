//! Finds what is wrong with a trigger that compiles. The caller decides how much each flaw matters.

use std::sync::LazyLock;

use crate::card::Card;
use crate::decision::Outcome;
use crate::event::{Action, Event};
use crate::session::Policy;
use crate::signal::Signal;
use crate::simulation::Simulation;
use crate::text::{cut, one_line};
use crate::trigger::{Key, Patterns, Trigger};

const COMMANDS: &[&str] = &[
    "",
    "ls",
    "ls -la",
    "pwd",
    "cd src",
    "cat README.md",
    "git status",
    "git diff",
    "git log",
];
const FILES: &[&str] = &[
    "",
    "src/sample.ts",
    "src/sample.py",
    "src/sample.rs",
    "pkg/sample.go",
];
const LINES: &[&str] = &[
    "",
    "return value;",
    "import os",
    "const x = 1;",
    "// a comment",
];
const SEARCHES: &[&str] = &["", "TODO", "function", "README.md"];
const OUTPUTS: &[&str] = &[
    "",
    "ok",
    "Done.",
    "error",
    "warning",
    "No such file or directory",
    "1 passed, 0 failed",
];
const PROMPTS: &[&str] = &[
    "",
    "yes",
    "continue",
    "thanks",
    "fix it",
    "please fix the bug",
    "what does this code do?",
];

/// An `unless` that matches one of these would be met within any 30 events.
const EVERYDAY_WORDS: &str = "the|and|not|yes|ok|done|true|false|error|warning|failed|passed|test|tests|fix|fixed|\
    already|instead|src|import|return|function|config|build|run|git status|1|10";

/// A mistake worth a note is rare. A trigger is noisy from this many matches, if they are also this
/// share of events.
const NOISY_MATCHES: usize = 5;

const NOISY_PERCENT: usize = 5;

/// An `unless` that matches this share of events, and this many, is hardly ever absent from the 30
/// that it sees.
const SMOTHERING_MATCHES: usize = 20;

const SMOTHERING_PERCENT: usize = 20;

/// Each message goes on from the trigger's name.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Flaw {
    #[error("matches empty text, and so every event; make it more specific")]
    MatchesEmpty,
    #[error("has an `unless` that matches empty text, so it could never fire; make it specific")]
    VetoesEmpty,
    #[error("matches everyday input such as `{}`", .0.replace('\n', ": "))]
    Everyday(String),
    #[error(
        "has marks around the pattern {0}, which would have to be in the text too; put it in plain single quotes"
    )]
    Wrapped(String),
    #[error("has an `unless` that is not specific: it matches {0}")]
    BroadVeto(String),
    #[error("would have fired on {count} of the last {total} events, such as {examples}")]
    Noisy {
        count: usize,
        total: usize,
        examples: String,
    },
}

type Sessions = Vec<Vec<Event>>;

/// The steps of a project's latest sessions, which are read only if a trigger is tried on them.
pub struct Past<'a>(LazyLock<Sessions, Box<dyn FnOnce() -> Sessions + Send + 'a>>);

impl<'a> Past<'a> {
    pub fn new(read: impl FnOnce() -> Sessions + Send + 'a) -> Self {
        Self(LazyLock::new(Box::new(read)))
    }

    pub fn none() -> Self {
        Self::new(Vec::new)
    }

    fn events(&self) -> impl Iterator<Item = &Event> {
        self.0.iter().flatten()
    }
}

/// The trigger's worst flaw, if it has any.
pub fn lint(trigger: &Trigger, past: &Past, patterns: &mut Patterns) -> Option<Flaw> {
    if let Some(pattern) = trigger
        .keys()
        .flat_map(|key| trigger.texts(key))
        .find(|it| is_wrapped(it))
    {
        return Some(Flaw::Wrapped(pattern.clone()));
    }
    match everyday_match(trigger, patterns) {
        Some(input) if input.is_empty() => Some(Flaw::MatchesEmpty),
        _ if [Key::Unless, Key::UnlessAsked]
            .iter()
            .any(|key| trigger.veto(*key, "", patterns).is_some()) =>
        {
            Some(Flaw::VetoesEmpty)
        }
        Some(input) => Some(Flaw::Everyday(input)),
        None => broad_veto(trigger, past, patterns).or_else(|| noise(trigger, past, patterns)),
    }
}

/// An example of empty or everyday input that the trigger matches, if there is one.
fn everyday_match(trigger: &Trigger, patterns: &mut Patterns) -> Option<String> {
    // An everyday step is the right moment for a rule that asks about its context.
    if [
        Key::Of,
        Key::Branch,
        Key::After,
        Key::Missing,
        Key::Never,
        Key::Check,
    ]
    .iter()
    .any(|key| trigger.has(*key))
    {
        return None;
    }
    let call = |action| Event::call("", "", action);
    let result = |text| Event::result("", "", text, false);
    let edit = |path, new| call(Action::edit(path, "", new));
    let mut events = (COMMANDS
        .iter()
        .map(|&command| call(Action::Shell { command })))
    .chain(
        FILES
            .iter()
            .flat_map(|&path| LINES.iter().map(move |&new| edit(path, new))),
    )
    .chain(SEARCHES.iter().map(|&path| call(Action::Read { path })))
    .chain(OUTPUTS.iter().map(|&text| result(text)))
    .chain(PROMPTS.iter().map(|&text| Event::Prompt { text }));
    events
        .find(|event| trigger.find(event, patterns).is_some())
        .map(|event| event.text())
}

fn broad_veto(trigger: &Trigger, past: &Past, patterns: &mut Patterns) -> Option<Flaw> {
    trigger.get(Key::Unless)?;
    let mut vetoes = |text: &str| trigger.veto(Key::Unless, text, patterns).is_some();
    if let Some(word) = EVERYDAY_WORDS.split('|').find(|word| vetoes(word)) {
        return Some(Flaw::BroadVeto(format!("`{word}`")));
    }
    let count = past.events().filter(|event| vetoes(&event.text())).count();
    let total = past.events().count();
    (count >= SMOTHERING_MATCHES && count * 100 >= total * SMOTHERING_PERCENT)
        .then(|| Flaw::BroadVeto(format!("{count} of the last {total} events")))
}

/// Plays the past with this trigger alone, and counts each match that no `unless` vetoes.
fn noise(trigger: &Trigger, past: &Past, patterns: &mut Patterns) -> Option<Flaw> {
    let notes = vec![Card {
        triggers: vec![trigger.clone()],
        ..Card::default()
    }];
    let mut fired = Vec::new();
    for events in past.0.iter() {
        let mut simulation = Simulation::new(0, Policy::default(), &notes, patterns);
        for event in events {
            let played = simulation.play(Signal::Event(event.clone()));
            if played
                .decisions()
                .any(|decision| decision.outcome != Outcome::Vetoed)
            {
                fired.push(event);
            }
        }
    }
    let (count, total) = (fired.len(), past.events().count());
    if count < NOISY_MATCHES || count * 100 < total * NOISY_PERCENT {
        return None;
    }
    let mut examples = Vec::new();
    for event in fired {
        let example = format!("`{}`", matching_part(trigger, event, patterns));
        if examples.len() < 3 && !examples.contains(&example) {
            examples.push(example);
        }
    }
    Some(Flaw::Noisy {
        count,
        total,
        examples: examples.join(", "),
    })
}

/// The event's text from shortly before the match, which may be far down a long result.
fn matching_part(trigger: &Trigger, event: &Event, patterns: &mut Patterns) -> String {
    let text = event.text();
    let found = trigger
        .main_condition()
        .and_then(|(_, pattern)| patterns.find(pattern, &text));
    let start = text.floor_char_boundary(found.map_or(0, |span| span.start).saturating_sub(30));
    format!(
        "{}{}",
        if start > 0 { "…" } else { "" },
        cut(&one_line(&text[start..]), 80)
    )
}

/// Whether a pattern stands in quotes that YAML does not know, or in another language's slashes.
fn is_wrapped(pattern: &str) -> bool {
    let is_quoted = [('‘', '’'), ('“', '”'), ('`', '`'), ('«', '»')]
        .iter()
        .any(|(open, close)| pattern.starts_with(*open) && pattern.ends_with(*close));
    let slashed = pattern
        .strip_prefix('/')
        .and_then(|rest| rest.rsplit_once('/'));
    is_quoted
        || slashed.is_some_and(|(inner, flags)| {
            flags.chars().all(|flag| "gimsu".contains(flag))
                && (flags.contains('i') || inner.contains([' ', '\\']))
        })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn trigger(keys: serde_json::Value) -> Trigger {
        Trigger::parse(&keys).unwrap().0
    }

    #[test]
    fn everyday_input_is_found_and_specific_triggers_pass() {
        let example = |keys| everyday_match(&trigger(keys), &mut Patterns::default());
        assert_eq!(example(json!({"output": "x*"})).as_deref(), Some(""));
        assert_eq!(
            example(json!({"command": "git"})).as_deref(),
            Some("git status")
        );
        assert_eq!(
            example(json!({"path": r"\.py$"})).as_deref(),
            Some("src/sample.py")
        );
        assert_eq!(
            example(json!({"path": r"\.py$", "content": "utcnow"})),
            None
        );
    }

    #[test]
    fn the_back_test_honours_an_unless_that_matched_earlier() {
        let prompt = |text: &str| Event::Prompt { text: text.into() };
        let past =
            Past::new(|| vec![[vec![prompt("migrated")], vec![prompt("deploy"); 9]].concat()]);
        let flaw = |keys| lint(&trigger(keys), &past, &mut Patterns::default());
        assert!(matches!(
            flaw(json!({"prompt": "deploy"})),
            Some(Flaw::Noisy {
                count: 9,
                total: 10,
                ..
            })
        ));
        assert_eq!(
            flaw(json!({"prompt": "deploy", "unless": "migrated"})),
            None
        );
    }
}
