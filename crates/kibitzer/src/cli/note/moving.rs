//! `kibitzer note mv`.

use anyhow::{Result, bail, ensure};
use kibitzer_core::Past;
use kibitzer_notes::sources::PROJECT;
use kibitzer_notes::{Author, Catalog, Choices, GLOBAL, Kind, NotePath, Store, Write};
use serde_json::json;

use super::write::how_to_share;
use crate::app::App;
use crate::cli::output::Output;

#[derive(clap::Args)]
pub struct Args {
    /// The note, as `note list` names it
    path: String,
    /// Its new name [default: the same]
    new_path: Option<String>,
    /// Move it to this project's own store, which only you see
    #[arg(long, conflicts_with_all = ["global", "repo", "package"])]
    project: bool,
}

/// `named` is the store that `--global`, `--repo` or `--package` names, or else the project's.
pub fn run(app: &App, named: &Store, args: &Args, output: &Output) -> Result<()> {
    let library = app.library();
    let entry = Catalog::current(library)?.find(&args.path)?;
    let from = match Store::of_team(library, &entry.store) {
        Some(store) => store?,
        None if entry.kind == Kind::Own => Store::new(library, entry.store == GLOBAL),
        None => bail!(
            "Kibitzer only reads {}; to copy it, give it to `kibitzer note add`",
            entry.file.display()
        ),
    };
    let to = if args.project || named.label() != PROJECT {
        named
    } else {
        &from
    };
    let old = NotePath::new(&entry.card.path)?;
    let new = NotePath::new(args.new_path.as_deref().unwrap_or(old.as_str()))?;
    let (old_id, new_id) = (from.id(old.as_str()), to.id(new.as_str()));
    ensure!(
        old_id != new_id,
        "{old_id} is there already; give a new name, or one of --repo, --global and --project"
    );
    ensure!(
        !from.waits_for_trust(&old)?,
        "{old_id} waits for `kibitzer trust`; read and admit it first"
    );
    ensure!(
        !to.file(&new)?.exists(),
        "{new_id} exists; choose another name, or remove it first"
    );

    let text = from.read(&old)?;
    let adding = Write::new(new.clone(), text.clone()).expecting(None);
    let removing = Write::new(old, None).expecting(text);
    let mutes = Choices::load(library)?.mutes_of(&old_id);
    let message = format!("Move {old_id} to {new_id}");
    let apply = |store: &Store, writes: &[Write]| {
        let applied = store.apply(writes, Author::User, &message, &Past::none())?;
        output.warn_all(&applied.remarks);
        anyhow::Ok(())
    };
    if from.root == to.root {
        apply(to, &[adding, removing])?;
    } else {
        // In this order a failure leaves the note in both places, and never in neither.
        apply(to, &[adding])?;
        apply(&from, &[removing])?;
    }
    Choices::update(library, |choices| {
        for (rule, until) in mutes {
            choices.unmute(&format!("{old_id}{rule}"));
            choices.mute(&format!("{new_id}{rule}"), until);
        }
    })?;
    output.row(
        &json!({"from": old_id, "id": new_id, "path": new.as_str(), "store": to.label()}),
        format!("Moved {old_id} to {new_id}.{}", how_to_share(to, &new)),
    )
}
