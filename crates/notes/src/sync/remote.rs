//! Talks to the remote.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use kibitzer_base::Git;
use kibitzer_core::Redacted;

use crate::Store;

const FETCHED: &str = "refs/kibitzer/remote";
const DEFAULT_BRANCH: &str = "main";

/// The tip of the remote's branch. It is empty if there is no such branch yet.
#[derive(Debug, Default)]
pub struct Snapshot {
    pub commit: Option<String>,
    pub items: BTreeMap<String, Item>,
}

#[derive(Debug)]
pub struct Item {
    pub id: String,
    /// `None` for a link or a submodule.
    pub size: Option<u64>,
}

impl Snapshot {
    pub fn blob(&self, path: &str) -> Option<&String> {
        self.items.get(path).map(|item| &item.id)
    }
}

pub struct Remote {
    url: String,
    local: Git,
    online: Git,
    fetch_lock: PathBuf,
}

impl Remote {
    pub fn new(store: &Store, url: &str) -> Self {
        let fetch_lock = store.root.join(format!(".git/{FETCHED}.lock"));
        Self {
            url: url.into(),
            local: store.git(),
            online: store.git().with_credentials(),
            fetch_lock,
        }
    }

    fn ask(&self, doing: &str, options: &[&str], reference: &str) -> Result<String> {
        let answer = self
            .online
            .run(&[options, &["--", &self.url, reference]].concat());
        // The user's config may have put credentials into the URL that git quotes.
        answer.map_err(|error| {
            anyhow!(
                "cannot {doing} {}: {}",
                self.url,
                Redacted::new(&error.to_string()).as_str()
            )
        })
    }

    pub fn default_branch(&self) -> Result<String> {
        let listing = self.ask("reach", &["ls-remote", "--symref"], "HEAD")?;
        let branch = listing.lines().find_map(|line| {
            line.strip_prefix("ref: refs/heads/")?
                .strip_suffix("\tHEAD")
        });
        Ok(branch.unwrap_or(DEFAULT_BRANCH).into())
    }

    pub fn fetch(&self, branch: &str) -> Result<Snapshot> {
        let reference = format!("refs/heads/{branch}");
        let listing = self.ask("reach", &["ls-remote"], &reference)?;
        if !listing
            .lines()
            .any(|line| line.split('\t').nth(1) == Some(&reference))
        {
            return Ok(Snapshot::default());
        }
        // Syncs take turns, so this can only be left from one that was killed.
        let _ = std::fs::remove_file(&self.fetch_lock);
        let options = [
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-prune",
            "--no-recurse-submodules",
            "--no-auto-gc",
        ];
        self.ask("fetch from", &options, &format!("+{reference}:{FETCHED}"))?;
        let commit = self.local.run(&["rev-parse", FETCHED])?.trim().to_owned();
        let item = |line: &str| {
            let (facts, path) = line.split_once('\t')?;
            let [mode, _, id, size] = facts.split_whitespace().collect::<Vec<_>>()[..] else {
                return None;
            };
            Some((
                path.into(),
                Item {
                    id: id.into(),
                    size: size.parse().ok().filter(|_| mode.starts_with("100")),
                },
            ))
        };
        let items = self
            .local
            .run(&["ls-tree", "-r", "-l", "-z", &commit])?
            .split('\0')
            .filter_map(item)
            .collect();
        Ok(Snapshot {
            commit: Some(commit),
            items,
        })
    }

    /// Whether `commit` is in the snapshot's history.
    pub fn descends(&self, snapshot: &Snapshot, commit: &str) -> bool {
        snapshot.commit.as_ref().is_some_and(|tip| {
            self.local
                .run(&["merge-base", "--is-ancestor", commit, tip])
                .is_ok()
        })
    }

    /// Never forces: if someone else has pushed since the fetch, this fails.
    pub fn push(&self, commit: &str, branch: &str) -> Result<()> {
        let options = [
            "push",
            "--quiet",
            "--no-verify",
            "--no-signed",
            "--no-follow-tags",
            "--no-recurse-submodules",
        ];
        self.ask(
            "push to",
            &options,
            &format!("{commit}:refs/heads/{branch}"),
        )
        .map(drop)
    }
}
