//! The checks that a note meets before it is kept.

use anyhow::{Result, bail};
use kibitzer_core::hint;
use kibitzer_core::redact::secrets;
use kibitzer_core::trigger::{Patterns, everyday_match};

use super::backtest::Backtest;
use super::{Note, NotePath, note};

pub fn refuse_secrets(path: &NotePath, text: &str) -> Result<()> {
    if let Some(secret) = secrets(text).next() {
        let line = text[..secret.span.start].matches('\n').count() + 1;
        bail!(
            "{path}, line {line}, holds what looks like {}; take it out, or name the variable that holds it",
            secret.what
        );
    }
    Ok(())
}

/// What is amiss in a note that can be kept.
#[derive(Debug, Default)]
pub struct Remarks {
    /// Triggers that would fire too often, with examples.
    pub noisy: Vec<String>,
    pub other: Vec<String>,
}

/// Refuses a note that is empty, too large, holds a secret or has a trigger that cannot work.
pub fn vet(path: &NotePath, text: &str, backtest: &Backtest) -> Result<Remarks> {
    if text.trim().is_empty() {
        bail!("{path} would be empty; give the note's Markdown");
    }
    if text.len() as u64 > note::MAX_BYTES {
        bail!("{path} would be larger than {} KB; split it", note::MAX_BYTES / 1024);
    }
    refuse_secrets(path, text)?;
    let note = Note::parse(text);
    if !note.bad_triggers.is_empty() {
        bail!("{path}: {}; correct that and save again", note.bad_triggers.join("; "));
    }
    let mut remarks = Remarks { other: note.problems, ..Remarks::default() };
    if let Some(Err(fault)) = note.hint.as_deref().map(hint::check_form) {
        remarks.other.push(format!("{fault}, so it will be cut to fit"));
    }
    let mut patterns = Patterns::default();
    for (number, (trigger, _)) in (1..).zip(&note.triggers) {
        match everyday_match(trigger, &mut patterns).as_deref() {
            Some("") => bail!("{path}: trigger {number} matches empty text, and so every event; make it more specific"),
            Some(example) => remarks
                .noisy
                .push(format!("trigger {number} matches everyday input such as `{}`", example.replace('\n', ": "))),
            None => remarks
                .noisy
                .extend(backtest.noise(trigger, &mut patterns).map(|noise| format!("trigger {number} {noise}"))),
        }
        if trigger.veto("", &mut patterns).is_some() {
            bail!(
                "{path}: the `unless` of trigger {number} matches empty text, so it could never fire; make it specific"
            );
        }
    }
    Ok(remarks)
}
