//! Triggers: patterns, written once with a note, that say when it matters.

mod literals;
mod pattern;
pub mod prefilter;
mod vet;

use serde::{Deserialize, Serialize};

pub use self::pattern::Patterns;
pub use self::vet::everyday_match;
use crate::event::{Action, Event};
use crate::redact::Redacted;
use crate::text::{cut, head, one_line};

/// How much of each text a trigger sees.
pub const TEXT_LIMIT: usize = 64 * 1024;
/// How many earlier events an `unless` sees.
pub const UNLESS_WINDOW: u64 = 30;
pub const KEYS: [&str; 7] = ["command", "path", "content", "search", "output", "prompt", "unless"];

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Trigger {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub search: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unless: Option<String>,
}

/// The kinds of event that triggers can see. The numbers are stored in catalogs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Surface {
    Command = 0,
    Edit = 1,
    Search = 2,
    Output = 3,
    Prompt = 4,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("it needs one of the keys command, path, content, search, output or prompt")]
    NoCondition,
    #[error("`{0}` and `{1}` never hold for the same event; make them two triggers")]
    Impossible(&'static str, &'static str),
    #[error("`{key}`: {cause}")]
    Pattern { key: &'static str, cause: String },
}

/// A condition that holds, with the text that it holds for.
#[derive(Debug, Clone)]
pub struct Match<'a> {
    key: &'static str,
    pattern: &'a str,
    text: &'a str,
    /// How many bytes the pattern matched.
    pub length: usize,
}

impl Trigger {
    /// Each key that must hold, with its surface and its pattern.
    fn conditions(&self) -> impl Iterator<Item = (&'static str, Surface, &str)> {
        let keys = [
            ("command", Surface::Command, &self.command),
            ("path", Surface::Edit, &self.path),
            ("content", Surface::Edit, &self.content),
            ("search", Surface::Search, &self.search),
            ("output", Surface::Output, &self.output),
            ("prompt", Surface::Prompt, &self.prompt),
        ];
        keys.into_iter().filter_map(|(key, surface, pattern)| Some((key, surface, pattern.as_deref()?)))
    }

    fn surface(&self) -> Result<Surface, Fault> {
        let mut conditions = self.conditions();
        let (first, surface, _) = conditions.next().ok_or(Fault::NoCondition)?;
        match conditions.find(|(_, other, _)| *other != surface) {
            Some((second, ..)) => Err(Fault::Impossible(first, second)),
            None => Ok(surface),
        }
    }

    /// Whether the trigger can work at all.
    pub fn check(&self) -> Result<(), Fault> {
        prefilter::Filter::of(self).map(drop)
    }

    /// The conditions' matches, if all of them hold for `event`. `unless` is not looked at.
    pub fn find<'a>(&'a self, event: &'a Event<impl AsRef<str>>, patterns: &mut Patterns) -> Option<Vec<Match<'a>>> {
        let (surface, views) = views(event)?;
        self.surface().ok().filter(|own| *own == surface)?;
        views.into_iter().find_map(|view| {
            let matches = self.conditions().map(|(key, _, pattern)| {
                let text = if key == "path" { view.path } else { view.text };
                Some(Match { key, pattern, text, length: patterns.find(pattern, text)?.len() })
            });
            matches.collect()
        })
    }

    /// The match of `unless` in the text of one event.
    pub fn veto<'a>(&'a self, text: &'a str, patterns: &mut Patterns) -> Option<Match<'a>> {
        let (pattern, text) = (self.unless.as_deref()?, head(text, TEXT_LIMIT));
        Some(Match { key: "unless", pattern, text, length: patterns.find(pattern, text)?.len() })
    }
}

impl Match<'_> {
    /// Quotes the pattern and what it matched. The text is searched again once redacted, because a match may hold
    /// too little of a secret for the redactor to know it.
    pub fn describe(&self, patterns: &mut Patterns) -> String {
        let Match { key, pattern, text, .. } = self;
        let clean = Redacted::new(text);
        match patterns.find(pattern, clean.as_str()).and_then(|span| clean.as_str().get(span)) {
            Some(found) => format!("{key} `{pattern}` matched “{}”", cut(&one_line(found), 120)),
            None => format!("{key} `{pattern}` matched text that holds a secret"),
        }
    }
}

pub fn describe(matches: &[Match<'_>], patterns: &mut Patterns) -> String {
    matches.iter().map(|each| each.describe(patterns)).collect::<Vec<_>>().join(" and ")
}

/// One thing that a whole trigger can hold for. A patch has one per file.
struct View<'a> {
    path: &'a str,
    text: &'a str,
}

fn views<'a, T: AsRef<str>>(event: &'a Event<T>) -> Option<(Surface, Vec<View<'a>>)> {
    let view = |text: &'a T| View { path: "", text: head(text.as_ref(), TEXT_LIMIT) };
    Some(match event {
        Event::Prompt { text } => (Surface::Prompt, vec![view(text)]),
        Event::ToolResult { text, .. } => (Surface::Output, vec![view(text)]),
        Event::Assistant { .. } => return None,
        Event::ToolCall { action, .. } => match action {
            Action::Shell { command } => (Surface::Command, vec![view(command)]),
            Action::Read { path: text } | Action::Grep { pattern: text, .. } => (Surface::Search, vec![view(text)]),
            Action::Edit { changes } => {
                let views = changes.iter().map(|change| View { path: view(&change.path).text, ..view(&change.new) });
                (Surface::Edit, views.collect())
            }
            Action::Other { .. } => return None,
        },
    })
}

#[cfg(test)]
mod tests;
