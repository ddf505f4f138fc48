//! What becomes of a lesson that is known already. Doing any of it again changes nothing.

use anyhow::Result;
use kibitzer_core::Past;
use kibitzer_core::shell::quote;
use kibitzer_notes::standings::Standings;
use kibitzer_notes::store::saving;
use kibitzer_notes::{Catalog, Note, NotePath, Store, Write, instructions};

use super::learned;
use super::ledger::{Ledger, Repeat};
use super::merging::has_users_word;
use super::run::Report;
use crate::app::App;
use crate::arm::substance;
use crate::record::notices;

/// Whether this is the id of an instruction file's rule.
pub fn is_instruction(id: &str) -> bool {
    id.split_once(':')
        .is_some_and(|(store, _)| store == instructions::STORE)
}

pub fn save(app: &App, repeat: Repeat, ledger: &mut Ledger, report: &mut Report) -> Result<()> {
    if is_instruction(&repeat.path) {
        strengthen(app, repeat, report)
    } else {
        add_evidence(app, repeat, ledger, report)
    }
}

/// A user who corrects the agent does mind, so the rule is parked no longer. Under review that is
/// left for them to say.
fn strengthen(app: &App, repeat: Repeat, report: &mut Report) -> Result<()> {
    let entry = Catalog::current(app.library())?.find_rule(&repeat.path);
    let Some(card) = entry.ok().map(|entry| entry.card) else {
        return Ok(());
    };
    if card.parked.is_none() || !has_users_word(&repeat.evidence) {
        return Ok(());
    }
    let id = quote(&card.id);
    let line = if app.config.is_reviewed() {
        format!("You have corrected a breach of a parked rule. To enforce it: kibitzer unmute {id}")
    } else {
        Standings::update(app.library(), |standings| {
            standings.entry(&card.id, &card.triggers).parked = None;
        })?;
        report.repeated.push(repeat.path);
        format!(
            "Kibitzer now keeps a rule that was parked, as you have corrected a breach. To undo: kibitzer mute {id}"
        )
    };
    notices::add(app, &card.id, line)
}

/// Only a note that learning wrote gets more evidence.
fn add_evidence(app: &App, repeat: Repeat, ledger: &mut Ledger, report: &mut Report) -> Result<()> {
    let Repeat { path, evidence } = repeat;
    let (store, place) = (Store::new(app.library(), false), NotePath::new(&path)?);
    let before = saving::latest(&store, &place)?;
    let Some(before) = before.filter(|text| learned::time(&Note::parse(text)).is_some()) else {
        return Ok(());
    };
    let after = learned::with_evidence(&before, &evidence);
    let [old, new] = [&before, &after].map(|text| substance(&Note::parse(text)));
    let write = Write::new(place, Some(after)).expecting(Some(before));
    let message = format!("Add evidence to {path}");
    if let Err(refusal) = store.apply(&[write], saving::Author::Learned, &message, &Past::none()) {
        let warning = format!("{path} got no more evidence: {refusal:#}");
        report.warnings.push(warning);
        return Ok(());
    }
    // A note that a person has edited stays theirs.
    if ledger.notes.get(&path) == Some(&old) {
        ledger.notes.insert(path.clone(), new);
    }
    report.repeated.push(path);
    Ok(())
}
