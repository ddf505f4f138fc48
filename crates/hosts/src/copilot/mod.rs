//! GitHub Copilot CLI.

pub mod hook;
pub mod install;
pub mod transcript;

use kibitzer_core::{Source, TextLimit};

use crate::capabilities::{Feature, NO_FALLBACK, STATUS_ONLY, Support, UNWATCHED};
use crate::host::{HostSpec, Memory};
use crate::tools::ToolKind::{Edit, Grep, Read};
use crate::version::Versions;

pub const SPEC: HostSpec = HostSpec {
    name: "copilot",
    title: "Copilot CLI",
    versions: Versions::tested(&["1.0.102"]),
    folders: |dirs| dirs.under(dirs.moved("COPILOT_HOME", ".copilot")),
    variables: &[],
    project_variable: None,
    tools: &[("view", Read), ("rg", Grep), ("create", Edit)],
    read: hook::read,
    answer: hook::answer,
    source: Source::HooksWithoutRefusals,
    // It takes 10 KB from all of an event's hooks together.
    text_limit: TextLimit {
        most: 9800,
        unit: char::len_utf8,
    },
    reports_end: true,
    // These spellings get the payloads that name their event.
    events: &[
        "SessionStart",
        "UserPromptSubmit",
        "PreToolUse",
        "PostToolUse",
        "PostToolUseFailure",
        "PreCompact",
        "Stop",
        "ErrorOccurred",
        "SessionEnd",
    ],
    limits: &[
        (
            Feature::Hints,
            Support::Partial("one that came with a failed tool is gone after a resume"),
        ),
        (
            Feature::Notice,
            Support::Partial("it is a progress line, which a resume does not bring back"),
        ),
        (
            Feature::Compaction,
            Support::Partial("only its start is reported, so one that fails counts too"),
        ),
        (
            Feature::HeadsUps,
            Support::Partial("the host reports no window; set `heads_up.context_window`"),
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
    find: transcript::find,
    repair: None,
    memory: Memory::NONE,
};
