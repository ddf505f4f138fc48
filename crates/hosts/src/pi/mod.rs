//! pi, and its fork omp.

pub mod hook;
pub mod install;
pub mod repair;
pub mod transcript;

use std::path::PathBuf;

use kibitzer_core::{Source, TextLimit};

use crate::capabilities::{Feature, Support};
use crate::dirs::Folders;
use crate::host::{HostSpec, Memory};
use crate::version::Versions;
use crate::{HostDirs, omo};

pub const PI: HostSpec = HostSpec {
    name: "pi",
    title: "pi",
    versions: Versions::tested(&["1.10.0"]),
    folders: |dirs| dirs.under(dirs.moved("PI_CODING_AGENT_DIR", ".pi/agent")),
    variables: &[],
    project_variable: None,
    tools: &[],
    read: hook::read,
    answer: hook::answer,
    source: Source::Hooks,
    text_limit: TextLimit::USUAL,
    reports_end: true,
    events: &[],
    limits: &[(
        Feature::RefusalFallback,
        Support::Partial("only forks of pi fall back to another model"),
    )],
    recipe: install::PI,
    format: transcript::PI,
    find: |search, data| search.in_slug_folders(&data.join("sessions")),
    repair: Some(repair::DIALECT),
    memory: Memory {
        settings: &["settings.json"],
        loads_plugins: true,
        ..Memory::NONE
    },
};

pub const OMP: HostSpec = HostSpec {
    name: "omp",
    title: "omp",
    versions: Versions::tested(&["18.2.3"]),
    folders: omp_folders,
    tools: &[
        ("hub", crate::tools::ToolKind::Process),
        ("ast_edit", crate::tools::ToolKind::Edit),
    ],

    limits: &[
        (
            Feature::Hints,
            Support::Partial(
                "a hint for a prompt queued during a run waits for the next tool result",
            ),
        ),
        (
            Feature::Notice,
            Support::Partial(
                "a hold's notice is a status line, which a reload does not bring back",
            ),
        ),
    ],
    recipe: install::OMP,
    format: transcript::OMP,
    memory: Memory {
        settings: &["config.yml", "config.yaml", "settings.json"],
        switches: omo::SWITCHES,
        is_like_ours: true,
        ..PI.memory
    },
    ..PI
};

/// omp honours pi's variable, but a named profile comes first.
fn omp_folders(dirs: &HostDirs) -> Folders {
    let profile = dirs
        .variables
        .values
        .get("OMP_PROFILE")
        .map(String::as_str)
        .or(dirs.variables.get("PI_PROFILE"));
    let profile = profile
        .map(str::trim)
        .filter(|name| !matches!(*name, "" | "default"));
    if profile.is_none()
        && let Some(moved) = dirs.named("PI_CODING_AGENT_DIR")
    {
        return dirs.under(moved);
    }
    let in_profile = |root: PathBuf| match profile {
        Some(name) => root.join("profiles").join(name),
        None => root,
    };
    let root = dirs
        .variables
        .get("PI_CONFIG_DIR")
        .unwrap_or(".omp")
        .trim_start_matches('/');
    let usual = dirs.under(in_profile(dirs.home.join(root)).join("agent"));
    // It uses its XDG folder only once the user has migrated to it.
    match dirs
        .named("XDG_DATA_HOME")
        .map(|data| in_profile(data.join("omp")))
    {
        Some(data) if data.is_dir() => Folders { data, ..usual },
        _ => usual,
    }
}
