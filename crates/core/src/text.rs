//! Cutting, cleaning and escaping text.

use std::borrow::Cow;

use serde_json::Value;

/// Control and direction characters can repaint a terminal or hide words from a reader.
fn is_unsafe(c: char) -> bool {
    let direction = matches!(c, '\u{061c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let invisible = matches!(c, '\u{feff}' | '\u{e0000}'..='\u{e007f}');
    direction || invisible || (c.is_control() && c != '\n' && c != '\t')
}

/// The text without characters that are unsafe to show. Line feeds and tabs stay.
pub fn printable(text: &str) -> String {
    text.chars().filter(|&c| !is_unsafe(c)).collect()
}

/// The text without the codes that colour it in a terminal.
pub fn without_colours(text: &str) -> Cow<'_, str> {
    if text.contains("\u{1b}[") {
        anstream::adapter::strip_str(text).to_string().into()
    } else {
        text.into()
    }
}

/// Printable text with each run of white space as one space.
pub fn one_line(text: &str) -> String {
    let words: Vec<String> = text
        .split_whitespace()
        .map(printable)
        .filter(|word| !word.is_empty())
        .collect();
    words.join(" ")
}

/// At most `limit` characters, the last being `…` if any were lost.
pub fn cut(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    text.chars()
        .take(limit.saturating_sub(1))
        .chain((limit > 0).then_some('…'))
        .collect()
}

/// The longest start of `text` within `bytes`.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

pub fn escape_markup(text: &str) -> String {
    printable(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}

/// Escapes only what could open or close an element. A `<` straight after a word, as in `Vec<T>`,
/// opens none.
pub fn escape_tags(text: &str) -> String {
    let text = printable(text);
    let opens = |at: usize| {
        let (before, after) = (&text[..at], &text[at + 1..]);
        after.starts_with('/')
            || (after.starts_with(char::is_lowercase) && !before.ends_with(char::is_alphanumeric))
    };
    text.char_indices()
        .map(|(at, c)| {
            if c == '<' && opens(at) {
                "&lt;"
            } else {
                &text[at..at + c.len_utf8()]
            }
        })
        .collect()
}

pub fn escape_attribute(text: &str) -> String {
    escape_markup(&one_line(text)).replace('"', "&quot;")
}

/// Passes every string in a JSON value through `change`.
pub fn map_strings(value: &mut Value, change: &impl Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| map_strings(item, change)),
        Value::Object(fields) => fields
            .values_mut()
            .for_each(|field| map_strings(field, change)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

/// A text, a number or a flag, as text.
pub fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

/// A quick hash that is the same in every release, since it is stored.
pub fn fingerprint(text: &str) -> u64 {
    text.trim().bytes().fold(0, |sum, byte| {
        (sum ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

/// How much of each text a trigger sees.
pub const TEXT_LIMIT: usize = 64 * 1024;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cut_counts_characters_and_marks_a_loss() {
        assert_eq!(cut("héllo", 5), "héllo");
        assert_eq!(cut("héllo", 4), "hél…");
        assert_eq!(cut("héllo", 0), "");
    }

    #[test]
    fn colours_go_and_their_text_stays() {
        assert_eq!(
            without_colours("\u{1b}[1;31merror\u{1b}[0m\u{1b}[K: 3m"),
            "error: 3m"
        );
    }

    #[test]
    fn escape_codes_and_direction_marks_go() {
        assert_eq!(one_line("a\u{1b}[31m\r\n b\u{202e}c \u{7}"), "a[31m bc");
        assert_eq!(
            escape_attribute("<a href=\"x\">\n&"),
            "&lt;a href=&quot;x&quot;&gt; &amp;"
        );
    }
}
