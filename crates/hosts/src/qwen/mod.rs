//! Qwen Code.

pub mod hook;
pub mod install;
pub mod transcript;

use kibitzer_core::{Source, TextLimit};

use crate::capabilities::{Feature, NO_FALLBACK, STATUS_ONLY, Support, UNWATCHED};
use crate::dirs::Folders;
use crate::hook::answer::claude_style;
use crate::host::{HostSpec, Memory};
use crate::version::Versions;

pub const SPEC: HostSpec = HostSpec {
    name: "qwen",
    title: "Qwen Code",
    versions: Versions::tested(&["0.24.4"]),
    folders: |dirs| {
        let config = dirs.moved("QWEN_HOME", ".qwen");
        Folders {
            data: dirs.named("QWEN_RUNTIME_DIR").unwrap_or(config.clone()),
            ..dirs.under(config)
        }
    },
    variables: &[],
    project_variable: None,
    // It has kept Gemini CLI's names.
    tools: &[],
    read: hook::read,
    answer: claude_style,
    source: Source::Hooks,
    text_limit: TextLimit::USUAL,
    // Print mode ends without a word.
    reports_end: false,
    events: &[
        "SessionStart",
        "UserPromptSubmit",
        "MessageDisplay",
        "PreToolUse",
        "PostToolBatch",
        "SubagentStart",
        "PostCompact",
        "Stop",
        "StopFailure",
        "SessionEnd",
    ],
    limits: &[
        (
            Feature::Notice,
            Support::Missing("the host shows no hook's message during a turn; use `kibitzer why`"),
        ),
        (
            Feature::HeadsUps,
            Support::Partial("the host may report its window only after the first answer"),
        ),
        STATUS_ONLY,
        (
            Feature::Rewind,
            Support::Missing("a hook can't change the history"),
        ),
        NO_FALLBACK,
        UNWATCHED,
    ],
    recipe: install::RECIPE,
    format: transcript::FORMAT,
    find: |search, data| search.in_slug_folders_below(&data.join("projects"), "chats"),
    repair: None,
    memory: Memory {
        settings: &["settings.json"],
        switches: &["memory.enableManagedAutoMemory"],
        ..Memory::NONE
    },
};
