//! Shell calls, which come as a line or as an argument list, and may be a patch in disguise.

use std::path::Path;

use kibitzer_core::{Action, Change};
use serde_json::Value;

use super::patch;

const SHELLS: &[&str] = &[
    "sh",
    "bash",
    "zsh",
    "dash",
    "fish",
    "pwsh",
    "powershell",
    "cmd",
];
const SCRIPT_FLAGS: &[&str] = &["-c", "-lc", "-command", "/c"];

pub fn action(command: &Value) -> Option<Action> {
    let command = match command {
        Value::String(line) => line.clone(),
        Value::Array(words) => line(&words.iter().filter_map(Value::as_str).collect::<Vec<_>>()),
        _ => return None,
    };
    Some(
        patch_in(&command).map_or(Action::Shell { command }, |changes| Action::Edit {
            changes,
        }),
    )
}

fn line(words: &[&str]) -> String {
    let among = |list: &[&str], word: &str| list.iter().any(|each| each.eq_ignore_ascii_case(word));
    let is_shell = |word: &str| {
        Path::new(word)
            .file_stem()
            .is_some_and(|name| among(SHELLS, &name.to_string_lossy()))
    };
    match words {
        [program, .., flag, script] if is_shell(program) && among(SCRIPT_FLAGS, flag) => {
            (*script).into()
        }
        _ => words.join(" "),
    }
}

/// The changes of `[cd DIR &&] apply_patch <<EOF …`. A line that does anything more stays a
/// command.
fn patch_in(command: &str) -> Option<Vec<Change>> {
    let (before, rest) = command.split_once("*** Begin Patch")?;
    let (body, after) = rest.rsplit_once("*** End Patch")?;
    let (folder, program) = match before.trim_start().strip_prefix("cd ") {
        Some(rest) => rest.split_once("&&")?,
        None => ("", before),
    };
    let quoting = ["apply_patch", "applypatch"]
        .iter()
        .find_map(|name| program.trim_start().strip_prefix(name))?;
    let delimiter = |text: &str| {
        text.trim_matches(|c: char| c.is_whitespace() || "<-'\"".contains(c))
            .to_owned()
    };
    if delimiter(quoting) != delimiter(after) {
        return None;
    }
    let folder = Path::new(folder.trim().trim_matches(['\'', '"']));
    let placed = |change: Change| Change {
        path: folder.join(&change.path).to_string_lossy().into(),
        ..change
    };
    Some(
        patch::changes(body)
            .into_iter()
            .map(placed)
            .collect::<Vec<_>>(),
    )
    .filter(|changes| !changes.is_empty())
}
