//! Maps the hosts' tools onto actions. Argument keys barely differ, so one reader serves all.

mod patch;
mod shell;

use kibitzer_core::{Action, Change, Event};
use serde_json::Value;

use crate::Host;

const PATH: &[&str] = &[
    "path",
    "file_path",
    "filePath",
    "notebook_path",
    "absolute_path",
    "dir_path",
    "target_file",
];
const OLD: &[&str] = &[
    "old",
    "oldText",
    "old_text",
    "old_string",
    "oldString",
    "old_str",
];
const NEW: &[&str] = &[
    "new",
    "newText",
    "new_text",
    "new_string",
    "newString",
    "content",
    "new_source",
    "new_str",
    "file_text",
];
const FOLDER: &[&str] = &["workdir", "cwd", "dir_path", "directory"];
const COMMAND: &[&str] = &["command", "cmd", "chars"];
const PATCH: &[&str] = &["input", "patch", "patchText", "command"];
/// omp calls its less common tools by writing their arguments to a path with this scheme.
const DEVICE: &str = "xd://";

/// What a tool does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ToolKind {
    Shell,
    /// It starts a program by name, or types into one.
    Process,
    Read,
    Grep,
    Edit,
}

/// The names of the neutral format, which most hosts use too.
const COMMON: &[(&str, ToolKind)] = &[
    ("bash", ToolKind::Shell),
    ("read", ToolKind::Read),
    ("grep", ToolKind::Grep),
    ("edit", ToolKind::Edit),
    ("write", ToolKind::Edit),
    ("delete_file", ToolKind::Edit),
];

/// Every host's names count everywhere, since hosts take up each other's tools.
fn kind_of(tool: &str) -> Option<ToolKind> {
    let mut known = COMMON
        .iter()
        .chain(Host::with_guests().flat_map(|host| host.spec().tools));
    known
        .find(|(name, _)| name.eq_ignore_ascii_case(tool))
        .map(|(_, kind)| *kind)
}

/// The event for a call of `tool`. `args` is an object, or the bare text of a patch.
pub fn call(id: &str, tool: &str, args: &Value) -> Event {
    let summary = args["summary"].as_str().map(str::to_owned);
    let folder = first_text(args, FOLDER)
        .filter(|_| kind_of(tool) == Some(ToolKind::Shell))
        .map(str::to_owned);
    let (tool, action) = match args["path"]
        .as_str()
        .and_then(|path| path.strip_prefix(DEVICE))
    {
        Some(device)
            if tool == "write"
                && kind_of(device).is_some()
                && let Ok(args) = serde_json::from_str(&field(args, NEW)) =>
        {
            (device, action(device, &args))
        }
        Some(device) if tool == "write" => (
            device,
            Action::Other {
                args: field(args, NEW),
            },
        ),
        _ => (tool, action(tool, args)),
    };
    Event::ToolCall {
        id: id.into(),
        tool: tool.into(),
        action,
        summary,
        folder,
    }
}

/// The text of a message or a result, which is a string or a list of blocks.
pub fn text_of(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(blocks) => {
            let texts = blocks
                .iter()
                .filter_map(|block| block.as_str().or(block["text"].as_str()));
            texts.collect::<Vec<_>>().join("\n")
        }
        _ => String::new(),
    }
}

fn action(tool: &str, args: &Value) -> Action {
    let action = match kind_of(tool) {
        Some(ToolKind::Shell) => COMMAND
            .iter()
            .find_map(|key| args.get(key))
            .filter(|command| *command != "")
            .and_then(shell::action),
        Some(ToolKind::Process) => {
            let words = [&args["application"]]
                .into_iter()
                .chain(crate::hook::payload::list(&args["args"]));
            let words: Vec<String> = words
                .filter_map(Value::as_str)
                .map(kibitzer_core::shell::quote)
                .collect();
            let command = args["text"]
                .as_str()
                .map_or_else(|| words.join(" "), str::to_owned);
            (!command.is_empty() && (args["op"] == "start" || args["name"].is_string()))
                .then_some(Action::Shell { command })
        }
        Some(ToolKind::Read) => {
            let several = || text_of(args.get("include").unwrap_or(&args["paths"]));
            Some(Action::Read {
                path: first_text(args, PATH).map_or_else(several, str::to_owned),
            })
        }
        Some(ToolKind::Grep) => Some(Action::Grep {
            pattern: field(args, &["pattern", "query"]),
            path: field(args, PATH),
        }),
        Some(ToolKind::Edit) => Some(changes(args))
            .filter(|changes| !changes.is_empty())
            .map(|changes| Action::Edit { changes }),
        None => None,
    };
    action.unwrap_or_else(|| Action::Other {
        args: args
            .as_str()
            .map_or_else(|| args.to_string(), str::to_owned),
    })
}

fn changes(args: &Value) -> Vec<Change> {
    if let Some(text) = args.as_str().or_else(|| first_text(args, PATCH)) {
        return patch::changes(text);
    }
    // A structural edit names its files, and patterns in place of text.
    if let (Some(paths), Some(operations)) = (args["paths"].as_array(), args["ops"].as_array()) {
        let all = |key: &str| {
            operations
                .iter()
                .filter_map(|each| each[key].as_str())
                .collect::<Vec<_>>()
                .join("\n")
        };
        let change = |path: &str| Change {
            path: path.into(),
            old: all("pat"),
            new: all("out"),
        };
        return paths.iter().filter_map(Value::as_str).map(change).collect();
    }
    // Some models send the list of edits as JSON in a string, which pi accepts.
    let decoded: Option<Value> = args["edits"]
        .as_str()
        .and_then(|text| serde_json::from_str(text).ok());
    let edits = decoded
        .as_ref()
        .unwrap_or(args.get("replacements").unwrap_or(&args["edits"]))
        .as_array()
        .filter(|edits| !edits.is_empty());
    let change = |edit: &Value| {
        let path = first_text(edit, PATH).map_or_else(|| field(args, PATH), str::to_owned);
        match edit["diff"].as_str() {
            Some(whole) if edit["op"] == "create" => Change {
                path,
                old: String::new(),
                new: whole.into(),
            },
            Some(diff) => patch::from_hunks(path, diff.lines()),
            None => Change {
                path,
                old: field(edit, OLD),
                new: field(edit, NEW),
            },
        }
    };
    edits
        .map_or(std::slice::from_ref(args), Vec::as_slice)
        .iter()
        .map(change)
        .collect()
}

fn first_text<'a>(args: &'a Value, keys: &[&str]) -> Option<&'a str> {
    keys.iter().find_map(|key| args[key].as_str())
}

fn field(args: &Value, keys: &[&str]) -> String {
    first_text(args, keys).unwrap_or_default().to_owned()
}

#[cfg(test)]
mod tests;
