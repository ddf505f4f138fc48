//! What happens in a session, in a form that no host owns.

use serde::{Deserialize, Serialize};

use crate::redact::Redacted;
use crate::text::TEXT_LIMIT;

/// An event's 1-based position in its session.
pub type Cursor = u64;

/// One step of a conversation. `T` is the text type: `String` as a host sent it, `Redacted` once it
/// may be kept.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Event<T = String> {
    Prompt {
        text: T,
    },
    Assistant {
        text: T,
    },
    /// `id` pairs a call with its result, and is empty where the source has none.
    ToolCall {
        id: String,
        tool: String,
        action: Action<T>,
        summary: Option<T>,
        /// The folder that the call names for its shell.
        #[serde(default = "Option::default", skip_serializing_if = "Option::is_none")]
        folder: Option<T>,
    },
    ToolResult {
        id: String,
        tool: String,
        text: T,
        is_error: bool,
    },
}

/// What a tool call does, whatever the host calls the tool.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "does", rename_all = "snake_case")]
pub enum Action<T = String> {
    Shell {
        command: T,
    },
    Read {
        path: T,
    },
    Grep {
        pattern: T,
        path: T,
    },
    /// An edit, a write, a multi-edit or a patch.
    Edit {
        changes: Vec<Change<T>>,
    },
    Other {
        args: T,
    },
}

/// New text for one file. `old` is empty for a write.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change<T = String> {
    pub path: T,
    pub old: T,
    pub new: T,
}

impl<T> Event<T> {
    pub fn call(id: &str, tool: &str, action: Action<T>) -> Self {
        Event::ToolCall {
            id: id.into(),
            tool: tool.into(),
            action,
            summary: None,
            folder: None,
        }
    }

    pub fn result(id: &str, tool: &str, text: T, is_error: bool) -> Self {
        Event::ToolResult {
            id: id.into(),
            tool: tool.into(),
            text,
            is_error,
        }
    }
}

impl<T> Action<T> {
    /// An edit of one file.
    pub fn edit(path: T, old: T, new: T) -> Self {
        Action::Edit {
            changes: vec![Change { path, old, new }],
        }
    }
}

impl<T: AsRef<str>> Event<T> {
    /// The name used in transcripts and envelopes.
    pub fn kind(&self) -> &'static str {
        match self {
            Event::Prompt { .. } => "prompt",
            Event::Assistant { .. } => "assistant",
            Event::ToolCall { .. } => "tool_call",
            Event::ToolResult { .. } => "tool_result",
        }
    }

    pub fn tool(&self) -> Option<&str> {
        match self {
            Event::ToolCall { tool, .. } | Event::ToolResult { tool, .. } => Some(tool),
            Event::Prompt { .. } | Event::Assistant { .. } => None,
        }
    }

    /// The event's text, one field per line. Text that an edit removes is left out.
    pub fn text(&self) -> String {
        match self {
            Event::Prompt { text } | Event::Assistant { text } | Event::ToolResult { text, .. } => {
                text.as_ref().into()
            }
            Event::ToolCall { action, .. } => action.fields().join("\n"),
        }
    }

    /// The same event with each piece of text passed through `change`.
    pub fn map<U>(&self, mut change: impl FnMut(&str) -> U) -> Event<U> {
        let mut change = |text: &T| change(text.as_ref());
        match self {
            Event::Prompt { text } => Event::Prompt { text: change(text) },
            Event::Assistant { text } => Event::Assistant { text: change(text) },
            Event::ToolCall {
                id,
                tool,
                action,
                summary,
                folder,
            } => Event::ToolCall {
                id: id.clone(),
                tool: tool.clone(),
                action: action.map(&mut change),
                summary: summary.as_ref().map(&mut change),
                folder: folder.as_ref().map(change),
            },
            Event::ToolResult {
                id,
                tool,
                text,
                is_error,
            } => Event::result(id, tool, change(text), *is_error),
        }
    }
}

impl<T: AsRef<str>> Action<T> {
    fn fields(&self) -> Vec<&str> {
        let fields = match self {
            Action::Shell { command: text }
            | Action::Read { path: text }
            | Action::Other { args: text } => vec![text],
            Action::Grep { pattern, path } => vec![pattern, path],
            Action::Edit { changes } => changes
                .iter()
                .flat_map(|change| [&change.path, &change.new])
                .collect(),
        };
        fields
            .into_iter()
            .map(AsRef::as_ref)
            .filter(|field| !field.is_empty())
            .collect()
    }

    fn map<U>(&self, change: &mut impl FnMut(&T) -> U) -> Action<U> {
        match self {
            Action::Shell { command } => Action::Shell {
                command: change(command),
            },
            Action::Read { path } => Action::Read { path: change(path) },
            Action::Grep { pattern, path } => Action::Grep {
                pattern: change(pattern),
                path: change(path),
            },
            Action::Edit { changes } => Action::Edit {
                changes: changes
                    .iter()
                    .map(|each| Change {
                        path: change(&each.path),
                        old: change(&each.old),
                        new: change(&each.new),
                    })
                    .collect(),
            },
            Action::Other { args } => Action::Other { args: change(args) },
        }
    }
}

/// An event with its place in the session, without injected blocks.
#[derive(Debug, Clone, PartialEq)]
pub struct Recorded<T = Redacted> {
    pub cursor: Cursor,
    pub event: Event<T>,
    /// It reads or writes notes, or repeats Kibitzer's words, and so must feed no trigger, query or
    /// backend.
    pub about_memory: bool,
}

impl Recorded<String> {
    pub fn redacted(&self) -> Recorded {
        let event = self.event.map(|text| Redacted::head(text, TEXT_LIMIT));
        Recorded {
            cursor: self.cursor,
            event,
            about_memory: self.about_memory,
        }
    }
}

/// Where a step happens. What is not known is `None`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Site {
    /// The shell's folder, relative to the project if it is inside. The top is empty.
    pub cwd: String,
    pub branch: Option<String>,
}
