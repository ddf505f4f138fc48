//! OpenCode.

pub mod database;
pub mod hook;
pub mod install;
pub mod transcript;

use kibitzer_core::{Source, TextLimit};

use crate::capabilities::{Feature, NO_FALLBACK, STATUS_ONLY, Support};
use crate::dirs::Folders;
use crate::host::{HostSpec, Memory};
use crate::tools::ToolKind::Edit;

pub const SPEC: HostSpec = HostSpec {
    name: "opencode",
    title: "OpenCode",
    folders: |dirs| {
        let usual = || dirs.moved("XDG_CONFIG_HOME", ".config").join("opencode");
        Folders {
            data: dirs.moved("XDG_DATA_HOME", ".local/share").join("opencode"),
            ..dirs.under(dirs.named("OPENCODE_CONFIG_DIR").unwrap_or_else(usual))
        }
    },
    variables: &[],
    project_variable: None,
    tools: &[("patch", Edit), ("apply_patch", Edit)],
    read: hook::read,
    answer: hook::answer,
    source: Source::Hooks,
    text_limit: TextLimit::USUAL,
    reports_end: false,
    events: &[],
    limits: &[
        crate::capabilities::NO_DIALOG,
        (
            Feature::SendBack,
            Support::Missing(
                "a plugin cannot keep a turn from ending, so the hint rides the next prompt",
            ),
        ),
        (
            Feature::Notice,
            Support::Partial("a plugin can only show a toast"),
        ),
        STATUS_ONLY,
        (
            Feature::Rewind,
            Support::Missing("not needed, as the host compacts and retries"),
        ),
        NO_FALLBACK,
    ],
    recipe: install::RECIPE,
    format: transcript::FORMAT,
    find: database::find,
    repair: None,
    memory: Memory {
        settings: &["opencode.json", "opencode.jsonc"],
        loads_plugins: true,
        ..Memory::NONE
    },
};
