//! Codex.

mod exec;
pub mod hook;
pub mod install;
pub mod repair;
mod script;
pub mod transcript;

use kibitzer_core::{Source, TextLimit};

use crate::capabilities::{Feature, NO_FALLBACK, REPAIR_INSTEAD, STATUS_ONLY, Support};
use crate::hook::answer::claude_style;
use crate::host::{HostSpec, Memory};
use crate::tools::ToolKind::{Edit, Grep, Shell};
use crate::version::Versions;

pub const SPEC: HostSpec = HostSpec {
    name: "codex",
    title: "Codex",
    versions: Versions::tested(&["0.177.3"]),
    folders: |dirs| dirs.under(dirs.moved("CODEX_HOME", ".codex")),
    variables: &["CODEX_HOME"],
    project_variable: None,
    tools: &[
        ("shell", Shell),
        ("shell_command", Shell),
        ("local_shell", Shell),
        ("exec_command", Shell),
        ("write_stdin", Shell),
        ("grep_files", Grep),
        ("apply_patch", Edit),
    ],
    read: hook::read,
    answer: claude_style,
    source: Source::HooksWithoutRefusals,
    // It cuts the middle out of more than 2,500 tokens, at four bytes each.
    text_limit: TextLimit {
        most: 9800,
        unit: char::len_utf8,
    },
    reports_end: true,
    events: &[
        "SessionStart",
        "UserPromptSubmit",
        "PreToolUse",
        "PostToolUse",
        "SubagentStart",
        "Stop",
        "SessionEnd",
    ],
    limits: &[
        (
            Feature::Holds,
            Support::Partial("no hook sees what is typed into a running command"),
        ),
        (
            Feature::Sequences,
            Support::Partial(
                "a hook is not told that a command failed, so it counts as having succeeded",
            ),
        ),
        crate::capabilities::NO_DIALOG,
        STATUS_ONLY,
        REPAIR_INSTEAD,
        NO_FALLBACK,
    ],
    recipe: install::RECIPE,
    format: transcript::FORMAT,
    find: transcript::find,
    repair: Some(repair::DIALECT),
    memory: Memory {
        settings: &["config.toml"],
        switches: &["features.memories"],
        ..Memory::NONE
    },
};
