//! Finds the note that an agent names.

use anyhow::{Result, anyhow, ensure};
use kibitzer_notes::store::saving;
use kibitzer_notes::{Catalog, Choices, Entry, GLOBAL, NotePath, Store};

use super::arguments::Arguments;
use crate::app::App;

pub enum Target<'a> {
    /// In one of our stores, or in its inbox.
    Own {
        store: Store<'a>,
        path: NotePath,
        text: String,
    },
    /// In a source that Kibitzer only reads.
    Foreign(Box<Entry>),
}

/// The `path` argument without its `global:`, and whether it or `scope` says which store is meant.
pub fn name(arguments: &Arguments) -> Result<(String, Option<bool>)> {
    let given = arguments.required("path")?;
    let given = given.trim().trim_start_matches("[[").trim_end_matches("]]");
    Ok(match given.split_once(':') {
        Some((GLOBAL, path)) => (path.into(), Some(true)),
        _ => (given.into(), arguments.is_global()?),
    })
}

pub fn find<'a>(app: &'a App, arguments: &Arguments) -> Result<Target<'a>> {
    let (name, is_global) = name(arguments)?;
    let waits = || {
        format!(
            "{name} came from someone else, and stays closed until the user runs `kibitzer trust`"
        )
    };
    let path = NotePath::new(&name);
    let stores = [false, true]
        .into_iter()
        .filter(|each| is_global.is_none_or(|wanted| wanted == *each));
    for store in stores.map(|is_global| Store::new(app.library(), is_global)) {
        let Ok(path) = &path else { break };
        let Ok(Some(text)) = saving::latest(&store, path) else {
            continue;
        };
        ensure!(
            !Choices::load(app.library())?.is_waiting(&store.id(&store.resolve(path)?)),
            waits()
        );
        return Ok(Target::Own {
            store,
            path: path.clone(),
            text,
        });
    }
    // The catalog's own message could name a note that is not trusted.
    let missing = |_| {
        path.err()
            .unwrap_or_else(|| anyhow!("there is no note {name}; memory_search gives the paths"))
    };
    let entry = Catalog::recent(app.library())?
        .find(&Store::new(app.library(), is_global == Some(true)).id(&name))
        .map_err(missing)?;
    ensure!(!entry.card.untrusted, waits());
    Ok(Target::Foreign(Box::new(entry)))
}
