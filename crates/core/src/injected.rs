//! Removes what memory tools have put into a conversation, so that a memory never feeds on itself.

use std::borrow::Cow;

use crate::reply::ASIDE_TAG;

const TAGS: [&str; 9] = [
    "recalled-memory",
    ASIDE_TAG,
    "memory_notice",
    "memories",
    "mental_models",
    "hindsight_memories",
    "relevant_memories",
    "system-reminder",
    "hook_context",
];

/// The text without injected blocks. A tag that is never closed is someone's prose, and stays.
pub fn strip(text: &str) -> Cow<'_, str> {
    let mut kept = String::new();
    let mut copied = 0;
    // Remembering which closing tags are absent keeps a text full of opening tags linear.
    let mut unclosed = [false; TAGS.len()];
    for start in memchr::memchr_iter(b'<', text.as_bytes()) {
        let Some(tag) =
            opening_tag(&text[start + 1..]).filter(|&tag| start >= copied && !unclosed[tag])
        else {
            continue;
        };
        let closing = format!("</{}>", TAGS[tag]);
        match text[start..].find(&closing) {
            Some(length) => {
                kept.push_str(&text[copied..start]);
                copied = start + length + closing.len();
            }
            None => unclosed[tag] = true,
        }
    }
    if copied == 0 {
        return text.into();
    }
    kept.push_str(&text[copied..]);
    kept.trim().to_owned().into()
}

fn opening_tag(text: &str) -> Option<usize> {
    TAGS.iter().position(|tag| {
        text.strip_prefix(tag)
            .is_some_and(|rest| rest.starts_with(['>', ' ', '\n']))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_tools_block_goes_and_the_rest_stays() {
        for tag in TAGS {
            assert_eq!(
                strip(&format!(
                    "a <{tag} source=\"x\">\nsaid\n</{tag}>b<{tag}>c</{tag}>"
                )),
                "a b"
            );
        }
        assert_eq!(
            strip("<hook_context><recalled-memory>x</recalled-memory></hook_context>ok"),
            "ok"
        );
    }

    #[test]
    fn prose_about_a_tag_stays() {
        for text in [
            "what is a <system-reminder> for?",
            "Vec<memories_t> </memories>",
            "a < b",
        ] {
            assert_eq!(strip(text), text);
        }
    }
}
