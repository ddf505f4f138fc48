//! A secret's name and its value with no operator between them: in a pair of fields, a directive,
//! SQL, a sentence or a call.

use std::ops::Range;

use super::name::{Named, ends_with};
use super::rule::Rule;
use super::span::{
    Secret, ends_line, is_any, line_before, literal, next_word, quoted, run_end, skip_blanks,
    skip_quote,
};
use super::value;

/// Calls that take a user's name and then a password.
const LOGINS: &[&str] = &["auth", "login", "credential", "credentials", "authenticate"];
/// The words that bring in the value in a sentence, and how many others may come before one.
const LINKS: &[&str] = &["is", "was", "to", "now", "be"];
const WORDS_BEFORE_LINK: usize = 5;

pub(super) fn after_word(text: &str, word: &Range<usize>, named: Option<Named>) -> Option<Secret> {
    let name = &text[word.clone()];
    if name.eq_ignore_ascii_case("identified") {
        return identified_by(text, word.end);
    }
    if text[word.end..].starts_with(['(', '=']) && LOGINS.iter().any(|end| ends_with(name, end)) {
        return login_call(text, word.end);
    }
    let named = named?;
    pair(text, word, named)
        .or_else(|| sql(text, word))
        .or_else(|| directive(text, word, named))
        .or_else(|| sentence(text, word.end, named))
}

/// `name: X` and then `value: …`, as in Kubernetes, ECS and XML; or `("X", "…")`, as in `define`.
fn pair(text: &str, word: &Range<usize>, named: Named) -> Option<Secret> {
    let closed = skip_quote(text, word.end);
    let next = run_end(text, closed, |byte| {
        byte.is_ascii_whitespace() || byte == b','
    });
    let field = next_word(text, skip_quote(text, next));
    let is_argument = closed > word.end && text[closed..next].contains(',');
    let span = if next > closed && ends_with(&text[field.clone()], "value") {
        let operator = skip_blanks(text, skip_quote(text, field.end));
        text[operator..].strip_prefix([':', '='])?;
        literal(text, skip_blanks(text, operator + 1))
    } else if is_argument
        && text[..word.start]
            .trim_end_matches(['"', '\''])
            .ends_with(['(', ' ', '.'])
    {
        // A list of names looks the same, but goes on or holds more names.
        quoted(text, next).filter(|span| {
            text[skip_blanks(text, skip_quote(text, span.end))..].starts_with(')')
                && (value::is_chosen(&text[span.clone()]) || value::is_upper(&text[word.clone()]))
        })?
    } else {
        return None;
    };
    let secret = value::argument(Rule::NameAndValue, text, span)?;
    let is_sure = secret.is_sure && value::is_sure(&text[secret.span.clone()], named);
    (named != Named::Perhaps || is_sure).then_some(Secret { is_sure, ..secret })
}

/// `PASSWORD '…'` and `PASSWORD('…')`. The second is also how a builder sets one.
fn sql(text: &str, word: &Range<usize>) -> Option<Secret> {
    if !ends_with(&text[word.clone()], "password") {
        return None;
    }
    let start = run_end(text, word.end, |byte| byte == b' ' || byte == b'(');
    let span = quoted(text, start).filter(|_| start > word.end)?;
    // The quote may be one that closes.
    if text[span.clone()].starts_with([' ', ',', ')', ';']) {
        return None;
    }
    value::argument(Rule::Sql, text, span)
}

/// `IDENTIFIED [WITH plugin] BY '…'`. Oracle takes no quotes.
fn identified_by(text: &str, mut at: usize) -> Option<Secret> {
    for _ in 0..3 {
        let word = next_word(text, at);
        at = word.end;
        if is_any(&text[word.clone()], &["by"]) {
            let start = skip_blanks(text, at);
            let span = literal(text, start);
            let is_sql = &text[word] == "BY" || text[start..].starts_with('\'');
            return value::argument(Rule::Sql, text, span).filter(|_| is_sql);
        }
    }
    None
}

/// `name value`, as in a Dockerfile, `.netrc`, `redis.conf` and `config set`.
fn directive(text: &str, word: &Range<usize>, named: Named) -> Option<Secret> {
    let start = skip_blanks(text, word.end);
    if start == word.end || named == Named::Perhaps {
        return None;
    }
    let secret = value::argument(Rule::Directive, text, literal(text, start))?;
    let (name, value) = (&text[word.clone()], &text[secret.span.clone()]);
    if value.contains(['(', '=', '[', '<']) && !value::looks_random(value) {
        return None;
    }
    let before = line_before(text, word.start);
    let previous = before.split_whitespace().rev().take(2).collect::<Vec<_>>();
    let is_set = match previous[..] {
        [] => name.len() > "password".len(),
        ["ENV" | "set" | "setx" | "setenv", ..] => name.contains(['_', '-']),
        [_, "login"] => true,
        _ => false,
    };
    let is_last = ends_line(text, skip_quote(text, secret.span.end));
    let is_sure = is_credential(value, named);
    let may_be = is_sure || (is_last && (is_set || (named.is_password() && secret.is_sure)));
    may_be.then_some(Secret {
        is_sure: is_sure || (is_set && value::is_sure(value, named)),
        ..secret
    })
}

/// "the password for staging is …", "set the token to …".
fn sentence(text: &str, mut at: usize, named: Named) -> Option<Secret> {
    for _ in 0..=WORDS_BEFORE_LINK {
        let word = Some(next_word(text, at)).filter(|word| !word.is_empty())?;
        at = word.end;
        if !is_any(&text[word], LINKS) && !text[at..].starts_with(": ") {
            continue;
        }
        let start = run_end(text, at, |byte| b" :`*".contains(&byte));
        let span = literal(text, start);
        let value = text[span.clone()].trim_end_matches('*');
        let is_marked = span.start > start || text[..start].ends_with('`');
        let may_be = match named {
            Named::Password => value::is_chosen(value) || is_marked,
            _ => is_credential(value, named),
        };
        if may_be {
            let is_sure = is_credential(value, named) && named != Named::Perhaps;
            let secret =
                value::argument(Rule::Sentence, text, span.start..span.start + value.len());
            return secret.map(|secret| Secret { is_sure, ..secret });
        }
    }
    None
}

/// Among other words, only a value that is spelt like no term of art can be told for a secret.
fn is_credential(value: &str, named: Named) -> bool {
    let least = if named == Named::Password { 8 } else { 16 };
    let is_term = value::is_identifier(value) && !value::is_generated(value);
    value.len() >= least && !is_term && !value.contains('(') && value::is_sure(value, named)
}

/// `login("name", "…")` and `auth=("name", "…")`.
fn login_call(text: &str, name_end: usize) -> Option<Secret> {
    let user = quoted(text, run_end(text, name_end, |byte| b"=(".contains(&byte)))?;
    let comma = skip_quote(text, user.end);
    text[comma..].strip_prefix(',')?;
    let password = quoted(text, skip_blanks(text, comma + 1))?;
    value::argument(Rule::LoginCall, text, password)
}
