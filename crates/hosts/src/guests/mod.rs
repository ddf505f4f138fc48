//! Agents that run the hooks which were installed for another host. They are told by their
//! payloads, have sessions under their own names, and are never installed or searched for.

mod hook;

use kibitzer_core::{Source, TextLimit};
use serde_json::Value;

use crate::capabilities::{Feature, NO_DIALOG, Support};
use crate::hook::answer::claude_style;
use crate::hook::payload::text;
use crate::host::{HostSpec, Memory};
use crate::install::Recipe;
use crate::install::hooks::OWN_FILE;
use crate::tools::ToolKind::{Edit, Shell};
use crate::transcript::neutral;
use crate::version::Versions;
use crate::{Host, HostDirs};

/// Who sent a payload to the hook of `installed`, or `None` if another hook gets it too and serves
/// it.
pub fn sender(installed: Host, payload: &Value, dirs: &HostDirs) -> Option<Host> {
    if !matches!(installed, Host::Claude | Host::Copilot) {
        return Some(installed);
    }
    let transcript = text(&payload["transcript_path"]);
    // Claude Code always names its transcript and never the time.
    let is_timed = payload.get("timestamp").is_some();
    let sender = if payload["cursor_version"].is_string() {
        Host::Cursor
    } else if payload["hookEventName"].is_string() && payload["workspaceRoot"].is_string() {
        Host::Grok
    } else if is_timed && transcript.to_lowercase().contains("github.copilot-chat") {
        Host::VsCode
    } else if is_timed && (transcript.is_empty() || transcript.ends_with("events.jsonl")) {
        Host::Copilot
    } else {
        installed
    };
    let is_served = installed == Host::Claude
        && matches!(sender, Host::Copilot | Host::VsCode)
        && dirs.config(Host::Copilot).join(OWN_FILE).exists();
    (!is_served).then_some(sender)
}

const NO_RESULTS: (Feature, Support) = (
    Feature::Sequences,
    Support::Partial("a hook is not told that a command failed, so it counts as having succeeded"),
);
const NO_SEND_BACK: (Feature, Support) = (
    Feature::SendBack,
    Support::Missing("its way of doing that has not been run, so it is not used"),
);

const GUEST: HostSpec = HostSpec {
    name: "",
    title: "",
    versions: Versions::tested(&[]),
    folders: |dirs| dirs.under(dirs.config(Host::Claude)),
    variables: &[],
    project_variable: None,
    tools: &[],
    read: hook::read,
    answer: claude_style,
    source: Source::HooksWithoutRefusals,
    text_limit: TextLimit::USUAL,
    reports_end: false,
    events: &[],
    limits: &[],
    recipe: Recipe::PLAIN,
    format: neutral::FORMAT,
    find: |_, _| Vec::new(),
    repair: None,
    memory: Memory::NONE,
};

pub const GROK: HostSpec = HostSpec {
    name: "grok",
    title: "Grok Build",
    versions: Versions::tested(&["1.0.41"]),
    tools: &[("run_terminal_command", Shell), ("search_replace", Edit)],
    answer: hook::grok_answer,
    source: Source::HooksWithShortRefusals,
    // It cuts a hook's text at 10,000 characters.
    text_limit: TextLimit {
        most: 9800,
        unit: char::len_utf16,
    },
    reports_end: true,
    limits: &[
        (
            Feature::Hints,
            Support::Partial(
                "they go with the next call's result, and `output` triggers never fire",
            ),
        ),
        (
            Feature::Holds,
            Support::Partial("the host cuts a hold's reason at 256 characters"),
        ),
        (
            Feature::Ask,
            Support::Missing("the host may approve it by itself, so it counts as `always`"),
        ),
        NO_RESULTS,
    ],
    ..GUEST
};

pub const CURSOR: HostSpec = HostSpec {
    name: "cursor",
    title: "Cursor",
    answer: hook::cursor_answer,
    reports_end: true,
    limits: &[
        (
            Feature::Hints,
            Support::Missing(
                "no hook that it runs can carry one, so only holds and `system/` speak",
            ),
        ),
        NO_DIALOG,
        NO_SEND_BACK,
        NO_RESULTS,
    ],
    ..GUEST
};

pub const VS_CODE: HostSpec = HostSpec {
    name: "vscode",
    title: "VS Code",
    tools: &[
        ("run_in_terminal", Shell),
        ("create_file", Edit),
        ("replace_string_in_file", Edit),
        ("multi_replace_string_in_file", Edit),
    ],
    limits: &[
        (
            Feature::Hints,
            Support::Partial(
                "they go with the next call, and `output` triggers need `kibitzer install copilot`",
            ),
        ),
        NO_SEND_BACK,
        NO_RESULTS,
    ],
    ..GUEST
};
