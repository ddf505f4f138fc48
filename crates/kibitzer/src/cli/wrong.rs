//! `kibitzer wrong`.

use anyhow::{Context, Result};
use kibitzer_core::Input;
use kibitzer_core::shell::quote;
use kibitzer_notes::Catalog;
use serde_json::json;

use super::output::Output;
use crate::app::App;
use crate::calibrate::revision;
use crate::jobs::Job;
use crate::record::recording::{Recording, no_session};

#[derive(clap::Args)]
pub struct Args {
    /// The rule, as the notice names it [default: the one that spoke last]
    rule: Option<String>,
    /// The session's id, or the start of it [default: the project's latest]
    #[arg(long, value_name = "ID")]
    session: Option<String>,
}

pub fn run(app: &App, args: &Args, output: &Output) -> Result<()> {
    let recording =
        Recording::choose(app, args.session.as_deref())?.with_context(|| no_session(app))?;
    let catalog = Catalog::current(app.library())?;
    let named = args
        .rule
        .as_deref()
        .map(|name| catalog.find_rule(name))
        .transpose()?
        .map(|entry| entry.card.id);
    let marks = recording.journal.marks()?;
    let mut spoken = marks
        .iter()
        .rev()
        .filter_map(|stored| stored.mark.decision())
        .filter(|it| it.outcome.spoke());
    let is_meant = |id: &str| {
        named
            .as_ref()
            .is_none_or(|named| named == id || named == kibitzer_core::rule::split_id(id).0)
    };
    let latest = spoken
        .find(|decision| is_meant(&decision.id))
        .with_context(|| {
            format!(
                "{} has spoken in session {}; `kibitzer why` shows what happened there",
                named
                    .as_ref()
                    .map_or("nothing".into(), |id| format!("no rule of {id}")),
                recording.id()
            )
        })?;
    recording.journal.handle(Input::Wrong(&latest.id))?;
    let card = catalog
        .find_rule(&latest.id)
        .map(|entry| entry.card)
        .unwrap_or_default();
    let id = quote(&latest.id);
    let mut next = format!("`kibitzer mute {id}` silences it for good.");
    if card.is_models && app.config.deep_category().is_some() {
        Job::chores(app).start(app)?;
        next = "The model will narrow it or park it.".into();
    } else if card.is_models {
        revision::run(app, false)?;
        if catalog_says_parked(app, &card.id)? {
            next = format!("It is parked; `kibitzer unmute {id}` brings it back.");
        }
    }
    let effect = if card.hold > kibitzer_core::Hold::Once {
        "Its hold stays on."
    } else {
        "It is silent for this session."
    };
    let row = json!({"path": latest.path, "rule": latest.rule(), "id": latest.id, "cursor": latest.cursor});
    output.row(
        &row,
        format!(
            "Marked {} wrong at event {}. {effect} {next}",
            latest.id, latest.cursor
        ),
    )
}

fn catalog_says_parked(app: &App, id: &str) -> Result<bool> {
    Ok(Catalog::recent(app.library())?
        .find_rule(id)?
        .card
        .parked
        .is_some())
}
