//! Secrets in HTTP headers, however the header is quoted.

use std::ops::Range;

use super::name::ends_with;
use super::rule::Rule;
use super::span::{
    Secret, is_any, is_unquoted, is_word_byte, long_run_end, run_end, skip_blanks, skip_quote,
};
use super::value;

/// Where the header's value starts, if a colon or an equals sign follows its name.
fn value_start(text: &str, name_end: usize) -> Option<usize> {
    let closed = run_end(text, skip_quote(text, name_end), |byte| byte == b']');
    let operator = skip_blanks(text, closed);
    let end = run_end(text, operator, |byte| b":=>,".contains(&byte));
    (end > operator).then(|| skip_quote(text, skip_blanks(text, end)))
}

pub(super) fn authorization(text: &str, word: &Range<usize>) -> Option<Secret> {
    let name = &text[word.clone()];
    let after_scheme =
        |end| credentials(text, skip_blanks(text, end)).filter(|it| it.span.start > end);
    if name.eq_ignore_ascii_case("bearer") {
        return after_scheme(word.end);
    }
    if !ends_with(name, "authorization") {
        return None;
    }
    let start = value_start(text, word.end)?;
    after_scheme(run_end(text, start, is_word_byte)).or_else(|| {
        credentials(text, start).filter(|it| value::is_generated(&text[it.span.clone()]))
    })
}

fn credentials(text: &str, start: usize) -> Option<Secret> {
    let end = run_end(text, start, |byte| {
        is_word_byte(byte) || b".+/=~:|%".contains(&byte)
    });
    let token = text[start..end].trim_end_matches(['.', ':']);
    let has_digit = token.contains(|c: char| c.is_ascii_digit() || c == '=');
    let is_random = (token.len() >= 20 && !token.contains(['-', '/']))
        || (token.len() >= 8 && has_digit)
        || value::is_generated(token);
    let is_sure = value::is_generated(token) || token.ends_with('=');
    (is_random && !value::is_placeholder(token))
        .then(|| Secret::new(Rule::Authorization, start..start + token.len(), is_sure))
}

/// Adds the cookies of the header that `word` names. Returns how far it has read.
pub(super) fn cookies(text: &str, word: &Range<usize>, found: &mut Vec<Secret>) -> usize {
    if !is_any(&text[word.clone()], &["cookie", "set-cookie"]) {
        return word.end;
    }
    value_start(text, word.end).map_or(word.end, |start| cookie_list(text, start, found))
}

/// Adds the values in `a=1; b=2` that are more than a preference. Returns where the list ends.
pub(super) fn cookie_list(text: &str, mut at: usize, found: &mut Vec<Secret>) -> usize {
    loop {
        let name_end = run_end(text, at, |byte| is_word_byte(byte) || byte == b'.');
        if !text[name_end..].starts_with('=') {
            return at;
        }
        let start = name_end + 1;
        let end = long_run_end(text, start, |byte| is_unquoted(byte) && byte != b';');
        let cookie = &text[start..end];
        let is_attribute = is_any(
            &text[at..name_end],
            &["path", "domain", "expires", "max-age"],
        );
        if cookie.len() >= 8 && !is_attribute && !value::is_placeholder(cookie) {
            let is_sure = cookie.len() >= 16 && value::is_generated(cookie);
            found.push(Secret::new(Rule::Cookie, start..end, is_sure));
        }
        if !text[end..].starts_with(';') {
            return end;
        }
        at = skip_blanks(text, end + 1);
    }
}
