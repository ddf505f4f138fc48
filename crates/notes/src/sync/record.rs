//! What a store remembers of its remotes. It is kept inside `.git`, so that a store which is
//! started afresh has agreed on nothing, and its missing notes are not taken for deletions.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use kibitzer_base::git::Blobs;
use kibitzer_base::{JsonFile, files};
use kibitzer_core::redact::secrets;
use serde::{Deserialize, Serialize};

use super::Request;
use crate::Store;

#[derive(Debug, Default, Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct Peer {
    /// Empty until the remote has been asked.
    pub branch: String,
    pub trusted: bool,
    /// The remote's commit at the last sync.
    pub commit: Option<String>,
    /// For each note, the last version that both sides had.
    pub agreed: Blobs,
}

impl Peer {
    pub fn agree(&mut self, path: &str, blob: Option<&String>) {
        match blob {
            Some(blob) => self.agreed.insert(path.into(), blob.clone()),
            None => self.agreed.remove(path),
        };
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Remotes {
    latest: Option<String>,
    peers: BTreeMap<String, Peer>,
}

pub struct SyncState {
    file: JsonFile<Remotes>,
    remotes: Remotes,
    pub url: String,
    pub peer: Peer,
}

impl SyncState {
    pub fn load(store: &Store, request: &Request) -> Result<Self> {
        let file = JsonFile::precious(store.root.join(".git/kibitzer-sync.json"));
        let remotes: Remotes = file.load()?;
        let url =
            match &request.remote {
                Some(given) => locate(&request.cwd, store, given),
                None => remotes.latest.clone().or_else(|| configured(store, "origin")).context(
                    "no remote is known yet; name one, as in `kibitzer sync git@example.com:team/notes.git`",
                )?,
            };
        ensure!(
            !url.is_empty() && !url.starts_with('-'),
            "`{url}` is not a git URL or a folder"
        );
        ensure!(
            secrets(&url).next().is_none(),
            "the remote's URL holds a password or a token; take it out, and let a git credential helper supply it"
        );
        let mut peer = remotes.peers.get(&url).cloned().unwrap_or_default();
        peer.trusted = request.trust.unwrap_or(peer.trusted);
        if let Some(branch) = request
            .branch
            .clone()
            .filter(|branch| *branch != peer.branch)
        {
            let checked = store
                .git()
                .run(&["check-ref-format", &format!("refs/heads/{branch}")]);
            ensure!(checked.is_ok(), "`{branch}` cannot be the name of a branch");
            peer = Peer {
                branch,
                trusted: peer.trusted,
                ..Peer::default()
            };
        }
        let mut record = Self {
            file,
            remotes,
            url,
            peer,
        };
        // Trust is withdrawn even if the remote then cannot be reached.
        if let Some(known) = record
            .remotes
            .peers
            .get_mut(&record.url)
            .filter(|_| request.trust == Some(false))
        {
            known.trusted = false;
            record.file.write(&record.remotes)?;
        }
        Ok(record)
    }

    /// Whether some remote has had this very text.
    pub fn was_shared(&self, blob: &str) -> bool {
        self.remotes
            .peers
            .values()
            .any(|peer| peer.agreed.values().any(|agreed| agreed == blob))
    }

    pub fn save(&mut self) -> Result<()> {
        self.remotes.latest = Some(self.url.clone());
        self.remotes
            .peers
            .insert(self.url.clone(), self.peer.clone());
        self.file.write(&self.remotes)
    }
}

/// Git runs in the store, so a folder is given to it by its whole path.
fn locate(cwd: &Path, store: &Store, given: &str) -> String {
    let folder = || {
        Some(files::slashed(
            &cwd.join(given)
                .canonicalize()
                .ok()
                .filter(|_| !given.is_empty())?,
        ))
    };
    configured(store, given)
        .or_else(folder)
        .unwrap_or_else(|| given.into())
}

/// The URL of a remote that the user has added to the store with git.
fn configured(store: &Store, name: &str) -> Option<String> {
    store
        .git()
        .run(&["config", "--get", &format!("remote.{name}.url")])
        .ok()
        .map(|url| url.trim().into())
}
