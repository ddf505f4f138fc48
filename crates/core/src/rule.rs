//! A rule as it is written in a note: a hint, its triggers, and how firm it is.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::text::{cut, one_line, scalar};
use crate::trigger::Trigger;
use crate::trigger::prefilter::Filter;

pub const MAX_TRIGGERS: usize = 100;
pub const MAX_RULES: usize = 500;
/// How much of a note's body `whole` carries.
pub const WHOLE_CHARS: usize = 1200;
const MAX_NAME_CHARS: usize = 80;
pub const KEYS: [&str; 8] = [
    "name", "quote", "hint", "hold", "whole", "triggers", "examples", "source",
];

/// What a rule does to a matching call. Later ones are firmer.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "Value", try_from = "Value")]
pub enum Hold {
    #[default]
    No,
    /// Each different call is refused once.
    Once,
    /// The user decides.
    Ask,
    Always,
}

impl From<Hold> for Value {
    fn from(hold: Hold) -> Self {
        match hold {
            Hold::No => false.into(),
            Hold::Once => true.into(),
            Hold::Ask => "ask".into(),
            Hold::Always => "always".into(),
        }
    }
}

impl TryFrom<Value> for Hold {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let text = scalar(&value).unwrap_or_else(|| value.to_string());
        match text.trim().to_lowercase().as_str() {
            "" | "null" | "false" | "no" | "off" | "0" => Ok(Hold::No),
            "true" | "yes" | "on" | "1" => Ok(Hold::Once),
            "ask" => Ok(Hold::Ask),
            "always" => Ok(Hold::Always),
            other => Err(format!(
                "`hold` must be false, true, ask or always, not `{}`",
                cut(other, 40)
            )),
        }
    }
}

impl From<bool> for Hold {
    fn from(holds: bool) -> Self {
        if holds { Hold::Once } else { Hold::No }
    }
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Rule {
    /// Empty for the note's own rule.
    pub name: String,
    /// The words that it comes from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quote: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    pub hold: Hold,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub whole: bool,
    pub triggers: Vec<Trigger>,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub examples: Value,

    /// Who wrote it, where that is not the note's writer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,

    #[serde(skip)]
    pub filters: Vec<Filter>,
}

/// One value or a list of them, as a list.
pub fn listed(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        single => std::slice::from_ref(single),
    }
}

impl Rule {
    /// Reads one item of `rules:`. Its examples are not tried here.
    pub fn parse(written: &Value) -> Result<Self, String> {
        let keys = written
            .as_object()
            .ok_or("it must be keys, such as `name`, `hint` and `triggers`")?;
        if let Some(key) = keys.keys().find(|key| !KEYS.contains(&key.as_str())) {
            return Err(format!(
                "`{}` is not a key of a rule; the keys are {}",
                cut(key, 40),
                KEYS.join(", ")
            ));
        }
        let text = |key: &str| scalar(&written[key]).filter(|text| !one_line(text).is_empty());
        let flag = |key: &str| match &written[key] {
            Value::Null => Ok(false),
            value => value
                .as_bool()
                .ok_or(format!("`{key}` must be true or false")),
        };
        let is_name = |name: &String| {
            name.chars().count() <= MAX_NAME_CHARS
                && name
                    .chars()
                    .all(|c| c.is_alphanumeric() || "-_.".contains(c))
        };
        let name = text("name").filter(is_name);
        let mut rule = Rule {
            name: name.ok_or(format!(
                "it needs a `name` of up to {MAX_NAME_CHARS} letters, digits and dashes"
            ))?,
            quote: text("quote"),
            hint: text("hint"),
            hold: written["hold"].clone().try_into()?,
            whole: flag("whole")?,
            examples: written["examples"].clone(),

            source: text("source"),

            ..Rule::default()
        };
        let triggers = listed(&written["triggers"]);
        if !(1..=MAX_TRIGGERS).contains(&triggers.len()) {
            return Err(format!("it needs 1 to {MAX_TRIGGERS} `triggers`"));
        }
        for (number, trigger) in (1..).zip(triggers) {
            let (trigger, filters) =
                Trigger::parse(trigger).map_err(|fault| format!("trigger {number}: {fault}"))?;
            rule.triggers.push(trigger);
            rule.filters.extend(filters);
        }
        Ok(rule)
    }
}

/// A rule's id as its note's id, and its name unless it is the note's own rule.
pub fn split_id(id: &str) -> (&str, Option<&str>) {
    match id.rsplit_once('#') {
        Some((note, name)) if note.to_lowercase().trim_end_matches('c').ends_with(".md") => {
            (note, Some(name))
        }
        _ => (id, None),
    }
}

/// A model's value without the keys that it has filled in with nothing, or with `false`.
pub fn unpadded(value: Value) -> Value {
    let is_padding = |value: &Value| {
        value.is_null()
            || *value == ""
            || *value == false
            || value.as_array().is_some_and(Vec::is_empty)
    };
    match value {
        Value::Array(items) => items
            .into_iter()
            .map(unpadded)
            .filter(|item| !is_padding(item))
            .collect(),
        Value::Object(keys) => keys
            .into_iter()
            .map(|(key, value)| (key, unpadded(value)))
            .filter(|(_, value)| !is_padding(value))
            .collect(),
        value => value,
    }
}
