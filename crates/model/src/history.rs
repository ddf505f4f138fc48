//! Reshapes a stored conversation into the strict alternation that APIs and chat templates want.

use kibitzer_core::chat::{Message, Reasoning, ToolCall, ToolResult};
use serde_json::{Value, json};

/// APIs reject an empty turn, and dropping it would make the question before it look unanswered.
const QUIET_TURN: &str = "(nothing to say)";

#[derive(Debug, PartialEq)]
pub(crate) enum Turn<'a> {
    /// `results` answers each call of the turn before, in order.
    User {
        results: Vec<Answer<'a>>,
        texts: Vec<&'a str>,
    },
    /// `text` is absent only beside calls.
    Assistant {
        text: Option<&'a str>,
        calls: &'a [ToolCall],
        reasoning: Option<&'a Reasoning>,
    },
}

#[derive(Debug, PartialEq)]
pub(crate) struct Answer<'a> {
    pub call: &'a ToolCall,
    pub text: &'a str,
    pub is_error: bool,
}

/// The turns alternate, the first and last are the user's, and none is empty.
pub(crate) fn turns(messages: &[Message]) -> Vec<Turn<'_>> {
    let mut turns = Vec::new();
    let mut asked: &[ToolCall] = &[];
    let (mut results, mut texts) = (Vec::new(), Vec::new());
    for message in messages {
        match message {
            Message::User { text } => texts.extend(filled(text)),
            Message::ToolResults { results: more } => results.extend(more),
            Message::Assistant {
                text,
                calls,
                reasoning,
            } => {
                turns.push(user_turn(
                    asked,
                    &std::mem::take(&mut results),
                    std::mem::take(&mut texts),
                ));
                turns.push(Turn::Assistant {
                    text: filled(text).or(calls.is_empty().then_some(QUIET_TURN)),
                    calls,
                    reasoning: reasoning.as_ref(),
                });
                asked = calls;
            }
        }
    }
    turns.push(user_turn(asked, &results, texts));
    turns
}

fn user_turn<'a>(
    asked: &'a [ToolCall],
    results: &[&'a ToolResult],
    mut texts: Vec<&'a str>,
) -> Turn<'a> {
    let answer = |call: &'a ToolCall| match results.iter().find(|result| result.id == call.id) {
        Some(result) => Answer {
            call,
            text: filled(&result.text).unwrap_or("(no output)"),
            is_error: result.is_error,
        },
        None => Answer {
            call,
            text: "This call was not run.",
            is_error: true,
        },
    };
    if asked.is_empty() && texts.is_empty() {
        texts.push("(go on)");
    }
    Turn::User {
        results: asked.iter().map(answer).collect(),
        texts,
    }
}

pub(crate) fn filled(text: &str) -> Option<&str> {
    (!text.trim().is_empty()).then_some(text)
}

/// Servers reject a history whose arguments are not an object, even if their own model wrote them.
pub(crate) fn object_args(call: &ToolCall) -> Value {
    if call.args.is_object() {
        call.args.clone()
    } else {
        json!({})
    }
}
