//! `kibitzer trust`.

use anyhow::Result;
use kibitzer_notes::{Catalog, Choices, Entry};
use serde_json::json;

use super::output::{Line, Output, counted};
use crate::app::App;
use crate::jobs::Job;

#[derive(clap::Args)]
pub struct Args {
    /// Only these notes
    paths: Vec<String>,
    /// Admit them without asking, even on a terminal
    #[arg(long, short)]
    yes: bool,
    /// Show them and admit none
    #[arg(long)]
    dry_run: bool,
}

pub fn run(app: &App, args: &Args, output: &Output) -> Result<()> {
    let catalog = Catalog::current(app.library())?;
    let mut waiting: Vec<Entry> = match args.paths.as_slice() {
        [] => catalog.entries()?,
        paths => paths
            .iter()
            .map(|path| catalog.find(path))
            .collect::<Result<_>>()?,
    };
    waiting.retain(|entry| entry.card.untrusted);
    if waiting.is_empty() {
        return output.text("No notes are waiting.");
    }
    for entry in &waiting {
        show(app, entry, output)?;
    }
    let notes = counted(waiting.len(), "note");
    if args.dry_run
        || !(args.yes || output.is_agreed(&format!("Let {notes} speak to your agent?"))?)
    {
        return output.text("Nothing was admitted.");
    }
    Choices::update(app.library(), |choices| {
        waiting
            .iter()
            .for_each(|entry| choices.admit(&entry.card.id, &entry.hash))
    })?;
    Catalog::current(app.library())?;
    Job::chores(app).start(app)?;
    output.text(format!(
        "Admitted {notes}. Any that changes will wait again."
    ))
}

/// Shows what the note could put before an agent unasked: its hint, or all of a standing note.
fn show(app: &App, entry: &Entry, output: &Output) -> Result<()> {
    let card = &entry.card;
    let place = entry
        .file
        .strip_prefix(&app.project.workspace)
        .map_or_else(|_| card.id.clone(), kibitzer_base::files::slashed);
    let row = json!({
        "path": card.path, "store": entry.store, "description": entry.description,
        "hint": card.hint, "hold": card.hold, "triggers": card.triggers,
    });
    output.row(
        &row,
        Line::new()
            .bold(place)
            .plain("  ")
            .plain(&entry.description),
    )?;
    if card.is_system() {
        output.text(
            Line::new()
                .dim("  given to every session:\n")
                .plain(entry.text()?.trim()),
        )?;
    }
    for card in entry.cards() {
        let does = if card.hold == kibitzer_core::Hold::No {
            "  says: "
        } else {
            "  stops a call, saying: "
        };
        output.text(Line::new().dim(does).plain(&card.hint))?;
    }
    Ok(())
}
