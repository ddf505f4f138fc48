//! Settings: the defaults, then the user's file, then the environment, then what a repository turns
//! down.

pub mod file;
pub mod key;
mod settings;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use serde_json::Value;

pub use self::key::Key;
pub use self::settings::{Backend, Category, OpenAiApi, Provider, RetainMode, Settings};
use crate::dirs::Dirs;
use crate::variables::Variables;

pub const REPOSITORY_FILE: &str = ".kibitzer.toml";

/// Where a setting's value came from.
#[derive(Debug, Clone, PartialEq)]
pub enum Origin {
    Default,
    File(PathBuf),
    Variable(&'static str),
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Origin::Default => formatter.write_str("default"),
            Origin::File(file) => file.display().fmt(formatter),
            Origin::Variable(name) => formatter.write_str(name),
        }
    }
}

/// The settings in force. Loading never fails: a hook goes on with the default for whatever is
/// wrong, and other commands report `errors`.
#[derive(Debug, Clone, Default)]
pub struct Config {
    settings: Settings,
    pub categories: BTreeMap<String, Category>,
    /// By name, for the settings that something has set.
    pub origins: BTreeMap<String, Origin>,
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

impl std::ops::Deref for Config {
    type Target = Settings;

    fn deref(&self) -> &Settings {
        &self.settings
    }
}

pub fn all_keys() -> impl Iterator<Item = &'static Key> {
    Settings::KEYS.iter().chain(Category::KEYS)
}

/// The key that `name` means, with its own spelling of that name.
pub fn find(name: &str) -> Result<(&'static Key, String)> {
    all_keys()
        .find_map(|key| Some((key, key.spelling(name)?)))
        .ok_or_else(|| {
            let category = category_in(name).unwrap_or("quick");
            let last = |name: &str| name.rsplit('.').next().unwrap_or_default().to_owned();
            let distance = |known: &String| {
                2 * strsim::levenshtein(&last(known), &last(name))
                    + strsim::levenshtein(known, name)
            };
            let nearest = all_keys()
                .map(|key| key.name.replace('*', category))
                .min_by_key(distance);
            anyhow!(
                "unknown key `{name}`; did you mean `{}`?",
                nearest.unwrap_or_default()
            )
        })
}

/// Checks values as they were typed, and writes them all to the user's file, or none.
pub fn set(dirs: &Dirs, pairs: &[(&str, &str)]) -> Result<()> {
    file::edit(&dirs.config_file, |document| {
        pairs.iter().try_for_each(|(name, text)| {
            let (key, name) = find(name)?;
            let value = if text.is_empty() {
                Ok(Value::Null)
            } else {
                key.parse(text)
            };
            let value = value.map_err(|cause| anyhow!("{name} {cause}"))?;
            file::put(document, &name, &value, |other| {
                key.spelling(other).as_ref() == Some(&name)
            })
        })
    })
}

impl Config {
    pub fn load(dirs: &Dirs, workspace: &Path, variables: &Variables) -> Self {
        let mut config = Self::default();
        config.errors = config.read_file(&dirs.config_file, true);
        for key in all_keys() {
            if let Some(variable) = key.variable
                && let Some(text) = variables.get(variable)
                && let Err(cause) = key
                    .parse(text)
                    .and_then(|value| config.put(key, key.name, value, Origin::Variable(variable)))
            {
                config
                    .errors
                    .push(format!("the variable {variable} {cause}"));
            }
        }
        // What is wrong in a repository's file is only a warning, or any clone could stop every
        // command.
        let faults = config.read_file(&workspace.join(REPOSITORY_FILE), false);
        config.warnings.extend(faults);
        config
    }

    /// What is wrong in a repository's file, for a user who has the default settings. Each fault
    /// comes with the name that it is about, if there is one.
    pub fn faults_in_repository(file: &Path) -> Vec<(Option<String>, String)> {
        let fault = |(name, value): (String, Value)| {
            let cause = match find(&name) {
                Ok((key, own)) => {
                    let taken = Self::default().take(key, &own, value, file, false);
                    format!("{name} {}", taken.err()?)
                }
                Err(error) => error.to_string(),
            };
            Some((Some(name), cause))
        };
        match file::values(file) {
            Ok(values) => values.into_iter().filter_map(fault).collect(),
            Err(error) => vec![(None, error.to_string())],
        }
    }

    fn take(
        &mut self,
        key: &Key,
        name: &str,
        value: Value,
        file: &Path,
        is_trusted: bool,
    ) -> Result<(), String> {
        let value = key.read(value)?;
        if !is_trusted && !key.is_turned_down(&self.value(key, name), &value) {
            return Err("is ignored, since a repository can only turn things down".into());
        }
        self.put(key, name, value, Origin::File(file.into()))
    }

    /// Returns what is wrong in the file.
    fn read_file(&mut self, file: &Path, is_trusted: bool) -> Vec<String> {
        let mut faults = Vec::new();
        let values = file::values(file).map_err(|error| faults.push(error.to_string()));
        for (name, value) in values.unwrap_or_default() {
            let unknown = |error| self.warnings.push(format!("{}: {error}", file.display()));
            let Ok((key, name)) = find(&name).map_err(unknown) else {
                continue;
            };
            if let Err(cause) = self.take(key, &name, value, file, is_trusted) {
                faults.push(format!("{}: {name} {cause}", file.display()));
            }
        }
        faults
    }

    fn put(&mut self, key: &Key, name: &str, value: Value, origin: Origin) -> Result<(), String> {
        self.origins.insert(name.into(), origin);
        let value = if value == "" { Value::Null } else { value };
        let outcome = match category_in(name) {
            Some(category) => self
                .categories
                .entry(category.into())
                .or_default()
                .set(key, value),
            None => self.settings.set(key, value),
        };
        outcome.map_err(|error| error.to_string())
    }

    /// A setting as JSON, to show or compare. `name` is the key's name with any `*` filled in.
    pub fn value(&self, key: &Key, name: &str) -> Value {
        match category_in(name) {
            Some(category) => self
                .categories
                .get(category)
                .map_or(Value::Null, |category| category.get(key)),
            None => self.settings.get(key),
        }
    }

    pub fn origin(&self, name: &str) -> &Origin {
        self.origins.get(name).unwrap_or(&Origin::Default)
    }

    pub fn is_set(&self, name: &str) -> bool {
        self.origins.contains_key(name)
    }

    pub fn backend(&self) -> Backend {
        if self.old_switch == Some(true) && !self.is_set("memory.backend") {
            Backend::Local
        } else {
            self.named_backend
        }
    }

    pub fn has_model(&self, category: &str) -> bool {
        self.categories
            .get(category)
            .is_some_and(|category| category.provider.is_some())
    }

    /// The judge's category, if the judge is on and has a model.
    pub fn judge_category(&self) -> Option<&str> {
        let category = self.judge_model.as_deref()?;
        (self.recall && self.judge && self.has_model(category)).then_some(category)
    }

    /// The category for arming and learning, if one has a model.
    pub fn deep_category(&self) -> Option<&'static str> {
        ["deep", "quick"]
            .into_iter()
            .find(|category| self.has_model(category))
    }

    /// Whether models' writes wait for review. Settings that cannot be read may have asked for it.
    pub fn is_reviewed(&self) -> bool {
        self.review || !self.errors.is_empty()
    }

    /// Whether a model may write and revise rules in the background.
    pub fn arms_unasked(&self) -> bool {
        self.auto_arm && self.recall && !self.is_reviewed()
    }
}

fn category_in(name: &str) -> Option<&str> {
    name.strip_prefix("categories.")?.split('.').next()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::config::key::Kind;

    #[test]
    fn every_default_is_valid_and_every_valid_value_fits_its_field() {
        for key in all_keys() {
            let mut config = Config::default();
            let default = config.value(key, key.name);
            assert!(
                default.is_null() || key.check(default).is_ok(),
                "{}",
                key.name
            );
            let values = match key.kind {
                Kind::Flag => vec![json!(true)],
                Kind::Number(least, most) => vec![json!(least), json!(most)],
                Kind::Numbers(least, most) => vec![json!([least, most])],
                Kind::Choice(choices) => choices.iter().map(|choice| json!(choice)).collect(),
                Kind::Text | Kind::Secret | Kind::Url => vec![json!("http://a")],
                Kind::Texts => vec![json!(["a"])],
            };
            for value in values {
                config
                    .put(key, key.name, value.clone(), Origin::Default)
                    .unwrap();
                assert_eq!(config.value(key, key.name), value, "{}", key.name);
            }
        }
    }
}
