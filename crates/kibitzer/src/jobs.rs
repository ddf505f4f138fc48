//! Slow work, which runs in a detached process so that no hook waits for it.
//!
//! A job has a lock file, held while it runs, and a request file beside it. Whoever wants the job
//! done leaves a request and then looks at the lock, and whoever frees the lock then looks for a
//! request. So no request is lost, and no job runs twice at once.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use kibitzer_base::{Lock, files, platform};

use crate::app::App;

const POLL: Duration = Duration::from_millis(40);
/// `start` holds the lock for an instant when it looks at it.
const CLAIM_TIMEOUT: Duration = Duration::from_millis(100);

pub struct Job {
    lock: PathBuf,
    /// The arguments with which this program does the job.
    command: Vec<String>,
}

impl Job {
    pub fn new(lock: PathBuf, command: &[&str]) -> Self {
        Self {
            lock,
            command: command.iter().map(|&word| word.into()).collect(),
        }
    }

    /// Keeps the project's catalog fresh and its records in bounds.
    pub fn chores(app: &App) -> Self {
        Self::new(app.project.cache.join("chores.lock"), &["chores"])
    }

    /// Asks for the job to be done, and starts a process for it unless one is at it.
    pub fn start(&self, app: &App) -> Result<()> {
        files::open_private(&self.request())?;
        if Lock::take(&self.lock)?.is_none() {
            return Ok(());
        }
        let mut command = Command::new(&app.program);
        command.args(&self.command).current_dir(&app.cwd);
        // Some hosts wait until every holder of a hook's pipes has exited.
        command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        if app.variables.get("KIBITZER_HOME").is_some() {
            command.envs(
                app.dirs
                    .config_file
                    .parent()
                    .map(|root| ("KIBITZER_HOME", root)),
            );
        }
        let child = platform::own_group(&mut command).spawn();
        let mut child = child.with_context(|| format!("cannot start {}", app.program.display()))?;
        // A parent that lives on, such as the MCP server, would otherwise collect zombies.
        std::thread::spawn(move || child.wait());
        Ok(())
    }

    /// Does the job in this process, and again while it is asked for. If another process is at it,
    /// that one is left a request.
    pub fn run(&self, mut work: impl FnMut() -> Result<()>) -> Result<()> {
        files::open_private(&self.request())?;
        while self.request().exists()
            && let Some(_lock) = Lock::take_within(&self.lock, CLAIM_TIMEOUT)?
        {
            self.accept()?;
            work()?;
        }
        Ok(())
    }

    /// For a job that loops: waits until it is asked for again, or `time` has passed. The caller
    /// must then look for new work.
    pub fn sleep(&self, time: Duration) -> Result<()> {
        let start = Instant::now();
        while !self.request().exists() && start.elapsed() < time {
            std::thread::sleep(POLL);
        }
        self.accept()
    }

    /// Removes the lock file of a job that will not be needed again.
    pub fn forget(&self) {
        let _ = fs::remove_file(&self.lock);
    }

    fn accept(&self) -> Result<()> {
        files::remove(&self.request())
    }

    fn request(&self) -> PathBuf {
        self.lock.with_extension("due")
    }
}
