//! `kibitzer schema`: JSON schemas for editors, made from the lists that the readers use.

use anyhow::Result;
use kibitzer_base::Config;
use kibitzer_base::config::all_keys;
use kibitzer_base::config::key::Kind;
use kibitzer_core::rule;
use kibitzer_core::trigger::{Key, Shape};
use serde_json::{Value, json};

use super::output::Output;

const DRAFT: &str = "http://json-schema.org/draft-07/schema#";

#[derive(clap::Args)]
pub struct Args {
    of: Subject,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Subject {
    /// A note's YAML header
    Note,
    /// config.toml and .kibitzer.toml
    Config,
}

pub fn run(args: &Args, output: &Output) -> Result<()> {
    let schema = match args.of {
        Subject::Note => note(),
        Subject::Config => config(),
    };
    output.row(&schema, serde_json::to_string_pretty(&schema)?)
}

fn one_or_list(item: &Value) -> Value {
    json!({"anyOf": [item, {"type": "array", "items": item}]})
}

fn described(mut schema: Value, description: &str) -> Value {
    schema["description"] = description.into();
    schema
}

fn trigger() -> Value {
    // YAML reads `output: 502` as a number.
    let pattern = json!({"type": ["string", "number"]});
    let property = |key: &Key| {
        let schema = match key.shape() {
            Shape::Pattern | Shape::Text => pattern.clone(),
            Shape::Patterns | Shape::Globs => one_or_list(&pattern),
            Shape::Flag => json!({"type": "boolean"}),
            Shape::FlagOrPattern => json!({"type": ["boolean", "string"]}),
            Shape::Steps => one_or_list(&json!({"$ref": "#/definitions/trigger"})),
        };
        (key.name(), described(schema, key.description()))
    };
    let properties: Value = Key::ALL.iter().map(property).collect();
    json!({"type": "object", "properties": properties, "additionalProperties": false})
}

fn header_key(name: &str) -> Value {
    let text = |description| described(json!({"type": "string"}), description);
    let flag = |description| described(json!({"type": "boolean"}), description);
    let list = |of: &str| one_or_list(&json!({"$ref": format!("#/definitions/{of}")}));
    match name {
        "name" => text("Letters, digits and dashes. The rule is PATH#NAME"),
        "quote" => text("The words that the rule comes from"),
        "hint" => text("The one line that the agent is told, of up to 200 characters"),
        "hold" => described(
            json!({"enum": [false, true, "ask", "always"]}),
            "Whether a matching call runs, is refused once, is put to the user, or is always refused",
        ),
        "whole" => flag("Send the note's body with the hint"),
        "triggers" => described(list("trigger"), "Any one of them fires the rule"),
        "examples" => json!({
            "description": "Steps on which the rule must fire, and must not",
            "type": "object", "properties": {"fires": {}, "quiet": {}}, "additionalProperties": false,
        }),
        "rules" => described(list("rule"), "More rules, each with a name"),
        "source" => text("Who wrote it: user, agent or learned"),
        "description" => text("One line on what the note is about"),
        "aliases" => described(
            one_or_list(&json!({"type": "string"})),
            "More words for search",
        ),
        "expires" => text("The last day on which the note holds, as YYYY-MM-DD"),
        "superseded_by" => text("The note that takes its place"),
        "read_only" => flag("No agent or model may change the note"),
        _ => json!({}),
    }
}

fn note() -> Value {
    let properties =
        |keys: &[&str]| -> Value { keys.iter().map(|&key| (key, header_key(key))).collect() };
    let rule = json!({
        "type": "object", "properties": properties(&rule::KEYS),
        "required": ["name", "triggers"], "additionalProperties": false,
    });
    let keys = [&kibitzer_notes::vetting::KEYS[..], &["whole", "source"]].concat();
    json!({
        "$schema": DRAFT, "title": "The header of a Kibitzer note",
        "type": "object", "properties": properties(&keys),
        "definitions": {"rule": rule, "trigger": trigger()},
    })
}

fn config() -> Value {
    let defaults = Config::default();
    let number = |least, most| json!({"type": "integer", "minimum": least, "maximum": most});
    let mut schema = json!({"$schema": DRAFT, "title": "Kibitzer's settings"});
    for key in all_keys() {
        let mut place = &mut schema;
        for part in key.name.split('.') {
            place["type"] = "object".into();
            place = match part {
                "*" => &mut place["additionalProperties"],
                _ => &mut place["properties"][part],
            };
        }
        *place = match key.kind {
            Kind::Flag => json!({"type": "boolean"}),
            Kind::Number(least, most) => number(least, most),
            Kind::Numbers(least, most) => json!({"type": "array", "items": number(least, most)}),
            Kind::Choice(choices) => json!({"enum": choices}),
            Kind::Text | Kind::Secret => json!({"type": "string"}),
            Kind::Url => json!({"type": "string", "pattern": "^https?://."}),
            Kind::Texts => one_or_list(&json!({"type": "string"})),
        };
        let default = defaults.value(key, key.name);
        if !default.is_null() {
            place["default"] = default;
        }
    }
    schema
}
