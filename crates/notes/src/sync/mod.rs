//! Shares a store through a git remote.
//!
//! The remote has a history of its own, with one commit for each sync that sent something. The
//! store's history never leaves the machine, and nothing of the remote's is ever checked out: notes
//! cross one by one, each after its checks.

mod incoming;
mod outgoing;
mod record;
mod remote;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kibitzer_base::Lock;

use self::record::SyncState;
use self::remote::Remote;
use crate::{Library, Store};

/// How often to start again when someone else pushes first.
const ROUNDS: usize = 5;
const TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Debug, Default)]
pub struct Request {
    /// Without one, the remote of the last sync.
    pub remote: Option<String>,
    pub branch: Option<String>,
    /// Where a relative `remote` starts.
    pub cwd: PathBuf,
    /// Whether this remote's notes count without `kibitzer trust`, from now on.
    pub trust: Option<bool>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    Received {
        waits: bool,
    },
    RemovedHere,
    Sent,
    RemovedThere,
    /// Both sides changed the note. Theirs has its name, and ours is the copy.
    KeptBoth {
        copy: String,
    },
    /// One side changed the note, and the other removed it.
    KeptEdit {
        is_ours: bool,
    },
    NotReceived(String),
    NotSent(String),
}

/// What has happened so far. It holds even if the sync then fails.
#[derive(Debug, Default)]
pub struct Report {
    pub remote: String,
    pub notes: Vec<(String, Outcome)>,
    pub warnings: Vec<String>,
}

impl Report {
    fn add(&mut self, path: &str, outcome: Outcome) {
        self.notes.push((path.into(), outcome));
    }
}

pub fn run(library: Library, store: &Store, request: &Request, report: &mut Report) -> Result<()> {
    store.begin()?.require_history()?;
    let _lock = Lock::wait(&store.root.with_file_name("sync.lock"), TIMEOUT)?;
    let mut record = SyncState::load(store, request)?;
    report.remote.clone_from(&record.url);
    let remote = Remote::new(store, &record.url);
    if record.peer.branch.is_empty() {
        record.peer.branch = remote.default_branch()?;
    }
    let branch = record.peer.branch.clone();
    let mut theirs = remote.fetch(&branch)?;
    let code = library
        .project
        .first_commit(library.dirs, library.variables);
    ensure!(
        !code.is_some_and(|commit| remote.descends(&theirs, &commit)),
        "{branch} in {} holds this project's code; give the notes a branch of their own with --branch notes",
        record.url
    );
    for round in 1.. {
        // After a rewrite of the remote's history, a missing note may never have been removed by
        // anyone.
        if !record
            .peer
            .commit
            .as_ref()
            .is_some_and(|commit| remote.descends(&theirs, commit))
        {
            record.peer.agreed.clear();
        }
        report.notes.retain(|(_, outcome)| {
            !matches!(outcome, Outcome::NotReceived(_) | Outcome::NotSent(_))
        });
        incoming::merge(library, store, &theirs, &mut record.peer, report)?;
        record.peer.commit.clone_from(&theirs.commit);
        record.save()?;

        let changes = outgoing::changes(library, store, &theirs, &record, report)?;
        if changes.is_empty() {
            break;
        }
        let commit = outgoing::commit(store, &theirs, &changes)?;
        let Err(error) = remote.push(&commit, &branch) else {
            for (path, blob) in changes {
                report.add(
                    &path,
                    if blob.is_some() {
                        Outcome::Sent
                    } else {
                        Outcome::RemovedThere
                    },
                );
                record.peer.agree(&path, blob.as_ref());
            }
            record.peer.commit = Some(commit);
            return record.save();
        };
        match remote.fetch(&branch) {
            Ok(newer) if newer.commit != theirs.commit && round < ROUNDS => theirs = newer,
            _ => {
                return Err(error)
                    .context("your notes are safe here, and the next sync will send them");
            }
        }
    }
    Ok(())
}
