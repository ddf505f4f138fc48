//! Where each host keeps its files.

use std::path::{Path, PathBuf};

use crate::Host;

#[derive(Debug, Clone)]
pub struct HostDirs {
    pub home: PathBuf,
    config: [PathBuf; 6],
    omp_data: Option<PathBuf>,
    opencode_data: PathBuf,
    claude_state: PathBuf,
    gemini_home: PathBuf,
}

impl HostDirs {
    /// `variable` looks up the environment, where each host has a way to move its folder.
    pub fn new(home: &Path, variable: impl Fn(&str) -> Option<String>) -> Self {
        let set = |name: &str| variable(name).filter(|value| !value.is_empty());
        let folder = |name: &str| {
            let path = PathBuf::from(set(name)?);
            Some(path.strip_prefix("~").map_or_else(|_| path.clone(), |rest| home.join(rest)))
        };
        let moved = |name: &str, usual: &str| folder(name).unwrap_or_else(|| home.join(usual));

        // omp honours pi's variable, but a named profile comes first.
        let profile = variable("OMP_PROFILE").or_else(|| set("PI_PROFILE"));
        let profile = profile.filter(|name| !matches!(name.trim(), "" | "default"));
        let in_profile =
            |root: PathBuf| profile.iter().fold(root, |root, name| root.join("profiles").join(name.trim()));
        let omp_moved = folder("PI_CODING_AGENT_DIR").filter(|_| profile.is_none());
        let omp_root = home.join(set("PI_CONFIG_DIR").as_deref().unwrap_or(".omp").trim_start_matches('/'));
        let omp_data = folder("XDG_DATA_HOME").filter(|_| omp_moved.is_none()).map(|data| in_profile(data.join("omp")));
        let omp = omp_moved.unwrap_or_else(|| in_profile(omp_root).join("agent"));

        let gemini_home = folder("GEMINI_CLI_HOME").unwrap_or_else(|| home.into());
        let config = Host::ALL.map(|host| match host {
            Host::Pi => moved("PI_CODING_AGENT_DIR", ".pi/agent"),
            Host::Omp => omp.clone(),
            Host::Claude => moved("CLAUDE_CONFIG_DIR", ".claude"),
            Host::Codex => moved("CODEX_HOME", ".codex"),
            Host::OpenCode => {
                folder("OPENCODE_CONFIG_DIR").unwrap_or_else(|| moved("XDG_CONFIG_HOME", ".config").join("opencode"))
            }
            Host::Gemini => gemini_home.join(".gemini"),
        });
        Self {
            home: home.into(),
            config,
            omp_data,
            opencode_data: moved("XDG_DATA_HOME", ".local/share").join("opencode"),
            claude_state: moved("CLAUDE_CONFIG_DIR", "").join(".claude.json"),
            gemini_home,
        }
    }

    /// The folder of the host's settings.
    pub fn config(&self, host: Host) -> &Path {
        &self.config[host as usize]
    }

    /// The folder of the host's saved sessions, or one above it.
    pub fn data(&self, host: Host) -> &Path {
        match (host, &self.omp_data) {
            (Host::OpenCode, _) => &self.opencode_data,
            // omp uses its XDG folder only once the user has migrated to it.
            (Host::Omp, Some(folder)) if folder.is_dir() => folder,
            _ => self.config(host),
        }
    }

    /// The folder that the host reads skills from: the one that hosts share, wherever they can.
    pub fn skills(&self, host: Host) -> PathBuf {
        match host {
            Host::Claude => self.config(host).join("skills"),
            Host::Gemini => self.gemini_home.join(".agents/skills"),
            _ => self.home.join(".agents/skills"),
        }
    }

    /// The file in which Claude Code lists the user's MCP servers.
    pub fn claude_state(&self) -> &Path {
        &self.claude_state
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dirs(variables: &[(&str, &str)]) -> HostDirs {
        let lookup = |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string());
        HostDirs::new(Path::new("/h"), lookup)
    }

    #[test]
    fn each_variable_moves_its_host() {
        let cases = [
            (Host::Pi, "PI_CODING_AGENT_DIR", "~/pi", "/h/pi"),
            (Host::Omp, "PI_CODING_AGENT_DIR", "/x", "/x"),
            (Host::Omp, "PI_CONFIG_DIR", ".other", "/h/.other/agent"),
            (Host::Omp, "OMP_PROFILE", "work", "/h/.omp/profiles/work/agent"),
            (Host::Omp, "OMP_PROFILE", "default", "/h/.omp/agent"),
            (Host::Claude, "CLAUDE_CONFIG_DIR", "/x", "/x"),
            (Host::Codex, "CODEX_HOME", "/x", "/x"),
            (Host::Codex, "CODEX_HOME", "", "/h/.codex"),
            (Host::OpenCode, "XDG_CONFIG_HOME", "/x", "/x/opencode"),
            (Host::OpenCode, "OPENCODE_CONFIG_DIR", "/x", "/x"),
            (Host::Gemini, "GEMINI_CLI_HOME", "/x", "/x/.gemini"),
        ];
        for (host, name, value, expected) in cases {
            assert_eq!(dirs(&[(name, value)]).config(host), Path::new(expected), "{name}={value}");
        }
    }

    #[test]
    fn files_beside_the_config_move_with_it() {
        assert_eq!(dirs(&[]).claude_state(), Path::new("/h/.claude.json"));
        assert_eq!(dirs(&[("CLAUDE_CONFIG_DIR", "/x")]).claude_state(), Path::new("/x/.claude.json"));
        assert_eq!(dirs(&[("GEMINI_CLI_HOME", "/x")]).skills(Host::Gemini), Path::new("/x/.agents/skills"));
    }
}
