//! The one way in which agents and backends write notes. It holds them to rules that do not bind a person.

use anyhow::{Result, anyhow, ensure};
use kibitzer_core::card::is_system_path;
use kibitzer_core::redact::Redacted;
use kibitzer_core::text::one_line;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::backtest::Backtest;
use super::choices::Choices;
use super::inbox::Inbox;
use super::{Note, NotePath, Store, encoding, front_matter, history, vetting};
use crate::app::App;
use crate::config::keys;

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

/// Whether writes go to the inbox. Settings that cannot be read may have asked for that.
pub fn is_reviewed(app: &App) -> bool {
    app.config.flag(&keys::REVIEW) || !app.config.errors.is_empty()
}

/// Makes all the writes as one commit, or none if any is refused.
pub fn save(app: &App, store: &Store, writes: &[Write], author: Author, message: &str) -> Result<Saved> {
    let backtest = Backtest::new(app);
    let inbox = Inbox::of(store);
    let message = one_line(Redacted::new(message).as_str());
    let mut saved = Saved { waits: is_reviewed(app), ..Saved::default() };
    let mut change = store.begin()?;
    for write in writes {
        let (write, remarks) = check(app, store, write, author, &backtest)?;
        saved.remarks.extend(remarks.noisy.iter().chain(&remarks.other).map(|each| format!("{}: {each}", write.path)));
        let current = if saved.waits { latest(store, &write.path)? } else { store.read(&write.path)? };
        if current != write.text {
            saved.written.push(write);
        } else if !saved.waits {
            inbox.remove(&write.path)?;
        }
    }
    for Write { path, text, .. } in &saved.written {
        if saved.waits {
            inbox.propose(path, text.as_deref(), author, &message)?;
        } else {
            change.set(path, text.as_deref())?;
            inbox.remove(path)?;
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
    app: &App,
    store: &Store,
    write: &Write,
    author: Author,
    backtest: &Backtest,
) -> Result<(Write, vetting::Remarks)> {
    let path = &write.path;
    let stored = open(app, store, path)?;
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
pub fn open(app: &App, store: &Store, path: &NotePath) -> Result<Option<String>> {
    ensure!(
        !is_system_path(path.as_str()) && !is_system_path(&store.resolve(path)?),
        "{path} is under system/, where only the user writes; choose another folder"
    );
    let stored = store.read(path)?;
    if let Some(stored) = &stored {
        ensure!(
            !Choices::load(app)?.is_waiting(&store.id(path.as_str())),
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

/// Sets `source` to the author, whatever the text claims. Merely arming a note leaves it its writer's.
fn attributed(path: &NotePath, text: &str, stored: Option<&str>, author: Author) -> Result<String> {
    let new = Note::parse(text);
    ensure!(!new.read_only, "only the user can mark a note read_only; take that key out of {path}");
    if stored.is_some_and(|stored| says_the_same(&Note::parse(stored), &new)) {
        return Ok(text.into());
    }
    let signed = front_matter::set(text, "source", &author.name().into());
    let unsigned = Note::parse(&front_matter::set(&signed, "source", &Value::Null));
    ensure!(
        !unsigned.header.contains_key("source") && Note::parse(&signed).source.as_deref() == Some(author.name()),
        "{path} sets `source` in front matter of its own; take that out, since Kibitzer records who wrote a note"
    );
    Ok(signed)
}

fn says_the_same(old: &Note, new: &Note) -> bool {
    let claims = |note: &Note| {
        let mut header = note.header.clone();
        header.retain(|key, _| !["hint", "triggers", "hold"].contains(&key.as_str()));
        header
    };
    old.body == new.body && claims(old) == claims(new) && (old.hint.is_none() || old.hint == new.hint)
}
