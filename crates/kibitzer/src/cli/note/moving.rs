//! `kibitzer note mv`.

use anyhow::{Result, bail, ensure};
use kibitzer_base::now;
use kibitzer_core::{Card, Past, Rule};
use kibitzer_notes::sources::{PROJECT, TEAM};
use kibitzer_notes::{
    Author, Catalog, Choices, Entry, GLOBAL, Kind, NotePath, Store, Write, front_matter,
};
use serde_json::json;

use super::write::how_to_share;
use crate::app::App;
use crate::cli::output::{Output, counted};

#[derive(clap::Args)]
pub struct Args {
    /// The note, as `note list` names it. With --repo, an instruction file's rules are copied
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
        None if entry.kind == Kind::Instructions && named.repository.is_some() => {
            return share_instructions(app, &entry, args, output);
        }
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

/// Writes the rules that were armed from an instruction file as a note of the folder that the file
/// governs, so that one person pays for arming. Parked and muted rules are left out.
fn share_instructions(app: &App, entry: &Entry, args: &Args, output: &Output) -> Result<()> {
    let Card { path, folder, .. } = &entry.card;
    let rule = |card: &Card| Rule {
        name: card.name().unwrap_or("paths").into(),
        quote: card.quote.clone(),
        hint: Some(card.hint.clone()),
        hold: card.hold,
        triggers: card.triggers.clone(),
        ..Rule::default()
    };
    let active = entry.cards().filter(|card| card.may_speak(now()));
    let rules: Vec<Rule> = active.map(rule).collect();
    ensure!(
        !rules.is_empty(),
        "{path} has no active rules; run `kibitzer arm` first"
    );

    let label = format!("{folder}/{TEAM}");
    let store = Store::in_repository(app.library(), label.trim_start_matches('/'))?;
    // Under the file's own name, agents would load the note as instructions.
    let stem = entry.file.file_stem().unwrap_or_default().to_string_lossy();
    let usual = format!("{}-rules.md", stem.to_lowercase());
    let new = NotePath::new(args.new_path.as_deref().unwrap_or(&usual))?;
    let id = store.id(new.as_str());
    ensure!(
        !store.file(&new)?.exists(),
        "{id} exists; choose another name, or remove it first"
    );
    let text = front_matter::set("", "description", &format!("The rules of {path}").into());
    let text = front_matter::set(&text, "rules", &serde_json::to_value(&rules)?);
    let write = Write::new(new.clone(), Some(text)).expecting(None);
    let applied = store.apply(&[write], Author::User, "", &Past::none())?;
    output.warn_all(&applied.remarks);
    let rules = counted(rules.len(), "rule");
    output.row(
        &json!({"from": entry.card.id, "id": id, "path": new.as_str(), "store": store.label()}),
        format!(
            "Copied {rules} of {path} to {id}.{}",
            how_to_share(&store, &new)
        ),
    )
}
