//! `kibitzer search`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use kibitzer_core::{cut, one_line};
use kibitzer_notes::{Catalog, Searcher};
use serde_json::json;

use super::index::prepare;
use super::output::{Line, Output};
use crate::app::App;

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
    let (catalog, mut searcher) = match &args.memory {
        Some(folder) => (
            Catalog::in_memory(app.library(), Some(folder))?,
            Searcher::in_memory()?,
        ),
        None => (
            Catalog::recent(app.library())?,
            Searcher::open(app.library())?,
        ),
    };
    prepare(&mut searcher, app, &catalog, output)?;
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
