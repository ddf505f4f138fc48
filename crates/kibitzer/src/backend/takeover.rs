//! The memory settings that the user has already given to omp or oh-my-openagent.
//!
//! Only files in the user's own folders are read: a repository's copy could name a server.

use std::path::{Path, PathBuf};

use anyhow::Result;
use kibitzer_base::config::backends::{API_TOKEN, API_URL, BACKEND, DYNAMIC_BANK, OLD_SWITCH};
use kibitzer_base::config::key::Kind;
use kibitzer_base::encoding::decode;
use kibitzer_base::{config, files};
use kibitzer_hosts::{Host, omo};
use serde_json::Value;
use toml_edit::{DocumentMut, Item};

use crate::app::App;

const MAX_BYTES: u64 = 1 << 20;

/// Settings from one file that Kibitzer knows, and that the user has not set here.
pub struct Offer {
    file: PathBuf,
    /// Names, and values as they would be typed.
    settings: Vec<(String, String)>,
}

impl Offer {
    /// Names the file and the settings, but no secret.
    pub fn question(&self) -> String {
        let shown = |(name, value): &(String, String)| match config::find(name) {
            Ok((key, _)) if key.kind == Kind::Secret => name.clone(),
            _ => format!("{name} = {}", kibitzer_core::redact::Redacted::new(value).cut(80)),
        };
        let settings: Vec<String> = self.settings.iter().map(shown).collect();
        format!("Take over these settings from {}: {}?", self.file.display(), settings.join(", "))
    }

    pub fn accept(&self, app: &App) -> Result<()> {
        let pairs: Vec<(&str, &str)> = self.settings.iter().map(|(name, value)| (&**name, &**value)).collect();
        config::set(&app.dirs, &pairs)
    }
}

/// One offer for each file that has something to take. No two name the same key.
pub fn offers(app: &App) -> Vec<Offer> {
    let mut taken: Vec<String> = app.config.names().map(str::to_owned).collect();
    let mut offers = Vec::new();
    for file in [omp_file(app), omo::settings_file(&app.hosts)] {
        let mut settings = settings_in(&file);
        let their_server = settings.iter().find(|(name, _)| name == API_URL.name).map(|(_, url)| url.clone());
        // A token belongs to the server that it was given for.
        if taken.iter().any(|name| name == API_URL.name) && their_server != app.config.text(&API_URL) {
            settings.retain(|(name, _)| name != API_TOKEN.name);
        }
        settings.retain(|(name, _)| !taken.contains(name));
        taken.extend(settings.iter().map(|(name, _)| name.clone()));
        offers.extend((!settings.is_empty()).then_some(Offer { file, settings }));
    }
    offers
}

pub(super) fn omp_file(app: &App) -> PathBuf {
    let [usual, other] = ["config.yml", "config.yaml"].map(|name| app.hosts.config(Host::Omp).join(name));
    if usual.exists() || !other.exists() { usual } else { other }
}

/// Every value in another program's settings, by dotted name. A file that cannot be read has none.
pub(super) fn foreign_values(file: &Path) -> Vec<(String, Value)> {
    let parse = || -> Option<Value> {
        let bytes = files::read(file, MAX_BYTES).ok()?;
        let text = decode(&bytes).ok()?;
        match file.extension()?.to_str()? {
            "json" => jsonc_parser::parse_to_serde_value(&text, &Default::default()).ok(),
            "toml" => Some(toml_flags(text.parse::<DocumentMut>().ok()?.as_item())),
            _ => serde_saphyr::from_str(&text).ok(),
        }
    };
    let mut values = Vec::new();
    flatten("", parse().unwrap_or_default(), &mut values);
    values
}

/// Only switches are looked up in TOML.
fn toml_flags(item: &Item) -> Value {
    match item.as_table_like() {
        Some(table) => table.iter().map(|(name, inner)| (name, toml_flags(inner))).collect(),
        None => item.as_bool().into(),
    }
}

fn flatten(name: &str, value: Value, values: &mut Vec<(String, Value)>) {
    match value {
        Value::Object(fields) => {
            for (field, inner) in fields {
                flatten(&if name.is_empty() { field } else { format!("{name}.{field}") }, inner, values);
            }
        }
        value => values.push((name.into(), value)),
    }
}

fn settings_in(file: &Path) -> Vec<(String, String)> {
    let values = foreign_values(file);
    let names_backend = values.iter().any(|(name, _)| name == BACKEND.name);
    let translate = |(name, value): (String, Value)| {
        let (name, text) = match (name.as_str(), value) {
            (old, Value::Bool(enabled)) if old == OLD_SWITCH.name && !names_backend => {
                (BACKEND.name, if enabled { "local" } else { "off" }.into())
            }
            ("hindsight.scoping", scoping) => (DYNAMIC_BANK.name, (scoping == "per-project").to_string()),
            (_, Value::Null) => return None,
            (name, Value::String(text)) => (name, text),
            (name, value) => (name, value.to_string()),
        };
        let (key, name) = config::find(name).ok()?;
        let is_ours = name.starts_with("memory.") || name.starts_with("hindsight.");
        (is_ours && !text.is_empty() && key.parse(&text).ok()? != key.default_value()).then_some((name, text))
    };
    values.into_iter().filter_map(translate).collect()
}
