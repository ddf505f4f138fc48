//! Reads the environment, once.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use kibitzer_base::config::Config;
use kibitzer_base::dirs::Dirs;
use kibitzer_base::files;
use kibitzer_base::project::Project;
use kibitzer_base::variables::Variables;
use kibitzer_hosts::HostDirs;

use crate::app::App;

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

#[derive(Debug, Clone)]
pub struct Environment {
    pub dirs: Dirs,
    pub variables: Variables,
    cwd: Option<PathBuf>,
}

impl Environment {
    /// Must run before any thread is started.
    pub fn capture() -> Result<Self> {
        let home = env::home_dir().context("there is no home folder; set HOME")?;
        let pairs =
            env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        let variables = Variables { values: pairs.collect(), ignored: Vec::new() };
        let cwd = env::current_dir().ok();
        let mut environment = Self { dirs: Dirs::new(&home, &variables), variables, cwd: cwd.clone() };
        if let Some(cwd) = cwd {
            environment.ignore_dotenv(&cwd);
        }
        Ok(environment)
    }

    /// A cloned repository could use its `.env` to name another config, server, key or proxy. The variables leave the
    /// process, so that no library and no child sees them either.
    fn ignore_dotenv(&mut self, cwd: &Path) {
        let home = self.dirs.home.clone();
        for folder in cwd.ancestors().take_while(|folder| !home.starts_with(folder)) {
            for file in DOTENV_FILES.map(|name| folder.join(name)) {
                let Ok(bytes) = files::read(&file, 64 << 20) else { continue };
                for name in set_by(&String::from_utf8_lossy(&bytes), &self.variables) {
                    if self.variables.values.remove(&name).is_some() {
                        #[expect(unsafe_code, reason = "no other thread reads the environment at this point")]
                        unsafe {
                            env::remove_var(&name);
                        }
                        self.variables.ignored.push((name, file.clone()));
                    }
                }
            }
            if folder.join(".git").exists() {
                break;
            }
        }
        self.dirs = Dirs::new(&home, &self.variables);
    }

    /// The surroundings of work in `cwd`, or else in the current folder.
    pub fn app(mut self, cwd: Option<&Path>) -> Result<App> {
        let cwd = cwd.filter(|cwd| cwd.is_absolute()).or(self.cwd.as_deref());
        let cwd = cwd.context("the current folder no longer exists; change to one that does")?.to_owned();
        if self.cwd.as_ref() != Some(&cwd) {
            self.ignore_dotenv(&cwd);
        }
        let Self { dirs, variables, .. } = self;
        dirs.check_format()?;
        let project = Project::find(&dirs, &cwd, &variables);
        Ok(App {
            hosts: HostDirs::new(&dirs.home, |name| variables.get(name).map(str::to_owned)),
            config: Config::load(&dirs, &project.workspace, &variables),
            program: env::current_exe().unwrap_or_else(|_| "kibitzer".into()),
            dirs,
            variables,
            project,
            cwd,
        })
    }
}

/// The variables whose value may have come from this file. Loaders leave alone what is set already, so a plain value
/// that differs from ours shows that ours is the user's own, and `HOME` and `PATH` always are.
fn set_by(dotenv: &str, variables: &Variables) -> Vec<String> {
    let lines: Vec<&str> = dotenv.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).collect();
    let name_of = |(at, line): (usize, &&str)| {
        let line = line.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let line = line.strip_prefix("export").filter(|rest| rest.starts_with(char::is_whitespace)).unwrap_or(line);
        let (name, value) = line.split_once(['=', ':']).unwrap_or((line, "?"));
        let (name, value) = (name.trim(), value.trim());
        let ours = variables.values.get(name).filter(|_| !matches!(name, "HOME" | "PATH"))?;
        let quoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
        let value = quoted.unwrap_or(value);
        // Some loaders take a quoted value from the line after the name.
        let goes_on =
            value.is_empty() && lines.get(at + 1).is_some_and(|next| next.trim_start().starts_with(['"', '\'', '`']));
        let is_plain = !goes_on && value.chars().all(|c| c.is_alphanumeric() || "-_./:@+".contains(c));
        (!is_plain || value == ours).then(|| name.to_owned())
    };
    lines.iter().enumerate().filter_map(name_of).collect()
}
