//! Gemini CLI.

pub mod hook;
pub mod install;
pub mod transcript;
mod trust;

use kibitzer_core::{Source, TextLimit};

use crate::capabilities::{Feature, NO_FALLBACK, Support, UNWATCHED};
use crate::dirs::Folders;
use crate::host::{HostSpec, Memory};
use crate::tools::ToolKind::{Edit, Grep, Read, Shell};
use crate::version::Versions;

pub const SPEC: HostSpec = HostSpec {
    name: "gemini",
    title: "Gemini CLI",
    versions: Versions::tested(&["0.72.0"]),
    folders: |dirs| {
        let home = dirs.moved("GEMINI_CLI_HOME", "");
        Folders {
            skills: home.join(".agents/skills"),
            ..dirs.under(home.join(".gemini"))
        }
    },
    variables: &[],
    project_variable: Some("GEMINI_PROJECT_DIR"),
    tools: &[
        ("run_shell_command", Shell),
        ("read_file", Read),
        ("read_many_files", Read),
        ("grep_search", Grep),
        ("search_file_content", Grep),
        ("write_file", Edit),
        ("replace", Edit),
    ],
    read: hook::read,
    answer: hook::answer,
    source: Source::HooksWithoutRefusals,
    text_limit: TextLimit::USUAL,
    reports_end: true,
    events: &[
        "SessionStart",
        "BeforeAgent",
        "BeforeTool",
        "AfterTool",
        "AfterAgent",
        "SessionEnd",
    ],
    limits: &[
        crate::capabilities::NO_DIALOG,
        (
            Feature::Hints,
            Support::Partial(
                "a failed tool other than the shell carries no hint, so it goes with the next",
            ),
        ),
        (
            Feature::Compaction,
            Support::Partial("it is known only after the model's next reply"),
        ),
        (
            Feature::Subagents,
            Support::Partial("subagents that one reply starts share a ledger"),
        ),
        (
            Feature::HeadsUps,
            Support::Partial("the host reports no window; set `heads_up.context_window`"),
        ),
        (
            Feature::PinnedError,
            Support::Missing("the host tells hooks of no failed request"),
        ),
        (
            Feature::Rewind,
            Support::Missing("not needed, as the host drops a rejected prompt"),
        ),
        NO_FALLBACK,
        UNWATCHED,
    ],
    recipe: install::RECIPE,
    format: transcript::FORMAT,
    find: transcript::find,
    repair: None,
    memory: Memory {
        settings: &["settings.json"],
        switches: &["experimental.autoMemory"],
        ..Memory::NONE
    },
};
