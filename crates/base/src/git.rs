//! Runs git so that nothing in the user's config, hooks or environment can change or stop what it
//! does.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use crate::variables::Variables;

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

/// The starts of the variables that say how to reach a remote, and not where or what the repository
/// is.
const TRANSPORT_VARIABLES: &[&str] = &[
    "GIT_SSH",
    "GIT_SSL_",
    "GIT_ASKPASS",
    "GIT_TERMINAL_PROMPT",
    "GIT_CONFIG_",
    "GIT_PROXY_",
    "GIT_HTTP_",
    "GIT_ALLOW_PROTOCOL",
    "GIT_EXEC_PATH",
];

/// Blob ids by path.
pub type Blobs = BTreeMap<String, String>;

#[derive(Debug, Clone)]
pub struct Git {
    folder: PathBuf,
    inherited: Vec<String>,
    variables: Vec<(&'static str, PathBuf)>,
}

impl Git {
    /// `folder` is the top of a working tree. Git never looks for a repository above it.
    pub fn new(folder: &Path, variables: &Variables) -> Self {
        let inherited = variables
            .values
            .keys()
            .filter(|name| name.starts_with("GIT_"))
            .cloned()
            .collect();
        let variables = vec![
            ("GIT_CONFIG_GLOBAL", NOWHERE.into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
        ];
        Self {
            folder: folder.into(),
            inherited,
            variables,
        }
    }

    /// For reaching a remote: the user's credential helpers, ssh settings and proxies apply, but
    /// still not their hooks.
    pub fn with_credentials(mut self) -> Self {
        self.inherited.retain(|name| {
            !TRANSPORT_VARIABLES
                .iter()
                .any(|start| name.starts_with(start))
        });
        self.variables.clear();
        self
    }

    /// For building a tree without touching the store's own index.
    pub fn with_index(mut self, file: &Path) -> Self {
        self.variables.push(("GIT_INDEX_FILE", file.into()));
        self
    }

    pub fn command<S: AsRef<OsStr>>(&self, args: &[S]) -> Command {
        let mut command = Command::new("git");
        for name in &self.inherited {
            command.env_remove(name);
        }
        command
            .envs(self.variables.clone())
            .envs([("GIT_LITERAL_PATHSPECS", "1"), ("LC_ALL", "C")]);
        command
            .env("GIT_DIR", self.folder.join(".git"))
            .env("GIT_WORK_TREE", &self.folder);
        command
            .args(SETTINGS.iter().flat_map(|setting| ["-c", setting]))
            .args(args)
            .current_dir(&self.folder);
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    /// What git printed, or an error with its message.
    pub fn run<S: AsRef<OsStr>>(&self, args: &[S]) -> Result<String> {
        self.run_with_input(args, b"")
    }

    pub fn run_with_input<S: AsRef<OsStr>>(&self, args: &[S], input: &[u8]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.exchange(args, input)?).into_owned())
    }

    /// The regular files that are recorded.
    pub fn index(&self) -> Result<Blobs> {
        let listing = self.run(&["ls-files", "--stage", "-z"])?;
        let entry = |line: &str| {
            let (facts, path) = line
                .split_once('\t')
                .filter(|(facts, _)| facts.starts_with("100"))?;
            Some((path.to_owned(), facts.split(' ').nth(1)?.to_owned()))
        };
        Ok(listing.split('\0').filter_map(entry).collect())
    }

    /// The content of each blob, in order.
    pub fn blobs(&self, ids: &[String]) -> Result<Vec<Vec<u8>>> {
        let asked: String = ids.iter().map(|id| format!("{id}\n")).collect();
        let output = self.exchange(&["cat-file", "--batch=%(objectsize)"], asked.as_bytes())?;
        let mut rest = output.as_slice();
        let mut next = || {
            let end = rest.iter().position(|&byte| byte == b'\n')?;
            let size: usize = str::from_utf8(&rest[..end]).ok()?.parse().ok()?;
            let (blob, after) = rest[end + 1..].split_at_checked(size)?;
            rest = after.get(1..)?;
            Some(blob.to_vec())
        };
        ids.iter()
            .map(|id| {
                next().with_context(|| format!("{} lacks the object {id}", self.folder.display()))
            })
            .collect()
    }

    fn exchange<S: AsRef<OsStr>>(&self, args: &[S], input: &[u8]) -> Result<Vec<u8>> {
        let mut child = match self.command(args).stdin(Stdio::piped()).spawn() {
            Err(error) if error.kind() == ErrorKind::NotFound && self.folder.exists() => {
                bail!("git is not installed")
            }
            child => {
                child.with_context(|| format!("cannot run git in {}", self.folder.display()))?
            }
        };
        let stdin = child.stdin.take();
        let output = std::thread::scope(|scope| {
            // If git has exited already, its own message says more than the broken pipe would.
            scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
            child.wait_with_output()
        })?;
        if !output.status.success() {
            bail!(
                "git failed in {}: {}",
                self.folder.display(),
                String::from_utf8_lossy(&output.stderr).trim()
            );
        }
        Ok(output.stdout)
    }

    /// For commands that print little but may take long in a large repository.
    pub fn run_within(&self, args: &[&str], timeout: Duration) -> Option<String> {
        self.folder.join(".git").exists().then_some(())?;
        let mut child = self.command(args).spawn().ok()?;
        let start = Instant::now();
        while child.try_wait().ok()?.is_none() {
            if start.elapsed() > timeout {
                child.kill().ok()?;
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        let output = child
            .wait_with_output()
            .ok()
            .filter(|output| output.status.success())?;
        String::from_utf8(output.stdout).ok()
    }
}
