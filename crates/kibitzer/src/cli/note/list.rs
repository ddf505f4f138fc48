//! `kibitzer note list`.

use anstyle::AnsiColor;
use anyhow::Result;
use kibitzer_base::now;
use kibitzer_core::cut;
use kibitzer_notes::{Catalog, Entry, GLOBAL, Store};
use serde_json::json;

use crate::app::App;
use crate::cli::output::{Line, Output, counted};
use crate::inspect::upkeep;
use crate::inspect::upkeep::{Concern, Remark};
use crate::{arm, inspect};

const DESCRIPTION_CHARS: usize = 100;

#[derive(clap::Args)]
pub struct Args {
    /// List only the notes that need attention
    #[arg(long)]
    stale: bool,
}

pub fn run(app: &App, store: &Store, args: &Args, output: &Output) -> Result<()> {
    let entries = Catalog::current(app.library())?.entries()?;
    let remarks = upkeep::review(app, &entries);
    let remarks_on = |entry: &Entry| remarks[entry.card.id.as_str()].as_slice();
    let is_stale = |entry: &&Entry| !remarks_on(entry).is_empty() || !entry.problems.is_empty();
    let (untrusted, admitted): (Vec<&Entry>, Vec<&Entry>) =
        entries.iter().partition(|entry| entry.card.untrusted);
    let (listed, others): (Vec<&Entry>, Vec<&Entry>) = admitted
        .into_iter()
        .filter(|entry| !args.stale || is_stale(entry))
        .partition(|entry| (entry.store == GLOBAL) == store.is_global);
    for entry in &listed {
        print(entry, remarks_on(entry), output)?;
        output.warn_of_problems(entry);
    }
    if output.json {
        return Ok(());
    }

    if listed.is_empty() && args.stale {
        output.say("No note here needs attention.");
    } else if listed.is_empty() {
        output
            .say("There are no notes here yet; `kibitzer note add --help` shows how to save one.");
    }
    let unarmed = listed
        .iter()
        .flat_map(|entry| remarks_on(entry))
        .filter(|it| it.concern == Concern::Unarmed)
        .count();
    let footers = [
        (unarmed, "unarmed note", arm::advice(app)),
        (
            untrusted.len(),
            "untrusted note",
            "not listed until `kibitzer trust`",
        ),
        (
            if store.is_global { 0 } else { others.len() },
            "global note",
            "listed with --global",
        ),
    ];
    for (count, noun, advice) in footers.into_iter().filter(|(count, ..)| *count > 0) {
        output.say(Line::new().dim(format!("{}: {advice}.", counted(count, noun))));
    }
    Ok(())
}

fn print(entry: &Entry, remarks: &[Remark], output: &Output) -> Result<()> {
    let (card, description) = (&entry.card, &entry.description);
    let marks = inspect::marks(entry, now());
    let row = json!({
        "path": card.path, "description": description, "store": entry.store, "id": card.id,
        "triggers": card.triggers.len(), "marks": marks, "upkeep": remarks,
    });
    let marks = if marks.is_empty() {
        String::new()
    } else {
        format!("  [{}]", marks.join(", "))
    };
    let mut line = Line::new()
        .bold(&card.id)
        .dim(marks)
        .plain("  ")
        .plain(cut(description, DESCRIPTION_CHARS));
    for remark in remarks
        .iter()
        .filter(|it| it.concern != Concern::Unarmed || !card.triggers.is_empty())
    {
        line = line.coloured(AnsiColor::Yellow, format!("\n  ! {}.", remark.text));
        if remark.concern != Concern::Unarmed {
            line = line.dim(format!(" {}.", remark.fix));
        }
    }
    output.row(&row, line)
}
