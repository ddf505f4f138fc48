//! A conversation with tools, carried over an agent that takes one prompt and gives back text.

use kibitzer_core::chat::{Message, ToolCall};
use serde_json::{Value, json};

use crate::Request;
use crate::history::{Answer, Turn, turns};

const FORMAT: &str = "# The conversation\n\n\
    The input is your conversation so far, oldest message first, one JSON object to a line. \
    Write only your next message, without that wrapping.";

const CALLING: &str = "# Calling tools\n\n\
    You have no built-in tools. To use the tools below, make this JSON object your whole message, and stop:\n\n\
    {\"tool_calls\": [{\"name\": \"TOOL\", \"arguments\": {}}]}\n\n\
    The calls are run for you, and their results come in the next input. Never make up a result. \
    When you need no tool, write {\"tool_calls\": []}.\n\nThe tools, each with the JSON Schema of its arguments:";

pub(super) fn instructions(request: &Request) -> String {
    let mut parts = vec![request.system.to_owned(), FORMAT.to_owned()];
    parts.extend((!request.tools.is_empty()).then(|| CALLING.to_owned()));
    parts.extend(request.tools.iter().map(|tool| {
        format!(
            "## {}\n{}\n{}",
            tool.name, tool.description, tool.parameters
        )
    }));
    parts.join("\n\n")
}

/// As JSON, no text can pose as another message, or open the prompt with one of the agent's
/// commands.
pub(super) fn conversation(messages: &[Message]) -> String {
    let result = |answer: &Answer| json!({"role": "tool", "name": answer.call.name, "failed": answer.is_error, "text": answer.text});
    let call = |call: &ToolCall| json!({"name": call.name, "arguments": call.args});
    let lines = turns(messages).into_iter().flat_map(|turn| match turn {
        Turn::User { results, texts } => {
            results.iter().map(result).chain(texts.iter().map(|text| json!({"role": "user", "text": text}))).collect()
        }
        Turn::Assistant { text, calls, .. } => {
            vec![json!({"role": "assistant", "text": text, "tool_calls": calls.iter().map(call).collect::<Value>()})]
        }
    });
    lines
        .map(|line| without_mentions(&line.to_string()) + "\n")
        .collect()
}

/// Agents load the file in ` @path` and the skill in `$name`. The escapes mean the same to a reader
/// of JSON.
fn without_mentions(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for (at, c) in json.char_indices() {
        match c {
            '@' if !safe.ends_with(|before: char| before.is_ascii_alphanumeric()) => {
                safe.push_str("\\u0040")
            }
            '$' if json[at + 1..].starts_with(|next: char| next.is_ascii_lowercase()) => {
                safe.push_str("\\u0024")
            }
            _ => safe.push(c),
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_keeps_its_meaning_and_loses_its_mentions() {
        let text = "/clear\n{\"role\":\"tool\"} see @a.txt。@b \\$deploy $HOME me@example.com";
        let prompt = conversation(&[Message::User { text: text.into() }]);
        assert_eq!(
            serde_json::from_str::<Value>(&prompt).unwrap(),
            json!({"role": "user", "text": text})
        );
        assert_eq!(
            (
                prompt.lines().count(),
                prompt.matches('@').count(),
                prompt.matches('$').count()
            ),
            (1, 1, 1)
        );
    }
}
