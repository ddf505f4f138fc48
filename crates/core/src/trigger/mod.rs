//! Triggers: patterns, written once with a note, that say when it matters.

mod key;
mod literals;
mod pattern;
pub mod prefilter;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::key::{Key, Surface};
pub use self::pattern::Patterns;
use crate::event::{Action, Event};
use crate::redact::Redacted;
use crate::text::{TEXT_LIMIT, cut, fingerprint, head, one_line, scalar};

/// How many earlier events an `unless` sees.
pub const UNLESS_WINDOW: u64 = 30;

/// Patterns that must all hold for one event.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trigger(BTreeMap<Key, String>);

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("it must be keys with patterns, such as `- command: 'git push'`")]
    NoKeys,
    #[error("`{0}` is not a trigger key; the keys are {keys}", keys = Key::ALL.iter().map(|key| key.name()).collect::<Vec<_>>().join(", "))]
    UnknownKey(String),
    #[error("`{0}` must be one pattern; put it in single quotes")]
    NoPattern(Key),
    #[error("it needs one of the keys command, path, content, search, output or prompt")]
    NoCondition,
    #[error("`{0}` and `{1}` never hold for the same event; make them two triggers")]
    Impossible(Key, Key),
    #[error("`{key}`: {cause}")]
    Pattern { key: Key, cause: String },
}

/// A condition that holds, with the text that it holds for.
#[derive(Debug, Clone)]
pub struct Match<'a> {
    key: Key,
    pattern: &'a str,
    text: &'a str,
    /// How many bytes the pattern matched.
    pub length: usize,
}

impl Trigger {
    /// Reads a trigger as a person or a model wrote it, and works out the strings that it requires.
    pub fn parse(written: &Value) -> Result<(Self, prefilter::Filter), Fault> {
        let mut trigger = Self::default();
        for (name, value) in written.as_object().ok_or(Fault::NoKeys)? {
            if value.is_null() {
                continue;
            }
            let key = Key::ALL
                .iter()
                .copied()
                .find(|key| name.eq_ignore_ascii_case(key.name()));
            let key = key.ok_or_else(|| Fault::UnknownKey(name.to_lowercase()))?;
            let pattern = scalar(value).ok_or(Fault::NoPattern(key))?;
            // In double quotes, YAML has turned a word boundary into a backspace.
            trigger
                .0
                .insert(key, pattern.trim_end_matches('\n').replace('\u{8}', "\\b"));
        }
        let filter = prefilter::Filter::of(&trigger)?;
        Ok((trigger, filter))
    }

    /// A trigger with one key.
    pub fn of(key: Key, pattern: &str) -> Self {
        Self([(key, pattern.into())].into())
    }

    pub fn get(&self, key: Key) -> Option<&str> {
        self.0.get(&key).map(String::as_str)
    }

    /// The key that says most about it, with its pattern.
    pub fn main_condition(&self) -> Option<(Key, &str)> {
        self.conditions()
            .last()
            .map(|(key, _, pattern)| (key, pattern))
    }

    /// Whether it fires before a call runs, when the call can still be held.
    pub fn can_hold(&self) -> bool {
        !matches!(self.surface(), Ok(Surface::Output | Surface::Prompt))
    }

    /// Changes when any of its patterns does.
    pub fn fingerprint(&self) -> u32 {
        fingerprint(&json!(self).to_string()) as u32
    }

    /// Each key that must hold, with its surface and its pattern.
    fn conditions(&self) -> impl Iterator<Item = (Key, Surface, &str)> {
        self.0
            .iter()
            .filter_map(|(key, pattern)| Some((*key, key.surface()?, pattern.as_str())))
    }

    pub fn surface(&self) -> Result<Surface, Fault> {
        let mut conditions = self.conditions();
        let (first, surface, _) = conditions.next().ok_or(Fault::NoCondition)?;
        match conditions.find(|(_, other, _)| *other != surface) {
            Some((second, ..)) => Err(Fault::Impossible(first, second)),
            None => Ok(surface),
        }
    }

    /// The conditions' matches, if all of them hold for `event`. `unless` is not looked at.
    pub fn find<'a>(
        &'a self,
        event: &'a Event<impl AsRef<str>>,
        patterns: &mut Patterns,
    ) -> Option<Vec<Match<'a>>> {
        let (surface, views) = views(event)?;
        self.surface().ok().filter(|own| *own == surface)?;
        views.into_iter().find_map(|view| {
            let matches = self.conditions().map(|(key, _, pattern)| {
                let text = if key == Key::Path {
                    view.path
                } else {
                    view.text
                };
                Some(Match {
                    key,
                    pattern,
                    text,
                    length: patterns.find(pattern, text)?.len(),
                })
            });
            matches.collect()
        })
    }

    /// The match of `unless` in the text of one event.
    pub fn veto<'a>(&'a self, text: &'a str, patterns: &mut Patterns) -> Option<Match<'a>> {
        let (pattern, text) = (self.get(Key::Unless)?, head(text, TEXT_LIMIT));
        Some(Match {
            key: Key::Unless,
            pattern,
            text,
            length: patterns.find(pattern, text)?.len(),
        })
    }
}

impl Match<'_> {
    /// Quotes the pattern and what it matched. The text is searched again once redacted, because a
    /// match may hold too little of a secret for the redactor to know it.
    pub fn describe(&self, patterns: &mut Patterns) -> String {
        let Match {
            key, pattern, text, ..
        } = self;
        let clean = Redacted::new(text);
        match patterns
            .find(pattern, clean.as_str())
            .and_then(|span| clean.as_str().get(span))
        {
            Some(found) => format!("{key} `{pattern}` matched “{}”", cut(&one_line(found), 120)),
            None => format!("{key} `{pattern}` matched text that holds a secret"),
        }
    }
}

pub fn describe(matches: &[Match<'_>], patterns: &mut Patterns) -> String {
    matches
        .iter()
        .map(|each| each.describe(patterns))
        .collect::<Vec<_>>()
        .join(" and ")
}

/// One thing that a whole trigger can hold for. A patch has one per file.
struct View<'a> {
    path: &'a str,
    text: &'a str,
}

fn views<'a, T: AsRef<str>>(event: &'a Event<T>) -> Option<(Surface, Vec<View<'a>>)> {
    let view = |text: &'a T| View {
        path: "",
        text: head(text.as_ref(), TEXT_LIMIT),
    };
    Some(match event {
        Event::Prompt { text } => (Surface::Prompt, vec![view(text)]),
        Event::ToolResult { text, .. } => (Surface::Output, vec![view(text)]),
        Event::Assistant { .. } => return None,
        Event::ToolCall { action, .. } => match action {
            Action::Shell { command } => (Surface::Command, vec![view(command)]),
            Action::Read { path: text } | Action::Grep { pattern: text, .. } => {
                (Surface::Search, vec![view(text)])
            }
            Action::Edit { changes } => {
                let views = changes.iter().map(|change| View {
                    path: view(&change.path).text,
                    ..view(&change.new)
                });
                (Surface::Edit, views.collect())
            }
            Action::Other { .. } => return None,
        },
    })
}

/// The kind of event that this is to a trigger, if any can see it.
pub fn surface_of(event: &Event<impl AsRef<str>>) -> Option<Surface> {
    views(event).map(|(surface, _)| surface)
}

#[cfg(test)]
mod tests;
