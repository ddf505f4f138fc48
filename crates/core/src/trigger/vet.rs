//! Catches triggers that would fire on almost any day's work.

use super::{Patterns, Trigger};
use crate::event::{Action, Change, Event};

const COMMANDS: &[&str] = &["", "ls", "ls -la", "pwd", "cd src", "cat README.md", "git status", "git diff", "git log"];
const FILES: &[&str] = &["", "src/sample.ts", "src/sample.py", "src/sample.rs", "pkg/sample.go"];
const LINES: &[&str] = &["", "return value;", "import os", "const x = 1;", "// a comment"];
const SEARCHES: &[&str] = &["", "TODO", "function", "README.md"];
const OUTPUTS: &[&str] = &["", "ok", "Done.", "error", "warning", "No such file or directory", "1 passed, 0 failed"];
const PROMPTS: &[&str] = &["", "yes", "continue", "thanks", "fix it", "please fix the bug", "what does this code do?"];

/// An example of empty or everyday input that the trigger matches, if there is one.
pub fn everyday_match(trigger: &Trigger, patterns: &mut Patterns) -> Option<String> {
    let call = |action| Event::ToolCall { id: String::new(), tool: String::new(), action, summary: None };
    let result = |text| Event::ToolResult { id: String::new(), tool: String::new(), text, is_error: false };
    let edit = |path, new| call(Action::Edit { changes: vec![Change { path, old: "", new }] });
    let mut events = (COMMANDS.iter().map(|&command| call(Action::Shell { command })))
        .chain(FILES.iter().flat_map(|&path| LINES.iter().map(move |&new| edit(path, new))))
        .chain(SEARCHES.iter().map(|&path| call(Action::Read { path })))
        .chain(OUTPUTS.iter().map(|&text| result(text)))
        .chain(PROMPTS.iter().map(|&text| Event::Prompt { text }));
    events.find(|event| trigger.find(event, patterns).is_some()).map(|event| event.text())
}
