//! The memory settings that the user has already given to omp or oh-my-openagent.
//!
//! Only files in the user's own folders are read: a repository's copy could name a server.

use std::path::{Path, PathBuf};

use anyhow::Result;
use kibitzer_base::config::key::Kind;
use kibitzer_base::{Config, config, foreign};
use kibitzer_hosts::{Host, omo};
use serde_json::Value;

use crate::app::App;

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
            _ => format!("{name} = {}", kibitzer_core::Redacted::new(value).cut(80)),
        };
        let settings: Vec<String> = self.settings.iter().map(shown).collect();
        format!(
            "Take over these settings from {}: {}?",
            self.file.display(),
            settings.join(", ")
        )
    }

    pub fn accept(&self, app: &App) -> Result<()> {
        let pairs: Vec<(&str, &str)> = self
            .settings
            .iter()
            .map(|(name, value)| (&**name, &**value))
            .collect();
        config::set(&app.dirs, &pairs)
    }
}

/// One offer for each file that has something to take. No two name the same key.
pub fn offers(app: &App) -> Vec<Offer> {
    let mut taken: Vec<String> = app.config.origins.keys().cloned().collect();
    let mut offers = Vec::new();
    let alike = Host::ALL
        .into_iter()
        .filter(|host| host.spec().memory.is_like_ours);
    let files = alike.filter_map(|host| app.hosts.settings(host).next());
    for file in files.chain([omo::settings_file(&app.hosts)]) {
        let mut settings = settings_in(&file);
        let their_server = settings
            .iter()
            .find(|(name, _)| name == "hindsight.apiUrl")
            .map(|(_, url)| url.clone());
        // A token belongs to the server that it was given for.
        if taken.iter().any(|name| name == "hindsight.apiUrl")
            && their_server.as_ref() != Some(&app.config.api_url)
        {
            settings.retain(|(name, _)| name != "hindsight.apiToken");
        }
        settings.retain(|(name, _)| !taken.contains(name));
        taken.extend(settings.iter().map(|(name, _)| name.clone()));
        offers.extend((!settings.is_empty()).then_some(Offer { file, settings }));
    }
    offers
}

fn settings_in(file: &Path) -> Vec<(String, String)> {
    let values = foreign::flatten(foreign::read(file));
    let names_backend = values.iter().any(|(name, _)| name == "memory.backend");
    let translate = |(name, value): (String, Value)| {
        let (name, text) = match (name.as_str(), value) {
            (old, Value::Bool(enabled)) if old == "memories.enabled" && !names_backend => (
                "memory.backend",
                if enabled { "local" } else { "off" }.into(),
            ),
            ("hindsight.scoping", scoping) => (
                "hindsight.dynamicBankId",
                (scoping == "per-project").to_string(),
            ),
            (_, Value::Null) => return None,
            (name, Value::String(text)) => (name, text),
            (name, value) => (name, value.to_string()),
        };
        let (key, name) = config::find(name).ok()?;
        let is_ours = name.starts_with("memory.") || name.starts_with("hindsight.");
        (is_ours
            && !text.is_empty()
            && key.parse(&text).ok()? != Config::default().value(key, &name))
        .then_some((name, text))
    };
    values.into_iter().filter_map(translate).collect()
}
