//! The name of a note inside a store.

use std::fmt;

use anyhow::{Result, bail};
use kibitzer_core::one_line;
use kibitzer_core::redact::secrets;

pub const MAX_DEPTH: usize = 24;
const MAX_NAME_BYTES: usize = 200;

/// Relative, with `/` between its parts, ending in `.md`, and with no way out of the store.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct NotePath(String);

impl NotePath {
    pub fn new(given: &str) -> Result<Self> {
        let path = given.replace('\\', "/");
        let parts: Vec<&str> = path
            .split('/')
            .filter(|part| !matches!(*part, "" | "."))
            .collect();
        let fault = if secrets(&path).next().is_some() {
            bail!("the note's path holds something like a secret; choose another")
        } else if path.starts_with(['/', '~']) || path.contains(':') || parts.contains(&"..") {
            "it must be relative, stay inside the store, and have no colon"
        } else if parts.is_empty() || path.ends_with('/') {
            "it has no file name"
        } else if parts.iter().any(|part| part.starts_with('.')) {
            "names that start with a dot are hidden"
        } else if parts.iter().any(|part| one_line(part) != *part) {
            "it has control characters or stray spaces"
        } else if parts.len() - 1 > MAX_DEPTH {
            &format!("it is more than {MAX_DEPTH} folders deep")
        } else if parts.iter().any(|part| part.len() > MAX_NAME_BYTES) {
            &format!("a name in it is longer than {MAX_NAME_BYTES} bytes")
        } else {
            let path = parts.join("/");
            return Ok(Self(if is_markdown(&path) {
                path
            } else {
                path + ".md"
            }));
        };
        bail!(
            "`{}` cannot be a note's path: {fault}; use one such as testing/flaky-login.md",
            one_line(given)
        )
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for NotePath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

pub fn is_markdown(name: &str) -> bool {
    let is_known = |extension: &str| {
        ["md", "mdc", "markdown"]
            .iter()
            .any(|known| extension.eq_ignore_ascii_case(known))
    };
    name.rsplit_once('.')
        .is_some_and(|(_, extension)| is_known(extension))
}
