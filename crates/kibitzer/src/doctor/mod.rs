//! Checks that everything works. Each check is a small function, and one that fails does not stop
//! the rest.

mod activity;
mod hosts;
mod model;
mod notes;
mod settings;
mod storage;

use anyhow::Result;
use kibitzer_base::Finding;

pub use self::model::try_models;
use crate::app::App;

type Check = fn(&App) -> Result<Vec<Finding>>;

/// Each with the topic under which its own failure is reported.
const CHECKS: &[(&str, Check)] = &[
    ("hosts", hosts::connections),
    ("config", settings::config),
    ("config", settings::ignored_variables),
    ("storage", storage::folders),
    ("storage", storage::git),
    ("storage", storage::history),
    // Before anything opens a database, since that may replace a damaged one without a word.
    ("storage", storage::databases),
    ("notes", notes::sources),
    ("notes", notes::notes),
    ("notes", notes::standing),
    ("upkeep", crate::inspect::checks),
    ("index", notes::index),
    ("index", notes::embedding_model),
    ("model", model::categories),
    ("model", model::budget),
    ("backend", |app| Ok(crate::backend::checks(app))),
    ("clock", activity::clock),
    ("faults", activity::faults),
];

pub fn examine(app: &App) -> impl Iterator<Item = Finding> {
    CHECKS.iter().flat_map(|(topic, check)| {
        check(app).unwrap_or_else(|error| {
            vec![Finding::problem(
                *topic,
                format!("{error:#}"),
                "Mend that, then run `kibitzer doctor` again",
            )]
        })
    })
}
