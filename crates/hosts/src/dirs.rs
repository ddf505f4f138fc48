//! Where each host keeps its files.

use std::path::{Path, PathBuf};

use kibitzer_base::Variables;

use crate::Host;

/// The home folder, and the variables with which each host can be moved out of it.
#[derive(Debug, Clone)]
pub struct HostDirs {
    pub home: PathBuf,
    pub(crate) variables: Variables,
}

/// One host's folders.
pub(crate) struct Folders {
    pub config: PathBuf,
    /// The folder of its saved sessions, or one above it.
    pub data: PathBuf,
    pub skills: PathBuf,
}

impl HostDirs {
    pub fn new(home: &Path, variables: &Variables) -> Self {
        Self {
            home: home.into(),
            variables: variables.clone(),
        }
    }

    /// The folder of the host's settings.
    pub fn config(&self, host: Host) -> PathBuf {
        (host.spec().folders)(self).config
    }

    /// The folder of the host's saved sessions, or one above it.
    pub fn data(&self, host: Host) -> PathBuf {
        (host.spec().folders)(self).data
    }

    /// The folder that the host reads skills from.
    pub fn skills(&self, host: Host) -> PathBuf {
        (host.spec().folders)(self).skills
    }

    /// The host's settings files that exist.
    pub fn settings(&self, host: Host) -> impl Iterator<Item = PathBuf> {
        let folder = self.config(host);
        host.spec()
            .memory
            .settings
            .iter()
            .map(move |name| folder.join(name))
            .filter(|file| file.exists())
    }

    /// The folder that a variable names.
    pub(crate) fn named(&self, variable: &str) -> Option<PathBuf> {
        let path = Path::new(self.variables.get(variable)?);
        Some(
            path.strip_prefix("~")
                .map_or_else(|_| path.into(), |rest| self.home.join(rest)),
        )
    }

    /// The same, or else `usual` in the home folder.
    pub(crate) fn moved(&self, variable: &str, usual: &str) -> PathBuf {
        self.named(variable)
            .unwrap_or_else(|| self.home.join(usual))
    }

    /// The usual layout: sessions beside the settings, and skills where hosts share them.
    pub(crate) fn under(&self, config: PathBuf) -> Folders {
        Folders {
            data: config.clone(),
            config,
            skills: self.home.join(".agents/skills"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dirs(variables: &[(&str, &str)]) -> HostDirs {
        let values = variables
            .iter()
            .map(|&(name, value)| (name.into(), value.into()))
            .collect();
        HostDirs::new(
            Path::new("/h"),
            &Variables {
                values,
                ..Variables::default()
            },
        )
    }

    #[test]
    fn each_variable_moves_its_host() {
        let cases = [
            (Host::Pi, "PI_CODING_AGENT_DIR", "~/pi", "/h/pi"),
            (Host::Omp, "PI_CODING_AGENT_DIR", "/x", "/x"),
            (Host::Omp, "PI_CONFIG_DIR", ".other", "/h/.other/agent"),
            (
                Host::Omp,
                "OMP_PROFILE",
                "work",
                "/h/.omp/profiles/work/agent",
            ),
            (Host::Omp, "OMP_PROFILE", "default", "/h/.omp/agent"),
            (Host::Claude, "CLAUDE_CONFIG_DIR", "/x", "/x"),
            (Host::Codex, "CODEX_HOME", "/x", "/x"),
            (Host::Codex, "CODEX_HOME", "", "/h/.codex"),
            (Host::OpenCode, "XDG_CONFIG_HOME", "/x", "/x/opencode"),
            (Host::OpenCode, "OPENCODE_CONFIG_DIR", "/x", "/x"),
            (Host::Gemini, "GEMINI_CLI_HOME", "/x", "/x/.gemini"),
        ];
        for (host, name, value, expected) in cases {
            assert_eq!(
                dirs(&[(name, value)]).config(host),
                Path::new(expected),
                "{name}={value}"
            );
        }
    }

    #[test]
    fn files_beside_the_config_move_with_it() {
        assert_eq!(
            crate::claude::install::state_file(&dirs(&[])),
            Path::new("/h/.claude.json")
        );
        assert_eq!(
            crate::claude::install::state_file(&dirs(&[("CLAUDE_CONFIG_DIR", "/x")])),
            Path::new("/x/.claude.json")
        );
        assert_eq!(
            dirs(&[("GEMINI_CLI_HOME", "/x")]).skills(Host::Gemini),
            Path::new("/x/.agents/skills")
        );
    }
}
