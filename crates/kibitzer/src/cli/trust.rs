//! `kibitzer trust`.

use anyhow::Result;
use kibitzer_base::files;
use kibitzer_core::text::printable;
use kibitzer_notes::packages::Among;
use kibitzer_notes::trust::Offer;
use kibitzer_notes::{Catalog, Choices, Entry, Kind, packages, trust};
use serde_json::json;

use super::note::diff;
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
    /// Also admit, unseen, whatever this repository holds later, on any branch
    #[arg(long, conflicts_with = "paths")]
    always: bool,
    /// Undo --always, so that changes wait again
    #[arg(long, conflicts_with_all = ["paths", "always", "dry_run"])]
    ask: bool,
}

pub fn run(app: &App, args: &Args, output: &Output) -> Result<()> {
    let library = app.library();
    if args.ask {
        Choices::update(library, |choices| choices.set_always(false))?;
        let text = "This repository's notes wait for `kibitzer trust` again when they change.";
        return output.row(&json!({"always": false}), text);
    }
    packages::remember(library, packages::find(library, Among::All))?;
    let catalog = Catalog::current(library)?;
    let entries: Vec<Entry> = match args.paths.as_slice() {
        [] => catalog.entries()?,
        paths => paths
            .iter()
            .map(|path| catalog.find(path))
            .collect::<Result<_>>()?,
    };
    let mut offers = Vec::new();
    for offer in Offer::all(library, &entries) {
        match offer {
            Ok(offer) => offers.push(offer),
            Err(error) => output.warn(&format!("{error:#}")),
        }
    }
    if offers.is_empty() && !args.always {
        return output.text("No notes are waiting.");
    }
    for offer in &offers {
        show(app, offer, output)?;
    }
    let notes = counted(offers.len(), "note");
    let question = if args.always {
        "Let this repository's notes speak to your agent, now and after any change?".into()
    } else {
        format!("Let {notes} speak to your agent?")
    };
    if args.dry_run || !(args.yes || output.is_agreed(&question)?) {
        return output.text("Nothing was admitted.");
    }
    trust::admit(library, &offers)?;
    let mut done = format!("Admitted {notes}. Any that changes will wait again");
    if args.always {
        Choices::update(library, |choices| choices.set_always(true))?;
        done = format!(
            "Admitted {notes}. Changes in this repository now count at once; \
             `kibitzer trust --ask` ends that"
        );
    } else if offers.iter().any(|it| it.entry.kind == Kind::Repository) {
        done += ", unless you run `kibitzer trust --always`";
    }
    Job::chores(app).start(app)?;
    output.text(done + ".")
}

/// Shows all of a new note, since an agent can read all of it, and the changes to a known one.
fn show(app: &App, offer: &Offer, output: &Output) -> Result<()> {
    let Offer { entry, trusted, .. } = offer;
    let card = &entry.card;
    let place = entry
        .file
        .strip_prefix(&app.project.workspace)
        .map_or_else(|_| card.id.clone(), files::slashed);
    let changes = diff::between(
        &visible(trusted.as_deref().unwrap_or_default()),
        &visible(&offer.text),
    );
    let row = json!({
        "path": card.path, "store": entry.store, "description": entry.description,
        "hint": card.hint, "hold": card.hold, "triggers": card.triggers,
        "id": card.id, "changed": trusted.is_some(), "diff": changes,
    });
    let state = match (trusted.is_some(), card.is_system()) {
        (true, _) => "changed; the text that you trusted is still in force",
        (false, true) => "new, and given to every session",
        (false, false) => "new",
    };
    output.row(&row, Line::new().bold(place).dim(format!("  ({state})")))?;
    output.warn_of_problems(entry);
    diff::show(&changes, output)
}

/// Spells out the characters that a terminal would hide and a model would read.
fn visible(text: &str) -> String {
    let spelled = |c: char| match printable(c.encode_utf8(&mut [0; 4])) {
        shown if shown.is_empty() => c.escape_unicode().to_string(),
        shown => shown,
    };
    text.chars().map(spelled).collect()
}
