//! A value that is assigned to the name of a secret, in a shell, a settings file or source code.

use std::ops::Range;

use super::name::{Named, ends_with};
use super::rule::Rule;
use super::span::{
    Secret, ends_line, is_unquoted, is_word_byte, line_before, quoted, run_end, skip_blanks,
    skip_quote, unquoted,
};
use super::value::{has_letters_and_digits, is_placeholder, is_reference, is_upper, looks_random};
use super::{name, value};

#[derive(Clone, Copy, PartialEq)]
enum Separator {
    /// `NAME=value`, as in shells, URLs and env files.
    Tight,
    /// `name: value`, as in YAML, types and prose.
    Colon,
    /// `name = value` or `--name value`.
    Loose,
}

struct Assignment<'a> {
    text: &'a str,
    word: &'a Range<usize>,
    name: &'a str,
    named: Named,
    separator: Separator,
    /// Where the value starts, with its quote.
    start: usize,
}

/// The value that follows `word`, if the word names a secret.
pub(super) fn after_word(text: &str, word: &Range<usize>) -> Option<Secret> {
    let name = &text[word.clone()];
    let (separator, start) = separator(text, word)?;
    let is_setting = is_upper(name)
        || name.contains('-')
        || separator == Separator::Tight
        || text[..word.start].ends_with('.');
    let named = Named::of_parts(name, is_setting)?;
    // A test runner's verdict.
    if name == "PASS" && separator == Separator::Colon {
        return None;
    }
    let assignment = Assignment {
        text,
        word,
        name,
        named,
        separator,
        start,
    };
    let span = assignment.value()?;
    let value = &text[span.clone()];
    // A short number after such a name is a count, as in `first_pass = 1000` or `MAX_TOKEN=4096`.
    let is_count = value.len() < 8 && value.bytes().all(|byte| byte.is_ascii_digit());
    if is_count && named != Named::Password {
        return None;
    }
    let is_sure = match named {
        Named::Perhaps if name.contains("PASSWORD") => value::is_sure(value, Named::ShortPassword),
        Named::Perhaps if name::is_public(name) => false,
        // A plain word after a colon is as often the start of a sentence.
        Named::Password if separator == Separator::Colon && !assignment.is_own_line(&span) => {
            value::is_sure(value, Named::ShortPassword)
        }
        _ => value::is_sure(value, named),
    };
    Some(Secret::new(Rule::Assignment, span, is_sure))
}

fn separator(text: &str, word: &Range<usize>) -> Option<(Separator, usize)> {
    let bytes = text.as_bytes();
    let closed = run_end(text, skip_quote(text, word.end), |byte| {
        matches!(byte, b']' | b'*' | b'`')
    });
    let operator = skip_blanks(text, closed);
    let end = run_end(text, operator, |byte| {
        matches!(byte, b':' | b'=' | b'>' | b'?')
    });
    // Markdown may close its emphasis after the colon, and put the value in a code span.
    let start = || {
        let emphasised = run_end(text, end, |byte| byte == b'*');
        run_end(text, skip_blanks(text, emphasised), |byte| byte == b'`')
    };
    Some(match &bytes[operator..end] {
        b"=" if operator == word.end && skip_blanks(text, end) == end => (
            Separator::Tight,
            end + usize::from(bytes.get(end) == Some(&b'`')),
        ),
        // The shell's `${NAME:-default}`.
        b":" if text[..word.start].ends_with("${") => (
            Separator::Tight,
            text[end..].starts_with('-').then_some(end + 1)?,
        ),
        b":" => match after_type(text, start()) {
            Some(at) => (Separator::Loose, at),
            None => (Separator::Colon, after_block_mark(text, start())),
        },
        b"=" | b":=" | b"=>" | b"?=" => (Separator::Loose, start()),
        b">" if text[..word.start].ends_with('<') && text[unquoted(text, end)].contains("</") => {
            (Separator::Tight, end)
        }
        b"" if operator > closed && bytes[word.start] == b'-' => (Separator::Loose, operator),
        _ => return None,
    })
}

fn skip_dash(text: &str, at: usize) -> usize {
    at + usize::from(text[at..].starts_with('-'))
}

/// Where the value starts in `name: Type = value`.
fn after_type(text: &str, start: usize) -> Option<usize> {
    let end = run_end(text, start, |byte| {
        is_word_byte(byte) || b"&<>[]".contains(&byte)
    });
    (end > start && text[end..].starts_with(" = ")).then_some(end + " = ".len())
}

/// YAML's `|` and `>` put the value on the next line.
fn after_block_mark(text: &str, start: usize) -> usize {
    if text[start..].starts_with(['|', '>']) && ends_line(text, skip_dash(text, start + 1)) {
        run_end(text, skip_dash(text, start + 1), |byte| {
            byte.is_ascii_whitespace()
        })
    } else {
        start
    }
}

impl Assignment<'_> {
    fn value(&self) -> Option<Range<usize>> {
        let Self { text, name, .. } = *self;
        let first = skip_quote(text, self.start);
        if self.named == Named::Perhaps {
            // As in `DB_PASSWORD_PROD=…`, but not `DB_PASSWORD_FILE=…` or `PASSWORD_HASHER=argon2`.
            let chosen = || {
                let span = unquoted(text, first);
                let value = &text[span.clone()];
                let is_chosen = value.len() >= 7 && has_letters_and_digits(value);
                (is_chosen && !is_reference(value) && !is_placeholder(value)).then_some(span)
            };
            return if self.is_variable() && name.contains("PASSWORD") {
                chosen()
            } else {
                self.random(first)
            };
        }
        if let Some(span) = quoted(text, self.start) {
            return self.may_be_quoted(&text[span.clone()]).then_some(span);
        }
        self.random(first)
            .or_else(|| self.punctuated())
            .or_else(|| self.bare())
    }

    fn is_variable(&self) -> bool {
        self.separator == Separator::Tight && is_upper(self.name)
    }

    /// Whether the assignment is all that its line holds, as in a settings file. A listing may have
    /// put a file's name or a line's number before it.
    fn is_own_line(&self, value: &Range<usize>) -> bool {
        let before = line_before(self.text, self.word.start);
        let path = before.trim_end_matches(|c: char| c.is_alphanumeric() || "._".contains(c));
        let follows_word = path.trim_end().ends_with(char::is_alphabetic) && !path.ends_with("\\n");
        !follows_word && ends_line(self.text, skip_quote(self.text, value.end))
    }

    fn random(&self, start: usize) -> Option<Range<usize>> {
        let end = run_end(self.text, start, |byte| {
            is_word_byte(byte) || b"+/=%:".contains(&byte)
        });
        let value = self.text[start..end].trim_end_matches(':');
        let is_random = looks_random(value) || value.split('%').any(looks_random);
        let goes_on = self.text[end..].starts_with(|c: char| "!@#$^*(.~".contains(c));
        let span = if goes_on {
            unquoted(self.text, start)
        } else {
            start..start + value.len()
        };
        let is_key = value::is_uuid(value) && self.name.contains(['K', 'k']);
        (is_random || is_key).then_some(span)
    }

    fn may_be_quoted(&self, value: &str) -> bool {
        // Parsers have tokens too, and theirs are words.
        let is_lexeme = ends_with(self.name, "token")
            && value.len() < 12
            && !value.contains(|c: char| c.is_ascii_digit());
        let may_be = if self.named.is_password() {
            value.len() >= 3
        } else {
            value.len() >= 6
                && !value.contains(' ')
                && !is_lexeme
                && (looks_random(value) || !is_reference(value))
        };
        may_be && !value.starts_with(' ') && !is_placeholder(value)
    }

    /// A value that would pass for code, where its place shows that it is not: after a variable, or
    /// alone on its line.
    fn punctuated(&self) -> Option<Range<usize>> {
        let span = unquoted(self.text, self.start);
        let (value, after) = (&self.text[span.clone()], &self.text[span.end..]);
        let is_code = (after.starts_with(')') && value.contains('('))
            || value.ends_with(['(', '[', ']', '>']);
        let is_typed = self.named.is_password()
            && ends_line(self.text, span.end)
            && has_letters_and_digits(value)
            && !value.contains(['=', ')', '.', '_']);
        let may_be = value.len() >= 4 && (self.is_variable() || is_typed) && !is_code;
        (may_be && !is_reference(value) && !is_placeholder(value)).then_some(span)
    }

    fn bare(&self) -> Option<Range<usize>> {
        let Self { text, start, .. } = *self;
        let end = run_end(text, start, |byte| {
            is_unquoted(byte) && !b",;)}".contains(&byte)
        });
        let value = text[start..end].trim_end_matches('.');
        // Neither the next parameter of a query string nor a closing tag is part of the value.
        let value = value
            .split_once('&')
            .filter(|(_, next)| next.contains('='))
            .or(value.split_once("</"))
            .map_or(value, |(own, _)| own);
        let is_code = value.contains(['(', '[', '<'])
            || value.contains("::")
            || value.starts_with(['&', '-', '*']);
        if value.len() < 4
            || is_code
            || !value.is_ascii()
            || is_reference(value)
            || is_placeholder(value)
        {
            return None;
        }
        let span = start..start + value.len();
        let may_be = if value::is_identifier(value) {
            self.may_be_identifier(&span)
        } else {
            self.named.is_password() || value.len() >= 8
        };
        may_be.then_some(span)
    }

    /// Whether a value that could be a variable or a type may be a secret all the same.
    fn may_be_identifier(&self, span: &Range<usize>) -> bool {
        let (value, after) = (&self.text[span.clone()], &self.text[span.end..]);
        let (is_password, is_tight) =
            (self.named.is_password(), self.separator == Separator::Tight);
        let is_named_so = value::mentions_secret(value);
        let digits = value.bytes().filter(u8::is_ascii_digit).count();
        let is_flag = self.name.starts_with("--") && self.named == Named::Password;
        if value.contains('.')
            || (value.contains('_') && (is_named_so || self.separator == Separator::Loose))
        {
            false
        } else if digits > 0 {
            is_password || (value.len() >= 8 && (digits >= 3 || is_tight))
        } else if value::is_generated(value) {
            true
        } else if after.starts_with([',', ')']) {
            false
        } else if is_tight {
            (is_password || value.len() >= 12) && !is_named_so
        } else if is_password {
            !is_named_so && (self.is_own_line(span) || (is_flag && !value.contains('-')))
        } else {
            !is_named_so && value.len() >= 20
        }
    }
}
