//! A store's changes, as git has recorded them, and taking one back.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};

use super::change::HAND_EDITS;
use crate::{NotePath, Store, vetting};

const UNDOES: &str = "Undoes: ";
pub(super) const SOURCE: &str = "Source: ";
/// How the subject of a commit that brings in a remote's changes starts.
pub const SYNC: &str = "Sync with ";
const UNDO_DEPTH: usize = 1000;

#[derive(Debug, Clone)]
pub struct Revision {
    pub id: String,
    pub time: jiff::Timestamp,
    pub subject: String,
    /// `agent` or `learned`, if it was not the user who wrote it.
    pub source: Option<String>,
    pub notes: Vec<Touched>,
    undoes: Option<String>,
}

/// A note's blobs before and after a change. `None` where it did not exist.
#[derive(Debug, Clone)]
pub struct Touched {
    pub path: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Revision {
    pub fn short_id(&self) -> &str {
        self.id.get(..8).unwrap_or(&self.id)
    }

    fn is_sync(&self) -> bool {
        self.source.is_none() && self.subject.starts_with(SYNC)
    }

    fn parse(record: &str) -> Option<Self> {
        let (head, files) = record.split_once('\0')?;
        let mut lines = head.lines();
        let id = lines.next()?.into();
        let time = lines.next()?.parse().ok()?;
        let subject = lines.next()?.into();
        let trailer = |name: &str| {
            lines
                .clone()
                .find_map(|line| line.strip_prefix(name))
                .map(str::to_owned)
        };
        let fields: Vec<&str> = files.split('\0').collect();
        let touched = |[raw, path]: &[&str; 2]| {
            let blob = |place| {
                raw.split(' ')
                    .nth(place)
                    .filter(|id| id.contains(|c| c != '0'))
                    .map(str::to_owned)
            };
            Touched {
                path: (*path).into(),
                before: blob(2),
                after: blob(3),
            }
        };
        let notes = fields.as_chunks().0.iter().map(touched).collect();
        let time = jiff::Timestamp::from_second(time).ok()?;
        Some(Self {
            id,
            time,
            subject,
            source: trailer(SOURCE),
            notes,
            undoes: trailer(UNDOES),
        })
    }
}

/// The latest changes to the store or to one note, newest first.
pub fn list(store: &Store, path: Option<&NotePath>, limit: usize) -> Result<Vec<Revision>> {
    if !store.root.exists() {
        return Ok(Vec::new());
    }
    store.begin()?.require_history()?;
    log(store, "HEAD", path, limit)
}

fn log(store: &Store, from: &str, path: Option<&NotePath>, limit: usize) -> Result<Vec<Revision>> {
    let limit = format!("--max-count={limit}");
    let mut args = vec![
        "log",
        "-z",
        "--raw",
        "--no-abbrev",
        "--no-renames",
        "--first-parent",
        "-m",
        &limit,
    ];
    args.extend(["--format=%x01%H%n%ct%n%B", "--ignore-missing", from, "--"]);
    args.extend(path.map(NotePath::as_str));
    Ok(store
        .git()
        .run(&args)?
        .split('\u{1}')
        .filter_map(Revision::parse)
        .collect())
}

/// Takes back the change `id`, or else the latest that Kibitzer made and that still stands. Returns
/// it, and warnings. A sync is never taken back: the next one would send the reversal to everyone.
pub fn undo(store: &Store, id: Option<&str>) -> Result<(Revision, Vec<String>)> {
    let mut change = store.begin()?;
    change.require_history()?;
    let revision = match id {
        Some(id) => named(store, id)?,
        None => latest_standing(log(store, "HEAD", None, UNDO_DEPTH)?).context(
            "there is nothing to undo; to take back an edit made by hand, give its id from `kibitzer note history`",
        )?,
    };
    ensure!(
        !revision.is_sync(),
        "a sync cannot be undone, since the next one would take other people's changes away from everyone; \
         `kibitzer mute PATH` silences a note for you alone, and `kibitzer note history PATH --diff` shows its earlier text"
    );
    let (git, kept) = (store.git(), store.git().index()?);
    let mut steps = Vec::new();
    for note in &revision.notes {
        let path = NotePath::new(&note.path)?;
        ensure!(
            !change.is_unrecorded(&path, &kept),
            "{path} holds text that is not in the history, and undoing would lose it; move the file away first"
        );
        let now = kept.get(&note.path);
        if now != note.after.as_ref() && now != note.before.as_ref() {
            let later = log(store, "HEAD", Some(&path), 1)?
                .pop()
                .context("the history has no such note")?;
            ensure!(
                !later.is_sync(),
                "a sync has changed {path} since “{}”; to change it for everyone, edit it or use `kibitzer note rm`",
                revision.subject
            );
            bail!(
                "{path} has changed since “{}”; first run `kibitzer note undo {}` to take back “{}”",
                revision.subject,
                later.short_id(),
                later.subject
            );
        }
        let bytes = git.blobs(note.before.as_slice())?.pop();
        bytes
            .as_ref()
            .map(|bytes| vetting::admit_bytes(&path, bytes))
            .transpose()?;
        steps.extend((now != note.before.as_ref()).then_some((path, bytes)));
    }
    ensure!(
        !steps.is_empty(),
        "“{}” has been taken back already",
        revision.subject
    );
    for (path, bytes) in steps {
        match bytes {
            Some(bytes) => change.restore(&path, &bytes)?,
            None => change.remove(&path)?,
        }
    }
    let warnings = change.commit(&format!(
        "Undo: {}\n\n{UNDOES}{}",
        revision.subject, revision.id
    ));
    Ok((revision, warnings))
}

fn named(store: &Store, id: &str) -> Result<Revision> {
    let found = if id.chars().all(|c| c.is_ascii_hexdigit()) {
        log(store, id, None, 1).ok()
    } else {
        None
    };
    let found = found.and_then(|mut revisions| revisions.pop());
    found.with_context(|| {
        format!("there is no change {id}; `kibitzer note history` lists their ids")
    })
}

/// Each undo cancels the change that it names, so that undoing again goes further back.
fn latest_standing(revisions: Vec<Revision>) -> Option<Revision> {
    let mut undone = HashSet::new();
    revisions.into_iter().find(|revision| {
        if undone.contains(&revision.id) {
            return false;
        }
        undone.extend(revision.undoes.clone());
        revision.undoes.is_none() && revision.subject != HAND_EDITS && !revision.is_sync()
    })
}
