//! A rule's examples: made-up steps on which it must fire, or keep quiet.

use serde_json::Value;

use crate::card::Card;
use crate::decision::Outcome;
use crate::event::{Action, Event, Site};
use crate::rule::{Rule, listed};
use crate::session::{Effects, Policy};
use crate::signal::Signal;
use crate::simulation::Simulation;
use crate::text::{cut, scalar};
use crate::trigger::{Key, Patterns, Trigger};

/// Tries `fires` and `quiet`, and names the first example that goes wrong.
pub fn check(triggers: &[Trigger], examples: &Value) -> Result<(), String> {
    let is_known = |keys: &serde_json::Map<_, _>| {
        keys.keys()
            .all(|key: &String| key == "fires" || key == "quiet")
    };
    if !examples.is_null() && !examples.as_object().is_some_and(is_known) {
        return Err("`examples` takes the lists `fires` and `quiet`".into());
    }
    let mut patterns = Patterns::default();
    for (list, wanted) in [("fires", true), ("quiet", false)] {
        for example in listed(&examples[list]) {
            let card = Card {
                triggers: triggers.into(),
                ..Card::default()
            };
            let shown = cut(&example.to_string(), 200);
            let effects = play(card, example, Policy::default(), &mut patterns);
            let effects = effects.map_err(|cause| format!("the example {shown}: {cause}"))?;
            let fires = effects
                .decisions()
                .any(|decision| decision.outcome != Outcome::Vetoed);
            if fires != wanted {
                let reason = effects
                    .decisions()
                    .next()
                    .map_or("no trigger matched", |it| it.reason.as_str());
                let verb = if fires { "fires" } else { "does not fire" };
                return Err(format!(
                    "it {verb} on its example {shown} ({reason}); change the trigger or the example"
                ));
            }
        }
    }
    Ok(())
}

/// What the example's own step leads to, in a session that has only this rule.
pub fn play(
    card: Card,
    example: &Value,
    policy: Policy,
    patterns: &mut Patterns,
) -> Result<Effects, String> {
    let mut signals = Vec::new();
    let own = add(example, &mut signals)?;
    let notes = vec![card];
    let mut simulation = Simulation::new(0, policy, &notes, patterns);
    for signal in signals {
        simulation.play_unheard(signal);
    }
    Ok(simulation.play(own))
}

/// Adds what comes before the example's own step, and returns that step.
fn add(example: &Value, signals: &mut Vec<Signal>) -> Result<Signal, String> {
    if let Some(command) = example.as_str() {
        return add(&serde_json::json!({"run": command}), signals);
    }
    let keys = example
        .as_object()
        .ok_or("it must be keys with values, such as `{run: git push}`")?;
    if let Some(key) = keys
        .keys()
        .find(|name| Key::ALL.iter().all(|key| key.name() != *name))
    {
        return Err(format!("`{key}` is not a trigger key"));
    }
    let get = |keys: &[Key]| keys.iter().find_map(|key| scalar(&example[key.name()]));
    let text = |keys: &[Key]| get(keys).unwrap_or_default();
    let id = signals.len().to_string();
    for earlier in listed(&example["after"]) {
        let signal = add(earlier, signals)?;
        let result = match &signal {
            Signal::Event(Event::ToolCall { id, tool, .. }) => {
                Some(Event::result(id, tool, String::new(), false))
            }
            _ => None,
        };
        signals.push(signal);
        signals.extend(result.map(Signal::Event));
    }
    signals.push(Signal::At(Site {
        cwd: text(&[Key::Cwd]),
        branch: get(&[Key::Branch]),
    }));
    let prompt =
        get(&[Key::Prompt, Key::UnlessAsked]).map(|text| Signal::Event(Event::Prompt { text }));
    let has_step = Key::ALL
        .iter()
        .any(|key| *key != Key::Prompt && key.surface().is_some() && keys.contains_key(key.name()));
    if !has_step {
        return prompt.ok_or("it needs a step, such as `run` or `edit`".into());
    }
    signals.extend(prompt);
    let call = |tool: &str, action| Event::call(&id, tool, action);
    let event = if let Some(command) = get(&[Key::Run, Key::Command]) {
        let arguments = listed(&example["with"]).iter().filter_map(scalar);
        call(
            "bash",
            Action::Shell {
                command: arguments.fold(command, |line, word| format!("{line} {word}")),
            },
        )
    } else if get(&[Key::Edit, Key::Path, Key::Content]).is_some() {
        let tool = if example["new"] == true {
            "write"
        } else {
            "edit"
        };
        let new = get(&[Key::Added, Key::Content]).unwrap_or_else(|| "\n".into());
        call(
            tool,
            Action::edit(text(&[Key::Edit, Key::Path]), text(&[Key::Removed]), new),
        )
    } else if let Some(path) = get(&[Key::Read]) {
        call("read", Action::Read { path })
    } else if let Some(pattern) = get(&[Key::Search]) {
        call(
            "grep",
            Action::Grep {
                pattern,
                path: String::new(),
            },
        )
    } else if let Some(tool) = get(&[Key::Tool]) {
        call(
            &tool,
            Action::Other {
                args: get(&[Key::With]).unwrap_or_else(|| example["with"].to_string()),
            },
        )
    } else if let Some(output) = get(&[Key::Error, Key::Output]) {
        let cause = listed(&example["of"])
            .first()
            .map(|step| add(step, signals))
            .transpose()?;
        let id = match &cause {
            Some(Signal::Event(Event::ToolCall { id, .. })) => id.clone(),
            _ => id.clone(),
        };
        signals.extend(cause);
        Event::result(&id, "bash", output, keys.contains_key("error"))
    } else {
        let words = Signal::Event(Event::Assistant {
            text: text(&[Key::Says, Key::Stop]),
        });
        if !keys.contains_key("stop") {
            return Ok(words);
        }
        signals.push(words);
        return Ok(Signal::Answered);
    };
    Ok(Signal::Event(event))
}

/// Reads a rule, and tries its examples.
pub fn sound_rule(written: &Value) -> Result<Rule, String> {
    let rule = Rule::parse(written)?;
    check(&rule.triggers, &rule.examples)?;
    Ok(rule)
}

/// Whether two rules are one in other words: each passes the other's examples. Rules that ask for
/// different steps before the same one differ only in what keeps them quiet, so those need that
/// kind of example too.
pub fn are_alike(one: &Rule, other: &Rule) -> bool {
    let describes = |rule: &Rule, tried: &Rule| {
        let has = |list: &str| !listed(&rule.examples[list]).is_empty();
        let asks_for_step = |it: &Trigger| it.has(Key::Missing) || it.has(Key::Never);
        has("fires")
            && (has("quiet") || !rule.triggers.iter().any(asks_for_step))
            && check(&tried.triggers, &rule.examples).is_ok()
    };
    let can_be_told = |rule: &Rule| {
        let is_open = |it: &Trigger| it.has(Key::Check);
        !rule.triggers.iter().any(is_open)
    };
    can_be_told(one) && can_be_told(other) && describes(one, other) && describes(other, one)
}
