//! The one way to write a note. It holds agents and backends to rules that do not bind a person.

use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use kibitzer_base::encoding;
use kibitzer_core::card::is_system_path;
use kibitzer_core::{Past, Redacted, one_line};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::history;
use super::inbox::Inbox;
use crate::{Note, NotePath, Store, front_matter, vetting};

/// The key that says who wrote the hint, where that is not the note's `source`.
const HINT_SOURCE: &str = "hint_source";

/// Who writes a note, which decides the rules that bind the write.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    User,
    Agent,
    Learned,
    /// The model of `kibitzer arm`. It adds only a hint and triggers, which have been checked.
    Armer,
}

impl Author {
    /// Whether it writes whole notes without being the user.
    fn is_guest(self) -> bool {
        matches!(self, Self::Agent | Self::Learned)
    }

    /// The value of a note's `source`.
    pub fn name(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Agent | Self::Armer => "agent",
            Self::Learned => "learned",
        }
    }
}

#[derive(Debug, Clone)]
pub struct Write {
    pub path: NotePath,
    /// `None` deletes the note.
    pub text: Option<String>,
    expected: Option<Option<String>>,
}

impl Write {
    pub fn new(path: NotePath, text: Option<String>) -> Self {
        Self {
            path,
            text,
            expected: None,
        }
    }

    /// Refuses the write unless `latest` still gives this, so that no one else's change is
    /// overwritten unseen.
    pub fn expecting(self, latest: Option<String>) -> Self {
        Self {
            expected: Some(latest),
            ..self
        }
    }
}

#[derive(Debug, Default)]
pub struct Applied {
    /// The writes are in the inbox, and count once the user accepts them.
    pub waits: bool,
    /// Where the text that the user has replaced is kept, if the history lacks it.
    pub copy: Option<PathBuf>,
    /// Noisy triggers, and whatever else is amiss but no reason to refuse.
    pub remarks: Vec<String>,
}

/// The note as a writer should build on it: what waits in the inbox, or else what is in the store.
pub fn latest(store: &Store, path: &NotePath) -> Result<Option<String>> {
    match Inbox::of(store).get(path)? {
        Some(proposal) => Ok(proposal.text),
        None => store.read(path),
    }
}

impl Store<'_> {
    /// Makes all the writes as one commit, or none if any is refused.
    pub fn apply(
        &self,
        writes: &[Write],
        author: Author,
        message: &str,
        past: &Past,
    ) -> Result<Applied> {
        if self.repository.is_some() {
            return self.apply_in_repository(writes, author, past);
        }
        let inbox = Inbox::of(self);
        let message = one_line(Redacted::new(message).as_str());
        let mut applied = Applied {
            waits: author.is_guest() && self.library.config.is_reviewed(),
            ..Applied::default()
        };
        let mut change = self.begin()?;
        let mut checked = Vec::new();
        for write in writes {
            let (text, remarks) = check(self, write, author, past)?;
            applied.remarks.extend(
                remarks
                    .iter()
                    .map(|remark| format!("{}: {remark}", write.path)),
            );
            if author.is_guest()
                && super::firmness::weakens(self.read(&write.path)?.as_deref(), text.as_deref())
            {
                applied.waits = true;
                applied
                    .remarks
                    .push(format!("{}: {}", write.path, kibitzer_core::reply::WEAKENS));
            }
            checked.push((&write.path, text));
        }
        for (path, text) in checked {
            match (author, text.as_deref()) {
                (Author::Armer, Some(text)) => change.amend(path, text)?,
                (Author::User | Author::Armer, text) => {
                    change.set(path, text)?;
                    applied.copy = change.take_copy();
                }
                _ if applied.waits && latest(self, path)? == text => {}
                (_, text) if applied.waits => inbox.propose(path, text, author, &message)?,
                (_, text) => {
                    if self.read(path)?.as_deref() != text {
                        change.set(path, text)?;
                    }
                    inbox.file(path).remove()?;
                }
            }
        }
        applied
            .remarks
            .extend(change.commit(&signed(&message, author)));
        Ok(applied)
    }
}

/// A commit message that says which guest wrote the change.
pub(super) fn signed(message: &str, author: Author) -> String {
    if author.is_guest() {
        format!("{message}\n\n{}{}", history::SOURCE, author.name())
    } else {
        message.into()
    }
}

/// The text as `apply` would keep it, with remarks, or the reason why `apply` would refuse it.
pub fn check(
    store: &Store,
    write: &Write,
    author: Author,
    past: &Past,
) -> Result<(Option<String>, Vec<String>)> {
    let path = &write.path;
    let stored = if author.is_guest() {
        open(store, path)?
    } else {
        None
    };
    if let Some(expected) = &write.expected {
        let found = if author.is_guest() {
            latest(store, path)?
        } else {
            store.read(path)?
        };
        ensure!(
            *expected == found,
            "{path} was changed meanwhile; read it and try again"
        );
    }
    let text = match (&write.text, author) {
        (None, _) | (_, Author::Armer) => return Ok((write.text.clone(), Vec::new())),
        (Some(text), Author::User) => text.clone(),
        (Some(text), Author::Agent | Author::Learned) => {
            // The rules must hold for the text as it will be read back.
            let text = encoding::decode(text.as_bytes())
                .map_err(|cause| anyhow!("cannot save {path}: {cause}"))?;
            ensure!(
                !text.trim().is_empty(),
                "{path} would be empty; give the note's Markdown"
            );
            crate::secrecy::refuse_new_exemptions(path, &text, stored.as_deref())?;
            let signed = attributed(path, &text, stored.as_deref(), author)?;
            super::firmness::guarded(path, stored.as_deref(), signed)?
        }
    };
    let remarks = vetting::vet(path, &text, past)?;
    Ok((Some(text), remarks))
}

/// The stored note, if there is one. Fails if only a person may write at this path.
pub fn open(store: &Store, path: &NotePath) -> Result<Option<String>> {
    ensure!(
        !is_system_path(path.as_str()) && !is_system_path(&store.resolve(path)?),
        "{path} is under system/, where only the user writes; choose another folder"
    );
    let stored = store.read(path)?;
    if let Some(stored) = &stored {
        ensure!(
            !store.waits_for_trust(path)?,
            "{path} came from someone else and waits for the user's `kibitzer trust`; choose another path"
        );
        ensure!(
            !Note::parse(stored).read_only,
            "{path} is marked read_only; save a separate note, or ask the user to change it"
        );
        ensure!(
            !vetting::holds_secret(stored),
            "{path} holds private text, of which the history has no copy; only the user can change that note"
        );
    }
    Ok(stored)
}

/// Sets `source` to the author, whatever the text claims. Merely arming a note leaves it its
/// writer's, and then only a new hint is marked as the author's.
fn attributed(path: &NotePath, text: &str, stored: Option<&str>, author: Author) -> Result<String> {
    let new = Note::parse(text);
    ensure!(
        !new.read_only,
        "only the user can mark a note read_only; take that key out of {path}"
    );
    if let Some(old) = stored
        .map(Note::parse)
        .filter(|old| says_the_same(old, &new))
    {
        let is_guest = new.hint.is_some() && old.source.as_deref() != Some(author.name());
        let writer = if old.hint == new.hint {
            old.header.get(HINT_SOURCE).cloned()
        } else {
            is_guest.then(|| author.name().into())
        };
        return with_hint_source(path, text, writer);
    }
    let signed = front_matter::set(
        &with_hint_source(path, text, None)?,
        "source",
        &author.name().into(),
    );
    let unsigned = Note::parse(&front_matter::set(&signed, "source", &Value::Null));
    ensure!(
        !unsigned.header.contains_key("source")
            && Note::parse(&signed).source.as_deref() == Some(author.name()),
        "{path} sets `source` in front matter of its own; take that out, since Kibitzer records who wrote a note"
    );
    Ok(signed)
}

fn with_hint_source(path: &NotePath, text: &str, writer: Option<Value>) -> Result<String> {
    let is_marked = |text: &str| Note::parse(text).header.get(HINT_SOURCE) == writer.as_ref();
    if is_marked(text) {
        return Ok(text.into());
    }
    let marked = front_matter::set(text, HINT_SOURCE, writer.as_ref().unwrap_or(&Value::Null));
    ensure!(
        is_marked(&marked),
        "{path} sets `{HINT_SOURCE}`; take that out, since Kibitzer records who wrote a hint"
    );
    Ok(marked)
}

fn says_the_same(old: &Note, new: &Note) -> bool {
    let claims = |note: &Note| {
        let mut header = note.header.clone();
        header.retain(|key, _| {
            ![
                "hint",
                HINT_SOURCE,
                "triggers",
                "hold",
                "rules",
                "examples",
                "whole",
            ]
            .contains(&key.as_str())
        });
        header
    };
    let is_models = |writer: &Value| {
        [Author::Agent, Author::Learned]
            .iter()
            .any(|author| writer == author.name())
    };
    let hint_is_open = old.hint.is_none() || old.header.get(HINT_SOURCE).is_some_and(is_models);
    old.body == new.body && claims(old) == claims(new) && (hint_is_open || old.hint == new.hint)
}
