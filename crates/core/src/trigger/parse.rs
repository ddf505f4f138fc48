//! Reads a trigger as a person or a model wrote it.

use serde_json::Value;

use super::prefilter::Filter;
use super::{Key, Role, Shape, Term, Trigger};
use crate::text::scalar;

const MAX_NESTING: usize = 3;
const MAX_WATCHED: usize = 30;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("it must be keys with patterns, such as `- run: git push`")]
    NoKeys,
    #[error("`{0}` is not a trigger key; the keys are {keys}", keys = names(|_| true))]
    UnknownKey(String),
    #[error("`{0}` must be {shape}", shape = wanted(*.0))]
    WrongShape(Key),
    #[error("it needs one of the keys {}", names(|key| key.surface().is_some()))]
    NoCondition,
    #[error(
        "`{0}` and `{1}` never hold for the same event; make them two triggers, or put one under `after`"
    )]
    Impossible(Key, Key),
    #[error("`{0}` only narrows `{1}`; add that, or take it out")]
    NothingToNarrow(Key, Key),
    #[error("`{0}` cannot stand inside another step; move it up to the trigger")]
    NotInside(Key),
    #[error("steps go more than {MAX_NESTING} deep, or are more than {MAX_WATCHED}; simplify it")]
    TooLarge,
    #[error("`{key}`: {cause}")]
    Pattern { key: Key, cause: String },
}

fn names(is_wanted: fn(&Key) -> bool) -> String {
    let keys = Key::ALL.iter().filter(|key| is_wanted(key));
    keys.map(|key| key.name()).collect::<Vec<_>>().join(", ")
}

fn wanted(key: Key) -> &'static str {
    match key.shape() {
        Shape::Pattern => "one pattern; put it in single quotes",
        Shape::Patterns => "a pattern or a list of them; put each in single quotes",
        Shape::Globs => "a glob or a list of them; put each in single quotes",
        Shape::Flag => "true or false",
        Shape::FlagOrPattern => "true, or a pattern",
        Shape::Steps => "a step such as `{run: make lint}`, or a list of steps",
        Shape::Text => "a question",
    }
}

impl Trigger {
    /// The trigger, with the filters of its own step and of each that it watches for.
    pub fn parse(written: &Value) -> Result<(Self, Vec<Filter>), Fault> {
        let trigger = Self::read(written, 0)?;
        let watched = trigger.watched();
        if watched.len() > MAX_WATCHED {
            return Err(Fault::TooLarge);
        }
        let steps = [&trigger]
            .into_iter()
            .chain(watched.into_iter().map(|(_, step)| step));
        let filters = steps.map(Filter::of).collect::<Result<_, _>>()?;
        Ok((trigger, filters))
    }

    fn read(written: &Value, depth: usize) -> Result<Self, Fault> {
        if depth > MAX_NESTING {
            return Err(Fault::TooLarge);
        }
        let mut trigger = Self::default();
        for (name, value) in written.as_object().ok_or(Fault::NoKeys)? {
            if value.is_null() {
                continue;
            }
            let key = Key::ALL
                .iter()
                .find(|key| name.eq_ignore_ascii_case(key.name()));
            let key = *key.ok_or_else(|| Fault::UnknownKey(name.to_lowercase()))?;
            if depth > 0 && key == Key::Check {
                return Err(Fault::NotInside(key));
            }
            trigger.0.insert(key, term(key, value, depth)?);
        }
        let first = trigger.keys().find(|key| key.surface().is_some());
        let first = first.ok_or(Fault::NoCondition)?;
        for key in trigger.keys() {
            match key.role() {
                Role::Step(surface) if first.surface() != Some(surface) => {
                    return Err(Fault::Impossible(first, key));
                }
                Role::Narrows(steps) if !steps.iter().any(|step| trigger.has(*step)) => {
                    return Err(Fault::NothingToNarrow(key, steps[0]));
                }
                _ => {}
            }
        }
        Ok(trigger)
    }
}

fn term(key: Key, value: &Value, depth: usize) -> Result<Term, Fault> {
    let wrong = Fault::WrongShape(key);
    let text = |value: &Value| {
        // In double quotes, YAML has turned a word boundary into a backspace.
        let text = scalar(value)
            .ok_or(wrong.clone())?
            .trim_end_matches('\n')
            .replace('\u{8}', "\\b");
        match mistaken_syntax(key, &text) {
            Some(cause) => Err(Fault::Pattern {
                key,
                cause: cause.into(),
            }),
            None => Ok(text),
        }
    };
    let flag = scalar(value).and_then(|text| text.to_lowercase().parse::<bool>().ok());
    match (key.shape(), value) {
        (_, Value::Array(items)) if items.is_empty() => Err(wrong),
        (Shape::Flag, _) => flag.map(Term::Flag).ok_or(wrong),
        (Shape::FlagOrPattern, _) if flag == Some(false) => Err(wrong),
        (Shape::FlagOrPattern, _) if flag == Some(true) => Ok(Term::Flag(true)),
        (Shape::Steps, Value::Object(_)) => Trigger::read(value, depth + 1).map(Term::Step),
        (Shape::Steps, Value::Array(steps)) => {
            let steps = steps.iter().map(|step| Trigger::read(step, depth + 1));
            steps.collect::<Result<_, _>>().map(Term::Steps)
        }
        (Shape::Steps, _) => Err(wrong),
        (Shape::Patterns | Shape::Globs, Value::Array(items)) => items
            .iter()
            .map(text)
            .collect::<Result<_, _>>()
            .map(Term::Texts),
        _ => text(value).map(Term::Text),
    }
}

/// The fix, if a glob stands where a pattern belongs or the reverse. Either would be valid and
/// match nothing.
fn mistaken_syntax(key: Key, text: &str) -> Option<&'static str> {
    let has = |parts: &[&str]| parts.iter().any(|part| text.contains(part));
    if key.shape() == Shape::Globs {
        let is_pattern =
            text.starts_with('^') || text.ends_with('$') || has(&["\\.", "\\w", "\\d", "|", ".+"]);
        return is_pattern.then_some(
            "this takes a glob, not a regular expression; write it like `src/**/*.{ts,tsx}`",
        );
    }
    let has_extension = text
        .split("/*.")
        .skip(1)
        .any(|rest| rest.starts_with(char::is_alphabetic));
    let is_folder = matches!(key, Key::Branch | Key::Except) && text.ends_with("/*");
    let is_glob = text.starts_with('*')
        || (!key.is_raw() && (has(&["**/", "/**"]) || has_extension || is_folder));
    (is_glob && key.shape() != Shape::Text).then_some("this takes a regular expression, not a glob; write `.*` for `*`, or use `edit` or `read` for files")
}
