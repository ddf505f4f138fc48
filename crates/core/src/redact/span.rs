//! A secret's place in a text, and the steps by which the rules move through one.

use std::ops::Range;

use super::rule::Rule;

/// No rule looks further along a run of characters than this, which keeps the scan linear. A secret
/// that is longer is judged by its start, and the scanner finds its end.
pub(super) const MAX_RUN: usize = 256;
const MAX_QUOTED: usize = 4096;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Secret {
    pub span: Range<usize>,
    pub rule: Rule,
    /// A noun phrase for messages, such as "a GitHub token".
    pub what: &'static str,
    /// Whether it could hardly be anything else.
    pub is_sure: bool,
}

impl Secret {
    pub(super) fn new(rule: Rule, span: Range<usize>, is_sure: bool) -> Self {
        Self {
            span,
            rule,
            what: rule.what(),
            is_sure,
        }
    }
}

pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

pub(super) fn is_unquoted(byte: u8) -> bool {
    !byte.is_ascii_whitespace() && !matches!(byte, b'"' | b'\'' | b'`' | b'\\')
}

/// Where the bytes that belong end, or `MAX_RUN` of them do.
pub(super) fn run_end(text: &str, start: usize, belongs: impl Fn(u8) -> bool) -> usize {
    let bytes = text.as_bytes()[start..].iter().take(MAX_RUN);
    text.ceil_char_boundary(start + bytes.take_while(|&&byte| belongs(byte)).count())
}

/// As `run_end` without the limit, for a caller that never comes back to those bytes.
pub(super) fn long_run_end(text: &str, start: usize, belongs: impl Fn(u8) -> bool) -> usize {
    let bytes = text.as_bytes()[start..].iter();
    start + bytes.take_while(|&&byte| belongs(byte)).count()
}

pub(super) fn skip_blanks(text: &str, at: usize) -> usize {
    run_end(text, at, |byte| byte == b' ' || byte == b'\t')
}

/// Steps over a quote, which may be escaped.
pub(super) fn skip_quote(text: &str, at: usize) -> usize {
    let quote = run_end(text, at, |byte| byte == b'\\');
    if matches!(text.as_bytes().get(quote), Some(b'"' | b'\'')) {
        quote + 1
    } else {
        at
    }
}

/// Up to the next blank or quote, without the punctuation of the sentence or the code around it.
pub(super) fn unquoted(text: &str, start: usize) -> Range<usize> {
    let run = &text[start..run_end(text, start, is_unquoted)];
    start..start + run.trim_end_matches(['.', ',', ';', ')', '}']).len()
}

/// What is inside the quotes that open at `start`, up to the line's end if they never close.
pub(super) fn quoted(text: &str, start: usize) -> Option<Range<usize>> {
    let first = skip_quote(text, start);
    let quote = Some(&text.as_bytes()[start..first]).filter(|quote| !quote.is_empty())?;
    let rest = crate::text::head(&text[first..], MAX_QUOTED).as_bytes();
    let is_end = |&at: &usize| {
        let is_escaped = quote.len() == 1 && rest[..at].ends_with(b"\\");
        rest[at] == b'\n' || (rest[at..].starts_with(quote) && !is_escaped)
    };
    Some(first..first + (0..rest.len()).find(is_end).unwrap_or(rest.len()))
}

/// The quoted text or the bare word at `start`.
pub(super) fn literal(text: &str, start: usize) -> Range<usize> {
    quoted(text, start).unwrap_or_else(|| unquoted(text, start))
}

/// Whether only blanks or a comment follow on this line, which may be inside a JSON string.
pub(super) fn ends_line(text: &str, at: usize) -> bool {
    let rest = &text[skip_blanks(text, at)..];
    rest.is_empty() || rest.starts_with(['\n', '\r', '#']) || rest.starts_with("\\n")
}

/// The line up to `at`, or the end of that if it is long.
pub(super) fn line_before(text: &str, at: usize) -> &str {
    let before = &text[text.ceil_char_boundary(at.saturating_sub(MAX_RUN))..at];
    before.rsplit('\n').next().unwrap_or(before)
}

/// The next word after blanks. It is empty if something else comes first.
pub(super) fn next_word(text: &str, at: usize) -> Range<usize> {
    let start = skip_blanks(text, at);
    start..run_end(text, start, is_word_byte)
}

pub(super) fn is_any(word: &str, known: &[&str]) -> bool {
    known.iter().any(|known| word.eq_ignore_ascii_case(known))
}
