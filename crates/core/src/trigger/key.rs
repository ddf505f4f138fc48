//! The keys of a trigger.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Key {
    Command,
    Path,
    Content,
    Search,
    Output,
    Prompt,
    Unless,
}

impl Key {
    pub const ALL: [Key; 7] = [
        Key::Command,
        Key::Path,
        Key::Content,
        Key::Search,
        Key::Output,
        Key::Prompt,
        Key::Unless,
    ];

    /// Its name, the kind of event that it watches, and what it matches there.
    fn facts(self) -> (&'static str, Option<Surface>, &'static str) {
        use Surface::{Command, Edit, Output, Prompt, Search};
        match self {
            Key::Command => ("command", Some(Command), "A shell command about to run"),
            Key::Path => (
                "path",
                Some(Edit),
                "The path of a file about to be edited or written",
            ),
            Key::Content => ("content", Some(Edit), "The new text of that edit or write"),
            Key::Search => (
                "search",
                Some(Search),
                "A grep's pattern, or the path of a file being read",
            ),
            Key::Output => (
                "output",
                Some(Output),
                "A tool's result, such as an error message",
            ),
            Key::Prompt => ("prompt", Some(Prompt), "The user's prompt"),
            Key::Unless => (
                "unless",
                None,
                "Keeps the trigger quiet if it matches this event or a recent one: the agent \
                 already complies or knows",
            ),
        }
    }

    pub fn name(self) -> &'static str {
        self.facts().0
    }

    pub fn surface(self) -> Option<Surface> {
        self.facts().1
    }

    pub fn description(self) -> &'static str {
        self.facts().2
    }
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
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

impl Surface {
    /// What a person would call such an event.
    pub fn noun(self) -> &'static str {
        match self {
            Surface::Command => "shell command",
            Surface::Edit => "edit",
            Surface::Search => "read or grep",
            Surface::Output => "tool result",
            Surface::Prompt => "prompt",
        }
    }
}
