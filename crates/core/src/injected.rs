//! Removes what memory tools have put into a conversation, so that a memory never feeds on itself.

use std::borrow::Cow;

/// Wraps every aside, so that it is never mistaken for the user's words.
pub const ASIDE_TAG: &str = "kibitzer-aside";

/// What editors put around a prompt.
const EDITOR_TAGS: &[&str] = &["ide_opened_file", "ide_selection", "ide_diagnostics"];
/// In Codex, the user's words follow this.
const AFTER_EDITOR: &str = "## My request for Codex:";
pub(crate) const TAGS: &[&str] = &[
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
    without(text, TAGS)
}

/// A prompt without what an editor has added to it.
pub fn typed(text: &str) -> Cow<'_, str> {
    without(
        text.split_once(AFTER_EDITOR)
            .map_or(text, |(_, request)| request.trim_start()),
        EDITOR_TAGS,
    )
}

fn without<'a>(text: &'a str, tags: &[&str]) -> Cow<'a, str> {
    let mut kept = String::new();
    let mut copied = 0;
    // Remembering which closing tags are absent keeps a text full of opening tags linear.
    let mut unclosed = vec![false; tags.len()];
    for start in memchr::memchr_iter(b'<', text.as_bytes()) {
        let Some(tag) =
            opening_tag(&text[start + 1..], tags).filter(|&tag| start >= copied && !unclosed[tag])
        else {
            continue;
        };
        let closing = format!("</{}>", tags[tag]);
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

fn opening_tag(text: &str, tags: &[&str]) -> Option<usize> {
    tags.iter().position(|tag| {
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
