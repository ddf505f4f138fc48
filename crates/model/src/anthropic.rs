//! The Anthropic Messages API.

use kibitzer_core::chat::{ToolCall, ToolSpec, Usage};
use serde_json::{Value, json};

use crate::history::{Turn, filled, object_args, turns};
use crate::http::{Api, Endpoint};
use crate::json::{arguments, blocks, content_text, count, string};
use crate::reasoning::{Layout, parts_for};
use crate::reply::Stop;
use crate::{Model, ModelError, Remote, Reply, Request};

const API: Api = Api {
    vendor_url: "https://api.anthropic.com",
    key_variable: "ANTHROPIC_API_KEY",
    path: "/v1/messages",
    key_header: "x-api-key",
    key_prefix: "",
    headers: &[("anthropic-version", "2023-06-01")],
};

const LAYOUT: Layout = Layout {
    call_type: "tool_use",
    arguments_field: "input",
    text_type: "text",
    text_field: "text",
};

pub(crate) struct Anthropic {
    model: String,
    effort: Option<String>,
    endpoint: Endpoint,
}

impl Anthropic {
    pub fn new(remote: Remote) -> Result<Self, ModelError> {
        Ok(Self {
            endpoint: Endpoint::new(&API, &remote)?,
            model: remote.model,
            effort: remote.effort,
        })
    }

    fn body(&self, request: &Request, origin: &str) -> Value {
        let turns = turns(request.messages);
        let mut messages: Vec<Value> = turns.iter().map(|turn| message(turn, origin)).collect();
        // A cache write costs extra, so a lone question without tools, which nothing follows, gets
        // none.
        if !request.tools.is_empty() || messages.len() > 1 {
            // The user's turn before the last is where the previous request wrote its cache entry.
            messages
                .iter_mut()
                .rev()
                .step_by(2)
                .take(2)
                .for_each(|message| cache_through(&mut message["content"]));
        }
        let mut body =
            json!({"model": self.model, "max_tokens": request.max_tokens, "messages": messages});
        if let Some(system) = filled(request.system) {
            body["system"] = json!([text_block(system)]);
            // Tools come before the system prompt in the cached prefix, so this covers them too.
            cache_through(&mut body["system"]);
        }
        if !request.tools.is_empty() {
            body["tools"] = request.tools.iter().map(tool).collect();
        }
        match self.effort.as_deref() {
            Some("none") => body["thinking"] = json!({"type": "disabled"}),
            Some(effort) => body["output_config"] = json!({"effort": effort_level(effort)}),
            None => {}
        }
        body
    }
}

impl Model for Anthropic {
    fn complete(&self, request: &Request) -> Result<Reply, ModelError> {
        let origin = self.endpoint.origin(&self.model);
        let answer = self.endpoint.post(&self.body(request, &origin), request)?;
        let content = &answer["content"];
        if !content.is_array() {
            return Err(self.endpoint.malformed(&answer.to_string()));
        }
        let calls = blocks(content, "tool_use").map(call).collect();
        // The API refuses a blank text block, even one that it wrote.
        let mut turn = content.as_array().cloned().unwrap_or_default();
        turn.retain(|block| {
            block["text"]
                .as_str()
                .is_none_or(|text| filled(text).is_some())
        });
        Reply {
            text: content_text(content),
            calls,
            reasoning: LAYOUT.keep(&origin, turn),
            usage: usage(&answer["usage"]),
        }
        .accept(stop(&answer), request)
    }
}

/// Anthropic's scale starts at `low`.
pub(crate) fn effort_level(effort: &str) -> &str {
    match effort {
        "none" | "minimal" => "low",
        _ => effort,
    }
}

fn message(turn: &Turn, origin: &str) -> Value {
    match turn {
        Turn::User { results, texts } => {
            let results = results.iter().map(|result| {
                let (id, is_error) = (&result.call.id, result.is_error);
                json!({"type": "tool_result", "tool_use_id": id, "content": result.text, "is_error": is_error})
            });
            json!({"role": "user", "content": results.chain(texts.iter().copied().map(text_block)).collect::<Value>()})
        }
        Turn::Assistant {
            text,
            calls,
            reasoning,
        } => {
            let block = |call: &ToolCall| json!({"type": "tool_use", "id": call.id, "name": call.name, "input": object_args(call)});
            let content = LAYOUT.restore(
                parts_for(origin, *reasoning),
                text.map(text_block),
                calls.iter().map(block).collect(),
            );
            json!({"role": "assistant", "content": content})
        }
    }
}

fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn cache_through(blocks: &mut Value) {
    if let Some(last) = blocks.as_array_mut().and_then(|blocks| blocks.last_mut()) {
        last["cache_control"] = json!({"type": "ephemeral"});
    }
}

fn tool(tool: &ToolSpec) -> Value {
    json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters})
}

fn call(block: &Value) -> ToolCall {
    ToolCall {
        id: string(&block["id"]),
        name: string(&block["name"]),
        args: arguments(&block["input"]),
    }
}

pub(crate) fn stop(answer: &Value) -> Stop {
    match answer["stop_reason"].as_str() {
        Some("max_tokens") => Stop::TokenLimit,
        Some("model_context_window_exceeded") => Stop::ContextFull,
        Some("refusal") => Stop::Refusal,
        _ => Stop::Done,
    }
}

/// `input_tokens` counts only what follows the last cache breakpoint.
pub(crate) fn usage(usage: &Value) -> Usage {
    Usage {
        input: count(&usage["input_tokens"])
            .saturating_add(count(&usage["cache_creation_input_tokens"])),
        cache_read: count(&usage["cache_read_input_tokens"]),
        output: count(&usage["output_tokens"]),
    }
}
