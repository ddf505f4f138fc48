//! A conversation with tools, carried over an agent that takes one prompt and gives back text.

use kibitzer_core::chat::{Message, ToolCall};
use serde_json::{Value, json};

use crate::history::{Answer, Turn, turns};
use crate::json::{arguments, objects_in, string};
use crate::{Fault, ModelError, Request};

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
        Turn::Assistant { text, calls } => {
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

/// Moves the calls out of an answer. Only the first set counts: what follows it rests on results
/// that the model made up.
pub(super) fn take_calls(text: &mut String) -> Result<Vec<ToolCall>, ModelError> {
    let found = objects_in(text)
        .into_iter()
        .find_map(|(span, object)| Some((span.start, calls_in(&object)?)));
    match found {
        Some((start, calls)) => {
            *text = text[..start]
                .trim_end()
                .trim_end_matches("```json")
                .trim_end_matches("```")
                .trim()
                .to_owned();
            Ok(calls)
        }
        None if text.contains("\"tool_calls\"") => {
            Err(Fault::Malformed.because("The model's tool calls are not valid JSON"))
        }
        None => Ok(Vec::new()),
    }
}

fn calls_in(object: &Value) -> Option<Vec<ToolCall>> {
    match object["tool_calls"].as_array() {
        Some(calls) => Some(calls.iter().map(call).collect()),
        None => {
            (object["name"].is_string() && args_of(object).is_some()).then(|| vec![call(object)])
        }
    }
}

/// Models drift towards the form of the API that they were trained on.
fn call(written: &Value) -> ToolCall {
    let written = written.get("function").unwrap_or(written);
    let args = arguments(args_of(written).unwrap_or(&Value::Null));
    ToolCall {
        id: String::new(),
        name: string(&written["name"]),
        args,
    }
}

fn args_of(call: &Value) -> Option<&Value> {
    ["arguments", "args", "input"]
        .iter()
        .find_map(|key| call.get(key))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names_and_args(text: &str) -> Result<Vec<(String, Value)>, ModelError> {
        Ok(take_calls(&mut text.to_owned())?
            .into_iter()
            .map(|call| (call.name, call.args))
            .collect())
    }

    #[test]
    fn calls_are_read_in_the_forms_that_models_write() {
        let answers = [
            r#"{"tool_calls": [{"name": "read", "arguments": {"path": "a"}}]}"#,
            r#"{"name": "read", "input": {"path": "a"}}"#,
            r#"{"tool_calls": [{"function": {"name": "read", "arguments": "{\"path\": \"a\"}"}}]}"#,
            r#"{"a": 1} {"tool_calls": [{"name": "read", "args": {"path": "a"}}]} {"tool_calls": [{"name": "later"}]}"#,
        ];
        for answer in answers {
            assert_eq!(
                names_and_args(answer).unwrap(),
                [("read".to_owned(), json!({"path": "a"}))],
                "{answer}"
            );
        }
    }

    #[test]
    fn broken_calls_do_not_pass_for_a_quiet_turn() {
        let mut quiet = "All is well.\n```json\n{\"tool_calls\": []}\n```".to_owned();
        assert_eq!(
            (take_calls(&mut quiet).unwrap(), quiet.as_str()),
            (vec![], "All is well.")
        );
        assert_eq!(names_and_args("Nothing to add.").unwrap(), []);
        assert_eq!(
            names_and_args(r#"{"tool_calls": [{"name": "rea"#)
                .unwrap_err()
                .fault,
            Fault::Malformed
        );
    }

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
