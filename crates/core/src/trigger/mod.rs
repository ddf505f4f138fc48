//! Triggers: each names one step, and may ask about its surroundings and what came before it.

mod key;
mod literals;
mod matching;
mod parse;
mod pattern;
pub mod prefilter;

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::json;

pub use self::key::{Key, Role, Shape, Surface};
pub use self::matching::{Match, describe};
pub use self::parse::Fault;
pub use self::pattern::Patterns;
use crate::text::fingerprint;

/// How many earlier events an `unless` sees.
pub const UNLESS_WINDOW: u64 = 30;

/// Conditions that must all hold for one step.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trigger(BTreeMap<Key, Term>);

/// A key's value, in the form in which it was written.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
enum Term {
    Text(String),
    Flag(bool),
    Texts(Vec<String>),
    Step(Trigger),
    Steps(Vec<Trigger>),
}

impl Trigger {
    /// A trigger with one key.
    pub fn of(key: Key, pattern: &str) -> Self {
        Self([(key, Term::Text(pattern.into()))].into())
    }

    pub fn has(&self, key: Key) -> bool {
        self.0.contains_key(&key)
    }

    pub fn keys(&self) -> impl Iterator<Item = Key> {
        self.0.keys().copied()
    }

    /// The key's first pattern, glob or text.
    pub fn get(&self, key: Key) -> Option<&str> {
        self.texts(key).first().map(String::as_str)
    }

    pub fn texts(&self, key: Key) -> &[String] {
        match self.0.get(&key) {
            Some(Term::Text(text)) => std::slice::from_ref(text),
            Some(Term::Texts(texts)) => texts,
            _ => &[],
        }
    }

    pub fn steps(&self, key: Key) -> &[Trigger] {
        match self.0.get(&key) {
            Some(Term::Step(step)) => std::slice::from_ref(step),
            Some(Term::Steps(steps)) => steps,
            _ => &[],
        }
    }

    fn flag(&self, key: Key) -> Option<bool> {
        match self.0.get(&key) {
            Some(Term::Flag(flag)) => Some(*flag),
            _ => None,
        }
    }

    /// The steps that a session must watch for on its behalf, at any depth, each with its key.
    pub fn watched(&self) -> Vec<(Key, &Trigger)> {
        let mut all = Vec::new();
        for key in self.keys() {
            for step in self.steps(key) {
                all.push((key, step));
                all.extend(step.watched());
            }
        }
        all
    }

    /// The key that says most about its step, with its pattern.
    pub fn main_condition(&self) -> Option<(Key, &str)> {
        let key = self.keys().filter(|key| key.surface().is_some()).last()?;
        Some((key, self.get(key).unwrap_or("true")))
    }

    pub fn surface(&self) -> Option<Surface> {
        self.keys().find_map(Key::surface)
    }

    /// Whether it fires while the agent can still be stopped, and without a model's word.
    pub fn can_hold(&self) -> bool {
        let is_late = matches!(
            self.surface(),
            Some(Surface::Output | Surface::Prompt | Surface::Says)
        );
        !is_late && !self.has(Key::Check)
    }

    /// Changes when any of its keys does.
    pub fn fingerprint(&self) -> u32 {
        fingerprint(&json!(self).to_string()) as u32
    }
}

/// Its step in a few words, such as "run `git push` with `-f`".
impl fmt::Display for Trigger {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let part = |key: Key| match self.texts(key) {
            [] => key.to_string(),
            texts => format!("{key} `{}`", texts.join("`, `")),
        };
        let own = self
            .keys()
            .filter(|key| key.role() != Role::Context && *key != Key::Of);
        formatter.write_str(&own.map(part).collect::<Vec<_>>().join(" "))
    }
}

/// The language of rules, for a person or a model who is to write one.
pub fn guide() -> String {
    let rows = |wanted: fn(Role) -> bool| -> String {
        let keys = Key::ALL.iter().filter(|key| wanted(key.role()));
        keys.map(|key| format!("- `{key}`: {}\n", key.description()))
            .collect()
    };
    include_str!("guide.md")
        .replace("{{steps}}\n", &rows(|role| matches!(role, Role::Step(_))))
        .replace(
            "{{narrowing}}\n",
            &rows(|role| matches!(role, Role::Narrows(_))),
        )
        .replace("{{context}}\n", &rows(|role| role == Role::Context))
}

#[cfg(test)]
mod tests;
