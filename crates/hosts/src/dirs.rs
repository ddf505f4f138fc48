//! Where each host keeps its files.

use std::path::{Path, PathBuf};

use crate::Host;

#[derive(Debug, Clone)]
pub struct HostDirs {
    pub home: PathBuf,
    config: [PathBuf; 6],
    opencode_data: PathBuf,
}

impl HostDirs {
    /// `variable` looks up the environment, where each host has a way to move its folder.
    pub fn new(home: &Path, variable: impl Fn(&str) -> Option<String>) -> Self {
        let moved = |name: &str, usual: &str| variable(name).map_or_else(|| home.join(usual), PathBuf::from);
        let config = Host::ALL.map(|host| match host {
            Host::Pi => moved("PI_CODING_AGENT_DIR", ".pi/agent"),
            Host::Omp => home.join(".omp/agent"),
            Host::Claude => moved("CLAUDE_CONFIG_DIR", ".claude"),
            Host::Codex => moved("CODEX_HOME", ".codex"),
            Host::OpenCode => moved("XDG_CONFIG_HOME", ".config").join("opencode"),
            Host::Gemini => moved("GEMINI_CLI_HOME", "").join(".gemini"),
        });
        Self { home: home.into(), config, opencode_data: moved("XDG_DATA_HOME", ".local/share").join("opencode") }
    }

    /// The folder of the host's settings.
    pub fn config(&self, host: Host) -> &Path {
        &self.config[host as usize]
    }

    /// The folder of the host's saved sessions, or one above it.
    pub fn data(&self, host: Host) -> &Path {
        if host == Host::OpenCode { &self.opencode_data } else { self.config(host) }
    }
}
