//! Recent tool calls: which were reported already, and which concern the memory.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::event::{Action, Event};
use crate::redact::Redacted;
use crate::shell;

/// More than any host runs in one batch.
const REMEMBERED: usize = 48;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Calls(VecDeque<Call>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Call(String, Subject, Stage);

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Subject {
    Work,
    Memory,
    /// It adds to the memory.
    Save,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Stage {
    Open,
    Done,
}

impl Calls {
    /// Some hosts report one call, or one result, through two hooks. An id that comes again in a
    /// new call, after its result, is a provider that numbers the calls of each turn afresh.
    pub fn is_repeat(&self, event: &Event) -> bool {
        let stage = |id: &String| {
            self.0
                .iter()
                .find(|call| !id.is_empty() && call.0 == *id)
                .map(|call| call.2)
        };
        match event {
            Event::ToolCall { id, .. } => stage(id) == Some(Stage::Open),
            Event::ToolResult { id, .. } => stage(id) == Some(Stage::Done),
            Event::Prompt { .. } | Event::Assistant { .. } => false,
        }
    }

    pub fn open(&mut self, id: &str, subject: Subject) {
        self.0.push_front(Call(id.into(), subject, Stage::Open));
        self.0.truncate(REMEMBERED);
    }

    pub fn close(&mut self, id: &str) -> Subject {
        if !self
            .0
            .iter()
            .any(|call| call.0 == id && call.2 == Stage::Open)
        {
            self.open(id, Subject::Work);
        }
        // Without ids, results come in the order of their calls.
        let call = self
            .0
            .iter_mut()
            .rev()
            .find(|call| call.0 == id && call.2 == Stage::Open);
        call.map_or(Subject::Work, |call| {
            call.2 = Stage::Done;
            call.1
        })
    }

    /// A call that is still open when the user speaks will get no result, and must not take a later
    /// call's.
    pub fn abandon_unnamed(&mut self) {
        self.0.retain(|call| !call.0.is_empty());
    }
}

/// The Markdown files that a call names. Kibitzer's own tools and commands take a path without its
/// extension too.
pub(super) fn named_notes(action: &Action, about_memory: bool) -> Vec<String> {
    let is_markdown = |path: &str| path.ends_with(".md") || path.ends_with(".mdc");
    let completed = |path: &str| {
        if is_markdown(path) {
            path.into()
        } else {
            format!("{path}.md")
        }
    };
    let paths: Vec<String> = match action {
        Action::Read { path } => vec![path.clone()],
        Action::Edit { changes } => changes.iter().map(|change| change.path.clone()).collect(),
        Action::Shell { command } if about_memory || command.contains(".md") => {
            let mut paths = Vec::new();
            for command in shell::commands(command) {
                let mut words = command
                    .words
                    .iter()
                    .filter(|word| !word.starts_with('-'))
                    .skip(2);
                if let ["kibitzer", "note", "add" | "show" | "edit"] = command.head() {
                    paths.extend(words.nth(1).map(|path| completed(path)));
                }
                paths.extend(command.words.into_iter().chain(command.files));
            }
            paths
        }
        Action::Other { args } if about_memory => {
            let args: serde_json::Value = serde_json::from_str(args).unwrap_or_default();
            args["path"].as_str().map(completed).into_iter().collect()
        }
        Action::Shell { .. } | Action::Grep { .. } | Action::Other { .. } => Vec::new(),
    };
    paths
        .iter()
        .filter(|path| is_markdown(path))
        .map(|path| Redacted::head(path, 1024).into())
        .collect()
}
