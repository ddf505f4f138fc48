//! Reading JSON that a model or a loosely compatible server wrote.

use std::ops::Range;

use serde_json::{Value, json};

/// The longest whole JSON object in `text`, whatever prose, code fence or `<think>` block surrounds
/// it. A part of a broken or cut-off object is never returned in its place.
pub fn json_in(text: &str) -> Option<Value> {
    objects_in(text)
        .into_iter()
        .max_by_key(|(span, _)| span.len())
        .map(|(_, object)| object)
}

/// Each outermost object, and where it stands.
pub(crate) fn objects_in(text: &str) -> Vec<(Range<usize>, Value)> {
    let mut at = text.len() - after_thinking(text).len();
    let mut objects = Vec::new();
    while let Some(start) = text[at..].find('{').map(|offset| at + offset) {
        at = start + 1;
        if text[at..].trim_start().starts_with(['"', '}']) {
            at = start + balanced_length(&text[start..]);
            objects.extend(
                serde_json::from_str(&text[start..at])
                    .ok()
                    .map(|object| (start..at, object)),
            );
        }
    }
    objects
}

/// The answer that follows a `<think>` block, or all of a text without one.
pub(crate) fn after_thinking(text: &str) -> &str {
    if text.trim_start().starts_with("<think>") {
        text.split_once("</think>").map_or("", |(_, answer)| answer)
    } else {
        text
    }
}

/// Up to the brace that closes the first one, or else everything.
fn balanced_length(text: &str) -> usize {
    let (mut depth, mut quoted, mut escaped) = (0_usize, false, false);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = quoted,
            b'"' => quoted = !quoted,
            b'{' if !quoted => depth += 1,
            b'}' if !quoted && depth == 1 => return at + 1,
            b'}' if !quoted => depth -= 1,
            _ => {}
        }
    }
    text.len()
}

/// Tool arguments, sent as an object or as text. Text that is not JSON stays a string, for the tool
/// to reject.
pub(crate) fn arguments(sent: &Value) -> Value {
    match sent {
        Value::Null => json!({}),
        Value::String(text) if text.trim().is_empty() => json!({}),
        Value::String(text) => serde_json::from_str(text).unwrap_or_else(|_| sent.clone()),
        _ => sent.clone(),
    }
}

pub(crate) fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

pub(crate) fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

/// The members of a list of content blocks that have this `type`.
pub(crate) fn blocks<'a>(content: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    content
        .as_array()
        .into_iter()
        .flatten()
        .filter(move |block| block["type"] == kind)
}

/// The text of content that is a string or a list of blocks.
pub(crate) fn content_text(content: &Value) -> String {
    content
        .as_str()
        .into_iter()
        .chain(blocks(content, "text").filter_map(|block| block["text"].as_str()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_object_is_found_among_other_text() {
        let object = r#"{"hint": "a } and a \" and \\", "in": [{"é": 1}]}"#;
        let wrappings = [
            "@",
            "Here it is:\n```json\n@\n```\nDone.",
            "For ${HOME} and fn main() { and {} use @ or {\"a\": 1}.",
            "{\"broken\": } then @",
            "<think>{\"a draft that is much longer than the answer\": \"so that it would win\"}</think>@",
        ];
        for wrapping in wrappings {
            assert_eq!(
                json_in(&wrapping.replace('@', object)),
                serde_json::from_str(object).ok(),
                "{wrapping}"
            );
        }
    }

    #[test]
    fn no_fragment_stands_in_for_the_whole() {
        let deep = "{\"a\":".repeat(50_000);
        for text in [
            "",
            "no",
            "{",
            r#"{"a": [{"b": 1}, {"c"#,
            r#"{"a": oops, "b": {"c": 1}}"#,
            "<think>{}",
            &deep,
        ] {
            assert_eq!(json_in(text), None, "{text}");
        }
    }
}
