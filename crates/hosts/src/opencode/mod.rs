//! OpenCode.

pub mod database;
pub mod hook;
pub mod install;
mod second;
pub mod transcript;

use kibitzer_core::{Source, TextLimit};

use crate::capabilities::{Feature, NO_FALLBACK, STATUS_ONLY, Support};
use crate::dirs::Folders;
use crate::host::{HostSpec, Memory};
use crate::tools::ToolKind::Edit;
use crate::version::Versions;

pub const SPEC: HostSpec = HostSpec {
    name: "opencode",
    title: "OpenCode",
    versions: Versions {
        tested: &["1.19.5", "2.2.5"],
        oldest: Some("1.18.29"),
    },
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
                "no stable hook can keep a turn from ending, so the hint rides the next prompt",
            ),
        ),
        (
            Feature::Notice,
            Support::Partial("version 1 can only show a toast, and version 2 a line with a hint"),
        ),
        (
            Feature::HeadsUps,
            Support::Partial("version 2 reports usage after the tools, so one comes a turn later"),
        ),
        STATUS_ONLY,
        (
            Feature::Rewind,
            Support::Missing("not needed, as the host compacts and retries"),
        ),
        NO_FALLBACK,
        (
            Feature::Tips,
            Support::Partial("version 2 does not say whether anyone is watching"),
        ),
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
