//! Decides which of the store's changes go to the remote, and makes the commit that carries them.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};

use super::record::SyncState;
use super::remote::Snapshot;
use super::{Outcome, Report};
use crate::choices::Choices;
use crate::path::is_markdown;
use crate::{Library, NotePath, Store, vetting};

/// Each path with its new blob, or with none if the note is removed.
pub type Changes = BTreeMap<String, Option<String>>;

pub fn changes(
    library: Library,
    store: &Store,
    theirs: &Snapshot,
    record: &SyncState,
    report: &mut Report,
) -> Result<Changes> {
    let change = store.begin()?;
    change.require_history()?;
    let ours = store.git().index()?;
    let agreed = &record.peer.agreed;
    let choices = Choices::load(library)?;
    let names: BTreeSet<&String> = ours
        .keys()
        .chain(agreed.keys())
        .filter(|name| is_markdown(name))
        .collect();
    let is_due = |name: &&String| {
        ours.get(*name) != agreed.get(*name) && theirs.blob(name) == agreed.get(*name)
    };
    let names: Vec<&String> = names.into_iter().filter(is_due).collect();
    let ids: Vec<String> = names
        .iter()
        .filter_map(|name| ours.get(*name).cloned())
        .collect();
    let mut contents = store.git().blobs(&ids)?.into_iter();

    let mut changes = Changes::new();
    for name in names {
        let bytes = ours.get(name).and_then(|_| contents.next());
        let check = || {
            let path = NotePath::new(name)?;
            ensure!(path.as_str() == name, "its name is not a plain path");
            ensure!(
                !change.is_unrecorded(&path, &ours),
                "its text is kept out of git"
            );
            let Some(bytes) = bytes else { return Ok(()) };
            let is_unread = choices.is_waiting(&store.id(name)) && record.was_shared(&ours[name]);
            ensure!(
                !is_unread,
                "it came from another remote, and waits for `kibitzer trust`"
            );
            ensure!(
                !displaces(theirs, name),
                "the remote has a file where it needs a folder, or the other way round"
            );
            // The user may have committed it with git, past our checks.
            vetting::admit_bytes(&path, &bytes)
        };
        match check() {
            Ok(()) => drop(changes.insert(name.clone(), ours.get(name).cloned())),
            Err(error) => report.add(name, Outcome::NotSent(format!("{error:#}"))),
        }
    }
    Ok(changes)
}

fn displaces(theirs: &Snapshot, name: &str) -> bool {
    let folder = format!("{name}/");
    theirs
        .items
        .range(folder.clone()..)
        .next()
        .is_some_and(|(path, _)| path.starts_with(&folder))
        || name
            .match_indices('/')
            .any(|(slash, _)| theirs.items.contains_key(&name[..slash]))
}

/// The remote's tip with our changes on top. Whatever else the remote holds stays as it is.
pub fn commit(store: &Store, theirs: &Snapshot, changes: &Changes) -> Result<String> {
    let scratch = tempfile::tempdir()?;
    let git = store.git().with_index(&scratch.path().join("index"));
    let unsafe_paths =
        "the remote holds a path that git refuses, such as `..` or `.git`; remove it there";
    git.run(&["read-tree", theirs.commit.as_deref().unwrap_or("--empty")])
        .map_err(|error| error.context(unsafe_paths))?;
    let entry = |(path, blob): (&String, &Option<String>)| match blob {
        Some(blob) => format!("100644 {blob}\t{path}\0"),
        None => format!(
            "0 {}\t{path}\0",
            theirs.blob(path).map_or("", String::as_str)
        ),
    };
    let entries: String = changes.iter().map(entry).collect();
    git.run_with_input(&["update-index", "-z", "--index-info"], entries.as_bytes())?;
    let tree = git.run(&["write-tree"])?;

    let line = |(path, blob): (&String, &Option<String>)| match (theirs.blob(path), blob) {
        (None, _) => format!("Add {path}\n"),
        (_, Some(_)) => format!("Change {path}\n"),
        (_, None) => format!("Remove {path}\n"),
    };
    let subject = if changes.len() > 1 {
        format!("Share {} changes\n\n", changes.len())
    } else {
        String::new()
    };
    let message = subject + &changes.iter().map(line).collect::<String>();
    let mut args = vec!["commit-tree", tree.trim()];
    args.extend(theirs.commit.iter().flat_map(|parent| ["-p", parent]));
    Ok(git.run_with_input(&args, message.as_bytes())?.trim().into())
}
