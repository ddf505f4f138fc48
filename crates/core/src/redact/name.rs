//! What a name says of the value that it is given.

use super::span::is_any;

const PASSWORDS: &[&str] = &["password", "passwd", "passphrase", "requirepass"];
/// These also name a compiler's pass and the working folder.
const SHORT_PASSWORDS: &[&str] = &["pass", "pwd", "pw"];
const KEYS: &[&str] = &[
    "secret",
    "token",
    "credential",
    "credentials",
    "_auth",
    "masterauth",
    "secret_key_base",
    "psk",
];
/// What makes a name that ends in `key` the name of a secret.
const KINDS_OF_KEY: &[&str] = &[
    "api",
    "access",
    "secret",
    "private",
    "signing",
    "encryption",
    "master",
    "account",
    "auth",
    "license",
    "shared",
    "subscription",
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Named {
    /// A person may have chosen it, so it may look like anything.
    Password,
    /// Such as `db_pass`, but also `render_pass`.
    ShortPassword,
    Key,
    /// Such as `STRIPE_KEY`, but also `SORT_KEY`: only the value can tell.
    Perhaps,
}

impl Named {
    /// By how the name ends.
    pub fn of(name: &str) -> Option<Self> {
        // Most words are passed over here.
        if !b"deshtlynkw".contains(&name.as_bytes().last()?.to_ascii_lowercase()) {
            return None;
        }
        let ends_in = |name: &str, ends: &[&str]| ends.iter().any(|end| ends_with(name, end));
        if ends_in(name, PASSWORDS) {
            Some(Self::Password)
        } else if SHORT_PASSWORDS.iter().any(|end| ends_in_part(name, end)) {
            (!ends_with(name, "proxy_pass")).then_some(Self::ShortPassword)
        } else if ends_with(name, "key") {
            let kind = name[..name.len() - "key".len()].trim_end_matches(['_', '-']);
            let bare = kind.is_empty().then_some(Self::Perhaps);
            ends_in(kind, KINDS_OF_KEY).then_some(Self::Key).or(bare)
        } else {
            ends_in(name, KEYS).then_some(Self::Key)
        }
    }

    /// By any part of the name. In source code a `key` is far more often a hash in a cache or a
    /// map, so that word counts only in a setting.
    pub fn of_parts(name: &str, is_setting: bool) -> Option<Self> {
        let is_telling = |part: &str| {
            is_any(part, &["password", "secret", "token", "auth"])
                || (is_setting
                    && is_any(part, &["key", "session", "sessionid", "sig", "signature"]))
        };
        Self::of(name)
            .filter(|named| *named != Self::Perhaps)
            .or_else(|| {
                name.split(['_', '-'])
                    .any(is_telling)
                    .then_some(Self::Perhaps)
            })
    }

    pub fn is_password(self) -> bool {
        matches!(self, Self::Password | Self::ShortPassword)
    }
}

/// As `API` in "API key".
pub(super) fn is_kind_of_key(word: &str) -> bool {
    is_any(word, KINDS_OF_KEY)
}

/// Whether the name is that of a key which opens nothing.
pub(super) fn is_public(name: &str) -> bool {
    const PUBLIC: &[&str] = &[
        "public",
        "publishable",
        "cache",
        "idempotency",
        "primary",
        "partition",
        "sort",
        "id",
        "hash",
    ];
    name.split(['_', '-']).any(|part| is_any(part, PUBLIC))
}

/// `name` is ASCII.
pub(super) fn ends_with(name: &str, end: &str) -> bool {
    name.len() >= end.len() && name[name.len() - end.len()..].eq_ignore_ascii_case(end)
}

/// As `db_pass`, `dbPass` and `SSHPASS` end in `pass`, and `bypass` does not.
fn ends_in_part(name: &str, end: &str) -> bool {
    if !ends_with(name, end) {
        return false;
    }
    let (before, part) = name.split_at(name.len() - end.len());
    before.is_empty() || before.ends_with(['_', '-']) || part.starts_with(char::is_uppercase)
}
