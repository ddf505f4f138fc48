//! Brings the remote's changes into the store. Each step can be repeated, so a killed sync is
//! finished by the next.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use kibitzer_base::{files, now};
use kibitzer_core::text::head;
use kibitzer_core::{Redacted, one_line};

use super::record::Peer;
use super::remote::{Item, Snapshot};
use super::{Outcome, Report};
use crate::choices::Choices;
use crate::path::is_markdown;
use crate::store::change::Change;
use crate::store::history;
use crate::{Library, NotePath, Store, note, vetting};

const MAX_TOTAL_BYTES: u64 = 1 << 30;
/// Leaves room in a file's name for the mark of a conflict.
const STEM_BYTES: usize = 160;

#[derive(Clone, Copy, PartialEq)]
enum Ours {
    Unchanged,
    Removed,
    Changed,
}

struct Arrival {
    path: NotePath,
    blob: String,
    bytes: Vec<u8>,
    ours: Ours,
    /// Where our version goes, if both sides have one.
    copy: Option<NotePath>,
}

pub fn merge(
    library: Library,
    store: &Store,
    theirs: &Snapshot,
    peer: &mut Peer,
    report: &mut Report,
) -> Result<()> {
    let mut change = store.begin()?;
    change.require_history()?;
    let recorded = store.git().index()?;
    let names = theirs
        .items
        .keys()
        .filter(|name| is_markdown(name))
        .chain(peer.agreed.keys());
    let (mut arrivals, mut removals, mut total) = (Vec::new(), Vec::new(), 0);
    for name in &names.cloned().collect::<BTreeSet<_>>() {
        let (agreed, item) = (peer.agreed.get(name), theirs.items.get(name));
        if theirs.blob(name) == agreed {
            continue;
        }
        let Some(path) = refusing(report, name, place(store, name, item)) else {
            continue;
        };
        let ours = match recorded.get(name) {
            _ if change.is_unrecorded(&path, &recorded) => Ours::Changed,
            blob if blob == theirs.blob(name) => {
                peer.agree(name, blob);
                continue;
            }
            blob if blob == agreed => Ours::Unchanged,
            None => Ours::Removed,
            Some(_) => Ours::Changed,
        };
        total += item.and_then(|item| item.size).unwrap_or_default();
        match item {
            Some(item) => arrivals.push(Arrival {
                path,
                blob: item.id.clone(),
                bytes: Vec::new(),
                ours,
                copy: None,
            }),
            None => removals.push((path, ours)),
        }
    }
    ensure!(
        total <= MAX_TOTAL_BYTES,
        "the remote has more than 1 GB of Markdown; is it the right one?"
    );

    let contents = store.git().blobs(
        &arrivals
            .iter()
            .map(|arrival| arrival.blob.clone())
            .collect::<Vec<_>>(),
    )?;
    let checked = |(arrival, bytes): (Arrival, _)| {
        let name = arrival.path.to_string();
        refusing(report, &name, Arrival { bytes, ..arrival }.checked(store))
    };
    let arrivals: Vec<Arrival> = arrivals
        .into_iter()
        .zip(contents)
        .filter_map(checked)
        .collect();
    hold_back(library, store, &arrivals, peer.trusted)?;

    for (path, ours) in removals {
        if ours == Ours::Unchanged {
            change.remove(&path)?;
        }
        let outcome = if ours == Ours::Unchanged {
            Outcome::RemovedHere
        } else {
            Outcome::KeptEdit { is_ours: true }
        };
        report.add(path.as_str(), outcome);
        peer.agree(path.as_str(), None);
    }
    let mut received = Vec::new();
    for arrival in &arrivals {
        let (name, written) = (arrival.path.as_str(), arrival.write(&mut change, report));
        if refusing(report, name, written).is_some() {
            report.add(
                name,
                Outcome::Received {
                    waits: !peer.trusted,
                },
            );
            peer.agree(name, Some(&arrival.blob));
            received.push(store.id(name));
        }
    }
    if peer.trusted && !received.is_empty() {
        Choices::update(library, |choices| {
            received.retain(|id| choices.is_waiting(id));
            received.iter().for_each(|id| choices.admit(id, ""));
        })?;
    }
    report
        .warnings
        .extend(change.commit(&format!("{}{}", history::SYNC, report.remote)));
    Ok(())
}

/// One note that cannot be taken does not stop the others.
fn refusing<T>(report: &mut Report, name: &str, result: Result<T>) -> Option<T> {
    let shown = |text: &str| one_line(Redacted::head(text, 600).as_str());
    result
        .map_err(|error| {
            report.add(
                &shown(name),
                Outcome::NotReceived(shown(&format!("{error:#}"))),
            )
        })
        .ok()
}

/// Where a remote's file goes. It must land under the very name that `trust` will know it by.
fn place(store: &Store, name: &str, item: Option<&Item>) -> Result<NotePath> {
    let path = NotePath::new(name)?;
    ensure!(
        path.as_str() == name && !name.contains(char::REPLACEMENT_CHARACTER),
        "its name is not a plain path"
    );
    ensure!(
        store.resolve(&path)? == name,
        "a link or another spelling of that name is in its way here"
    );
    ensure!(!store.file(&path)?.is_dir(), "a folder has that name here");
    if let Some(item) = item {
        let size = item.size.context("it is a link, not a file")?;
        ensure!(
            size <= note::MAX_BYTES,
            "it is larger than {} KB",
            note::MAX_BYTES / 1024
        );
    }
    Ok(path)
}

/// This comes before any file is written, so that no moment exists in which a stranger's text
/// counts.
fn hold_back(library: Library, store: &Store, arrivals: &[Arrival], trusted: bool) -> Result<()> {
    if arrivals.is_empty() {
        return Ok(());
    }
    Choices::update(library, |choices| {
        for arrival in arrivals {
            let id = store.id(arrival.path.as_str());
            if let Some(copy) = arrival.copy.as_ref().filter(|_| choices.is_waiting(&id)) {
                choices.hold_back(&store.id(copy.as_str()));
            }
            if let (Some(copy), Some(until)) = (&arrival.copy, choices.muted(&id, now())) {
                choices.mute(&store.id(copy.as_str()), until);
            }
            if !trusted {
                choices.hold_back(&id);
            }
        }
    })
}

impl Arrival {
    fn checked(mut self, store: &Store) -> Result<Self> {
        vetting::admit_bytes(&self.path, &self.bytes)?;
        if self.ours == Ours::Changed {
            let ours = std::fs::read(store.file(&self.path)?)?;
            self.copy = (ours != self.bytes)
                .then(|| copy_path(store, &self.path, &ours))
                .transpose()?;
        }
        Ok(self)
    }

    fn write(&self, change: &mut Change, report: &mut Report) -> Result<()> {
        if let Some(copy) = &self.copy {
            change.rename(&self.path, copy)?;
            report.add(
                self.path.as_str(),
                Outcome::KeptBoth {
                    copy: copy.to_string(),
                },
            );
        }
        change.restore(&self.path, &self.bytes)?;
        if self.ours == Ours::Removed {
            report.add(self.path.as_str(), Outcome::KeptEdit { is_ours: false });
        }
        Ok(())
    }
}

/// A free name beside the note. It comes from the text, so that copies made on two machines do not
/// collide.
fn copy_path(store: &Store, path: &NotePath, ours: &[u8]) -> Result<NotePath> {
    let (folder, name) = path
        .as_str()
        .split_at(path.as_str().rfind('/').map_or(0, |slash| slash + 1));
    let stem = head(
        name.rsplit_once('.').map_or(name, |(stem, _)| stem),
        STEM_BYTES,
    );
    let mut names =
        (6..24).map(|digits| format!("{folder}{stem}.conflict-{}.md", files::digest(ours, digits)));
    let free = names.find(|name| store.root.join(name).symlink_metadata().is_err());
    NotePath::new(&free.context("it has too many copies from earlier conflicts; remove some")?)
}
