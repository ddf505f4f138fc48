//! Keeps agents and backends from weakening the user's holds, or giving the firmest ones.

use anyhow::{Result, ensure};
use kibitzer_core::{Hold, Trigger};
use serde_json::Value;

use crate::{Note, NotePath, front_matter};

/// The key which says that a note's holds are the user's, though a model has since changed its
/// text.
const HOLD_SOURCE: &str = "hold_source";

#[derive(PartialEq)]
struct Holding<'a> {
    name: &'a str,
    hint: Option<&'a str>,
    hold: Hold,
    triggers: Vec<&'a Trigger>,
}

fn holdings(note: &Note) -> Vec<Holding<'_>> {
    let triggers = note.triggers.iter().map(|(trigger, _)| trigger).collect();
    let own = Holding {
        name: "",
        hint: note.hint.as_deref(),
        hold: note.hold,
        triggers,
    };
    let named = note.rules.iter().map(|rule| Holding {
        name: &rule.name,
        hint: rule.hint.as_deref(),
        hold: rule.hold,
        triggers: rule.triggers.iter().collect(),
    });
    named
        .chain([own])
        .filter(|it| it.hold != Hold::No && !it.triggers.is_empty())
        .collect()
}

fn users_holdings(note: &Note) -> Vec<Holding<'_>> {
    let is_users = !note.is_models() || note.header.contains_key(HOLD_SOURCE);
    holdings(note)
        .into_iter()
        .filter(|it| is_users || it.hold > Hold::Once)
        .collect()
}

/// Whether a write takes anything from a rule of the user's that holds. `None` is no note.
pub(crate) fn weakens(stored: Option<&str>, text: Option<&str>) -> bool {
    let [old, new] = [stored, text].map(|text| Note::parse(text.unwrap_or_default()));
    let ends_sooner = (new.superseded && !old.superseded)
        || new
            .expires
            .is_some_and(|end| old.expires.is_none_or(|old| end < old));
    let kept = holdings(&new);
    let is_kept = |old: &Holding| {
        kept.iter().any(|new| {
            new.name == old.name
                && new.hold >= old.hold
                && (old.hint.is_none() || new.hint == old.hint)
                && old.triggers.iter().all(|each| new.triggers.contains(each))
        })
    };
    users_holdings(&old)
        .iter()
        .any(|old| ends_sooner || !is_kept(old))
}

/// A model's text as it may be kept: refused if it gives `ask` or `always`, and marked if the holds
/// in it are the user's.
pub(crate) fn guarded(path: &NotePath, stored: Option<&str>, text: String) -> Result<String> {
    let (old, new) = (Note::parse(stored.unwrap_or_default()), Note::parse(&text));
    let given = holdings(&old);
    let was_given = |new: &Holding| {
        given.iter().any(|old| {
            old.name == new.name
                && old.hold >= new.hold
                && new.triggers.iter().all(|each| old.triggers.contains(each))
        })
    };
    ensure!(
        holdings(&new)
            .iter()
            .all(|new| new.hold <= Hold::Once || was_given(new)),
        "only the user can give or widen `hold: ask` or `always`; use `hold: true` in {path}, or ask the user"
    );
    let needs_mark = new.is_models() && !users_holdings(&old).is_empty();
    Ok(if needs_mark {
        front_matter::set(&text, HOLD_SOURCE, &Value::from("user"))
    } else {
        text
    })
}
