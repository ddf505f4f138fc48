//! `memory_edit` on an instruction file: the user's own agent writes its rules, and gets their
//! back-test.

use anyhow::{Result, ensure};
use kibitzer_core::Card;
use kibitzer_notes::instructions::Armed;
use kibitzer_notes::{Entry, instructions};

use super::arguments::Arguments;
use crate::app::App;
use crate::arm::instructions::sound;
use crate::calibrate;
use crate::calibrate::Candidate;

pub const HOW: &str = "Give it `rules` with memory_edit: one for each instruction whose breach shows in a command, an \
    edit or an error, each with `name`, `quote` (exact words of the file), `hint`, `triggers` and `examples.fires`. \
    Add `parked` with a reason to one that the back-test shows this user does not keep to.";

pub fn arm(app: &App, entry: &Entry, arguments: &Arguments) -> Result<String> {
    let (id, given, text) = (&entry.card.id, arguments.rules()?, entry.text()?);
    ensure!(
        !app.config.is_reviewed(),
        "the user reviews what agents write, and arming {id} cannot wait for review; suggest `kibitzer arm` instead"
    );
    ensure!(
        !given.is_empty()
            || arguments
                .triggers()?
                .is_some_and(|it| it == serde_json::json!([])),
        "{id} is an instruction file, and is never changed. {HOW}"
    );
    let (mut candidates, mut removed, mut faults) = (Vec::new(), Vec::new(), String::new());
    for mut written in given {
        let parked = written
            .as_object_mut()
            .and_then(|keys| keys.remove("parked"));
        if written
            .as_object()
            .is_some_and(|keys| keys.keys().eq(["name"]))
        {
            removed.push(written["name"].take());
            continue;
        }
        match sound(&written, &text) {
            Ok(rule) => candidates.push(Candidate {
                id: format!("{id}#{}", rule.name),
                folder: entry.card.folder.clone(),
                rule,
                parked: parked
                    .as_ref()
                    .and_then(kibitzer_core::text::scalar)
                    .map(|why| kibitzer_core::hint::fit(&why)),
                ..Candidate::default()
            }),
            Err(fault) => faults += &format!("\n- Not kept: rule {}: {fault}", written["name"]),
        }
    }
    ensure!(
        faults.is_empty() || !candidates.is_empty(),
        "no rule of {id} was kept.{faults}"
    );
    calibrate::keep_standings(app, &candidates)?;
    Armed::update(app.library(), |armed| {
        let file = armed.files.entry(entry.card.path.clone()).or_default();
        file.sections.extend(
            instructions::sections(&text)
                .iter()
                .map(|section| section.digest()),
        );
        file.rules.retain(|rule| !removed.contains(&rule["name"]));
        candidates
            .iter()
            .for_each(|candidate| file.put(&candidate.rule));
    })?;
    let cards: Vec<Card> = candidates
        .iter()
        .filter(|it| it.parked.is_none())
        .map(Candidate::card)
        .collect();
    let mut report = calibrate::report(app, &cards);
    if !report.is_empty() {
        report += "\nIf this user plainly does not keep to a rule, send it again with `parked` and the reason.";
    }
    Ok(format!(
        "The file of {id} is unchanged. Rules kept: {}.{faults}{report}",
        candidates.len()
    ))
}
