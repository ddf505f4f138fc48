//! Starts the processes that do slow work, so that no hook waits for it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use kibitzer_base::lock::Lock;
use kibitzer_base::platform;

use crate::app::App;

/// Runs `kibitzer ARGS` detached, unless a process holds `lock`. The child must take that lock itself.
pub fn start<S: AsRef<OsStr>>(app: &App, lock: &Path, args: &[S]) -> Result<()> {
    if Lock::take(lock)?.is_none() {
        return Ok(());
    }
    let mut command = Command::new(&app.program);
    // Some hosts wait until every holder of a hook's pipes has exited.
    command.args(args).current_dir(&app.cwd).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    if app.variables.get("KIBITZER_HOME").is_some() {
        command.envs(app.dirs.config_file.parent().map(|root| ("KIBITZER_HOME", root)));
    }
    platform::own_group(&mut command);
    let mut child = command.spawn().with_context(|| format!("cannot start {}", app.program.display()))?;
    // A parent that lives on, such as the MCP server, would otherwise collect zombies.
    std::thread::spawn(move || child.wait());
    Ok(())
}

/// Takes a child's lock. It waits a little, since `start` holds the lock for an instant when it looks at it.
pub fn claim(lock: &Path) -> Result<Option<Lock>> {
    Lock::take_within(lock, Duration::from_millis(100))
}

/// Starts the project's chores: indexing, arming, learning and sweeping.
pub fn start_chores(app: &App) -> Result<()> {
    start(app, &chores_lock(app), &["chores"])
}

pub fn chores_lock(app: &App) -> PathBuf {
    app.project.cache.join("chores.lock")
}
