//! The environment variables.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use crate::files;
/// The environment, without what a project's `.env` files put there.
#[derive(Debug, Clone, Default)]
pub struct Variables {
    pub values: BTreeMap<String, String>,
    /// The names that were left out, each with the file that sets it.
    pub ignored: Vec<(String, PathBuf)>,
}

impl Variables {
    /// Reads the process's environment. This must come before any thread is started.
    pub fn capture() -> Self {
        let pairs = env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        Self {
            values: pairs.collect(),
            ignored: Vec::new(),
        }
    }

    /// A cloned repository could use its `.env` to name another config, server, key or proxy. The
    /// variables leave the process, so that no library and no child sees them either.
    pub fn ignore_dotenv(&mut self, cwd: &Path, home: &Path) {
        for folder in cwd
            .ancestors()
            .take_while(|folder| !home.starts_with(folder))
        {
            for file in DOTENV_FILES.map(|name| folder.join(name)) {
                let Ok(bytes) = files::read(&file, 64 << 20) else {
                    continue;
                };
                for name in set_by(&String::from_utf8_lossy(&bytes), self) {
                    if self.values.remove(&name).is_some() {
                        #[expect(
                            unsafe_code,
                            reason = "no other thread reads the environment at this point"
                        )]
                        unsafe {
                            env::remove_var(&name);
                        }
                        self.ignored.push((name, file.clone()));
                    }
                }
            }
            if folder.join(".git").exists() {
                break;
            }
        }
    }

    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.values
            .get(name)
            .map(String::as_str)
            .filter(|value| !value.is_empty())
    }
}

/// What Gemini CLI, and Bun under omp and OpenCode, load without being asked.
const DOTENV_FILES: [&str; 9] = [
    ".env",
    ".gemini/.env",
    ".env.local",
    ".env.development",
    ".env.development.local",
    ".env.production",
    ".env.production.local",
    ".env.test",
    ".env.test.local",
];

/// The variables whose value may have come from this file. Loaders leave alone what is set already,
/// so a plain value that differs from ours shows that ours is the user's own, and `HOME` and `PATH`
/// always are.
fn set_by(dotenv: &str, variables: &Variables) -> Vec<String> {
    let lines: Vec<&str> = dotenv
        .split(['\n', '\r'])
        .filter(|line| !line.trim().is_empty())
        .collect();
    let name_of = |(at, line): (usize, &&str)| {
        let line = line.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let line = line
            .strip_prefix("export")
            .filter(|rest| rest.starts_with(char::is_whitespace))
            .unwrap_or(line);
        let (name, value) = line.split_once(['=', ':']).unwrap_or((line, "?"));
        let (name, value) = (name.trim(), value.trim());
        let ours = variables
            .values
            .get(name)
            .filter(|_| !matches!(name, "HOME" | "PATH"))?;
        let quoted = ['"', '\'']
            .into_iter()
            .find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
        let value = quoted.unwrap_or(value);
        // Some loaders take a quoted value from the line after the name.
        let goes_on = value.is_empty()
            && lines
                .get(at + 1)
                .is_some_and(|next| next.trim_start().starts_with(['"', '\'', '`']));
        let is_plain = !goes_on
            && value
                .chars()
                .all(|c| c.is_alphanumeric() || "-_./:@+".contains(c));
        (!is_plain || value == ours).then(|| name.to_owned())
    };
    lines.iter().enumerate().filter_map(name_of).collect()
}
