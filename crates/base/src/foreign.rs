//! Reads other programs' settings.

use std::path::Path;

use serde_json::{Value, json};

use crate::files;

const MAX_BYTES: u64 = 1 << 20;

/// A JSON, TOML or YAML file, by its extension. One that cannot be read is null.
pub fn read(file: &Path) -> Value {
    let parse = |text: String| match file.extension()?.to_str()? {
        "json" | "jsonc" => jsonc_parser::parse_to_serde_value(&text, &Default::default()).ok(),
        "toml" => Some(from_toml(
            text.parse::<toml_edit::DocumentMut>().ok()?.as_item(),
        )),
        _ => serde_saphyr::from_str(&text).ok(),
    };
    files::read_text(file, MAX_BYTES)
        .ok()
        .and_then(parse)
        .unwrap_or_default()
}

/// One text at the top of a settings file. A hook can afford this, since a file that lacks the
/// name is not parsed.
pub fn text_setting(file: &Path, name: &str) -> Option<String> {
    files::read_text(file, MAX_BYTES).ok()?.find(name)?;
    read(file)[name].as_str().map(String::from)
}

/// Every value below `settings`, by dotted name.
pub fn flatten(settings: Value) -> Vec<(String, Value)> {
    let Value::Object(fields) = settings else {
        return Vec::new();
    };
    let mut values = Vec::new();
    for (name, value) in fields {
        if value.is_object() {
            values.extend(
                flatten(value)
                    .into_iter()
                    .map(|(rest, value)| (format!("{name}.{rest}"), value)),
            );
        } else {
            values.push((name, value));
        }
    }
    values
}

/// Dates and lists of tables, which no setting is, become null.
pub fn from_toml(item: &toml_edit::Item) -> Value {
    if let Some(table) = item.as_table_like() {
        return table
            .iter()
            .map(|(name, inner)| (name, from_toml(inner)))
            .collect();
    }
    match item.as_value() {
        Some(toml_edit::Value::String(text)) => json!(text.value()),
        Some(toml_edit::Value::Integer(number)) => json!(number.value()),
        Some(toml_edit::Value::Float(number)) => json!(number.value()),
        Some(toml_edit::Value::Boolean(flag)) => json!(flag.value()),
        Some(toml_edit::Value::Array(items)) => items
            .iter()
            .map(|item| from_toml(&item.clone().into()))
            .collect(),
        _ => Value::Null,
    }
}

/// A flag, a whole number, a text or a list of them, as TOML.
pub fn to_toml(value: &Value) -> toml_edit::Value {
    match value {
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_i64().unwrap_or_default().into(),
        Value::Array(items) => items
            .iter()
            .map(to_toml)
            .collect::<toml_edit::Array>()
            .into(),
        other => other.as_str().unwrap_or_default().into(),
    }
}
