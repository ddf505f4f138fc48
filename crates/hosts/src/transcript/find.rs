//! Finds the sessions that the hosts have saved for a project, by reading the start of as few files
//! as possible.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{Transcript, TranscriptError};
use crate::{Host, HostDirs};

/// A past session that a host has saved.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Saved {
    pub host: Host,
    /// The id that the host gives to hooks.
    pub session: String,
    pub path: PathBuf,
    pub modified: SystemTime,
}

impl Saved {
    pub fn open(&self) -> Result<Transcript, TranscriptError> {
        let transcript = Transcript::open_session(&self.path, Some(&self.session))?;
        // An older omp file looks just like one of pi's.
        Ok(Transcript {
            host: Some(self.host),
            ..transcript
        })
    }
}

/// Every host's sessions that ran in or under one of `roots`, newest first. Subagents' sessions are
/// left out.
pub fn find(dirs: &HostDirs, roots: &[PathBuf]) -> Vec<Saved> {
    let roots: &Vec<_> = &roots.iter().flat_map(|root| spellings(root)).collect();
    let of_host = |host: Host| (host.spec().find)(&Search { host, roots }, &dirs.data(host));
    let mut found: Vec<Saved> = Host::ALL
        .into_iter()
        .flat_map(of_host)
        .filter(|saved| !saved.session.is_empty())
        .collect();
    found.sort_by(|a, b| (Reverse(a.modified), &a.path).cmp(&(Reverse(b.modified), &b.path)));
    found
}

/// A search for one host's sessions of one project.
pub struct Search<'a> {
    host: Host,
    pub roots: &'a [PathBuf],
}

impl Search<'_> {
    pub fn contains(&self, cwd: &Path) -> bool {
        spellings(cwd).any(|cwd| self.roots.iter().any(|root| cwd.starts_with(root)))
    }

    /// The file, if it is a session of the project.
    pub fn own(&self, file: &Path) -> Option<Saved> {
        saved(
            self.host,
            Transcript::open_start(file)
                .ok()
                .filter(|it| it.cwd.as_ref().is_some_and(|cwd| self.contains(cwd)))?,
        )
    }

    /// A folder is named after its sessions' working folder, in a way that differs by host and
    /// version but always loses punctuation. One file shows whether the others can be the
    /// project's.
    pub fn in_slug_folders(&self, parent: &Path) -> Vec<Saved> {
        self.in_slug_folders_below(parent, "")
    }

    /// The same, where each such folder keeps its sessions in `inner`.
    pub fn in_slug_folders_below(&self, parent: &Path, inner: &str) -> Vec<Saved> {
        let letters = |path: &Path| {
            path.to_string_lossy()
                .replace(|each: char| !each.is_ascii_alphanumeric(), "")
        };
        let is_alike = |cwd: PathBuf| {
            self.roots
                .iter()
                .any(|root| letters(&cwd).starts_with(&letters(root)))
        };
        let may_be_ours = |folder: &PathBuf| {
            let cwd = transcripts(folder).find_map(|file| Transcript::open(&file).ok()?.cwd);
            cwd.is_some_and(|cwd| spellings(&cwd).any(is_alike))
        };
        entries(parent)
            .map(|folder| folder.join(inner))
            .filter(may_be_ours)
            .flat_map(transcripts)
            .filter_map(|file| self.own(&file))
            .collect()
    }
}

/// `None` for a subagent's session.
pub fn saved(host: Host, transcript: Transcript) -> Option<Saved> {
    let Transcript {
        path,
        session,
        is_subagent: false,
        ..
    } = transcript
    else {
        return None;
    };

    Some(Saved {
        host,
        session: session.unwrap_or_default(),
        modified: path.metadata().ok()?.modified().ok()?,
        path,
    })
}

/// A path as given, and with its links resolved.
fn spellings(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    [Some(path.to_owned()), path.canonicalize().ok()]
        .into_iter()
        .flatten()
}

pub fn entries<P: AsRef<Path>>(folder: P) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}

pub fn transcripts<P: AsRef<Path>>(folder: P) -> impl Iterator<Item = PathBuf> {
    entries(folder).filter(|path| {
        path.extension()
            .is_some_and(|it| it == "jsonl" || it == "json" || it == "zst")
            && path.is_file()
    })
}
