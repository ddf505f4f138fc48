//! The notes that learning has written, as they are now.

use anyhow::Result;
use kibitzer_base::date;
use kibitzer_core::{Millis, Redacted};
use kibitzer_notes::note::EVIDENCE;
use kibitzer_notes::sources::PROJECT;
use kibitzer_notes::{Author, Catalog, Entry, Note, front_matter};
use serde_json::json;

use super::ledger::{Draft, Kind, Lesson, Speaker};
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
    let mut body = format!("# {}\n\n{}\n\n{EVIDENCE}", draft.description, draft.body);
    body.extend(draft.evidence.iter().map(evidence));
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
        ("whole", json!(draft.is_whole.then_some(true))),
        (
            "learned",
            json!(jiff::Timestamp::from_millisecond(draft.at()).unwrap_or_default()),
        ),
    ];
    keys.iter()
        .filter(|(_, value)| !value.is_null())
        .fold(Redacted::new(&body).into(), |text: String, (key, value)| {
            front_matter::set(&text, key, value)
        })
}

/// The note with these lessons first in its evidence, but for those that it has.
pub fn with_evidence(text: &str, lessons: &[Lesson]) -> String {
    let lines = lessons
        .iter()
        .map(|lesson| String::from(Redacted::new(&evidence(lesson))));
    let lines: String = lines.filter(|line| !text.contains(line)).collect();
    let more = match text.rsplit_once(EVIDENCE) {
        _ if lines.is_empty() => return text.into(),
        Some((before, after)) => format!("{before}{EVIDENCE}{lines}{after}"),
        None => format!("{}\n\n{EVIDENCE}{lines}", text.trim_end()),
    };
    let times = lessons.iter().map(|lesson| lesson.at);
    let latest = times
        .chain(time(&Note::parse(text)))
        .max()
        .unwrap_or_default();
    front_matter::set(
        &more,
        "learned",
        &json!(jiff::Timestamp::from_millisecond(latest).unwrap_or_default()),
    )
}

fn evidence(lesson: &Lesson) -> String {
    let (source, who) = match lesson.said_by {
        Speaker::User => (past::title(lesson.host), "the user wrote"),
        Speaker::Agent => (past::title(lesson.host), "the agent wrote"),
        Speaker::Tool => (past::title(lesson.host), "a tool printed"),
        Speaker::Commit => ("commit".into(), "its message says"),
    };
    let (date, id) = (date(lesson.at), kibitzer_core::one_line(&lesson.session));
    format!("- {date}, {source} {id}, {who}: “{}”\n", lesson.quote)
}
