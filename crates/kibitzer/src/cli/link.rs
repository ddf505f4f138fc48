//! `kibitzer link`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::json;

use super::output::{Output, counted};
use crate::app::App;
use crate::notes::choices::Choices;
use crate::notes::sources::Source;
use crate::notes::{NotePath, Store, note};
use crate::project::Project;

#[derive(clap::Args)]
pub struct Args {
    /// The checkout whose notes this one should share
    dir: PathBuf,
}

pub fn run(app: &App, args: &Args, output: &Output) -> Result<()> {
    ensure!(args.dir.is_dir(), "{} is not a folder; name the checkout that has the notes", args.dir.display());
    let other = App { project: Project::find(&app.dirs, &args.dir, &app.variables), ..app.clone() };
    let mut brought = 0;
    if other.project.id != app.project.id {
        Store::new(&other, false).create()?;
        brought = bring_notes(app, &other, output)?;
        app.project.join(&app.dirs, &other.project)?;
    }
    let (root, store) = (other.project.root.display(), other.project.store());
    let along = if brought > 0 { format!(", and brought {} along", counted(brought, "note")) } else { String::new() };
    let row = json!({"project": other.project.id, "store": store.to_string_lossy(), "brought": brought});
    output.row(&row, format!("This checkout now shares the notes of {root}{along}."))
}

/// Copies this checkout's notes into the other's store. Where both have a note of one name, both texts are kept.
fn bring_notes(app: &App, other: &App, output: &Output) -> Result<usize> {
    let Ok(own) = Source::given(&app.project.store()) else { return Ok(0) };
    let store = Store::new(other, false);
    let mut change = store.begin()?;
    let (choices, mut brought) = (Choices::load(app)?, 0);
    for file in own.files() {
        let mut copy = || -> Result<()> {
            ensure!(!choices.is_waiting(&file.path), "it came from someone else, and has not been trusted");
            let text = note::read_text(&own.root.join(&file.path))?;
            let mut path = NotePath::new(&file.path)?;
            if store.read(&path)?.is_some_and(|theirs| theirs != text) {
                path = NotePath::new(&format!("{}-from-{}", file.path.trim_end_matches(".md"), app.project.id))?;
                output.warn(&format!("both checkouts have {}; this one's is now {path}", file.path));
            }
            if store.read(&path)?.is_none() {
                change.write(&path, &text)?;
                brought += 1;
            }
            Ok(())
        };
        if let Err(error) = copy() {
            output.warn(&format!("{} stays in {}: {error:#}", file.path, own.root.display()));
        }
    }
    change.commit("Bring the notes of a linked checkout").iter().for_each(|warning| output.warn(warning));
    Ok(brought)
}
