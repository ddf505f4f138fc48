//! Runs git so that nothing in the user's config, hooks or environment can change or stop what it does.

use std::ffi::OsStr;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use crate::app::Variables;

const NOWHERE: &str = "/dev/null";
const SETTINGS: &[&str] = &[
    "user.name=Kibitzer",
    "user.email=kibitzer@localhost",
    "commit.gpgSign=false",
    "core.hooksPath=/dev/null",
    "core.excludesFile=/dev/null",
    "core.attributesFile=/dev/null",
    "core.autocrlf=false",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "gc.autoDetach=false",
    "maintenance.autoDetach=false",
];

#[derive(Debug, Clone)]
pub struct Git {
    folder: PathBuf,
    inherited: Vec<String>,
}

impl Git {
    /// `folder` is the top of a working tree. Git never looks for a repository above it.
    pub fn new(folder: &Path, variables: &Variables) -> Self {
        let inherited = variables.values.keys().filter(|name| name.starts_with("GIT_")).cloned().collect();
        Self { folder: folder.into(), inherited }
    }

    pub fn command<S: AsRef<OsStr>>(&self, args: &[S]) -> Command {
        let mut command = Command::new("git");
        for name in &self.inherited {
            command.env_remove(name);
        }
        command.envs([
            ("GIT_CONFIG_GLOBAL", NOWHERE),
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("GIT_LITERAL_PATHSPECS", "1"),
            ("LC_ALL", "C"),
        ]);
        command.env("GIT_DIR", self.folder.join(".git")).env("GIT_WORK_TREE", &self.folder);
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(args).current_dir(&self.folder);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// What git printed, or an error with its message.
    pub fn run<S: AsRef<OsStr>>(&self, args: &[S]) -> Result<String> {
        self.run_with_input(args, b"")
    }

    pub fn run_with_input<S: AsRef<OsStr>>(&self, args: &[S], input: &[u8]) -> Result<String> {
        let mut child = match self.command(args).stdin(Stdio::piped()).spawn() {
            Err(error) if error.kind() == ErrorKind::NotFound && self.folder.exists() => bail!("git is not installed"),
            child => child.with_context(|| format!("cannot run git in {}", self.folder.display()))?,
        };
        // If git has exited already, its own message says more than the broken pipe would.
        let _ = child.stdin.take().map(|mut stdin| stdin.write_all(input));
        let output = child.wait_with_output()?;
        if !output.status.success() {
            bail!("git failed in {}: {}", self.folder.display(), String::from_utf8_lossy(&output.stderr).trim());
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// For commands that print little but may take long in a large repository.
    pub fn run_within(&self, args: &[&str], patience: Duration) -> Option<String> {
        self.folder.join(".git").exists().then_some(())?;
        let mut child = self.command(args).spawn().ok()?;
        let start = Instant::now();
        while child.try_wait().ok()?.is_none() {
            if start.elapsed() > patience {
                child.kill().ok()?;
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        let output = child.wait_with_output().ok().filter(|output| output.status.success())?;
        String::from_utf8(output.stdout).ok()
    }
}
