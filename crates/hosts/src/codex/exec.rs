//! Codex's tool calls in a saved session, as its hooks report them: the calls inside an `exec`
//! script one by one, and output without the header that the model gets.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::script;
use super::script::Call;
use crate::transcript::content::{Content, Emit, OpenCalls};

const SHELL: &str = "Bash";
const PATCH: &str = "apply_patch";
const SHELL_TOOLS: &[&str] = &[
    "exec_command",
    "shell",
    "shell_command",
    "local_shell",
    "container.exec",
];
const OUTPUT_HEADERS: &[&str] = &["Chunk ID:", "Wall time", "Exit code:", "Script "];

/// Codex's record of a finished step.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Item {
    #[serde(rename = "type")]
    pub kind: String,
    id: String,
    status: Option<String>,
    command: Vec<String>,
    #[serde(alias = "stdout")]
    output: Option<String>,
    aggregated_output: Option<String>,
    changes: Map<String, Value>,
    server: String,
    tool: String,
    arguments: Value,
    result: Option<McpResult>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct McpResult {
    content: Content,
}

struct Script {
    id: String,
    source: String,
    /// What the source spells out and no item has reported yet.
    unreported: Vec<Call>,
    has_items: bool,
}

#[derive(Default)]
pub struct Calls {
    open: OpenCalls,
    scripts: Vec<Script>,
    /// Commands that were taken from a script's source, and whose item may still come.
    running: Vec<String>,
}

impl Calls {
    pub fn call(&mut self, id: String, tool: String, args: Value, emit: Emit) {
        match args {
            Value::String(source) if tool == "exec" => {
                self.scripts.push(Script {
                    id,
                    unreported: script::calls(&source),
                    source,
                    has_items: false,
                });
            }
            Value::String(patch) if tool == PATCH => self.known(id, Call::Patch(patch), emit),
            _ if SHELL_TOOLS.contains(&tool.as_str()) => {
                self.open.call(id, SHELL.into(), &args, emit)
            }
            _ => self.open.call(id, tool, &args, emit),
        }
    }

    pub fn output(&mut self, id: String, output: String, emit: Emit) {
        let (text, failed) = bare(output);
        let Some(at) = self.scripts.iter().position(|script| script.id == id) else {
            return self.open.result(id, text, failed, emit);
        };
        let Script {
            source,
            mut unreported,
            has_items,
            ..
        } = self.scripts.remove(at);
        if unreported.is_empty() && !has_items {
            self.open.call(
                id.clone(),
                "exec".into(),
                &json!({ "script": source }),
                emit,
            );
        } else if unreported.is_empty() {
            return;
        } else if failed {
            // The call that threw, a blocked one for instance, was the last to be tried.
            unreported.truncate(1);
        }
        for call in unreported {
            if let (Call::Shell(command), false) = (&call, failed) {
                self.running.push(command.clone());
            }
            self.known(id.clone(), call, emit);
        }
        self.open.result(id, text, failed, emit);
    }

    /// Only items tell what a script really ran, computed commands included. A direct call has
    /// records of its own.
    pub fn item(&mut self, item: Item, emit: Emit) {
        if !item.id.starts_with("exec-") {
            return;
        }
        let id = item.id.clone();
        let mut output = item.aggregated_output.or(item.output);
        match item.kind.as_str() {
            "CommandExecution" => {
                let command = item.command.into_iter().next_back().unwrap_or_default();
                if let Some(at) = self.running.iter().position(|running| *running == command) {
                    self.running.swap_remove(at);
                    self.open.reopen(id.clone(), SHELL);
                } else {
                    let call = Call::Shell(command);
                    self.claim(|spelled| *spelled == call);
                    self.known(id.clone(), call, emit);
                }
            }
            "FileChange" => {
                let spelled = self.claim(|call| match call {
                    Call::Patch(_) => true,
                    Call::Shell(command) => command.contains("*** Begin Patch"),
                });
                self.known(
                    id.clone(),
                    spelled.unwrap_or_else(|| Call::Patch(patch(&item.changes))),
                    emit,
                );
            }
            "McpToolCall" => {
                self.claim(|_| false);
                self.open.call(
                    id.clone(),
                    format!("mcp__{}__{}", item.server, item.tool),
                    &item.arguments,
                    emit,
                );
                output = item.result.map(|mut result| result.content.take_text());
            }
            _ => return,
        }
        self.open.result(
            id,
            output.unwrap_or_default(),
            item.status.as_deref() == Some("failed"),
            emit,
        );
    }

    /// Gives up the scripts that never returned.
    pub fn end_turn(&mut self, emit: Emit) {
        let Self { scripts, .. } = std::mem::take(self);
        for Script { id, unreported, .. } in scripts {
            unreported
                .into_iter()
                .for_each(|call| Self::default().known(id.clone(), call, emit));
        }
    }

    /// Notes that the running script has an item, and takes the call in its source that the item
    /// reports.
    fn claim(&mut self, is_it: impl Fn(&Call) -> bool) -> Option<Call> {
        let script = self.scripts.first_mut()?;
        script.has_items = true;
        script
            .unreported
            .iter()
            .position(is_it)
            .map(|at| script.unreported.remove(at))
    }

    fn known(&mut self, id: String, call: Call, emit: Emit) {
        let (tool, command) = match call {
            Call::Shell(command) => (SHELL, command),
            Call::Patch(patch) => (PATCH, patch),
        };
        self.open
            .call(id, tool.into(), &json!({ "command": command }), emit);
    }
}

/// The patch that would make `changes`.
fn patch(changes: &Map<String, Value>) -> String {
    let file = |(path, change): (&String, &Value)| match (
        change["type"].as_str(),
        change["content"].as_str(),
    ) {
        (Some("add"), Some(content)) => format!(
            "*** Add File: {path}\n+{}\n",
            content.trim_end().replace('\n', "\n+")
        ),
        (Some("delete"), _) => format!("*** Delete File: {path}\n"),
        _ => format!(
            "*** Update File: {path}\n{}\n",
            change["unified_diff"]
                .as_str()
                .unwrap_or_default()
                .trim_end()
        ),
    };
    format!(
        "*** Begin Patch\n{}*** End Patch",
        changes.iter().map(file).collect::<String>()
    )
}

/// A tool's own output, and whether it failed.
fn bare(output: String) -> (String, bool) {
    #[derive(Deserialize)]
    struct Wrapped {
        output: String,
        metadata: Value,
    }
    if let Ok(Wrapped { output, metadata }) = serde_json::from_str(&output) {
        return (
            output,
            metadata["exit_code"].as_i64().is_some_and(|code| code != 0),
        );
    }
    let has_header = OUTPUT_HEADERS.iter().any(|start| output.starts_with(start));
    let Some((header, text)) = has_header.then(|| output.split_once("Output:\n")).flatten() else {
        return (output, false);
    };
    let is_failure = |line: &str| {
        let code = line
            .strip_prefix("Process exited with code ")
            .or(line.strip_prefix("Exit code: "));
        line == "Script failed" || code.is_some_and(|code| code != "0")
    };
    (
        text.strip_prefix('\n').unwrap_or(text).into(),
        header.lines().any(is_failure),
    )
}
