//! `kibitzer note history` and `undo`.

use anyhow::Result;
use jiff::tz::TimeZone;
use kibitzer_base::encoding;
use kibitzer_notes::store::history;
use kibitzer_notes::store::history::{Revision, Touched};
use kibitzer_notes::{Choices, NotePath, Store};
use serde_json::{Value, json};

use super::diff;
use crate::app::App;
use crate::cli::output::{Line, Output};

#[derive(clap::Args)]
pub struct Args {
    /// Only the changes to this note
    path: Option<String>,
    /// How many changes to list
    #[arg(long, default_value_t = 50)]
    limit: usize,
    /// Show the lines that each change added and removed
    #[arg(long)]
    diff: bool,
}

#[derive(clap::Args)]
pub struct UndoArgs {
    /// An id from `note history`. Without one, the latest change that is neither a hand edit nor a
    /// sync
    change: Option<String>,
}

pub fn run(store: &Store, args: &Args, output: &Output) -> Result<()> {
    let path = args.path.as_deref().map(NotePath::new).transpose()?;
    let revisions = history::list(store, path.as_ref(), args.limit)?;
    if revisions.is_empty() {
        output.say(path.map_or_else(
            || "There are no changes yet.".into(),
            |path| format!("{path} has no history."),
        ));
    }
    for revision in &revisions {
        let time = revision
            .time
            .to_zoned_datetime(TimeZone::system())
            .strftime("%Y-%m-%d %H:%M")
            .to_string();
        let by = revision
            .source
            .as_ref()
            .map(|source| format!("  ({source})"))
            .unwrap_or_default();
        output.text(
            Line::new()
                .bold(revision.short_id())
                .dim(format!("  {time}  "))
                .plain(&revision.subject)
                .dim(by),
        )?;
        let mut row = row(revision);
        for (place, note) in revision.notes.iter().enumerate() {
            if !revision.subject.ends_with(&note.path) {
                output.text(Line::new().dim(format!("  {} {}", what(note), note.path)))?;
            }
            if args.diff {
                let lines = diff::between(&text(store, &note.before)?, &text(store, &note.after)?);
                diff::show(&lines, output)?;
                row["notes"][place]["diff"] = lines.into();
            }
        }
        output.data(&row)?;
    }
    Ok(())
}

pub fn undo(app: &App, store: &Store, args: &UndoArgs, output: &Output) -> Result<()> {
    let (revision, warnings) = history::undo(store, args.change.as_deref())?;
    output.warn_all(&warnings);
    output.row(
        &row(&revision),
        format!("Took back “{}”.", revision.subject),
    )?;
    let choices = Choices::load(app.library())?;
    for note in revision.notes.iter().filter(|note| note.before.is_some()) {
        if choices.is_waiting(&store.id(&note.path)) {
            output.say(format!("{} waits for `kibitzer trust`.", note.path));
        }
    }
    Ok(())
}

fn row(revision: &Revision) -> Value {
    let notes: Vec<_> = revision
        .notes
        .iter()
        .map(|note| json!({"path": note.path, "change": what(note)}))
        .collect();
    json!({
        "id": revision.short_id(), "time": revision.time.to_string(), "message": revision.subject,
        "source": revision.source, "notes": notes,
    })
}

fn what(note: &Touched) -> &'static str {
    diff::verb(note.before.is_some(), note.after.is_some())
}

fn text(store: &Store, blob: &Option<String>) -> Result<String> {
    let bytes = store.git().blobs(blob.as_slice())?.concat();
    Ok(encoding::decode(&bytes).unwrap_or_default())
}
