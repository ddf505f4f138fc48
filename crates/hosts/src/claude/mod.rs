//! Claude Code.

pub mod hook;
pub mod install;
mod memory;
pub mod repair;
pub mod transcript;

use kibitzer_core::{Source, TextLimit};

use crate::capabilities::{Feature, REPAIR_INSTEAD, STATUS_ONLY, Support};
use crate::dirs::Folders;
use crate::hook::answer::claude_style;
use crate::host::{HostSpec, Memory};
use crate::tools::ToolKind::{Edit, Shell};
use crate::version::Versions;

pub const SPEC: HostSpec = HostSpec {
    name: "claude",
    title: "Claude Code",
    versions: Versions::tested(&["2.1.358"]),
    folders: |dirs| {
        let config = dirs.moved("CLAUDE_CONFIG_DIR", ".claude");
        Folders {
            skills: config.join("skills"),
            ..dirs.under(config)
        }
    },
    variables: &["CLAUDE_CONFIG_DIR"],
    project_variable: Some("CLAUDE_PROJECT_DIR"),
    tools: &[
        ("powershell", Shell),
        ("monitor", Shell),
        ("multiedit", Edit),
        ("notebookedit", Edit),
    ],
    read: hook::read,
    answer: claude_style,
    source: Source::Hooks,
    // It cuts a hook's text at 10,000 of JavaScript's characters.
    text_limit: TextLimit {
        most: 9800,
        unit: char::len_utf16,
    },
    reports_end: true,
    events: &[
        "SessionStart",
        "UserPromptSubmit",
        "MessageDisplay",
        "PreToolUse",
        "PostToolBatch",
        "SubagentStart",
        "PostModelSwitch",
        "Stop",
        "StopFailure",
        "SessionEnd",
    ],
    limits: &[
        (
            Feature::HeadsUps,
            Support::Partial(
                "the host saves usage a moment late, so after a very fast tool one may come a turn later",
            ),
        ),
        STATUS_ONLY,
        REPAIR_INSTEAD,
        (
            Feature::RefusalFallback,
            Support::Partial("the change is known only after the new model's first reply"),
        ),
    ],
    recipe: install::RECIPE,
    format: transcript::FORMAT,
    find: transcript::find,
    repair: Some(repair::DIALECT),
    memory: Memory {
        notes: Some(memory::folder),
        notes_named_in: Some(memory::folder_named_in),
        always_loaded: &["MEMORY.md"],
        rules_folder: Some(".claude/rules/"),
        ..Memory::NONE
    },
};
