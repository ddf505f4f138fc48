//! The checks that a note meets before it is kept.

use anyhow::{Result, anyhow, bail};
use kibitzer_base::encoding;
use kibitzer_core::lint::{Flaw, lint};
use kibitzer_core::rule::WHOLE_CHARS;
use kibitzer_core::{Past, Patterns, hint};

pub use crate::secrecy::holds_secret;
use crate::secrecy::refuse_secrets;
use crate::{Note, NotePath, note};

/// Refuses a file that is not text, or holds a secret.
pub fn admit_bytes(path: &NotePath, bytes: &[u8]) -> Result<()> {
    refuse_secrets(
        path,
        &encoding::decode(bytes).map_err(|cause| anyhow!("{path}: {cause}"))?,
    )
}

/// The keys of a header that a person writes.
pub const KEYS: [&str; 10] = [
    "rules",
    "examples",
    "description",
    "hint",
    "triggers",
    "hold",
    "aliases",
    "expires",
    "superseded_by",
    "read_only",
];

/// Unknown keys are kept, so a slip in a known one would otherwise go unnoticed.
pub fn misspelt_keys(note: &Note) -> impl Iterator<Item = String> {
    KEYS.into_iter()
        .filter(|known| !note.header.contains_key(*known))
        .filter_map(|known| {
            let is_near =
                |key: &&String| strsim::osa_distance(key, known) <= (known.len() / 4).min(2);
            note.header
                .keys()
                .find(is_near)
                .map(|key| format!("the key `{key}` has no effect; did you mean `{known}`?"))
        })
}

/// Refuses a note that is empty, too large, holds a secret or has a trigger that cannot work.
/// Returns what else is amiss.
pub fn vet(path: &NotePath, text: &str, past: &Past) -> Result<Vec<String>> {
    if text.trim().is_empty() {
        bail!("{path} would be empty; give the note's Markdown");
    }
    if text.len() as u64 > note::MAX_BYTES {
        bail!(
            "{path} would be larger than {} KB; split it",
            note::MAX_BYTES / 1024
        );
    }
    refuse_secrets(path, text)?;
    let note = Note::parse(text);
    if !note.bad_triggers.is_empty() {
        bail!(
            "{path}: {}; correct that and save again",
            note.bad_triggers.join("; ")
        );
    }
    let mut remarks = Vec::new();
    let mut patterns = Patterns::default();
    let own = (1..)
        .zip(&note.triggers)
        .map(|(number, (trigger, _))| (format!("trigger {number}"), trigger));
    let named = note.rules.iter().flat_map(|rule| {
        (1..)
            .zip(&rule.triggers)
            .map(|(number, trigger)| (format!("rule `{}`: trigger {number}", rule.name), trigger))
    });
    for (name, trigger) in own.chain(named) {
        match lint(trigger, past, &mut patterns) {
            Some(flaw @ (Flaw::MatchesEmpty | Flaw::VetoesEmpty)) => {
                bail!("{path}: {name} {flaw}")
            }
            Some(flaw) => remarks.push(format!("{name} {flaw}")),
            None => {}
        }
    }
    remarks.extend(misspelt_keys(&note).chain(note.problems.clone()));
    if note.carried().chars().count() > WHOLE_CHARS
        && (note.whole || note.rules.iter().any(|rule| rule.whole))
    {
        remarks.push(format!(
            "`whole` carries only the first {WHOLE_CHARS} characters of the body"
        ));
    }
    let hints = note
        .hint
        .iter()
        .chain(note.rules.iter().filter_map(|rule| rule.hint.as_ref()));
    for fault in hints.filter_map(|hint| hint::check_form(hint).err()) {
        remarks.push(format!("{fault}, so it will be cut to fit"));
    }
    Ok(remarks)
}
