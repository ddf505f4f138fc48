//! Sessions as one HTML page that needs nothing else. All text travels as JSON and the script sets
//! it as text, so none of it is ever parsed as markup.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, bail};
use kibitzer_base::{files, now};
use kibitzer_core::reply::is_hold_echo;
use kibitzer_core::text::{map_strings, printable};
use kibitzer_core::{Cursor, Event, Incident, Mark, Redacted, cut};
use kibitzer_notes::{Entry, Note};
use serde_json::{Value, json};

use super::explain;
use super::log::SessionLog;
use crate::app::App;

const PAGE: &str = include_str!("../../../../assets/timeline/page.html");
const STYLE: &str = include_str!("../../../../assets/timeline/style.css");
const SCRIPTS: [&str; 6] = [
    include_str!("../../../../assets/timeline/common.js"),
    include_str!("../../../../assets/timeline/list.js"),
    include_str!("../../../../assets/timeline/plot.js"),
    include_str!("../../../../assets/timeline/events.js"),
    include_str!("../../../../assets/timeline/notes.js"),
    include_str!("../../../../assets/timeline/page.js"),
];
const EVENT_CHARS: usize = 2000;
const BODY_CHARS: usize = 4000;
const MAX_NOTES: usize = 2000;

/// Refuses a file that holds anything but a page, such as a transcript that was meant as the next
/// argument.
pub fn check_target(file: &Path) -> Result<()> {
    const START: &[u8] = b"<!doctype html";
    let Ok(metadata) = file.metadata() else {
        return Ok(());
    };
    let mut start = [0; START.len()];
    let mut is_page = || {
        File::open(file)
            .and_then(|mut it| it.read_exact(&mut start))
            .is_ok()
            && start.eq_ignore_ascii_case(START)
    };
    if !metadata.is_file() || (metadata.len() > 0 && !is_page()) {
        bail!(
            "{} exists and is not an HTML page, so it is left alone; name another file",
            file.display()
        );
    }
    Ok(())
}

pub fn write(app: &App, file: &Path, logs: &[SessionLog], entries: &[Entry]) -> Result<()> {
    let involved: HashSet<&str> = logs
        .iter()
        .flat_map(SessionLog::decisions)
        .map(|it| it.id.as_str())
        .collect();
    let mut shown: Vec<Entry> = entries.iter().flat_map(Entry::by_rule).collect();
    let total = shown.len();
    shown.sort_by_key(|entry| {
        (
            !involved.contains(entry.card.id.as_str()),
            entry.card.triggers.is_empty(),
        )
    });
    shown.truncate(MAX_NOTES);
    let mut data = json!({
        "sessions": logs.iter().map(|log| session(app, log, &shown)).collect::<Vec<_>>(),
        "notes": shown.iter().map(note).collect::<Vec<_>>(),
        "notesLeftOut": total - shown.len(),
    });
    // Whichever field a text is in, it loses its secrets, and what could hide or reorder words.
    map_strings(&mut data, &|text| Redacted::new(&printable(text)).into());
    let data = data.to_string().replace('<', "\\u003c");
    // No text can hold the hash of the data that it is part of.
    let page = PAGE.replace("{{nonce}}", &files::digest(&data, 32));
    let page = page
        .replace("/* style */", STYLE)
        .replace("/* script */", &script());
    files::write(file, page.replacen("\"{{data}}\"", &data, 1).as_bytes())
}

/// The modules as one. They share its scope, so they need no imports.
fn script() -> String {
    let lines = SCRIPTS
        .iter()
        .flat_map(|module| module.lines())
        .filter(|line| !line.starts_with("import "));
    lines.collect::<Vec<_>>().join("\n")
}

fn session(app: &App, log: &SessionLog, entries: &[Entry]) -> Value {
    let events = log.events.iter().map(|(recorded, at)| {
        let event = &recorded.event;
        json!({
            "cursor": recorded.cursor, "kind": event.kind(), "tool": event.tool(), "at": at,
            "failed": matches!(event, Event::ToolResult { is_error: true, .. }),
            "held": matches!(event, Event::ToolResult { text, .. } if is_hold_echo(text.as_str())),
            "text": cut(&event.text(), EVENT_CHARS),
            // The record itself cuts older tool text to this length, and leaves no mark.
            "cut": event.text().chars().count() >= EVENT_CHARS,
        })
    });
    let usage = log.marks.iter().filter_map(|(cursor, mark)| match mark {
        Mark::Companion(Incident::Usage { tokens, window }) => {
            Some(json!({"cursor": cursor, "tokens": tokens, "window": window}))
        }
        _ => None,
    });
    let wakes = log.wakes().map(|(cursor, wake)| {
        json!({
            "cursor": cursor, "candidates": wake.candidates, "tokens": wake.tokens, "usage": wake.usage,
            "calls": wake.tool_calls, "millis": wake.millis, "error": wake.error,
        })
    });
    json!({
        "title": log.title,
        "hasJudge": log.has_judge,
        "events": events.collect::<Vec<_>>(),
        "verdicts": explain::all(app, log, entries),
        "usage": usage.collect::<Vec<_>>(),
        "wakes": wakes.collect::<Vec<_>>(),
        "milestones": log.marks.iter().filter_map(|(cursor, mark)| milestone(*cursor, mark)).collect::<Vec<_>>(),
    })
}

fn milestone(cursor: Cursor, mark: &Mark) -> Option<Value> {
    let (kind, text) = match mark {
        Mark::Compacted => ("compaction", "Compaction".into()),
        Mark::Companion(Incident::HeadsUp { threshold }) => (
            "heads-up",
            format!("Heads-up: context reached {threshold}%"),
        ),
        Mark::Companion(Incident::Rejected { error }) => (
            "trouble",
            format!("The provider rejected a request: {error}"),
        ),
        Mark::Companion(Incident::SetAside { .. }) => {
            ("trouble", "The rejected text was set aside".into())
        }
        Mark::Companion(Incident::Fallback { from, to }) => {
            ("trouble", format!("The model changed from {from} to {to}"))
        }
        _ => return None,
    };
    let threshold = match mark {
        Mark::Companion(Incident::HeadsUp { threshold }) => Some(threshold),
        _ => None,
    };
    Some(json!({"cursor": cursor, "kind": kind, "text": text, "threshold": threshold}))
}

/// Of a note that has not been trusted, only the name is shown.
fn note(entry: &Entry) -> Value {
    let marks = super::marks(entry, now());
    let Entry {
        card, description, ..
    } = entry;
    if card.untrusted {
        return json!({"id": card.id, "marks": marks, "description": "", "hint": "", "triggers": [], "body": ""});
    }
    let body = Note::parse(&entry.text().unwrap_or_default()).body;
    json!({
        "id": card.id, "marks": marks, "description": description, "hint": card.hint, "triggers": card.triggers,
        "body": Redacted::head(body.trim(), 4 * BODY_CHARS + 1).cut(BODY_CHARS),
        "cut": body.trim().chars().nth(BODY_CHARS).is_some(),
    })
}
