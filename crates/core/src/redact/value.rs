//! What a value looks like: random, a stand-in, or part of the code or prose around it.

use std::ops::Range;

use super::{MASK, is_word_byte, run_end};

const NOT_VALUES: &str = "true false null none nil undefined string required optional enabled disabled incorrect invalid \
                          missing unchanged password changeme include same-origin";

/// Up to the next blank or quote, without the punctuation of the sentence or the code around it.
pub(super) fn whole(text: &str, start: usize) -> Range<usize> {
    let end = run_end(text, start, |byte| {
        !byte.is_ascii_whitespace() && !b"\"'`\\".contains(&byte)
    });
    start
        ..start
            + text[start..end]
                .trim_end_matches(['.', ',', ';', ')', '}'])
                .len()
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
                .any(|part| part.len() >= 20 && has_letters_and_digits(part)))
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

/// A path, a URL or a version.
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
        || ["/", "~/", "./", "../", "http://", "https://"]
            .iter()
            .any(|start| value.starts_with(start))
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
        rest.starts_with(['{', '(']) || is_upper(rest) || mentions_secret(rest)
    });
    let last_part = value.rsplit(['_', '-']).next().unwrap_or(value);
    is_variable
        || is_variable_name
        || value.starts_with(['<', '{'])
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
