//! Finds the note that an agent names.

use anyhow::{Result, anyhow, ensure};
use kibitzer_notes::sources::TEAM;
use kibitzer_notes::store::saving;
use kibitzer_notes::{Catalog, Entry, GLOBAL, NotePath, Store};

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

/// The store in the repository, if the call asks for it, and the note's name there.
fn in_repository<'a>(app: &'a App, arguments: &Arguments) -> Result<Option<(Store<'a>, String)>> {
    if arguments.text("scope")?.as_deref() != Some("repository") {
        return Ok(None);
    }
    let name = name(arguments)?.0;
    let (label, name) = name.split_once(':').unwrap_or((TEAM, &name));
    let store = Store::of_team(app.library(), label)
        .unwrap_or_else(|| Err(anyhow!("in a repository only {TEAM} is written to")))?;
    Ok(Some((store, name.into())))
}

/// Where a new note goes.
pub fn place<'a>(app: &'a App, arguments: &Arguments) -> Result<(Store<'a>, NotePath)> {
    let (name, is_global) = name(arguments)?;
    let (store, name) = in_repository(app, arguments)?
        .unwrap_or_else(|| (Store::new(app.library(), is_global == Some(true)), name));
    Ok((store, NotePath::new(&name)?))
}

pub fn find<'a>(app: &'a App, arguments: &Arguments) -> Result<Target<'a>> {
    let (mut name, is_global) = name(arguments)?;
    let mut stores: Vec<Store> = [false, true]
        .into_iter()
        .filter(|each| is_global.is_none_or(|wanted| wanted == *each))
        .map(|is_global| Store::new(app.library(), is_global))
        .collect();
    if let Some((store, name_there)) = in_repository(app, arguments)? {
        (stores, name) = (vec![store], name_there);
    }
    let waits = || {
        format!(
            "{name} came from someone else, and stays closed until the user runs `kibitzer trust`"
        )
    };
    let path = NotePath::new(&name);
    for store in stores {
        let Ok(path) = &path else { break };
        let Ok(Some(text)) = saving::latest(&store, path) else {
            continue;
        };
        ensure!(!store.waits_for_trust(path)?, waits());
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
