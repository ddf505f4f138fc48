//! The Responses API, without state on the server: each request carries the whole conversation.

use kibitzer_core::chat::{ToolCall, ToolSpec, Usage};
use serde_json::{Value, json};

use super::{Dialect, OpenAi, result_text};
use crate::history::{Turn, filled, object_args, turns};
use crate::json::{arguments, blocks, count, string};
use crate::reasoning::{Layout, parts_for};
use crate::reply::Stop;
use crate::{ModelError, Reply, Request};

const LAYOUT: Layout = Layout {
    call_type: "function_call",
    arguments_field: "arguments",
    text_type: "message",
    text_field: "content",
};

impl OpenAi {
    pub(super) fn ask_responses(
        &self,
        request: &Request,
        dialect: Dialect,
    ) -> Result<Reply, ModelError> {
        let origin = self.responses.origin(&self.model);
        let body = self.responses_body(request, dialect, &origin);
        let answer = self.responses.post(&body, request)?;
        let output = &answer["output"];
        let parts =
            |kind| blocks(output, "message").flat_map(move |item| blocks(&item["content"], kind));
        let stop = match answer["status"].as_str() {
            _ if parts("refusal").next().is_some() => Stop::Refusal,
            Some("incomplete") if answer["incomplete_details"]["reason"] == "content_filter" => {
                Stop::Refusal
            }
            Some("incomplete") => Stop::TokenLimit,
            Some("completed") | None if output.is_array() => Stop::Done,
            _ => return Err(self.responses.malformed(&answer.to_string())),
        };
        Reply {
            text: parts("output_text")
                .map(|part| string(&part["text"]))
                .collect(),
            calls: blocks(output, LAYOUT.call_type).map(call).collect(),
            reasoning: LAYOUT.keep(&origin, output.as_array().cloned().unwrap_or_default()),
            usage: usage(&answer["usage"]),
        }
        .accept(stop, request)
    }

    fn responses_body(&self, request: &Request, dialect: Dialect, origin: &str) -> Value {
        let turns = turns(request.messages);
        let input: Value = turns.iter().flat_map(|turn| items(turn, origin)).collect();
        let mut body = json!({
            "model": self.model,
            "input": input,
            "max_output_tokens": request.max_tokens,
            "store": false,
        });
        if let Some(system) = filled(request.system) {
            body["instructions"] = system.into();
        }
        if !request.tools.is_empty() {
            body["tools"] = request.tools.iter().map(tool).collect();
        }
        if let Some(effort) = &self.effort {
            body["reasoning"] = json!({"effort": effort});
        }
        if dialect.encrypted_reasoning {
            body["include"] = json!(["reasoning.encrypted_content"]);
        }
        body
    }
}

fn items(turn: &Turn, origin: &str) -> Vec<Value> {
    let message = |role, text: &str| json!({"type": "message", "role": role, "content": text});
    match turn {
        Turn::User { results, texts } => {
            let results = results.iter().map(|result| {
                let (id, output) = (&result.call.id, result_text(result));
                json!({"type": "function_call_output", "call_id": id, "output": output})
            });
            results
                .chain(texts.iter().map(|text| message("user", text)))
                .collect()
        }
        Turn::Assistant {
            text,
            calls,
            reasoning,
        } => LAYOUT.restore(
            parts_for(origin, *reasoning),
            text.map(|text| message("assistant", text)),
            calls.iter().map(earlier_call).collect(),
        ),
    }
}

fn earlier_call(call: &ToolCall) -> Value {
    let args = object_args(call).to_string();
    json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": args})
}

/// Strict mode, which is the default here, would make every optional argument required.
fn tool(tool: &ToolSpec) -> Value {
    json!({
        "type": "function",
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.parameters,
        "strict": false,
    })
}

fn call(item: &Value) -> ToolCall {
    ToolCall {
        id: string(&item["call_id"]),
        name: string(&item["name"]),
        args: arguments(&item["arguments"]),
    }
}

/// `input_tokens` includes the cached ones, and `output_tokens` the reasoning.
fn usage(usage: &Value) -> Usage {
    let cache_read = count(&usage["input_tokens_details"]["cached_tokens"]);
    Usage {
        input: count(&usage["input_tokens"]).saturating_sub(cache_read),
        cache_read,
        output: count(&usage["output_tokens"]),
    }
}
