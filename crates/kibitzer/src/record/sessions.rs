//! Where sessions are kept, and which of them belong to a project.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use kibitzer_base::{Dirs, files, millis};
use kibitzer_core::Millis;
use kibitzer_hosts::Host;

use super::journal::Journal;
use crate::app::App;

#[derive(Debug, Clone)]
pub struct SessionFile {
    /// The host, a dash, and the session's id in a form that is safe as a file's name.
    pub name: String,
    pub file: PathBuf,
    pub modified: Millis,
    pub bytes: u64,
}

impl SessionFile {
    pub fn open(&self) -> Result<Journal> {
        Journal::open(&self.file)
    }

    /// Leaves only the session's ledger, without making it look used.
    pub fn forget_events(&self) -> Result<()> {
        let modified = fs::metadata(&self.file)?.modified()?;
        if self.open()?.forget_events()? {
            fs::File::options()
                .write(true)
                .open(&self.file)?
                .set_modified(modified)?;
        }
        Ok(())
    }

    pub fn host(&self) -> Option<Host> {
        self.name.split_once('-')?.0.parse().ok()
    }
}

/// How much of a session's id is in a name that ends in a hash.
const STEM_CHARS: usize = 40;

fn is_safe(c: char) -> bool {
    c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-' || c == '_'
}

fn stem(session: &str) -> String {
    let session = session.to_lowercase();
    session
        .chars()
        .filter(|&c| is_safe(c))
        .take(STEM_CHARS)
        .collect()
}

/// A subagent is a session of its own.
pub fn name(host: Host, session: &str, subagent: Option<&str>) -> String {
    if subagent.is_none() && session.len() <= 80 && session.chars().all(is_safe) {
        return format!("{host}-{session}");
    }
    let hash = files::digest(format!("{session}\0{subagent:?}"), 16);
    format!("{host}-{}+{hash}", stem(session))
}

pub fn folder(dirs: &Dirs) -> PathBuf {
    dirs.state.join("sessions")
}

pub fn file(dirs: &Dirs, name: &str) -> PathBuf {
    folder(dirs).join(format!("{name}.db"))
}

/// Lists the session under the project. One that moves between projects keeps one ledger, and is
/// listed under each.
pub fn add_to_project(app: &App, name: &str) -> Result<()> {
    files::open_private(&app.project.state.join("sessions").join(name)).map(drop)
}

/// Whether the session is listed under this project, which spares most hooks a look at its record.
pub fn is_pinned_to(app: &App, name: &str) -> bool {
    app.project.state.join("sessions").join(name).exists()
}

/// Latest first.
pub fn of_project(app: &App) -> Vec<SessionFile> {
    describe(&app.dirs, names_in(&app.project.state.join("sessions")))
}

/// Those of the project whose name is `id`, or shows that their id may start so. Latest first.
pub fn starting_with(app: &App, id: &str) -> Vec<SessionFile> {
    let start = format!("-{}", stem(id));
    let names = names_in(&app.project.state.join("sessions"));
    describe(
        &app.dirs,
        names.filter(|name| name == id || name.contains(&start)),
    )
}

/// The sessions of every project, latest first.
pub fn all(dirs: &Dirs) -> Vec<SessionFile> {
    describe(
        dirs,
        names_in(&folder(dirs)).filter_map(|name| Some(name.strip_suffix(".db")?.to_owned())),
    )
}

fn names_in(folder: &Path) -> impl Iterator<Item = String> + use<> {
    files::list(folder).filter_map(|entry| entry.file_name().into_string().ok())
}

fn describe(dirs: &Dirs, names: impl Iterator<Item = String>) -> Vec<SessionFile> {
    let described = names.filter_map(|name| {
        let file = file(dirs, &name);
        let metadata = fs::metadata(&file).ok()?;
        Some(SessionFile {
            name,
            file,
            modified: millis(metadata.modified().ok()?),
            bytes: metadata.len(),
        })
    });
    let mut sessions: Vec<SessionFile> = described.collect();
    sessions.sort_by_key(|session| Reverse(session.modified));
    sessions
}
