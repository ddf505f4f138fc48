//! Maps the hosts' tools onto actions. Names and argument keys barely differ, so one table serves all.

use kibitzer_core::event::{Action, Change, Event};
use serde_json::Value;

const PATH: &[&str] = &["path", "file_path", "filePath", "notebook_path", "absolute_path"];
const OLD: &[&str] = &["old", "oldText", "old_string", "oldString"];
const NEW: &[&str] = &["new", "newText", "new_string", "newString", "content", "new_source"];

/// The event for a call of `tool`.
pub fn call(id: &str, tool: &str, args: &Value) -> Event {
    let summary = args["summary"].as_str().map(str::to_owned);
    Event::ToolCall { id: id.into(), tool: tool.into(), action: action(tool, args), summary }
}

fn action(tool: &str, args: &Value) -> Action {
    match tool.to_ascii_lowercase().as_str() {
        "bash" | "shell" | "run_shell_command" => Action::Shell { command: field(args, &["command"]) },
        "read" | "read_file" => Action::Read { path: field(args, PATH) },
        "grep" | "grep_search" => Action::Grep { pattern: field(args, &["pattern"]), path: field(args, PATH) },
        "edit" | "multiedit" | "notebookedit" | "write" | "write_file" | "replace" => {
            let edits = args["edits"].as_array().map_or(std::slice::from_ref(args), Vec::as_slice);
            let change = |edit| Change { path: field(args, PATH), old: field(edit, OLD), new: field(edit, NEW) };
            Action::Edit { changes: edits.iter().map(change).collect() }
        }
        _ => Action::Other { args: args.to_string() },
    }
}

fn field(args: &Value, keys: &[&str]) -> String {
    keys.iter().find_map(|key| args[key].as_str()).unwrap_or_default().to_owned()
}
