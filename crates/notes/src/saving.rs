//! The one way in which agents and backends write notes. It holds them to rules that do not bind a person.

use anyhow::{Result, anyhow, ensure};
use kibitzer_base::encoding;
use kibitzer_core::card::is_system_path;
use kibitzer_core::redact::Redacted;
use kibitzer_core::text::one_line;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::choices::Choices;
use crate::inbox::Inbox;
use crate::vetting::Backtest;
use crate::{Library, Note, NotePath, Store, front_matter, history, vetting};

/// The key that says who wrote the hint, where that is not the note's `source`.
const HINT_SOURCE: &str = "hint_source";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    Agent,
    Learned,
}

impl Author {
    /// The value of a note's `source`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Agent => "agent",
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
        Self { path, text, expected: None }
    }

    /// Refuses the write unless `latest` still gives this, so that no one else's change is overwritten unseen.
    pub fn expecting(self, latest: Option<String>) -> Self {
        Self { expected: Some(latest), ..self }
    }
}

#[derive(Debug, Default)]
pub struct Saved {
    /// The writes are in the inbox, and count once the user accepts them.
    pub waits: bool,
    /// The writes that changed something, with their text as it is kept.
    pub written: Vec<Write>,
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

/// Makes all the writes as one commit, or none if any is refused.
pub fn save(
    library: Library,
    store: &Store,
    writes: &[Write],
    author: Author,
    message: &str,
    backtest: &dyn Backtest,
) -> Result<Saved> {
    let inbox = Inbox::of(store);
    let message = one_line(Redacted::new(message).as_str());
    let mut saved = Saved { waits: library.config.is_reviewed(), ..Saved::default() };
    let mut change = store.begin()?;
    for write in writes {
        let (write, remarks) = check(library, store, write, author, backtest)?;
        saved.remarks.extend(remarks.noisy.iter().chain(&remarks.other).map(|each| format!("{}: {each}", write.path)));
        let current = if saved.waits { latest(store, &write.path)? } else { store.read(&write.path)? };
        if current != write.text {
            saved.written.push(write);
        } else if !saved.waits {
            inbox.file(&write.path).remove()?;
        }
    }
    for Write { path, text, .. } in &saved.written {
        if saved.waits {
            inbox.propose(path, text.as_deref(), author, &message)?;
        } else {
            change.set(path, text.as_deref())?;
            inbox.file(path).remove()?;
        }
    }
    saved.remarks.extend(change.commit(&signed(&message, author)));
    Ok(saved)
}

/// A commit message that says who wrote the change.
pub(super) fn signed(message: &str, author: Author) -> String {
    format!("{message}\n\n{}{}", history::SOURCE, author.name())
}

/// The write as `save` would make it, or the reason why `save` would refuse it.
pub fn check(
    library: Library,
    store: &Store,
    write: &Write,
    author: Author,
    backtest: &dyn Backtest,
) -> Result<(Write, vetting::Remarks)> {
    let path = &write.path;
    let stored = open(library, store, path)?;
    if let Some(expected) = &write.expected {
        ensure!(*expected == latest(store, path)?, "{path} has just been changed; read it and try again");
    }
    let Some(text) = &write.text else { return Ok((write.clone(), vetting::Remarks::default())) };
    // The rules must hold for the text as it will be read back.
    let text = encoding::decode(text.as_bytes()).map_err(|cause| anyhow!("cannot save {path}: {cause}"))?;
    ensure!(!text.trim().is_empty(), "{path} would be empty; give the note's Markdown");
    let text = attributed(path, &text, stored.as_deref(), author)?;
    let remarks = vetting::vet(path, &text, backtest)?;
    Ok((Write { text: Some(text), ..write.clone() }, remarks))
}

/// The stored note, if there is one. Fails if only a person may write at this path.
pub fn open(library: Library, store: &Store, path: &NotePath) -> Result<Option<String>> {
    ensure!(
        !is_system_path(path.as_str()) && !is_system_path(&store.resolve(path)?),
        "{path} is under system/, where only the user writes; choose another folder"
    );
    let stored = store.read(path)?;
    if let Some(stored) = &stored {
        ensure!(
            !Choices::load(library)?.is_waiting(&store.id(path.as_str())),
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

/// Sets `source` to the author, whatever the text claims. Merely arming a note leaves it its writer's, and then
/// only a new hint is marked as the author's.
fn attributed(path: &NotePath, text: &str, stored: Option<&str>, author: Author) -> Result<String> {
    let new = Note::parse(text);
    ensure!(!new.read_only, "only the user can mark a note read_only; take that key out of {path}");
    if let Some(old) = stored.map(Note::parse).filter(|old| says_the_same(old, &new)) {
        let is_guest = new.hint.is_some() && old.source.as_deref() != Some(author.name());
        let writer = if old.hint == new.hint {
            old.header.get(HINT_SOURCE).cloned()
        } else {
            is_guest.then(|| author.name().into())
        };
        return with_hint_source(path, text, writer);
    }
    let signed = front_matter::set(&with_hint_source(path, text, None)?, "source", &author.name().into());
    let unsigned = Note::parse(&front_matter::set(&signed, "source", &Value::Null));
    ensure!(
        !unsigned.header.contains_key("source") && Note::parse(&signed).source.as_deref() == Some(author.name()),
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
    ensure!(is_marked(&marked), "{path} sets `{HINT_SOURCE}`; take that out, since Kibitzer records who wrote a hint");
    Ok(marked)
}

fn says_the_same(old: &Note, new: &Note) -> bool {
    let claims = |note: &Note| {
        let mut header = note.header.clone();
        header.retain(|key, _| !["hint", HINT_SOURCE, "triggers", "hold"].contains(&key.as_str()));
        header
    };
    let is_models = |writer: &Value| [Author::Agent, Author::Learned].iter().any(|author| writer == author.name());
    let hint_is_open = old.hint.is_none() || old.header.get(HINT_SOURCE).is_some_and(is_models);
    old.body == new.body && claims(old) == claims(new) && (hint_is_open || old.hint == new.hint)
}
