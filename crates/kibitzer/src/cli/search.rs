//! `kibitzer search`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use kibitzer_core::{cut, one_line};
use kibitzer_notes::{Catalog, Searcher};
use serde_json::json;

use super::index::prepare;
use super::output::{Line, Output, advance, counted};
use crate::app::App;
use crate::jobs::Job;

#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true)]
    query: Vec<String>,
    /// Search the notes in this folder, and not the project's
    #[arg(long, value_name = "DIR")]
    memory: Option<PathBuf>,
    /// The most notes to show
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    limit: u32,
}

pub fn run(app: &App, args: &Args, output: &Output) -> Result<()> {
    let query = args.query.join(" ");
    ensure!(
        !query.trim().is_empty(),
        "the query is empty; give some words to look for"
    );
    let (catalog, searcher) = match &args.memory {
        Some(folder) => {
            let catalog = Catalog::in_memory(app.library(), Some(folder))?;
            let mut searcher = Searcher::in_memory()?;
            prepare(&mut searcher, app, &catalog, output)?;
            (catalog, searcher)
        }
        None => {
            let catalog = Catalog::recent(app.library())?;
            let searcher = project_searcher(app, &catalog, output)?;
            (catalog, searcher)
        }
    };
    let hits = searcher.search(&catalog, &query, args.limit as usize)?;
    if hits.is_empty() {
        output.say(if catalog.is_empty()? {
            "There are no notes yet. `kibitzer note add` saves one."
        } else {
            "No note matches."
        });
    }
    for hit in hits {
        let (entry, score, excerpt) = (hit.entry, hit.score, hit.excerpt);
        let row = json!({"path": entry.card.path, "score": score, "excerpt": excerpt, "store": entry.store, "description": entry.description});
        let title = Line::new()
            .bold(&entry.card.id)
            .plain("  ")
            .plain(&entry.description);
        output.row(
            &row,
            title.dim(format!("\n  {}", cut(&one_line(&excerpt), 240))),
        )?;
    }
    Ok(())
}

/// Embeds for a moment only, and leaves the rest to the background.
fn project_searcher(app: &App, catalog: &Catalog, output: &Output) -> Result<Searcher> {
    let mut searcher = Searcher::open(app.library())?;
    let bar = output.progress("Indexing notes");
    searcher.prepare_to_answer(app.library(), catalog, &mut |doing, done, total| {
        advance(&bar, doing, done, total)
    })?;
    drop(bar);
    if let Some(cause) = &searcher.lexical_because {
        output.warn(cause);
    }
    if searcher.unembedded > 0 {
        Job::chores(app).start(app)?;
        output.warn(&format!(
            "{} can be found by words only until the background has embedded them; \
             `kibitzer index` waits for that",
            counted(searcher.unembedded as usize, "section")
        ));
    }
    Ok(searcher)
}
