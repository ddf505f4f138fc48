//! Checks the rule that the model has written with a note. It must be sound, and must fire on the
//! mistake that it was learned from.

use kibitzer_core::{Card, Past};
use kibitzer_notes::Arming;
use serde_json::{Value, json};

use super::ledger::{Draft, Kind};
use super::scene::Scene;
use crate::app::App;
use crate::arm::review::review;

/// With its heading, a body of this size is delivered whole.
const WHOLE_CHARS: usize = 900;

/// Gives the draft the rule in `item`, if that is sound, and returns its faults, worded for the
/// model. `scenes` are those of the draft's lessons.
pub fn attach(
    app: &App,
    past: &Past,
    draft: &mut Draft,
    item: &Value,
    scenes: &[&Scene],
) -> Vec<String> {
    let (files, mut faults) = files(app, draft, item, scenes);
    if files.is_empty() && faults.is_empty() && item.get("triggers").is_none() {
        return faults;
    }
    let mut triggers = item["triggers"].as_array().cloned().unwrap_or_default();
    if !files.is_empty() {
        triggers.splice(..0, [json!({"read": files}), json!({"edit": files})]);
        draft.is_whole = true;
        if draft.body.chars().count() > WHOLE_CHARS {
            faults.push(format!(
                "with `files`, the body has at most {WHOLE_CHARS} characters"
            ));
        }
    }
    let hold = item["hold"] == true && files.is_empty();
    let rule = json!({"hint": item["hint"], "hold": hold, "triggers": triggers});
    // A file that is often read is no noisy trigger.
    let none = Past::none();
    let checked = review(&rule, true, if files.is_empty() { past } else { &none });
    faults.extend(checked.faults);
    let mut arming = checked.arming.unwrap_or_default();
    if files.is_empty()
        && !arming.triggers.is_empty()
        && let Some(fault) = miss(app, draft, &arming, item, scenes)
    {
        faults.push(fault);
        arming = Arming::default();
    }
    draft.arming = Some(arming);
    faults
}

/// The files that a decision is about, as globs, and the faults of those that are not known.
fn files(app: &App, draft: &Draft, item: &Value, scenes: &[&Scene]) -> (Vec<String>, Vec<String>) {
    let named = item["files"].as_array().into_iter().flatten();
    let mut named: Vec<&str> = named.filter_map(Value::as_str).collect();
    if named.is_empty() {
        let changed = draft.evidence.iter().flat_map(|lesson| &lesson.files);
        named = changed.map(String::as_str).collect();
    }
    named.sort_unstable();
    named.dedup();
    let (known, unknown): (Vec<&str>, Vec<&str>) = named.into_iter().partition(|file| {
        app.project.workspace.join(file).is_file()
            || (!file.is_empty() && scenes.iter().any(|scene| scene.mentions(file)))
    });
    let fault = |file| format!("{file} is no file of the project");
    (
        known.into_iter().map(globset::escape).collect(),
        unknown.into_iter().map(fault).collect(),
    )
}

/// Why the rule does not meet its own mistake, if it does not.
fn miss(
    app: &App,
    draft: &Draft,
    arming: &Arming,
    item: &Value,
    scenes: &[&Scene],
) -> Option<String> {
    let Some(event) = item["event"].as_u64().map(|event| event as usize) else {
        // A user may state a rule that nobody has broken yet, but a failure has happened.
        let is_needed = draft.kind == Kind::Failure && !scenes.is_empty();
        return is_needed.then(|| "`event` must be the number of the call that failed".into());
    };
    let rule = vec![Card {
        id: draft.path.clone(),
        path: draft.path.clone(),
        hint: arming.hint.clone().unwrap_or_default(),
        triggers: arming.triggers.clone(),
        ..Card::default()
    }];
    let tries = scenes
        .iter()
        .map(|scene| scene.try_rule(app, &rule, event).err());
    let cause = tries.collect::<Option<Vec<String>>>()?.into_iter().max()?;
    Some(format!(
        "in a replay of its session, no trigger fires at event {event} or in time after it{cause}"
    ))
}
