//! Checks a model's hint and triggers, and keeps those that are sound.

use kibitzer_core::lint::lint;
use kibitzer_core::redact::MASK;
use kibitzer_core::{Past, Patterns, Trigger, hint, one_line};
use kibitzer_notes::Arming;
use serde_json::Value;

const MAX_TRIGGERS: usize = 5;

#[derive(Debug, Default)]
pub struct Review {
    /// What is left without the faulty parts. `None` if that is of no use.
    pub arming: Option<Arming>,
    /// Worded for the model.
    pub faults: Vec<String>,
}

/// `wants_hint` is false for a note that has its own.
pub fn review(answer: &Value, wants_hint: bool, past: &Past) -> Review {
    let Some(offered) = answer["triggers"].as_array() else {
        return Review {
            arming: None,
            faults: vec!["the answer is not a JSON object with a `triggers` list".into()],
        };
    };
    if offered.is_empty() {
        return Review {
            arming: Some(Arming::default()),
            faults: Vec::new(),
        };
    }
    let (mut arming, mut faults, mut patterns) =
        (Arming::default(), Vec::new(), Patterns::default());
    for (number, item) in (1..).zip(offered) {
        if arming.triggers.len() == MAX_TRIGGERS {
            faults.push(format!("a rule has {MAX_TRIGGERS} triggers at most"));
            break;
        }
        let fault = match sound_trigger(item, past, &mut patterns) {
            Ok(trigger) if arming.triggers.contains(&trigger) => None,
            Ok(trigger) => {
                // The example may be what is wrong, so the trigger stays unless its author replaces
                // it.
                let doubt = match &item["example"] {
                    Value::String(text) => missed_example(&trigger, text, &mut patterns),
                    example => kibitzer_core::examples::check(
                        std::slice::from_ref(&trigger),
                        &serde_json::json!({"fires": example}),
                    )
                    .err(),
                };
                arming.triggers.push(trigger);
                doubt
            }
            Err(fault) => Some(fault),
        };
        faults.extend(fault.map(|fault| format!("trigger {number}: {fault}")));
    }
    if wants_hint {
        let hint = one_line(answer["hint"].as_str().unwrap_or_default());
        match if hint.contains(MASK) {
            Err(hint::Fault::Secret)
        } else {
            hint::check(&hint)
        } {
            Ok(()) => arming.hint = Some(hint),
            Err(fault) => faults.push(fault.to_string()),
        }
    }

    arming.hold = answer["hold"] == true && arming.triggers.iter().any(Trigger::can_hold);
    Review {
        arming: Some(arming).filter(|arming| !arming.triggers.is_empty()),
        faults,
    }
}

fn sound_trigger(item: &Value, past: &Past, patterns: &mut Patterns) -> Result<Trigger, String> {
    let mut keys = item.as_object().ok_or("it is not an object")?.clone();
    // Some models fill in every key, and leave those that they do not mean empty.
    keys.retain(|key, value| key != "example" && !value.is_null() && *value != "");
    if keys.values().any(|pattern| {
        pattern
            .as_str()
            .is_some_and(|pattern| pattern.contains(MASK))
    }) {
        return Err("it holds something like a secret".into());
    }
    let (trigger, _) = Trigger::parse(&kibitzer_core::rule::unpadded(keys.into()))
        .map_err(|fault| fault.to_string())?;
    // A mistake may well be frequent. Calibration tells that from noise.
    lint(&trigger, past, patterns)
        .filter(|flaw| !matches!(flaw, kibitzer_core::lint::Flaw::Noisy { .. }))
        .map_or(Ok(trigger), |flaw| Err(format!("it {flaw}")))
}

fn missed_example(trigger: &Trigger, example: &str, patterns: &mut Patterns) -> Option<String> {
    let (_, main) = trigger.main_condition().filter(|(key, _)| key.is_raw())?;
    if patterns.find(main, example).is_none() {
        return Some("it does not match its own example".into());
    }
    trigger
        .veto(kibitzer_core::trigger::Key::Unless, example, patterns)
        .map(|_| "its `unless` vetoes its own example".into())
}
