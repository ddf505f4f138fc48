//! One wake: requests and tool calls, until the model is done or the wake has run out.

use std::time::Duration;

use anyhow::Result;
use kibitzer_core::chat::{Message, ToolCall, ToolResult, estimate_tokens};
use kibitzer_core::judge::{TELL_USER_AT, Wake};
use kibitzer_core::{Aside, Input, Mark, Outcome, Redacted, mark};
use kibitzer_model::meter::CallError;
use kibitzer_model::{Metered, Reply, Request};
use serde_json::{Value, json};

use super::{Judge, JudgedSession, tools};

const INSTRUCTIONS: &str = include_str!("../../../../assets/prompts/judge.md");
/// Room for a model that reasons before it answers.
const REPLY_TOKENS: u32 = 4096;
/// What the model writes beside its calls goes nowhere, but would be sent again with every later
/// request.
const KEPT_CHARS: usize = 2000;

enum End {
    Done,
    RanOut,
    Failed(CallError),
}

impl Judge<'_> {
    /// Records the wake that is due as if a model had been asked and had said nothing.
    pub fn wake_without_model(&mut self, judged: &mut dyn JudgedSession) -> Result<()> {
        let wake = self
            .memory
            .resident
            .begin(judged.now(), self.session, &self.limits());
        let tokens = self.estimate();
        self.memory
            .resident
            .add(Message::assistant(""), Some(tokens));
        self.memory.resident.finish(&wake);
        let record = mark::Wake {
            candidates: self.paths(&wake),
            tokens,
            ..mark::Wake::default()
        };
        judged.record(Mark::Wake(record))
    }

    /// Runs the wake that is due. A model's failure is no error here: it is recorded, and the judge
    /// backs off.
    pub fn wake(&mut self, judged: &mut dyn JudgedSession, model: &Result<Metered>) -> Result<()> {
        let model = match model {
            Ok(model) => model,
            Err(error) => {
                return self.fail(judged, mark::Wake::default(), &format!("{error:#}"), None);
            }
        };
        if let Err(refusal @ CallError::OverBudget(_)) = model.check_budget() {
            return self.give_up(judged, &refusal);
        }
        let started = judged.now();
        let mut wake = self
            .memory
            .resident
            .begin(started, self.session, &self.limits());
        let mut record = mark::Wake::default();
        let end = self
            .converse(judged, model, &mut wake, &mut record)
            .inspect_err(|_| self.memory.resident.abandon())?;
        record.candidates = self.paths(&wake);
        record.tokens = record.usage.billed();
        record.millis = (judged.now() - started).unsigned_abs();
        let (outcome, reason) = match end {
            End::Done => (
                Outcome::Declined,
                "the judge saw the note and said nothing".into(),
            ),
            End::RanOut => (
                Outcome::OverBudget,
                "the judge's wake ran out of time or of tool calls".into(),
            ),
            End::Failed(refusal @ CallError::OverBudget(_)) => {
                (Outcome::OverBudget, refusal.to_string())
            }
            End::Failed(error) => {
                let requested = if let CallError::Model(error) = &error {
                    error.retry_after
                } else {
                    None
                };
                return self.fail(judged, record, &error.to_string(), requested);
            }
        };
        self.memory.resident.finish(&wake);
        judged.record(Mark::Wake(record))?;
        self.record(judged, wake.passed_over(), outcome, &reason)
    }

    fn converse(
        &mut self,
        judged: &mut dyn JudgedSession,
        model: &Metered,
        wake: &mut Wake,
        record: &mut mark::Wake,
    ) -> Result<End> {
        let mut answered = false;
        let mut audited = self
            .memory
            .resident
            .messages()
            .iter()
            .rposition(|message| !matches!(message, Message::User { .. }))
            .map_or(0, |at| at + 1);
        while let Some(left) = wake.time_left(judged.now()) {
            self.memory
                .resident
                .steer(wake, self.session, &self.limits());
            self.audit(judged, &mut audited);
            let messages = self.memory.resident.messages();
            let timeout = Duration::from_millis(left.unsigned_abs());
            let reply = match ask(model, messages, timeout) {
                Ok(reply) => reply,
                // A model that never answered has judged nothing, so its events must go to the next
                // one.
                Err(CallError::Model(error)) if error.is_timeout() && answered => break,
                Err(error) => return Ok(End::Failed(error)),
            };
            answered = true;
            record.usage = record.usage + reply.usage;
            let tokens = Some(reply.usage.context())
                .filter(|&tokens| tokens > 0)
                .unwrap_or_else(|| self.estimate());
            self.memory.resident.add(turn_of(&reply), Some(tokens));
            let accepted_before = wake.accepted.len();
            let results = reply
                .calls
                .iter()
                .map(|call| self.answer(judged, wake, record, call))
                .collect::<Result<Vec<_>>>()?;
            if !results.is_empty() {
                self.memory
                    .resident
                    .add(Message::ToolResults { results }, None);
            }
            self.audit(judged, &mut audited);
            self.catch_up(judged)?;
            let is_cut_short = judged.session()?.has_ended();
            // No request is spent on hearing that nudges were accepted.
            let is_finished = wake.accepted.len() - accepted_before == reply.calls.len();
            if is_cut_short || (is_finished && !self.is_due(judged.now())) {
                return Ok(End::Done);
            }
        }
        Ok(End::RanOut)
    }

    fn answer(
        &mut self,
        judged: &mut dyn JudgedSession,
        wake: &mut Wake,
        record: &mut mark::Wake,
        call: &ToolCall,
    ) -> Result<ToolResult> {
        let outcome = if wake.take_call() {
            record.tool_calls += 1;
            self.call_tool(judged, wake, call)?
        } else {
            Err("this turn's tool budget is used up".into())
        };
        let (Ok(text) | Err(text)) = &outcome;
        Ok(ToolResult {
            id: call.id.clone(),
            text: Redacted::new(text).into(),
            is_error: outcome.is_err(),
        })
    }

    fn fail(
        &mut self,
        judged: &mut dyn JudgedSession,
        record: mark::Wake,
        cause: &str,
        requested: Option<Duration>,
    ) -> Result<()> {
        let failures = self
            .memory
            .resident
            .fail(judged.now(), fastrand::f64(), requested);
        let cause = Redacted::new(cause).cut(400);
        judged.audit(&json!({"error": cause, "failures": failures}));
        if failures == TELL_USER_AT {
            let line = format!(
                "Kibitzer's judge keeps failing, so only triggers work for now (see `kibitzer doctor`): {cause}"
            );
            judged.handle(Input::Say(Aside {
                lasting: true,
                ..Aside::line("judge-failure", line)
            }))?;
        }
        judged.record(Mark::Wake(mark::Wake {
            error: Some(cause.to_string()),
            ..record
        }))
    }

    /// Candidates would be stale by tomorrow, so they do not wait for the limit to lift.
    fn give_up(&mut self, judged: &mut dyn JudgedSession, refusal: &CallError) -> Result<()> {
        self.record(
            judged,
            self.memory.resident.offers(),
            Outcome::OverBudget,
            &refusal.to_string(),
        )?;
        self.memory.resident.keep_offers(|_| false);
        Ok(())
    }

    fn audit(&self, judged: &dyn JudgedSession, audited: &mut usize) {
        let messages = self.memory.resident.messages();
        for message in messages.iter().skip(*audited) {
            let mut entry = json!(message);
            // Reasoning cannot be redacted, so it is kept only as long as the conversation.
            if let Some(fields) = entry.as_object_mut() {
                fields.remove("reasoning");
            }
            judged.audit(&entry);
        }
        *audited = messages.len();
    }

    fn paths(&self, wake: &Wake) -> Vec<String> {
        wake.offers
            .iter()
            .filter_map(|offer| Some(self.card(&offer.id)?.path))
            .collect()
    }

    /// The size of the next request.
    fn estimate(&self) -> u64 {
        estimate_tokens(INSTRUCTIONS)
            + estimate_tokens(&json!([tools::specs(), self.memory.resident.messages()]).to_string())
    }
}

/// One request, with the judge's instructions and tools.
pub(super) fn ask(
    model: &Metered,
    messages: &[Message],
    timeout: Duration,
) -> Result<Reply, CallError> {
    model.complete(&Request {
        system: INSTRUCTIONS,
        messages,
        tools: &tools::specs(),
        max_tokens: REPLY_TOKENS,
        timeout,
    })
}

/// A reply as the conversation keeps it.
pub(super) fn turn_of(reply: &Reply) -> Message {
    Message::Assistant {
        text: Redacted::new(&reply.text).cut(KEPT_CHARS).into(),
        calls: reply.calls.iter().map(redacted).collect(),
        reasoning: reply.reasoning.clone(),
    }
}

fn redacted(call: &ToolCall) -> ToolCall {
    fn clean(value: &Value) -> Value {
        match value {
            Value::String(text) => json!(Redacted::new(text).cut(KEPT_CHARS)),
            Value::Array(items) => items.iter().map(clean).collect(),
            Value::Object(fields) => fields
                .iter()
                .map(|(name, value)| (Redacted::new(name), clean(value)))
                .collect(),
            other => other.clone(),
        }
    }
    ToolCall {
        args: clean(&call.args),
        ..call.clone()
    }
}
