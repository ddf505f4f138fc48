//! The environment variables.

use std::collections::BTreeMap;
use std::path::PathBuf;
/// The environment, without what a project's `.env` files put there.
#[derive(Debug, Clone, Default)]
pub struct Variables {
    pub values: BTreeMap<String, String>,
    /// The names that were left out, each with the file that sets it.
    pub ignored: Vec<(String, PathBuf)>,
}

impl Variables {
    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }
}
