//! Tool calls that a model has written into its text: by agreement under a borrowed login, or
//! because its server does not parse them. None may pass for a quiet turn.

use kibitzer_core::chat::{ToolCall, ToolSpec};
use serde_json::Value;

use crate::json::{after_thinking, arguments, objects_in, string};
use crate::{Fault, ModelError};

/// What opens a call in the chat templates of common models.
const OPENERS: &[&str] = &[
    "\"tool_calls\"",
    "<tool_call>",
    "[TOOL_CALLS]",
    "<function=",
    "<invoke name=",
    "<|python_tag|>",
    "<|tool_call",
    "<｜tool▁call",
    "to=functions.",
    "```tool_code",
];

/// Moves the calls out of an answer. Only the first set counts: what follows it rests on results
/// that the model made up.
pub(crate) fn take(text: &mut String, tools: &[ToolSpec]) -> Result<Vec<ToolCall>, ModelError> {
    let mut found = objects_in(text)
        .into_iter()
        .filter_map(|(span, object)| Some((span, calls_in(&object)?)));
    let Some((first, mut calls)) = found.next() else {
        return if looks_like_a_call(after_thinking(text), tools) {
            Err(Fault::UnreadCall
                .because("The model wrote a tool call as text that cannot be read"))
        } else {
            Ok(Vec::new())
        };
    };
    let mut end = first.end;
    for (span, more) in found {
        if !is_wrapping(&text[end..span.start]) || text[span.clone()].contains("\"tool_calls\"") {
            break;
        }
        calls.extend(more);
        end = span.end;
    }
    let before = text[..first.start].trim_end();
    let wrappers = ["```json", "```", "[", "<tool_call>", "[TOOL_CALLS]"];
    let before = wrappers
        .iter()
        .fold(before, |text, wrapper| text.trim_end_matches(wrapper));
    *text = before.trim().to_owned();
    Ok(calls)
}

/// Whether only punctuation and tags stand between two calls.
fn is_wrapping(between: &str) -> bool {
    !between
        .replace("tool_call", "")
        .contains(char::is_alphanumeric)
}

fn looks_like_a_call(text: &str, tools: &[ToolSpec]) -> bool {
    let is_called = |ToolSpec { name, .. }: &ToolSpec| {
        let opens = |line: &str| {
            let rest = line
                .trim_start_matches([' ', '[', '`', '<'])
                .strip_prefix(name);
            rest.is_some_and(|rest| rest.starts_with(['(', '{', '>']))
        };
        text.lines().any(opens)
            || text
                .replace(' ', "")
                .contains(&format!("\"name\":\"{name}\""))
    };
    OPENERS.iter().any(|opener| text.contains(opener)) || tools.iter().any(is_called)
}

fn calls_in(object: &Value) -> Option<Vec<ToolCall>> {
    match object["tool_calls"].as_array() {
        Some(calls) => Some(calls.iter().map(call).collect()),
        None => {
            let written = function_in(object);
            (written["name"].is_string() && args_of(written).is_some()).then(|| vec![call(written)])
        }
    }
}

/// Models drift towards the form of the API that they were trained on.
fn function_in(written: &Value) -> &Value {
    written.get("function").unwrap_or(written)
}

fn call(written: &Value) -> ToolCall {
    let written = function_in(written);
    ToolCall {
        id: String::new(),
        name: string(&written["name"]),
        args: arguments(args_of(written).unwrap_or(&Value::Null)),
    }
}

fn args_of(call: &Value) -> Option<&Value> {
    ["arguments", "args", "input", "parameters"]
        .iter()
        .find_map(|key| call.get(key))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn names_and_args(text: &str) -> Result<Vec<(String, Value)>, ModelError> {
        let read = ToolSpec {
            name: "read".into(),
            description: String::new(),
            parameters: Value::Null,
        };
        let calls = take(&mut text.to_owned(), &[read])?;
        Ok(calls
            .into_iter()
            .map(|call| (call.name, call.args))
            .collect())
    }

    #[test]
    fn calls_are_read_in_the_forms_that_models_write() {
        let answers = [
            r#"{"tool_calls": [{"name": "read", "arguments": {"path": "a"}}]}"#,
            r#"{"name": "read", "input": {"path": "a"}}"#,
            r#"<|python_tag|>{"name": "read", "parameters": {"path": "a"}}"#,
            r#"[TOOL_CALLS][{"name": "read", "arguments": {"path": "a"}}]"#,
            r#"{"tool_calls": [{"function": {"name": "read", "arguments": "{\"path\": \"a\"}"}}]}"#,
            r#"{"a": 1} {"tool_calls": [{"name": "read", "args": {"path": "a"}}]} {"tool_calls": [{"name": "later"}]}"#,
            r#"{"name": "read", "args": {"path": "a"}} It says so. {"name": "later", "args": {}}"#,
        ];
        for answer in answers {
            let expected = [("read".to_owned(), json!({"path": "a"}))];
            assert_eq!(names_and_args(answer).unwrap(), expected, "{answer}");
        }
        let two = "<tool_call>\n{\"name\": \"read\", \"arguments\": {}}\n</tool_call>\n".repeat(2);
        assert_eq!(names_and_args(&two).unwrap().len(), 2);
    }

    #[test]
    fn broken_calls_do_not_pass_for_a_quiet_turn() {
        let mut quiet = "All is well.\n```json\n{\"tool_calls\": []}\n```".to_owned();
        assert_eq!(
            (take(&mut quiet, &[]).unwrap(), quiet.as_str()),
            (vec![], "All is well.")
        );
        for quiet in [
            "Nothing to add.",
            "No need to read (yet).",
            "<think>read(a)?</think>",
        ] {
            assert_eq!(names_and_args(quiet).unwrap(), [], "{quiet}");
        }
        for broken in [
            r#"{"tool_calls": [{"name": "rea"#,
            r#"{"name": "read", "arguments": {"path": "a"#,
            "<function=read><parameter=path>a</parameter></function>",
            "[read(path=\"a\")]",
            "<read><path>a</path></read>",
        ] {
            assert_eq!(
                names_and_args(broken).unwrap_err().fault,
                Fault::UnreadCall,
                "{broken}"
            );
        }
    }
}
