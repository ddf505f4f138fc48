//! A model's answer, and the rules for accepting one from any provider.

use kibitzer_core::chat::{Message, Reasoning, ToolCall, Usage, estimate_tokens};

use crate::truncation::{estimate_calls, estimate_input};
use crate::{Fault, ModelError, Request, truncation, written_calls};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// To be stored with the turn, unchanged.
    pub reasoning: Option<Reasoning>,
    pub usage: Usage,
}

/// Why the model stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stop {
    Done,
    TokenLimit,
    ContextFull,
    Refusal,
}

impl Reply {
    /// An answer that stopped early is an error, so that it never passes for a quiet turn.
    /// At the token limit the calls before the last are whole, and are kept.
    pub(crate) fn accept(mut self, stop: Stop, request: &Request) -> Result<Self, ModelError> {
        truncation::check(request, self.usage).map_err(|error| error.with_usage(self.usage))?;
        if self.usage.context() == 0 {
            let output = estimate_tokens(&self.text) + estimate_calls(&self.calls);
            self.usage = Usage {
                output,
                ..estimate_input(request)
            };
        }
        let fail = |fault, cause| Err(ModelError::new(fault, cause).with_usage(self.usage));
        match stop {
            Stop::Done => {}
            Stop::TokenLimit if self.calls.len() > 1 => self.calls.truncate(self.calls.len() - 1),
            Stop::TokenLimit => {
                return fail(
                    Fault::CutOff,
                    "The model's answer was cut off at the token limit",
                );
            }
            Stop::ContextFull => {
                return fail(
                    Fault::ContextOverflow,
                    "The model's context filled up as it answered",
                );
            }
            Stop::Refusal => return fail(Fault::Refusal, "The model refused to answer"),
        }
        if self.calls.is_empty() && !request.tools.is_empty() {
            self.calls = written_calls::take(&mut self.text, request.tools)
                .map_err(|error| error.with_usage(self.usage))?;
        }
        self.name_calls(request.messages);
        Ok(self)
    }

    /// Some servers send no call ids, or the same one each time, and results are matched by id.
    fn name_calls(&mut self, history: &[Message]) {
        let earlier = history.iter().flat_map(|message| match message {
            Message::Assistant { calls, .. } => calls.as_slice(),
            _ => &[],
        });
        let mut taken: std::collections::HashSet<String> =
            earlier.map(|call| call.id.clone()).collect();
        let mut number = taken.len();
        for call in &mut self.calls {
            while call.id.is_empty() || !taken.insert(call.id.clone()) {
                number += 1;
                call.id = format!("call{number:05}");
            }
        }
    }
}
