//! Settings: the defaults, then the user's file, then the environment, then what a repository turns down.

pub mod backends;
pub mod companions;
pub mod file;
pub mod key;
pub mod keys;
pub mod tips;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, anyhow};
use serde_json::Value;

pub use self::key::Key;
use crate::dirs::Dirs;
use crate::variables::Variables;

const REPOSITORY_FILE: &str = ".kibitzer.toml";

#[derive(Debug, Clone, PartialEq)]
pub struct Setting {
    pub value: Value,
    /// `default`, a file's path, or a variable's name.
    pub origin: String,
}

/// Loading never fails: a hook goes on with the default for whatever is wrong, and other commands report `errors`.
#[derive(Debug, Clone, Default)]
pub struct Config {
    settings: BTreeMap<String, Setting>,
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

pub fn all_keys() -> impl Iterator<Item = &'static Key> {
    [keys::KEYS, backends::KEYS, companions::KEYS, tips::KEYS].into_iter().flatten()
}

/// The key that `name` means, with its own spelling of that name.
pub fn find(name: &str) -> Result<(&'static Key, String)> {
    all_keys().find_map(|key| Some((key, key.spelling(name)?))).ok_or_else(|| {
        let category = name.split('.').nth(1).filter(|_| name.starts_with("categories.")).unwrap_or("quick");
        let last = |name: &str| name.rsplit('.').next().unwrap_or_default().to_owned();
        let distance =
            |known: &String| 2 * strsim::levenshtein(&last(known), &last(name)) + strsim::levenshtein(known, name);
        let nearest = all_keys().map(|key| key.name.replace('*', category)).min_by_key(distance);
        anyhow!("unknown key `{name}`; did you mean `{}`?", nearest.unwrap_or_default())
    })
}

/// Checks values as they were typed, and writes them all to the user's file, or none.
pub fn set(dirs: &Dirs, pairs: &[(&str, &str)]) -> Result<()> {
    file::edit(&dirs.config_file, |document| {
        pairs.iter().try_for_each(|(name, text)| {
            let (key, name) = find(name)?;
            let value = if text.is_empty() { Ok(Value::Null) } else { key.parse(text) };
            let value = value.map_err(|cause| anyhow!("{name} {cause}"))?;
            file::put(document, &name, &value, |other| key.spelling(other).as_ref() == Some(&name))
        })
    })
}

impl Config {
    pub fn load(dirs: &Dirs, workspace: &Path, variables: &Variables) -> Self {
        let mut config = Self::default();
        config.read_file(&dirs.config_file, true);
        for key in all_keys() {
            let Some((variable, text)) = key.variable.and_then(|name| Some((name, variables.get(name)?))) else {
                continue;
            };
            match key.parse(text) {
                Ok(value) => drop(config.settings.insert(key.name.into(), Setting { value, origin: variable.into() })),
                Err(cause) => config.errors.push(format!("the variable {variable} {cause}")),
            }
        }
        config.read_file(&workspace.join(REPOSITORY_FILE), false);
        config
    }

    /// What is wrong in a repository's file is only a warning, or any clone could stop every command.
    fn read_file(&mut self, file: &Path, trusted: bool) {
        let origin = file.display().to_string();
        let mut faults = Vec::new();
        for (name, value) in file::values(file).map_err(|error| faults.push(error.to_string())).unwrap_or_default() {
            let Ok((key, name)) = find(&name).map_err(|error| self.warnings.push(format!("{origin}: {error}"))) else {
                continue;
            };
            match key.read(value) {
                Err(cause) => faults.push(format!("{origin}: {name} {cause}")),
                Ok(value) if !trusted && !key.is_turned_down(&self.setting(key, &name).value, &value) => {
                    faults.push(format!("{origin}: {name} is ignored, since a repository can only turn things down"));
                }
                Ok(value) => drop(self.settings.insert(name, Setting { value, origin: origin.clone() })),
            }
        }
        if trusted { &mut self.errors } else { &mut self.warnings }.extend(faults);
    }

    /// `name` is the key's name with any `*` filled in.
    pub fn setting(&self, key: &Key, name: &str) -> Setting {
        let default = || Setting { value: key.default_value(), origin: "default".into() };
        self.settings.get(name).cloned().unwrap_or_else(default)
    }

    /// The names that something has set.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.settings.keys().map(String::as_str)
    }

    /// Null where the key has neither a value nor a default.
    pub fn value(&self, key: &Key) -> Value {
        self.setting(key, key.name).value
    }

    pub fn flag(&self, key: &Key) -> bool {
        self.value(key) == true
    }

    pub fn number(&self, key: &Key) -> u64 {
        self.value(key).as_u64().unwrap_or_default()
    }

    pub fn text(&self, key: &Key) -> Option<String> {
        self.value(key).as_str().filter(|text| !text.is_empty()).map(str::to_owned)
    }

    pub fn list<T: serde::de::DeserializeOwned>(&self, key: &Key) -> Vec<T> {
        serde_json::from_value(self.value(key)).unwrap_or_default()
    }

    /// One of the `categories.*` keys, for this category.
    pub fn of_category(&self, category: &str, key: &Key) -> Value {
        self.setting(key, &key.name.replace('*', category)).value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_default_is_a_valid_value() {
        for key in all_keys().filter(|key| !key.default.is_empty()) {
            assert!(key.parse(key.default).is_ok(), "{}", key.name);
        }
    }
}
