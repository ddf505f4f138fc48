//! Secrets that can be told only by the name that they are given.

use std::ops::Range;

use super::{MASK, Secret, is_word_byte, run_end};

const PASSWORDS: &[&str] = &["password", "passwd", "passphrase", "_pwd", "_pass"];
const KEYS: &[&str] = &["secret", "token", "credential", "credentials", "_auth", "secret_key_base"];
/// What makes a name that ends in `key` the name of a secret.
const KINDS_OF_KEY: &[&str] = &["api", "access", "secret", "private", "signing", "encryption", "master", "account"];
const NOT_VALUES: &[&str] = &["true", "false", "null", "none", "nil", "undefined", "string", "required", "optional"];

/// The value that follows `word`, if the word names a secret.
pub(super) fn after_word(text: &str, word: &Range<usize>) -> Option<Secret> {
    let name = &text[word.clone()];
    if name == "-u" || name == "--user" {
        return curl_login(text, word);
    }
    if name.len() < "token".len() {
        return None;
    }
    if name.eq_ignore_ascii_case("bearer") {
        return credentials(text, word.end);
    }
    let (separator, start) = separator(text, word)?;
    if ends_with(name, "authorization") {
        return credentials(text, run_end(text, skip_quote(text, start), |byte| byte.is_ascii_alphabetic()));
    }
    let is_password = PASSWORDS.iter().any(|end| ends_with(name, end));
    if !is_password && !names_key(name) {
        // Most keys are no secrets, so a variable named after its service needs a value that looks like one.
        let span = whole_value(text, skip_quote(text, name.ends_with("_KEY").then_some(start)?));
        return looks_random(&text[span.clone()]).then_some(Secret { span, what: "a key or token" });
    }
    let span = quoted_value(text, start, is_password)
        .or_else(|| punctuated_value(text, start, separator == Separator::Tight && is_upper(name), is_password))
        .or_else(|| bare_value(text, start, separator == Separator::Tight, is_password))?;
    Some(Secret { span, what: if is_password { "a password" } else { "a key or token" } })
}

fn ends_with(name: &str, end: &str) -> bool {
    name.len() >= end.len() && name[name.len() - end.len()..].eq_ignore_ascii_case(end)
}

fn names_key(name: &str) -> bool {
    if ends_with(name, "key") {
        let kind = name[..name.len() - "key".len()].trim_end_matches(['_', '-']);
        return KINDS_OF_KEY.iter().any(|end| ends_with(kind, end));
    }
    KEYS.iter().any(|end| ends_with(name, end))
}

#[derive(Clone, Copy, PartialEq)]
enum Separator {
    /// `NAME=value` or `--name value`, as in shells, URLs and env files.
    Tight,
    /// `name: value` or `name = value`, as in source code and YAML.
    Loose,
}

fn separator(text: &str, word: &Range<usize>) -> Option<(Separator, usize)> {
    let bytes = text.as_bytes();
    let closed = run_end(text, skip_quote(text, word.end), |byte| byte == b']');
    let operator = skip_blanks(text, closed);
    let end = run_end(text, operator, |byte| b":=>".contains(&byte));
    match &bytes[operator..end] {
        b"=" if operator == word.end && skip_blanks(text, end) == end => Some((Separator::Tight, end)),
        b"=" | b":" | b":=" | b"=>" => Some((Separator::Loose, skip_blanks(text, end))),
        b"" if operator > closed && bytes[word.start..].starts_with(b"--") => Some((Separator::Loose, operator)),
        _ => None,
    }
}

fn skip_blanks(text: &str, at: usize) -> usize {
    run_end(text, at, |byte| byte == b' ' || byte == b'\t')
}

fn skip_quote(text: &str, at: usize) -> usize {
    let quote = run_end(text, at, |byte| byte == b'\\');
    if matches!(text.as_bytes().get(quote), Some(b'"' | b'\'')) { quote + 1 } else { at }
}

/// What follows the scheme in an authorization header.
fn credentials(text: &str, scheme_end: usize) -> Option<Secret> {
    let start = skip_blanks(text, scheme_end);
    let value =
        text[start..run_end(text, start, |byte| is_word_byte(byte) || b".+/=~".contains(&byte))].trim_end_matches('.');
    let random =
        value.len() >= 20 || (value.len() >= 8 && value.bytes().any(|byte| byte.is_ascii_digit() || byte == b'='));
    let span = start..start + value.len();
    (start > scheme_end && random && !is_placeholder(value)).then_some(Secret { span, what: "a bearer token" })
}

fn quoted_value(text: &str, start: usize, is_password: bool) -> Option<Range<usize>> {
    let first = skip_quote(text, start);
    let quote = (first > start).then(|| &text[start..first])?;
    let line = &text[first..run_end(text, first, |byte| byte != b'\n').min(text.floor_char_boundary(first + 4096))];
    let is_closing = |at: &usize| quote.len() > 1 || !line[..*at].ends_with('\\');
    let value = &line[..line.match_indices(quote).map(|(at, _)| at).find(is_closing).unwrap_or(line.len())];
    let plausible = if is_password { value.len() >= 3 } else { value.len() >= 6 && !value.contains(' ') };
    (plausible && !value.starts_with(' ') && !is_placeholder(value)).then_some(first..first + value.len())
}

/// Up to the next blank or quote, without the punctuation of the sentence or the code around it.
fn whole_value(text: &str, start: usize) -> Range<usize> {
    let end = run_end(text, start, |byte| !byte.is_ascii_whitespace() && !b"\"'`\\".contains(&byte));
    start..start + text[start..end].trim_end_matches(['.', ',', ';', ')', '}']).len()
}

/// A value that would pass for code or a path, where its place or its look shows that it is neither.
fn punctuated_value(text: &str, start: usize, is_variable: bool, is_password: bool) -> Option<Range<usize>> {
    let span = whole_value(text, start);
    let (value, after) = (&text[span.clone()], &text[span.end..]);
    let is_code = after.starts_with(')') && value.contains('(')
        || value.ends_with(['(', '[', ']', '>'])
        || value.starts_with(['/', '~', '.']);
    let ends_line = after.is_empty() || after.starts_with(['\n', '\r']);
    let is_typed =
        is_password && ends_line && value.contains(|c: char| c.is_ascii_digit()) && !value.contains(['=', ')']);
    let secret = looks_random(value) || (!is_code && value.len() >= 4 && (is_variable || is_typed));
    (secret && !is_placeholder(value)).then_some(span)
}

fn looks_random(value: &str) -> bool {
    let has = |text: &str, kind: fn(&u8) -> bool| text.as_bytes().iter().any(kind);
    let is_mixed = |text: &str| has(text, u8::is_ascii_digit) && has(text, u8::is_ascii_alphabetic);
    let is_base64 =
        value.len() >= 30 && is_mixed(value) && has(value, u8::is_ascii_uppercase) && !value.contains(['_', '-']);
    value.bytes().all(|byte| is_word_byte(byte) || b"+/=".contains(&byte))
        && (is_base64 || value.split(['/', '_', '-']).any(|part| part.len() >= 20 && is_mixed(part)))
}

fn bare_value(text: &str, start: usize, is_tight: bool, is_password: bool) -> Option<Range<usize>> {
    let end = run_end(text, start, |byte| !byte.is_ascii_whitespace() && !b"\"'`,;)}\\".contains(&byte));
    let value = text[start..end].trim_end_matches('.');
    // In a query string the next parameter is not part of the value.
    let value = value.split_once('&').filter(|(_, next)| next.contains('=')).map_or(value, |(own, _)| own);
    let is_code =
        value.contains(['(', '[', '<']) || value.contains("::") || value.starts_with(['&', '-', '/', '~', '.']);
    if value.len() < 4 || is_code || is_placeholder(value) {
        return None;
    }
    let is_name = value.chars().all(|c| c.is_alphabetic() || "_.?!|-".contains(c));
    let secret = if !is_name {
        is_password || value.len() >= 8
    } else if value.contains('.') || text[end..].starts_with([',', ')']) || mentions_secret(value) {
        false
    } else if is_tight {
        is_password || value.len() >= 12
    } else {
        value.len() >= if is_password { 12 } else { 20 }
    };
    secret.then_some(start..start + value.len())
}

/// `-u name:password`. Other programs take a user and a group in the same form.
fn curl_login(text: &str, flag: &Range<usize>) -> Option<Secret> {
    text[text.ceil_char_boundary(flag.start.saturating_sub(500))..flag.start].contains("curl ").then_some(())?;
    let login = whole_value(text, skip_quote(text, run_end(text, flag.end, |byte| byte == b' ' || byte == b'=')));
    let (_, password) = text[login.clone()].split_once(':')?;
    let span = login.end - password.len()..login.end;
    (!is_placeholder(password)).then_some(Secret { span, what: "a password" })
}

fn is_upper(name: &str) -> bool {
    !name.bytes().any(|byte| byte.is_ascii_lowercase())
}

fn mentions_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["pass", "secret", "token", "key"].iter().any(|word| name.contains(word))
}

/// Whether the text stands for a secret, or says where one is, without being one.
pub(super) fn is_placeholder(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let is_variable_name = value.contains('_') && value.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    let is_variable = value
        .strip_prefix('$')
        .is_some_and(|rest| rest.starts_with(['{', '(']) || is_upper(rest) || mentions_secret(rest));
    is_variable
        || is_variable_name
        || value.starts_with(['<', '{'])
        || (value.starts_with('%') && value.ends_with(['%', 's']))
        || value.starts_with(MASK)
        || value.chars().all(|c| "*x.…X".contains(c))
        || NOT_VALUES.contains(&lower.as_str())
        || ["process.env", "os.environ", "env.", "env:", "your-", "your_"].iter().any(|start| lower.starts_with(start))
}
