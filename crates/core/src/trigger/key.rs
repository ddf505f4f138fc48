//! The keys of a trigger.

use serde::{Deserialize, Serialize};

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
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
    pub const ALL: &[Key] = <Key as strum::VariantArray>::VARIANTS;

    /// The kind of event that it watches, and what it matches there.
    fn facts(self) -> (Option<Surface>, &'static str) {
        use Surface::*;
        match self {
            Key::Command => (Some(Command), "A shell command about to run"),
            Key::Path => (
                Some(Edit),
                "The path of a file about to be edited or written",
            ),
            Key::Content => (Some(Edit), "The new text of that edit or write"),
            Key::Search => (
                Some(Search),
                "A grep's pattern, or the path of a file being read",
            ),
            Key::Output => (Some(Output), "A tool's result, such as an error message"),
            Key::Prompt => (Some(Prompt), "The user's prompt"),
            Key::Unless => (
                None,
                "Keeps the trigger quiet if it matches this event or a recent one: the agent \
                 already complies or knows",
            ),
        }
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn surface(self) -> Option<Surface> {
        self.facts().0
    }

    pub fn description(self) -> &'static str {
        self.facts().1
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
