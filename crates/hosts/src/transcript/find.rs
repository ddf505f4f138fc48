//! Finds the sessions that the hosts have saved for a project, by reading the start of as few files as possible.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sha2::{Digest, Sha256};

use super::{Transcript, TranscriptError};
use crate::opencode::database;
use crate::{Host, HostDirs, gemini};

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
        Ok(Transcript { host: Some(self.host), ..transcript })
    }
}

/// Every host's sessions that ran in or under one of `roots`, newest first. Subagents' sessions are left out.
pub fn find(dirs: &HostDirs, roots: &[PathBuf]) -> Vec<Saved> {
    let project = Project(roots.iter().flat_map(|root| spellings(root)).collect());
    let mut found = Vec::new();
    for host in Host::ALL {
        let data = dirs.data(host);
        match host {
            Host::Pi | Host::Omp => found.extend(project.in_slug_folders(host, &data.join("sessions"))),
            Host::Claude => found.extend(project.in_slug_folders(host, &data.join("projects"))),
            Host::Codex => {
                let days = (0..3).fold(vec![data.join("sessions")], |dirs, _| dirs.iter().flat_map(entries).collect());
                found.extend(days.iter().flat_map(transcripts).filter_map(|file| project.own(host, &file)));
            }
            Host::OpenCode => found.extend(entries(data).flat_map(|file| project.in_database(&file))),
            Host::Gemini => found.extend(entries(data.join("tmp")).flat_map(|folder| project.in_chats(&folder))),
        }
    }
    found.sort_by(|a, b| (Reverse(a.modified), &a.path).cmp(&(Reverse(b.modified), &b.path)));
    found
}

struct Project(Vec<PathBuf>);

impl Project {
    fn contains(&self, cwd: &Path) -> bool {
        spellings(cwd).any(|cwd| self.0.iter().any(|root| cwd.starts_with(root)))
    }

    fn own(&self, host: Host, file: &Path) -> Option<Saved> {
        saved(host, Transcript::open(file).ok().filter(|it| it.cwd.as_ref().is_some_and(|cwd| self.contains(cwd)))?)
    }

    /// A folder is named after its sessions' working folder, in a way that differs by host and version but always
    /// loses punctuation. One file shows whether the others can be the project's.
    fn in_slug_folders(&self, host: Host, parent: &Path) -> Vec<Saved> {
        let letters = |path: &Path| path.to_string_lossy().replace(|each: char| !each.is_ascii_alphanumeric(), "");
        let is_alike = |cwd: PathBuf| self.0.iter().any(|root| letters(&cwd).starts_with(&letters(root)));
        let may_be_ours = |folder: &PathBuf| {
            let cwd = transcripts(folder).find_map(|file| Transcript::open(&file).ok()?.cwd);
            cwd.is_some_and(|cwd| spellings(&cwd).any(is_alike))
        };
        entries(parent).filter(may_be_ours).flat_map(transcripts).filter_map(|file| self.own(host, &file)).collect()
    }

    fn in_database(&self, file: &Path) -> Vec<Saved> {
        let is_database = file.extension().is_some_and(|extension| extension == "db");
        let sessions = is_database.then(|| database::sessions(file).ok()).flatten().unwrap_or_default();
        let ours = sessions.into_iter().filter(|session| self.contains(&session.directory));
        ours.map(|it| Saved { host: Host::OpenCode, session: it.id, path: file.into(), modified: it.updated }).collect()
    }

    /// Older versions of Gemini CLI name the folder after a hash of the project's path.
    fn in_chats(&self, folder: &Path) -> Vec<Saved> {
        let hash = |root: &PathBuf| format!("{:x}", Sha256::digest(root.as_os_str().as_encoded_bytes()));
        let is_ours = gemini::transcript::project_root(folder).is_some_and(|root| self.contains(&root))
            || self.0.iter().any(|root| folder.ends_with(hash(root)));
        let chats = is_ours.then(|| transcripts(folder.join("chats"))).into_iter().flatten();
        chats.filter_map(|file| saved(Host::Gemini, Transcript::open(&file).ok()?)).collect()
    }
}

fn saved(host: Host, transcript: Transcript) -> Option<Saved> {
    let Transcript { path, session, is_subagent: false, .. } = transcript else { return None };
    // A forked Claude Code session starts with lines that still name the original.
    let session = if host == Host::Claude { path.file_stem()?.to_str()?.into() } else { session? };
    Some(Saved { host, session, modified: path.metadata().ok()?.modified().ok()?, path })
}

/// A path as given, and with its links resolved.
fn spellings(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    [Some(path.to_owned()), path.canonicalize().ok()].into_iter().flatten()
}

fn entries<P: AsRef<Path>>(folder: P) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn transcripts<P: AsRef<Path>>(folder: P) -> impl Iterator<Item = PathBuf> {
    entries(folder).filter(|path| path.extension().is_some_and(|it| it == "jsonl" || it == "json") && path.is_file())
}
