//! `kibitzer link`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use kibitzer_base::Project;
use kibitzer_notes::Library;
use kibitzer_notes::link::link;
use serde_json::json;

use super::output::{Output, counted};
use crate::app::App;

#[derive(clap::Args)]
pub struct Args {
    /// The checkout whose notes this one should share
    dir: PathBuf,
}

pub fn run(app: &App, args: &Args, output: &Output) -> Result<()> {
    ensure!(
        args.dir.is_dir(),
        "{} is not a folder; name the checkout that has the notes",
        args.dir.display()
    );
    let project = &Project::find(&app.dirs, &args.dir, &app.variables);
    let other = Library {
        project,
        ..app.library()
    };
    let mut warnings = Vec::new();
    let brought = link(app.library(), other, &mut warnings);
    output.warn_all(&warnings);
    let brought = brought?;
    let (root, store) = (other.project.root.display(), other.project.store());
    let along = if brought > 0 {
        format!(", and brought {} along", counted(brought, "note"))
    } else {
        String::new()
    };
    let row =
        json!({"project": other.project.id, "store": store.to_string_lossy(), "brought": brought});
    output.row(
        &row,
        format!("This checkout now shares the notes of {root}{along}."),
    )
}
