//! Gets a store's git repository working again after a crash, without harming a git that is at
//! work.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use kibitzer_base::Git;
use kibitzer_base::platform::processes;
use kibitzer_base::platform::processes::Process;

const LOCKS: [&str; 5] = [
    "index.lock",
    "HEAD.lock",
    "config.lock",
    "refs/heads/main.lock",
    "packed-refs.lock",
];
/// How long git's own lock files are waited for.
const GIT_TIMEOUT: Duration = Duration::from_secs(2);
const STATUS: [&str; 5] = [
    "status",
    "--porcelain",
    "-z",
    "--untracked-files=all",
    "--no-renames",
];

/// Readies the repository, and returns the paths that differ from what it holds. The caller holds
/// the store's lock.
pub fn changed_paths(git: &Git, root: &Path) -> Result<Vec<String>> {
    clear_stale_locks(root)?;
    if !["HEAD", "refs", "objects"]
        .iter()
        .all(|part| root.join(".git").join(part).exists())
    {
        git.run(&["init", "--quiet", "--template=", "--initial-branch=main"])?;
        // Git has recorded the folder's path, which would go stale if the home folder moved.
        let _ = git.run(&["config", "--unset", "core.worktree"]);
    }
    let status = git.run(&STATUS).or_else(|error| {
        // The index holds nothing that the last commit and the files lack.
        if git.run(&["ls-files", "--stage"]).is_ok() {
            return Err(error);
        }
        let _ = fs::remove_file(root.join(".git/index"));
        let _ = git.run(&["read-tree", "HEAD"]);
        git.run(&STATUS)
    })?;
    let paths = status.split('\0').filter_map(|line| line.get(3..));
    Ok(paths.map(String::from).collect())
}

/// Fails if no change could be added to the history. It mends nothing.
pub fn check(git: &Git, root: &Path) -> Result<()> {
    if !root.join(".git").exists() {
        return Ok(());
    }
    git.run(&[&["--no-optional-locks"], &STATUS[..]].concat())?;
    // A branch whose file is damaged looks like one without commits, except to this.
    git.run(&["log", "--all", "--max-count=1", "--format="])
        .map(drop)
}

/// Removes the lock files that a killed git has left.
fn clear_stale_locks(root: &Path) -> Result<()> {
    let root = fs::canonicalize(root)?;
    let locks = LOCKS.map(|name| root.join(".git").join(name));
    let start = Instant::now();
    while locks.iter().any(|lock| lock.exists()) {
        if start.elapsed() < GIT_TIMEOUT {
            std::thread::sleep(Duration::from_millis(20));
            continue;
        }
        let running = processes::running().unwrap_or_default();
        if let Some(Process { id, .. }) = running.iter().find(|it| may_hold(it, &root, &locks)) {
            bail!(
                "process {id} is using git in {}; let it finish",
                root.display()
            );
        }
        locks.iter().for_each(|lock| _ = fs::remove_file(lock));
        break;
    }
    Ok(())
}

/// `git commit` keeps its lock, closed, for as long as the editor runs.
fn may_hold(process: &Process, root: &Path, locks: &[PathBuf]) -> bool {
    let is_git = process.words.first().is_some_and(|name| name == "git");
    let is_here = process
        .cwd
        .as_ref()
        .is_some_and(|cwd| cwd.starts_with(root));
    (is_git && is_here) || locks.iter().any(|lock| process.writes.contains(lock))
}
