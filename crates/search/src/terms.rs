//! Turns text in any script into the terms that are indexed and looked up.

use std::borrow::Cow;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Longer words are hashes and encoded data. Their start is enough to find them.
const MAX_TERM_BYTES: usize = 64;

/// Sorted. They are rare in a small store, and would pass for evidence there.
const STOP_WORDS: &[&str] = &[
    "a", "an", "and", "are", "as", "at", "be", "but", "by", "can", "could", "did", "do", "does",
    "for", "from", "had", "has", "have", "how", "i", "if", "in", "into", "is", "it", "its", "let",
    "ll", "me", "my", "no", "not", "of", "on", "or", "our", "s", "should", "so", "such", "t",
    "that", "the", "their", "then", "there", "these", "they", "this", "to", "was", "we", "what",
    "when", "which", "why", "will", "with", "would", "you", "your",
];

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Separator,
    Spaced,
    /// A script in which spaces do not mark off words: Thai, Lao, Myanmar, Khmer, Chinese, Japanese
    /// and Korean.
    Unspaced,
}

fn class(c: char) -> Class {
    if !c.is_alphanumeric() && (c.is_ascii() || !is_combining_mark(c)) {
        return Class::Separator;
    }
    match u32::from(c) {
        0x0e00..=0x0eff | 0x1000..=0x109f | 0x1100..=0x11ff | 0x1780..=0x17ff => Class::Unspaced,
        0x3005..=0x31ff
        | 0x3400..=0x9fff
        | 0xac00..=0xd7ff
        | 0xf900..=0xfaff
        | 0x20000..=0x3ffff => Class::Unspaced,
        _ => Class::Spaced,
    }
}

/// The terms of `text` in order, with repeats. None holds white space or ASCII punctuation.
pub fn terms(text: &str) -> Vec<String> {
    let text = fold(text);
    let mut terms = Vec::new();
    let mut rest = text.as_ref();
    while let Some(kind) = rest.chars().next().map(class) {
        let (run, after) = rest.split_at(rest.find(|c| class(c) != kind).unwrap_or(rest.len()));
        match kind {
            Class::Separator => {}
            Class::Spaced => push_identifier(run, &mut terms),
            Class::Unspaced => push_pairs(run, &mut terms),
        }
        rest = after;
    }
    terms
}

/// One spelling for full-width, ligated and accented forms.
fn fold(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    text.nfkd()
        .filter(|c| !matches!(c, '\u{300}'..='\u{36f}' | '\u{fe00}'..='\u{fe0f}'))
        .nfc()
        .collect()
}

/// A camel-case name counts both in parts and whole, so that `github` finds `GitHub`.
fn push_identifier(run: &str, terms: &mut Vec<String>) {
    let mut start = 0;
    let mut previous = ' ';
    for (at, c) in run.char_indices() {
        let begins_part = c.is_uppercase() && at > 0 && {
            let after = &run[at + c.len_utf8()..];
            !previous.is_uppercase() || (after.starts_with(char::is_lowercase) && after != "s")
        };
        if begins_part {
            push_word(&run[start..at], terms);
            start = at;
        }
        previous = c;
    }
    if start > 0 {
        push_word(&run[start..], terms);
    }
    push_word(run, terms);
}

fn push_word(word: &str, terms: &mut Vec<String>) {
    let word = kibitzer_core::text::head(word, MAX_TERM_BYTES).to_lowercase();
    if STOP_WORDS.binary_search(&word.as_str()).is_err() {
        terms.push(Stemmer::create(Algorithm::English).stem(&word).into_owned());
    }
}

fn push_pairs(run: &str, terms: &mut Vec<String>) {
    let characters: Vec<char> = run.chars().collect();
    terms.extend(
        characters
            .windows(characters.len().min(2))
            .map(String::from_iter),
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stop_words_are_sorted() {
        assert!(STOP_WORDS.is_sorted());
    }

    #[test]
    fn identifiers_and_paths_are_split_and_stemmed() {
        assert_eq!(
            terms("src/the_running-tests.rs"),
            ["src", "run", "test", "rs"]
        );
        assert_eq!(
            terms("getHTTPPort URLs"),
            ["get", "http", "port", "gethttpport", "url"]
        );
    }

    #[test]
    fn unspaced_scripts_become_pairs() {
        assert_eq!(terms("数据库API、字"), ["数据", "据库", "api", "字"]);
        assert_eq!(terms("배포를"), ["배포", "포를"]);
    }

    #[test]
    fn spellings_of_one_word_meet() {
        assert_eq!(terms("Café ＡＰＩ ﾃﾞｰﾀ"), terms("cafe\u{301} api データ"));
        assert_eq!(terms("ПРИВЕТ हिन्दी"), ["привет", "हिन्दी"]);
    }
}
