//! `kibitzer link`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use kibitzer_base::project::Project;
use kibitzer_notes::choices::Choices;
use kibitzer_notes::inbox::Inbox;
use kibitzer_notes::sources::Source;
use kibitzer_notes::{NotePath, Store, note};
use serde_json::json;

use super::output::{Output, counted};
use crate::app::App;

#[derive(clap::Args)]
pub struct Args {
    /// The checkout whose notes this one should share
    dir: PathBuf,
}

/// For each of this checkout's notes that the other store now has, its path there.
type Places = BTreeMap<String, String>;

pub fn run(app: &App, args: &Args, output: &Output) -> Result<()> {
    ensure!(args.dir.is_dir(), "{} is not a folder; name the checkout that has the notes", args.dir.display());
    let other = App { project: Project::find(&app.dirs, &args.dir, &app.variables), ..app.clone() };
    let mut brought = 0;
    if other.project.id != app.project.id {
        Store::new(other.library(), false).create()?;
        let mut places = Places::new();
        brought = bring_notes(app, &other, &mut places, output)?;
        // The id of a note outside the store has a colon, and stays as it is.
        let id_there = |id: &str| if id.contains(':') { Some(id.into()) } else { places.get(id).cloned() };
        Choices::update(other.library(), |choices| choices.adopt(&app.project.id, id_there))?;
        bring_inbox(app, &other, &places, output);
        app.project.join(&app.dirs, &other.project)?;
    }
    let (root, store) = (other.project.root.display(), other.project.store());
    let along = if brought > 0 { format!(", and brought {} along", counted(brought, "note")) } else { String::new() };
    let row = json!({"project": other.project.id, "store": store.to_string_lossy(), "brought": brought});
    output.row(&row, format!("This checkout now shares the notes of {root}{along}."))
}

/// Copies this checkout's notes into the other's store. Where both have a note of one name, both texts are kept.
fn bring_notes(app: &App, other: &App, places: &mut Places, output: &Output) -> Result<usize> {
    let Ok(own) = Source::given(&app.project.store()) else { return Ok(0) };
    let store = Store::new(other.library(), false);
    let mut change = store.begin()?;
    let (choices, mut brought) = (Choices::load(app.library())?, 0);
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
            places.insert(file.path.clone(), path.to_string());
            Ok(())
        };
        if let Err(error) = copy() {
            output.warn(&format!("{} stays in {}: {error:#}", file.path, own.root.display()));
        }
    }
    output.warn_all(&change.commit("Bring the notes of a linked checkout"));
    Ok(brought)
}

fn bring_inbox(app: &App, other: &App, places: &Places, output: &Output) {
    let (own, theirs) = (Store::new(app.library(), false), Store::new(other.library(), false));
    let inbox = Inbox::of(&own);
    let (proposals, warnings) = inbox.list();
    output.warn_all(&warnings);
    for mut proposal in proposals {
        proposal.path = places.get(&proposal.path).cloned().unwrap_or(proposal.path);
        if let Err(error) = Inbox::of(&theirs).adopt(&proposal) {
            output.warn(&format!(
                "the unreviewed write to {} stays in {}: {error:#}",
                proposal.path,
                inbox.folder.display()
            ));
        }
    }
}
