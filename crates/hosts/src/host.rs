//! The list of hosts, and what each must say of itself. Only this file names their folders.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use kibitzer_core::{Carrier, Reply, Source, TextLimit};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::capabilities::{Feature, Support};
use crate::dirs::Folders;
use crate::hook::Report;
use crate::install::Recipe;
use crate::repair::Dialect;
use crate::tools::ToolKind;
use crate::transcript::Saved;
use crate::transcript::find::Search;
use crate::transcript::format::Format;
use crate::version::Versions;
use crate::{HostDirs, claude, codex, copilot, gemini, guests, opencode, pi, qwen};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Host {
    Pi,
    Omp,
    Claude,
    Codex,
    OpenCode,
    Gemini,
    Copilot,
    Qwen,
    Grok,
    Cursor,
    VsCode,
}

/// All that sets one host apart.
pub struct HostSpec {
    /// The name on Kibitzer's command line, which is also the host's program.
    pub name: &'static str,
    /// The name that its makers use.
    pub title: &'static str,
    pub versions: Versions,
    pub(crate) folders: fn(&HostDirs) -> Folders,
    /// The variables that move its notes or settings, and that the MCP server must be passed.
    pub variables: &'static [&'static str],
    /// The variable in which it tells an MCP server the project's folder.
    pub project_variable: Option<&'static str>,
    /// What its tools do, by lower-case name.
    pub(crate) tools: &'static [(&'static str, ToolKind)],
    /// The events that it must send to a command hook. A host with none loads an extension instead.
    pub events: &'static [&'static str],
    /// Fills in the report for a payload, and says what the answer can carry.
    pub(crate) read: fn(Host, &Value, &mut Report) -> Option<Carrier>,
    pub(crate) answer: fn(&Report, &Reply) -> Value,
    pub source: Source,
    pub text_limit: TextLimit,
    /// Whether it says when a session ends.
    pub reports_end: bool,
    /// Every feature that is not named here works in full.
    pub limits: &'static [(Feature, Support)],
    pub(crate) recipe: Recipe,
    pub(crate) format: Format,
    /// Finds a project's sessions in the host's data folder.
    pub(crate) find: fn(&Search, &Path) -> Vec<Saved>,
    /// `None` if its sessions need no repair, or can have none.
    pub(crate) repair: Option<Dialect>,
    pub memory: Memory,
}

/// Where a host keeps a memory of its own.
pub struct Memory {
    /// Its folder of notes for a project.
    pub notes: Option<fn(&HostDirs, &Path) -> PathBuf>,
    /// The folder that a checkout's own settings name for those. A clone can bring such settings.
    pub notes_named_in: Option<fn(&HostDirs, &Path) -> Option<PathBuf>>,
    /// The notes in there that it gives to every session by itself.
    pub always_loaded: &'static [&'static str],
    /// The project's folder of rules files that it loads by itself when their globs match.
    pub rules_folder: Option<&'static str>,
    /// Its settings files, the usual one first.
    pub settings: &'static [&'static str],
    /// The settings that turn its own backend on.
    pub switches: &'static [&'static str],
    /// Whether those settings have the same names as Kibitzer's, so that `install` can take them
    /// over.
    pub is_like_ours: bool,
    /// Whether it can load oh-my-openagent, which its settings would then name.
    pub loads_plugins: bool,
}

impl Memory {
    pub(crate) const NONE: Self = Self {
        notes: None,
        notes_named_in: None,
        always_loaded: &[],
        rules_folder: None,
        settings: &[],
        switches: &[],
        is_like_ours: false,
        loads_plugins: false,
    };
}

impl Host {
    /// The hosts that can be installed.
    pub const ALL: [Host; 8] = [
        Host::Pi,
        Host::Omp,
        Host::Claude,
        Host::Codex,
        Host::OpenCode,
        Host::Gemini,
        Host::Copilot,
        Host::Qwen,
    ];
    /// The agents that run another host's hooks.
    pub const GUESTS: [Host; 3] = [Host::Grok, Host::Cursor, Host::VsCode];

    pub fn with_guests() -> impl Iterator<Item = Host> {
        Host::ALL.into_iter().chain(Host::GUESTS)
    }

    pub fn spec(self) -> &'static HostSpec {
        match self {
            Host::Pi => &pi::PI,
            Host::Omp => &pi::OMP,
            Host::Claude => &claude::SPEC,
            Host::Codex => &codex::SPEC,
            Host::OpenCode => &opencode::SPEC,
            Host::Gemini => &gemini::SPEC,
            Host::Copilot => &copilot::SPEC,
            Host::Qwen => &qwen::SPEC,
            Host::Grok => &guests::GROK,
            Host::Cursor => &guests::CURSOR,
            Host::VsCode => &guests::VS_CODE,
        }
    }

    /// Who sent a payload to this host's hook, or `None` if another hook serves it.
    pub(crate) fn sender(self, payload: &Value, dirs: &HostDirs) -> Option<Host> {
        guests::sender(self, payload, dirs)
    }

    pub fn name(self) -> &'static str {
        self.spec().name
    }

    pub fn title(self) -> &'static str {
        self.spec().title
    }
}

impl fmt::Display for Host {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a host; the hosts are {names}", names = Host::ALL.map(Host::name).join(", "))]
pub struct UnknownHost(String);

impl FromStr for Host {
    type Err = UnknownHost;

    fn from_str(name: &str) -> Result<Self, UnknownHost> {
        Host::with_guests()
            .find(|host| host.name() == name)
            .ok_or_else(|| UnknownHost(name.into()))
    }
}
