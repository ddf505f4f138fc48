//! What an event gives the planner to search with.

use std::collections::HashSet;

use kibitzer_core::text::head;
use kibitzer_core::{Action, Change, Event};

/// Long text is read at both ends: a log puts its verdict last, and so may a prompt after a paste.
const HEAD_BYTES: usize = 2000;
const TAIL_BYTES: usize = 1000;

#[derive(Debug, PartialEq)]
pub struct Step {
    pub text: String,
    pub kind: Kind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The agent is being directed, is changing something, or has hit a failure.
    Decisive,
    /// A call's ordinary output.
    Output,
    /// The agent is looking around, and no note could change that step.
    Reading,
}

impl Step {
    /// None for the agent's own talk, which the action that follows repeats.
    pub fn of(event: &Event<impl AsRef<str>>) -> Option<Step> {
        let (text, kind) = match event {
            Event::Assistant { .. } => return None,
            Event::ToolCall {
                action: Action::Edit { changes },
                ..
            } => (changes.iter().map(added).collect(), Kind::Decisive),
            Event::ToolCall {
                action: Action::Read { .. } | Action::Grep { .. },
                ..
            } => (event.text(), Kind::Reading),
            Event::Prompt { .. } | Event::ToolCall { .. } => (event.text(), Kind::Decisive),
            Event::ToolResult { is_error: true, .. } => (event.text(), Kind::Decisive),
            Event::ToolResult { .. } => (event.text(), Kind::Output),
        };
        Some(Step {
            text: ends(text),
            kind,
        })
    }
}

/// The path and the new lines, without the context that only anchors the edit. For a pure removal,
/// the old text.
fn added(change: &Change<impl AsRef<str>>) -> String {
    let old: HashSet<&str> = change.old.as_ref().lines().map(str::trim).collect();
    let new = change.new.as_ref().lines().map(str::trim);
    let lines: Vec<&str> = new
        .filter(|line| !line.is_empty() && !old.contains(line))
        .collect();
    let text = if lines.is_empty() {
        change.old.as_ref().to_owned()
    } else {
        lines.join("\n")
    };
    format!("{}\n{text}\n", change.path.as_ref())
}

fn ends(text: String) -> String {
    if text.len() <= HEAD_BYTES + TAIL_BYTES {
        return text;
    }
    format!(
        "{}\n{}",
        head(&text, HEAD_BYTES),
        &text[text.ceil_char_boundary(text.len() - TAIL_BYTES)..]
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_is_what_it_changes() {
        assert_eq!(
            added(&Change {
                path: "a.rs",
                old: "keep\nold",
                new: "  keep\nnew"
            }),
            "a.rs\nnew\n"
        );
        assert_eq!(
            added(&Change {
                path: "a.rs",
                old: "guard()",
                new: ""
            }),
            "a.rs\nguard()\n"
        );
    }

    #[test]
    fn a_long_log_keeps_its_last_line() {
        let text = ends(format!("first {} last", "é".repeat(9000)));
        assert!(
            text.starts_with("first")
                && text.ends_with("last")
                && text.len() <= HEAD_BYTES + TAIL_BYTES + 1
        );
    }
}
