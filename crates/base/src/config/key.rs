//! What a setting is, and how its value is checked.

use serde_json::{Value, json};

#[derive(Debug, Clone, Copy)]
pub struct Key {
    /// Dotted. A `*` stands for one part that the user chooses.
    pub name: &'static str,
    pub kind: Kind,

    pub repository: Repository,
    /// An environment variable that wins over the file.
    pub variable: Option<&'static str>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Flag,
    Number(i64, i64),
    Numbers(i64, i64),
    Choice(&'static [&'static str]),
    Text,
    /// Text that `config list` does not show.
    Secret,
    Url,
    Texts,
}

/// What a repository's own settings may do to a key. They are untrusted, so they can only ask for
/// less.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Repository {
    Nothing,
    /// Turn a flag off, lower a number, or pick the first choice.
    Lower,
    /// Turn a flag on or raise a number, where that makes Kibitzer do less.
    Raise,
}

impl Key {
    /// The key's own spelling of `name`, if that names it. Keys in camel case may be given in snake
    /// case.
    pub fn spelling(&self, name: &str) -> Option<String> {
        if let Some((start, end)) = self.name.split_once('*') {
            let chosen = name.strip_prefix(start)?.strip_suffix(end)?;
            return (!chosen.is_empty() && !chosen.contains('.')).then(|| name.into());
        }
        let snake = self.name.chars().flat_map(|c| {
            [
                c.is_ascii_uppercase().then_some('_'),
                Some(c.to_ascii_lowercase()),
            ]
        });
        (self.name == name || snake.flatten().eq(name.chars())).then(|| self.name.into())
    }

    /// Reads a value as typed on a command line or held in a variable.
    pub fn parse(&self, text: &str) -> Result<Value, String> {
        let number = |text: &str| {
            text.trim()
                .replace('_', "")
                .parse::<i64>()
                .map_or_else(|_| json!(text), Value::from)
        };
        let value = match self.kind {
            Kind::Flag => match text.trim().to_ascii_lowercase().as_str() {
                "true" | "1" | "yes" | "on" => json!(true),
                "false" | "0" | "no" | "off" => json!(false),
                _ => json!(text),
            },
            Kind::Number(..) => number(text),
            Kind::Numbers(..) => items(text).iter().map(|item| number(item)).collect(),
            Kind::Texts => json!(items(text)),
            Kind::Choice(_) => json!(text.trim().to_lowercase()),
            Kind::Text | Kind::Secret | Kind::Url => json!(text),
        };
        self.check(value)
    }

    /// Reads a value from a file, where a number or a flag may have been put in quotes.
    pub fn read(&self, value: Value) -> Result<Value, String> {
        match (self.kind, value.as_str()) {
            (Kind::Flag | Kind::Number(..) | Kind::Choice(_), Some(text)) => self.parse(text),
            _ => self.check(value),
        }
    }

    /// The value if it suits the key, or else what would.
    pub fn check(&self, value: Value) -> Result<Value, String> {
        let within = |value: &Value, least, most| {
            value
                .as_i64()
                .is_some_and(|number| (least..=most).contains(&number))
        };
        let all = |test: &dyn Fn(&Value) -> bool| {
            value.as_array().is_some_and(|items| items.iter().all(test))
        };
        let suits = match self.kind {
            Kind::Flag => value.is_boolean(),
            Kind::Number(least, most) => within(&value, least, most),
            Kind::Numbers(least, most) => all(&|item| within(item, least, most)),
            Kind::Choice(choices) => value.as_str().is_some_and(|text| choices.contains(&text)),
            Kind::Text | Kind::Secret => value.is_string(),
            Kind::Url => value.as_str().is_some_and(|url| {
                url.split_once("://").is_some_and(|(scheme, rest)| {
                    matches!(scheme, "http" | "https") && !rest.is_empty()
                })
            }),
            Kind::Texts if value.is_string() => return Ok(json!([value])),
            Kind::Texts => all(&Value::is_string),
        };
        if suits {
            return Ok(value);
        }
        let wanted = match self.kind {
            Kind::Flag => "true or false".into(),
            Kind::Number(least, most) => format!("a whole number from {least} to {most}"),
            Kind::Numbers(least, most) => format!("a list of whole numbers from {least} to {most}"),
            Kind::Choice(choices) => format!("one of {}", choices.join(", ")),
            Kind::Text | Kind::Secret => return Err("must be text in quotes".into()),
            Kind::Url => return Err("must be a URL that starts with http:// or https://".into()),
            Kind::Texts => "a list of texts".into(),
        };
        Err(format!("must be {wanted}, not {value}"))
    }

    /// Whether a repository may change `current` to `wanted`.
    pub fn is_turned_down(&self, current: &Value, wanted: &Value) -> bool {
        let level = |value: &Value| value.as_i64().or(value.as_bool().map(i64::from));
        match (self.repository, self.kind) {
            (Repository::Nothing, _) => false,
            (_, Kind::Choice(choices)) => {
                wanted == current || wanted.as_str() == choices.first().copied()
            }
            (Repository::Lower, _) => level(wanted) <= level(current),
            (Repository::Raise, _) => level(wanted) >= level(current),
        }
    }
}

/// A TOML array, or items between commas.
fn items(text: &str) -> Vec<String> {
    let plain = |item: &toml_edit::Value| {
        item.as_str()
            .map_or_else(|| item.to_string(), str::to_owned)
    };
    match text.trim().parse() {
        Ok(toml_edit::Value::Array(array)) => array.iter().map(plain).collect(),
        _ => text
            .split(',')
            .map(str::trim)
            .filter(|item| !item.is_empty())
            .map(str::to_owned)
            .collect(),
    }
}
