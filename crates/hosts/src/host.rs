//! The list of hosts.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Host {
    Pi,
    Omp,
    Claude,
    Codex,
    OpenCode,
    Gemini,
}

impl Host {
    pub const ALL: [Host; 6] = [Host::Pi, Host::Omp, Host::Claude, Host::Codex, Host::OpenCode, Host::Gemini];

    /// The name on Kibitzer's command line, which is also the host's program.
    pub fn name(self) -> &'static str {
        match self {
            Host::Pi => "pi",
            Host::Omp => "omp",
            Host::Claude => "claude",
            Host::Codex => "codex",
            Host::OpenCode => "opencode",
            Host::Gemini => "gemini",
        }
    }

    /// The name that its makers use.
    pub fn title(self) -> &'static str {
        match self {
            Host::Pi => "pi",
            Host::Omp => "omp",
            Host::Claude => "Claude Code",
            Host::Codex => "Codex",
            Host::OpenCode => "OpenCode",
            Host::Gemini => "Gemini CLI",
        }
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
        Host::ALL.into_iter().find(|host| host.name() == name).ok_or_else(|| UnknownHost(name.into()))
    }
}
