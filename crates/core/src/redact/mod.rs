//! Finds secrets and replaces them. This is a scanner rather than a set of regular expressions
//! because it runs in every hook, where compiling them would cost more than all the other work.
//!
//! Hiding a harmless word in a record costs little, so every suspect is hidden. Refusing a note
//! costs the user's time, so that takes a secret of which a rule is sure.

mod assignment;
mod block;
mod command;
mod header;
mod name;
mod near;
mod phrase;
mod rule;
mod scan;
mod span;
mod token;
mod url;
mod value;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use self::rule::Rule;
pub use self::span::Secret;
use crate::text::{cut, head};

pub const MASK: &str = value::MASK;
/// How far past a cut the scanner looks, so that it sees the whole of a secret that straddles the
/// cut.
const LOOK_AHEAD: usize = 8192;

/// Text that may be stored or sent. Only the redactor makes it, apart from reading back what was
/// stored.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Redacted(String);

impl Redacted {
    pub fn new(text: &str) -> Self {
        Self::head(text, text.len())
    }

    /// The first `bytes` of `text`, redacted before they are cut.
    pub fn head(text: &str, bytes: usize) -> Self {
        let seen = head(text, bytes.saturating_add(LOOK_AHEAD));
        Self::masking(head(text, bytes), suspects(seen))
    }

    /// Hides only what a note would be refused for. This is for words that were written to be said.
    pub fn carefully(text: &str) -> Self {
        Self::masking(text, secrets(text))
    }

    fn masking(text: &str, found: impl Iterator<Item = Secret>) -> Self {
        let mut clean = String::with_capacity(text.len());
        let mut copied = 0;
        for secret in found.take_while(|secret| secret.span.start < text.len()) {
            clean.push_str(&text[copied..secret.span.start]);
            clean.push_str(MASK);
            copied = secret.span.end.min(text.len());
        }
        clean.push_str(&text[copied..]);
        Self(clean)
    }

    /// At most `limit` characters, ending in `…` if any were lost.
    pub fn cut(&self, limit: usize) -> Self {
        Self(cut(&self.0, limit))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl AsRef<str> for Redacted {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl From<Redacted> for String {
    fn from(text: Redacted) -> String {
        text.0
    }
}

impl fmt::Display for Redacted {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

/// What is surely a secret in `text`, in order and without overlap.
pub fn secrets(text: &str) -> impl Iterator<Item = Secret> + use<> {
    scan::find(text, |secret| secret.is_sure).into_iter()
}

/// All that may be a secret in `text`, in order and without overlap.
pub fn suspects(text: &str) -> impl Iterator<Item = Secret> + use<> {
    scan::find(text, |_| true).into_iter()
}

#[cfg(test)]
mod tests;
