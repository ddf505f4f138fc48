//! Secrets that can be told only by the name that they are given.

use std::ops::Range;

use super::value::{has_letters_and_digits, is_placeholder, is_reference, is_upper, looks_random};
use super::{Secret, is_word_byte, run_end, value};

const PASSWORDS: &[&str] = &["password", "passwd", "passphrase", "_pwd", "_pass"];
const KEYS: &[&str] = &[
    "secret",
    "token",
    "credential",
    "credentials",
    "_auth",
    "secret_key_base",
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
];

#[derive(Clone, Copy, PartialEq)]
enum Named {
    /// A person may have chosen it, so it may look like anything.
    Password,
    Key,
    /// Such as `STRIPE_KEY`, but also `SORT_KEY`: only the value can tell.
    Perhaps,
}

#[derive(Clone, Copy, PartialEq)]
enum Separator {
    /// `NAME=value`, as in shells, URLs and env files.
    Tight,
    /// `name: value`, as in YAML, types and prose.
    Colon,
    /// `name = value` or `--name value`.
    Loose,
}

/// The value that follows `word`, if the word names a secret.
pub(super) fn after_word(text: &str, word: &Range<usize>) -> Option<Secret> {
    let name = &text[word.clone()];
    if name == "-u" || name == "--user" {
        return curl_login(text, word);
    }
    if name.len() < "pwd".len() {
        return None;
    }
    if name.eq_ignore_ascii_case("bearer") {
        return credentials(text, word.end);
    }
    let (separator, start) = separator(text, word)?;
    if ends_with(name, "authorization") {
        return credentials(
            text,
            run_end(text, skip_quote(text, start), |byte| {
                byte.is_ascii_alphabetic()
            }),
        );
    }
    let named = named(name, separator)?;
    let is_variable = separator == Separator::Tight && is_upper(name);
    let random = Some(value::whole(text, skip_quote(text, start)))
        .filter(|span| looks_random(&text[span.clone()]));
    let span = match named {
        Named::Perhaps if is_variable && name.contains("PASSWORD") => {
            Some(value::whole(text, skip_quote(text, start)))
                .filter(|span| is_chosen_by_a_person(&text[span.clone()]))
        }
        Named::Perhaps => random,
        _ if skip_quote(text, start) > start => quoted_value(text, start, name, named),
        _ => random
            .or_else(|| punctuated_value(text, start, is_variable, named))
            .or_else(|| bare_value(text, start, separator, named)),
    }?;
    // A short number after such a name is a count, as in `first_pass = 1000` or `MAX_TOKEN=4096`.
    let is_count = span.len() < 8
        && text[span.clone()].bytes().all(|byte| byte.is_ascii_digit())
        && !ends_with(name, "password");
    (!is_count).then_some(Secret {
        span,
        what: if named == Named::Password {
            "a password"
        } else {
            "a key or token"
        },
    })
}

/// As in `DB_PASSWORD_PROD=…`, but not `DB_PASSWORD_FILE=…` or `PASSWORD_HASHER=argon2`.
fn is_chosen_by_a_person(value: &str) -> bool {
    value.len() >= 7
        && has_letters_and_digits(value)
        && !is_reference(value)
        && !is_placeholder(value)
}

fn ends_with(name: &str, end: &str) -> bool {
    name.len() >= end.len() && name[name.len() - end.len()..].eq_ignore_ascii_case(end)
}

fn named(name: &str, separator: Separator) -> Option<Named> {
    let ends_in = |name: &str, ends: &[&str]| ends.iter().any(|end| ends_with(name, end));
    let has_part = |parts: &[&str]| {
        name.split(['_', '-'])
            .any(|part| parts.iter().any(|known| part.eq_ignore_ascii_case(known)))
    };
    let is_short_form =
        separator == Separator::Tight && (name.eq_ignore_ascii_case("pwd") || name == "PASS");
    let kind_of_key = ends_with(name, "key")
        .then(|| name[..name.len() - "key".len()].trim_end_matches(['_', '-']));
    if is_short_form || (ends_in(name, PASSWORDS) && !ends_with(name, "proxy_pass")) {
        Some(Named::Password)
    } else if ends_in(name, KEYS) || kind_of_key.is_some_and(|kind| ends_in(kind, KINDS_OF_KEY)) {
        Some(Named::Key)
    } else {
        // In source code a `key` is far more often a hash in a cache or a map.
        let is_setting = is_upper(name) || name.contains('-') || separator == Separator::Tight;
        (has_part(&["password", "secret", "token", "auth"])
            || (is_setting && has_part(&["key", "session", "sig"])))
        .then_some(Named::Perhaps)
    }
}

fn separator(text: &str, word: &Range<usize>) -> Option<(Separator, usize)> {
    let bytes = text.as_bytes();
    let closed = run_end(text, skip_quote(text, word.end), |byte| {
        b"]*`".contains(&byte)
    });
    let operator = skip_blanks(text, closed);
    let end = run_end(text, operator, |byte| b":=>".contains(&byte));
    // Markdown may close its emphasis after the colon, and put the value in a code span.
    let start = |at| {
        run_end(
            text,
            skip_blanks(text, run_end(text, at, |byte| byte == b'*')),
            |byte| byte == b'`',
        )
    };
    match &bytes[operator..end] {
        b"=" if operator == word.end && skip_blanks(text, end) == end => Some((
            Separator::Tight,
            end + usize::from(bytes.get(end) == Some(&b'`')),
        )),
        b":" => Some(
            after_type(text, start(end))
                .map_or((Separator::Colon, start(end)), |at| (Separator::Loose, at)),
        ),
        b"=" | b":=" | b"=>" => Some((Separator::Loose, start(end))),
        b">" if text[..word.start].ends_with('<')
            && text[value::whole(text, end)].contains("</") =>
        {
            Some((Separator::Tight, end))
        }
        b"" if operator > closed && bytes[word.start..].starts_with(b"--") => {
            Some((Separator::Loose, operator))
        }
        _ => None,
    }
}

/// Where the value starts in `name: Type = value`.
fn after_type(text: &str, start: usize) -> Option<usize> {
    let end = run_end(text, start, |byte| {
        is_word_byte(byte) || b"&<>[]".contains(&byte)
    });
    (end > start && text[end..].starts_with(" = ")).then_some(end + " = ".len())
}

fn skip_blanks(text: &str, at: usize) -> usize {
    run_end(text, at, |byte| byte == b' ' || byte == b'\t')
}

fn skip_quote(text: &str, at: usize) -> usize {
    let quote = run_end(text, at, |byte| byte == b'\\');
    if matches!(text.as_bytes().get(quote), Some(b'"' | b'\'')) {
        quote + 1
    } else {
        at
    }
}

/// What follows the scheme in an authorization header.
fn credentials(text: &str, scheme_end: usize) -> Option<Secret> {
    let start = skip_blanks(text, scheme_end);
    let value = text[start..run_end(text, start, |byte| {
        is_word_byte(byte) || b".+/=~".contains(&byte)
    })]
        .trim_end_matches('.');
    let random = (value.len() >= 20 && !value.contains(['-', '/']))
        || (value.len() >= 8
            && value
                .bytes()
                .any(|byte| byte.is_ascii_digit() || byte == b'='));
    let span = start..start + value.len();
    (start > scheme_end && random && !is_placeholder(value)).then_some(Secret {
        span,
        what: "a bearer token",
    })
}

/// `-u name:password`. Other programs take a user and a group in the same form.
fn curl_login(text: &str, flag: &Range<usize>) -> Option<Secret> {
    text[text.ceil_char_boundary(flag.start.saturating_sub(500))..flag.start]
        .contains("curl ")
        .then_some(())?;
    let login = value::whole(
        text,
        skip_quote(
            text,
            run_end(text, flag.end, |byte| byte == b' ' || byte == b'='),
        ),
    );
    let (_, password) = text[login.clone()].split_once(':')?;
    let span = login.end - password.len()..login.end;
    (!is_placeholder(password)).then_some(Secret {
        span,
        what: "a password",
    })
}

fn quoted_value(text: &str, start: usize, name: &str, named: Named) -> Option<Range<usize>> {
    let first = skip_quote(text, start);
    let quote = &text[start..first];
    let line = crate::text::head(&text[first..], 4096)
        .split('\n')
        .next()
        .unwrap_or_default();
    let is_closing = |at: &usize| quote.len() > 1 || !line[..*at].ends_with('\\');
    let value = &line[..line
        .match_indices(quote)
        .map(|(at, _)| at)
        .find(is_closing)
        .unwrap_or(line.len())];
    // Parsers have tokens too, and theirs are words.
    let is_lexeme = ends_with(name, "token")
        && value.len() < 12
        && !value.contains(|c: char| c.is_ascii_digit());
    let plausible = match named {
        Named::Password => value.len() >= 3,
        _ => {
            value.len() >= 6
                && !value.contains(' ')
                && !is_lexeme
                && (looks_random(value) || !is_reference(value))
        }
    };
    (plausible && !value.starts_with(' ') && !is_placeholder(value))
        .then_some(first..first + value.len())
}

/// A value that would pass for code, where its place shows that it is not: after a variable, or
/// alone on its line.
fn punctuated_value(
    text: &str,
    start: usize,
    is_variable: bool,
    named: Named,
) -> Option<Range<usize>> {
    let span = value::whole(text, start);
    let (value, after) = (&text[span.clone()], &text[span.end..]);
    let is_code =
        (after.starts_with(')') && value.contains('(')) || value.ends_with(['(', '[', ']', '>']);
    let is_typed = named == Named::Password
        && ends_line(after)
        && has_letters_and_digits(value)
        && !value.contains(['=', ')', '.', '_']);
    let secret = value.len() >= 4 && (is_variable || is_typed) && !is_code && !is_reference(value);
    (secret && !is_placeholder(value)).then_some(span)
}

fn ends_line(after: &str) -> bool {
    after.is_empty() || after.starts_with(['\n', '\r'])
}

fn bare_value(
    text: &str,
    start: usize,
    separator: Separator,
    named: Named,
) -> Option<Range<usize>> {
    let end = run_end(text, start, |byte| {
        !byte.is_ascii_whitespace() && !b"\"'`,;)}\\".contains(&byte)
    });
    let value = text[start..end].trim_end_matches('.');
    // Neither the next parameter of a query string nor a closing tag is part of the value.
    let value = value
        .split_once('&')
        .filter(|(_, next)| next.contains('='))
        .or(value.split_once("</"))
        .map_or(value, |(own, _)| own);
    let is_code =
        value.contains(['(', '[', '<']) || value.contains("::") || value.starts_with(['&', '-']);
    if value.len() < 4
        || is_code
        || !value.is_ascii()
        || is_reference(value)
        || is_placeholder(value)
    {
        return None;
    }
    let (is_password, after) = (named == Named::Password, &text[end..]);
    let digits = value.bytes().filter(u8::is_ascii_digit).count();
    let secret = if !value::is_identifier(value) {
        is_password || value.len() >= 8
    } else if value.contains('.')
        || (value.contains('_') && (value::mentions_secret(value) || separator == Separator::Loose))
    {
        false
    } else if digits > 0 {
        is_password || (value.len() >= 8 && (digits >= 3 || separator == Separator::Tight))
    } else if after.starts_with([',', ')']) {
        false
    } else {
        match separator {
            Separator::Tight => (is_password || value.len() >= 12) && !PASSWORDS.contains(&value),
            Separator::Colon if is_password => {
                value.len() >= 8
                    && ends_line(after)
                    && value.starts_with(char::is_lowercase)
                    && !value.contains(char::is_uppercase)
            }
            Separator::Colon | Separator::Loose => {
                value.len() >= 20 && !value::mentions_secret(value)
            }
        }
    };
    secret.then_some(start..start + value.len())
}
