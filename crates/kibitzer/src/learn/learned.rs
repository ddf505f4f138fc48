//! The notes that learning has written, as they are now.

use anyhow::Result;
use kibitzer_base::date;
use kibitzer_core::{Millis, Redacted};
use kibitzer_notes::sources::PROJECT;
use kibitzer_notes::{Author, Catalog, Entry, Note, front_matter};
use serde_json::json;

use super::ledger::{Draft, Kind, Speaker};
use crate::app::App;
use crate::past;

pub const FOLDER: &str = "learned/";

#[derive(Debug)]
pub struct Learned {
    pub entry: Entry,
    pub note: Note,
}

/// Newest first, superseded ones too. A note that waits for `trust` is not looked at.
pub fn all(app: &App) -> Result<Vec<Learned>> {
    let is_ours = |entry: &Entry| {
        entry.store == PROJECT && entry.card.path.starts_with(FOLDER) && !entry.card.untrusted
    };
    let read = |entry: Entry| {
        Some(Learned {
            note: Note::parse(&entry.text().ok()?),
            entry,
        })
    };
    let mut all: Vec<Learned> = Catalog::current(app.library())?
        .entries()?
        .into_iter()
        .filter(is_ours)
        .filter_map(read)
        .collect();
    all.sort_by_key(|each| std::cmp::Reverse(time(&each.note)));
    Ok(all)
}

/// When its latest evidence was said. `None` for a note that a person or an agent has made their
/// own.
pub fn time(note: &Note) -> Option<Millis> {
    let time = note
        .header
        .get("learned")
        .filter(|_| note.source.as_deref() == Some(Author::Learned.name()))?;
    Some(
        time.as_str()?
            .parse::<jiff::Timestamp>()
            .ok()?
            .as_millisecond(),
    )
}

pub fn kind(note: &Note) -> Kind {
    note.header
        .get("kind")
        .and_then(|kind| serde_json::from_value(kind.clone()).ok())
        .unwrap_or(Kind::Decision)
}

/// The note's Markdown, not yet armed. The heading keeps a model's text from passing for more front
/// matter.
pub fn compose(draft: &Draft) -> String {
    let mut body = format!(
        "# {}\n\n{}\n\n## Evidence\n\n",
        draft.description, draft.body
    );
    for lesson in &draft.evidence {
        let title = match lesson.said_by {
            Speaker::Commit => "commit".into(),
            _ => past::title(lesson.host),
        };
        let who = match lesson.said_by {
            Speaker::User => "the user wrote",
            Speaker::Agent => "the agent wrote",
            Speaker::Tool => "a tool printed",
            Speaker::Commit => "its message says",
        };
        let session = kibitzer_core::one_line(&lesson.session);
        body += &format!(
            "- {}, {title} {session}, {who}: “{}”\n",
            date(lesson.at),
            lesson.quote
        );
    }
    body.extend(
        draft
            .supersedes
            .iter()
            .map(|path| format!("- Replaces [[{path}]]\n")),
    );
    let keys = [
        ("description", json!(draft.description)),
        ("source", json!(Author::Learned.name())),
        ("kind", json!(draft.kind)),
        (
            "learned",
            json!(jiff::Timestamp::from_millisecond(draft.at()).unwrap_or_default()),
        ),
    ];
    keys.iter()
        .fold(Redacted::new(&body).into(), |text: String, (key, value)| {
            front_matter::set(&text, key, value)
        })
}
