//! `kibitzer note list`.

use anyhow::Result;
use serde_json::json;

use crate::app::App;
use crate::cli::output::{Line, Output};
use crate::notes::sources::GLOBAL;
use crate::notes::{Catalog, Store};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(app: &App, store: &Store, _: &Args, output: &Output) -> Result<()> {
    let mut entries = Catalog::current(app)?.entries()?;
    entries.retain(|entry| (entry.store == GLOBAL) == store.is_global && !entry.card.untrusted);
    for entry in &entries {
        let row = json!({"path": entry.card.path, "description": entry.description, "store": entry.store});
        output.row(&row, Line::new().bold(&entry.card.id).plain("  ").plain(&entry.description))?;
        entry.problems.iter().for_each(|problem| output.warn(&format!("{}: {problem}", entry.file.display())));
    }
    Ok(())
}
