//! Notices that a server has cut a request short without saying so, as Ollama does when its context
//! is too small. The only sign is that it counts fewer tokens than the text can have.

use kibitzer_core::chat::{Message, ToolCall, Usage, estimate_tokens};

use crate::{Fault, ModelError, Request};

/// Ollama keeps at least half of its default context of 4,096. A lower count is from a server that
/// leaves out what it had cached.
const LEAST_KEPT: u64 = 2000;

pub(crate) fn check(request: &Request, usage: Usage) -> Result<(), ModelError> {
    let read = usage.input.saturating_add(usage.cache_read);
    let estimate = estimate_input(request).input;
    if read < LEAST_KEPT || read >= fewest_tokens(request).min(estimate) * 9 / 10 {
        return Ok(());
    }
    Err(Fault::ContextOverflow.because(format!(
        "The server read only {read} of about {estimate} tokens, so it cuts long requests short"
    )))
}

/// Tokenizers split at every word, whatever its language, and at the marks that end one.
fn fewest_tokens(request: &Request) -> u64 {
    let is_mark = |c: char| c.is_ascii_punctuation();
    let in_word = |word: &str| {
        word.split(is_mark).filter(|part| !part.is_empty()).count()
            + usize::from(word.ends_with(is_mark))
    };
    let in_text = |text: &str| text.split_whitespace().map(in_word).sum::<usize>();
    let messages = request.messages.iter().map(|message| match message {
        Message::User { text } | Message::Assistant { text, .. } => in_text(text),
        Message::ToolResults { results } => {
            results.iter().map(|result| in_text(&result.text)).sum()
        }
    });
    (in_text(request.system) + messages.sum::<usize>()) as u64
}

pub(crate) fn estimate_input(request: &Request) -> Usage {
    let tools = request
        .tools
        .iter()
        .map(|tool| estimate_tokens(&format!("{}{}", tool.description, tool.parameters)));
    let messages = request.messages.iter().map(|message| match message {
        Message::User { text } => estimate_tokens(text),
        Message::Assistant { text, calls, .. } => estimate_tokens(text) + estimate_calls(calls),
        Message::ToolResults { results } => results
            .iter()
            .map(|result| estimate_tokens(&result.text))
            .sum(),
    });
    Usage {
        input: estimate_tokens(request.system) + tools.chain(messages).sum::<u64>(),
        ..Usage::default()
    }
}

pub(crate) fn estimate_calls(calls: &[ToolCall]) -> u64 {
    calls
        .iter()
        .map(|call| estimate_tokens(&format!("{}{}", call.name, call.args)))
        .sum()
}
