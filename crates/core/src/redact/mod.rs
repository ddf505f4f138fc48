//! Finds secrets and replaces them. This is a scanner rather than a set of regular expressions
//! because it runs in every hook, where compiling them would cost more than all the other work.

mod assignment;
mod token;
mod value;

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::text::{cut, head};

pub const MASK: &str = "[redacted]";
/// The kind of secret that the user has marked as one.
pub const PRIVATE_BLOCK: &str = "a <private> block";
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
        let kept = head(text, bytes);
        let mut clean = String::with_capacity(kept.len());
        let mut copied = 0;
        for secret in secrets(head(text, bytes.saturating_add(LOOK_AHEAD)))
            .take_while(|s| s.span.start < kept.len())
        {
            clean.push_str(&kept[copied..secret.span.start]);
            clean.push_str(MASK);
            copied = secret.span.end.min(kept.len());
        }
        clean.push_str(&kept[copied..]);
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

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Secret {
    pub span: Range<usize>,
    /// A noun phrase for error messages, such as "a GitHub token".
    pub what: &'static str,
}

/// The secrets in `text`, in order and without overlap.
pub fn secrets(text: &str) -> impl Iterator<Item = Secret> {
    let bytes = text.as_bytes();
    let mut at = 0;
    std::iter::from_fn(move || {
        while at < bytes.len() {
            let (found, next) = match bytes[at] {
                b'<' => (private_block(text, at), at + 1),
                b':' => (url_password(text, at), at + 1),
                // In JSON text, the `n` of `\n` is not the first letter of the next word.
                b'\\' if matches!(bytes.get(at + 1), Some(b'n' | b'r' | b't')) => (None, at + 2),
                byte if is_word_byte(byte) => {
                    let word = at..run_end(text, at, is_word_byte);
                    let found = pem_block(text, &word)
                        .or_else(|| token::in_word(text, &word))
                        .or_else(|| assignment::after_word(text, &word));
                    (found, word.end)
                }
                _ => (None, at + 1),
            };
            at = found.as_ref().map_or(next, |secret| secret.span.end);
            if found.is_some() {
                return found;
            }
        }
        None
    })
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

fn run_end(text: &str, start: usize, belongs: impl Fn(u8) -> bool) -> usize {
    start
        + text.as_bytes()[start..]
            .iter()
            .take_while(|&&byte| belongs(byte))
            .count()
}

fn private_block(text: &str, start: usize) -> Option<Secret> {
    const OPEN: &[u8] = b"<private>";
    const CLOSE: &[u8] = b"</private>";
    let rest = &text.as_bytes()[start..];
    rest.get(..OPEN.len())
        .filter(|tag| tag.eq_ignore_ascii_case(OPEN))?;
    // In a code span of its own, the tag is only being talked about.
    if text[..start].ends_with('`') && rest.get(OPEN.len()) == Some(&b'`') {
        return None;
    }
    let close = rest
        .windows(CLOSE.len())
        .position(|tag| tag.eq_ignore_ascii_case(CLOSE));
    let end = close.map_or(text.len(), |at| start + at + CLOSE.len());
    Some(Secret {
        span: start..end,
        what: PRIVATE_BLOCK,
    })
}

fn pem_block(text: &str, word: &Range<usize>) -> Option<Secret> {
    text[word.clone()].strip_suffix("-----BEGIN")?;
    let rest = &text[word.end..];
    let body = word.end + head(rest, 80).find("-----")? + "-----".len();
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte);
    // A header that is only mentioned has no long run of base64 after it.
    let has_key = head(&text[body..], 300)
        .as_bytes()
        .split(|&byte| !is_base64(byte))
        .any(|run| run.len() >= 16);
    let starts_line = text[body..]
        .trim_start_matches([' ', '"', '\''])
        .starts_with(['\n', '\r', '\\']);
    if !has_key && !starts_line {
        return None;
    }
    let end = match text[body..].find("-----END") {
        Some(at) => run_end(text, body + at, |byte| {
            byte.is_ascii_uppercase() || b"- ".contains(&byte)
        }),
        None if has_key => text.len(),
        None => return None,
    };
    Some(Secret {
        span: word.start..end,
        what: "a PEM block",
    })
}

fn url_password(text: &str, colon: usize) -> Option<Secret> {
    text[colon..].strip_prefix("://")?;
    let start = colon + "://".len();
    let url = head(&text[start..], 512);
    let url = &url[..run_end(url, 0, |byte| {
        !byte.is_ascii_whitespace() && !b"\"'`<>".contains(&byte)
    })];
    let login = url
        .split_once('@')
        .map(|(login, _)| login)
        .filter(|login| !login.contains('/') && value::looks_random(login));
    let webhook = ["hooks.slack.com/services/", "discord.com/api/webhooks/"]
        .iter()
        .find(|host| url.starts_with(*host));
    let webhook = webhook
        .filter(|host| value::looks_random(&url[host.len()..]))
        .map(|host| host.len()..url.len());
    if let Some(span) = login.map(|login| 0..login.len()).or(webhook) {
        return Some(Secret {
            span: start + span.start..start + span.end,
            what: "a token in a URL",
        });
    }
    let (user, rest) = url
        .split_once(':')
        .filter(|(user, _)| !user.contains(['/', '?', '[']))?;
    let before_path = rest.split('/').next().unwrap_or_default();
    // A password may hold a slash that nobody has escaped, but then it does not start like a port.
    let is_port =
        before_path.bytes().all(|byte| byte.is_ascii_digit()) || value::is_placeholder(before_path);
    let (password, _) = before_path
        .rsplit_once('@')
        .or_else(|| rest.split_once('@').filter(|_| !is_port))?;
    let first = start + user.len() + 1;
    let span = first..first + password.len();
    // A password that repeats the user's name is a development default, and the name stays in the
    // text anyway.
    (password != user && !value::is_placeholder(password)).then_some(Secret {
        span,
        what: "a password in a URL",
    })
}

#[cfg(test)]
mod tests;
