//! What a value looks like: random, a stand-in, or part of the code or prose around it.

use std::ops::Range;

use super::name::Named;
use super::rule::Rule;
use super::span::{MAX_RUN, Secret, is_word_byte};
use crate::text::head;

pub(super) const MASK: &str = "[redacted]";
/// A shorter run of letters and digits is too often a name.
pub(super) const RANDOM_CHARS: usize = 20;
const NOT_VALUES: &str = "true false null none nil undefined string required optional enabled \
    disabled incorrect invalid missing unchanged password changeme include same-origin text bool \
    nullable changeit boolean bytes number object redacted hidden";
/// The passwords of development set-ups, which everyone knows.
const DEFAULTS: &[&str] = &[
    "postgres", "mysql", "root", "admin", "guest", "test", "example",
];
/// How a value starts that says where a secret is kept.
const REFERENCES: &[&str] = &[
    "/",
    "~/",
    "./",
    "../",
    "arn:",
    "vault:",
    "ssm:",
    "file:",
    "ref+",
    "projects/",
    "ENC[",
    "ENC(",
    "!",
    "@Microsoft.KeyVault",
];

/// The secret that a value is, in a place where only a password can stand.
pub(super) fn password(rule: Rule, text: &str, span: Range<usize>) -> Option<Secret> {
    let value = &text[span.clone()];
    (!is_placeholder(value)).then(|| Secret::new(rule, span, is_sure(value, Named::Password)))
}

/// As `password`, in a place that prose can imitate: there a plain word is not sure.
pub(super) fn argument(rule: Rule, text: &str, span: Range<usize>) -> Option<Secret> {
    let value = &text[span.clone()];
    let is_sure = is_sure(value, Named::ShortPassword);
    let may_be = value.len() >= 3 && !is_placeholder(value) && (is_sure || !is_reference(value));
    may_be.then(|| Secret::new(rule, span, is_sure))
}

/// Whether a value under such a name is no label, no name of something else and no pattern.
pub(super) fn is_sure(value: &str, named: Named) -> bool {
    if is_sample(value) || is_pattern(value) || (is_reference(value) && !looks_random(value)) {
        return false;
    }
    let is_label = value.contains(' ') || !value.is_ascii();
    match named {
        _ if is_label => false,
        Named::Password if is_chosen(value) => true,
        Named::Password => {
            let is_plain = value
                .chars()
                .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
            is_plain && !mentions_secret(value) && !DEFAULTS.contains(&value)
        }
        Named::ShortPassword => is_chosen(value),
        // The slashes of base64 can cut a key into parts that each pass for a word.
        Named::Key if looks_random(value) && is_generated(&value.replace('/', "")) => true,
        Named::Key | Named::Perhaps => is_generated(value) || is_uuid(value),
    }
}

/// Spelt as people and programs spell passwords: with a digit or a sign in a word, or at random.
pub(super) fn is_chosen(value: &str) -> bool {
    let is_mixed = |part: &str| part.len() >= 6 && has_letters_and_digits(part);
    let has_sign = value
        .trim_end_matches(['?', ':'])
        .contains(['!', '@', '#', '%', '^', '&', '*']);
    value.split(['-', '_', '.', '/', ':', '|']).any(is_mixed)
        || (has_sign && value.len() >= 6)
        || is_generated(value)
}

/// Whether some part changes between letters and digits, or between cases, as no word does.
pub(super) fn is_generated(value: &str) -> bool {
    let is_odd = |part: &str| {
        let is_number = part.starts_with("0x") && part.len() <= 18;
        let capitals = part.bytes().filter(u8::is_ascii_uppercase).count();
        let humps = changes(part, |a, b| {
            a.is_ascii_lowercase() && b.is_ascii_uppercase()
        });
        let digit_edges = changes(part, |a, b| a.is_ascii_digit() != b.is_ascii_digit());
        let digits = part.bytes().filter(u8::is_ascii_digit).count();
        // A name holds one short number at most, as `Uint8Array` does.
        let has_numbers = digit_edges > 2 || (digits > 2 && (digit_edges == 2 || part.len() >= 16));
        let has_humps = humps >= 2 && capitals * 3 >= part.len();
        part.len() >= 8 && !is_number && digit_edges + humps > 0 && (has_numbers || has_humps)
    };
    value
        .split(|c: char| !c.is_ascii_alphanumeric())
        .any(is_odd)
}

/// Capitals, small letters and digits that take turns more often than in any name.
pub(super) fn is_noise(part: &str) -> bool {
    let part = head(part, MAX_RUN);
    let class = |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    part.len() >= RANDOM_CHARS
        && part.contains(char::is_uppercase)
        && part.contains(char::is_lowercase)
        && part.contains(char::is_numeric)
        && changes(part, |a, b| class(a) != class(b)) * 2 > part.len()
}

fn changes(text: &str, differ: impl Fn(u8, u8) -> bool) -> usize {
    let pairs = text.as_bytes().windows(2);
    pairs.filter(|pair| differ(pair[0], pair[1])).count()
}

pub(super) fn is_uuid(value: &str) -> bool {
    value.split('-').map(str::len).eq([8, 4, 4, 4, 12])
}

/// What a vendor's manual prints in place of a key.
pub(super) fn is_sample(value: &str) -> bool {
    ["EXAMPLE", "xxxxxx", "XXXXXX", "00000000", "...", "…"]
        .iter()
        .any(|mark| value.contains(mark))
}

/// A regular expression, such as a trigger that looks for secrets.
fn is_pattern(value: &str) -> bool {
    [
        ".+", ".*", "]{", "]+", "]*", "[^", "(?", "\\s", "\\S", "\\w", "\\d",
    ]
    .iter()
    .any(|mark| value.contains(mark))
}

pub(super) fn has_letters_and_digits(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit()) && text.contains(|c: char| c.is_ascii_alphabetic())
}

pub(super) fn looks_random(value: &str) -> bool {
    let value = value.strip_prefix("base64:").unwrap_or(value);
    let is_base64 = value.len() >= 30
        && has_letters_and_digits(value)
        && value.contains(|c: char| c.is_ascii_uppercase())
        && !value.contains(['_', '-']);
    value
        .bytes()
        .all(|byte| is_word_byte(byte) || b"+/=".contains(&byte))
        && (is_base64
            || value
                .split(['/', '_', '-'])
                .any(|part| part.len() >= RANDOM_CHARS && has_letters_and_digits(part)))
}

/// Words joined as in source code, such as `self.oauth2_secret` or `Uint8Array`.
pub(super) fn is_identifier(value: &str) -> bool {
    let is_word = |word: &str| {
        let digits = word.trim_matches(|c: char| c.is_alphabetic() || "?!|".contains(c));
        digits.len() <= 3
            && digits.bytes().all(|byte| byte.is_ascii_digit())
            && (word.len() < 16 || digits.is_empty())
    };
    value.split(['.', '_', '-']).all(is_word)
}

/// A path, a URL, a version, or an address in a vault.
pub(super) fn is_reference(value: &str) -> bool {
    let number = value.trim_start_matches(['^', '~', '>', '=', 'v']);
    let is_version = number.contains('.')
        && number
            .bytes()
            .all(|byte| byte.is_ascii_digit() || b".x".contains(&byte));
    let is_file = value.contains('/')
        && value
            .rsplit_once('.')
            .is_some_and(|(_, end)| (2..=4).contains(&end.len()));
    is_version
        || is_file
        || value.contains("://")
        || REFERENCES.iter().any(|start| value.starts_with(start))
}

pub(super) fn is_upper(name: &str) -> bool {
    !name.bytes().any(|byte| byte.is_ascii_lowercase())
}

pub(super) fn mentions_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["pass", "secret", "token", "key"]
        .iter()
        .any(|word| name.contains(word))
}

/// Whether the text stands for a secret, or says where one is, without being one.
pub(super) fn is_placeholder(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let is_variable_name = value.contains('_')
        && value
            .bytes()
            .all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    let is_variable = value.strip_prefix('$').is_some_and(|rest| {
        let is_name = rest
            .bytes()
            .all(|byte| is_word_byte(byte) || b".:".contains(&byte));
        rest.starts_with(['{', '(']) || is_upper(rest) || (is_name && !is_generated(rest))
    });
    let last_part = value.rsplit(['_', '-']).next().unwrap_or(value);
    is_variable
        || is_variable_name
        || value.starts_with(['<', '{'])
        || value.starts_with("#{")
        || (value.starts_with('%') && value.ends_with(['%', 's']))
        || value.starts_with(MASK)
        || (value.len() - last_part.len() < 16 && last_part.chars().all(|c| "*x.…X".contains(c)))
        || NOT_VALUES.split(' ').any(|word| word == lower)
        || [
            "process.env",
            "os.environ",
            "env.",
            "env:",
            "your-",
            "your_",
        ]
        .iter()
        .any(|start| lower.starts_with(start))
}
