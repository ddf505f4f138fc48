//! `kibitzer index`.

use anyhow::Result;
use kibitzer_notes::{Catalog, Searcher};
use serde_json::json;

use super::output::{Output, advance, counted};
use crate::app::App;

pub fn run(app: &App, output: &Output) -> Result<()> {
    let bar = output.progress("Reading notes");
    let catalog = Catalog::current_with(app.library(), &mut |progress| {
        bar.set_length(progress.total as u64);
        bar.set_position(progress.done as u64);
        true
    })?;
    drop(bar);
    let mut searcher = Searcher::open(app.library())?;
    prepare(&mut searcher, app, &catalog, output)?;

    catalog
        .faulty_entries()?
        .iter()
        .for_each(|entry| output.warn_of_problems(entry));
    let (notes, armed) = catalog.counts()?;
    let row = json!({"notes": notes, "armed": armed, "embeddings": searcher.embedder.is_some()});
    output.row(
        &row,
        format!("Indexed {}, {armed} of them armed.", counted(notes, "note")),
    )
}

/// Brings an index up to date, showing progress.
pub fn prepare(
    searcher: &mut Searcher,
    app: &App,
    catalog: &Catalog,
    output: &Output,
) -> Result<()> {
    let bar = output.progress("Indexing notes");
    searcher.prepare(app.library(), catalog, &mut |doing, done, total| {
        advance(&bar, doing, done, total)
    })?;
    drop(bar);
    searcher
        .lexical_because
        .iter()
        .for_each(|cause| output.warn(cause));
    Ok(())
}
