//! Checks a model's hint and triggers, and keeps those that are sound.

use kibitzer_core::hint;
use kibitzer_core::redact::MASK;
use kibitzer_core::text::one_line;
use kibitzer_core::trigger::{Patterns, Trigger, everyday_match};
use kibitzer_notes::overlay::Arming;
use serde_json::Value;

use crate::backtest::Backtest;

const MAX_TRIGGERS: usize = 5;
/// An `unless` that matches one of these would be met within any 30 events.
const EVERYDAY_WORDS: &str = "|the|and|not|yes|ok|done|true|false|error|warning|failed|passed|test|tests|fix|fixed|\
    already|instead|src|import|return|function|config|build|run|git status|1|10";

#[derive(Debug, Default)]
pub struct Review {
    /// What is left without the faulty parts. `None` if that is of no use.
    pub arming: Option<Arming>,
    /// Worded for the model.
    pub faults: Vec<String>,
}

/// `wants_hint` is false for a note that has its own.
pub fn review(answer: &Value, wants_hint: bool, backtest: &Backtest) -> Review {
    let Some(offered) = answer["triggers"].as_array() else {
        return Review { arming: None, faults: vec!["the answer is not a JSON object with a `triggers` list".into()] };
    };
    if offered.is_empty() {
        return Review { arming: Some(Arming::default()), faults: Vec::new() };
    }
    let (mut arming, mut faults, mut patterns) = (Arming::default(), Vec::new(), Patterns::default());
    for (number, item) in (1..).zip(offered) {
        if arming.triggers.len() == MAX_TRIGGERS {
            break;
        }
        let fault = match sound_trigger(item, backtest, &mut patterns) {
            Ok(trigger) if arming.triggers.contains(&trigger) => None,
            Ok(trigger) => {
                // The example may be what is wrong, so the trigger stays unless its author replaces it.
                let doubt = item["example"].as_str().and_then(|text| missed_example(&trigger, text, &mut patterns));
                arming.triggers.push(trigger);
                doubt
            }
            Err(fault) => Some(fault),
        };
        faults.extend(fault.map(|fault| format!("trigger {number}: {fault}")));
    }
    if wants_hint {
        let hint = one_line(answer["hint"].as_str().unwrap_or_default());
        match if hint.contains(MASK) { Err(hint::Fault::Secret) } else { hint::check(&hint) } {
            Ok(()) => arming.hint = Some(hint),
            Err(fault) => faults.push(fault.to_string()),
        }
    }
    let sees_calls = |trigger: &Trigger| trigger.output.is_none() && trigger.prompt.is_none();
    arming.hold = answer["hold"] == true && arming.triggers.iter().any(sees_calls);
    Review { arming: Some(arming).filter(|arming| !arming.triggers.is_empty()), faults }
}

fn sound_trigger(item: &Value, backtest: &Backtest, patterns: &mut Patterns) -> Result<Trigger, String> {
    let mut keys = item.as_object().ok_or("it is not an object")?.clone();
    // Some models fill in every key, and leave those that they do not mean empty.
    keys.retain(|key, value| key != "example" && !value.is_null() && *value != "");
    if keys.values().any(|pattern| pattern.as_str().is_some_and(|pattern| pattern.contains(MASK))) {
        return Err("it holds something like a secret".into());
    }
    let trigger: Trigger = serde_json::from_value(keys.into()).map_err(|error| error.to_string())?;
    trigger.check().map_err(|fault| fault.to_string())?;
    let common_veto = EVERYDAY_WORDS.split('|').find(|word| trigger.veto(word, patterns).is_some());
    let fault = match (everyday_match(&trigger, patterns), common_veto) {
        (Some(input), _) => Some(format!("it matches empty or everyday input such as `{}`", one_line(&input))),
        (_, Some(word)) => Some(format!("its `unless` is not specific: it matches `{word}`")),
        _ => (backtest.noise(&trigger, patterns).map(|noise| format!("it {noise}")))
            .or_else(|| backtest.smothering(&trigger, patterns)),
    };
    fault.map_or(Ok(trigger), Err)
}

fn missed_example(trigger: &Trigger, example: &str, patterns: &mut Patterns) -> Option<String> {
    let Trigger { command, path, content, search, output, prompt, .. } = trigger;
    let main = [command, content, search, output, prompt, path].into_iter().flatten().next()?;
    if patterns.find(main, example).is_none() {
        return Some("it does not match its own example".into());
    }
    trigger.veto(example, patterns).map(|_| "its `unless` vetoes its own example".into())
}
