//! The Chat Completions API.

use kibitzer_core::chat::{Reasoning, ToolCall, ToolSpec, Usage};
use serde_json::{Map, Value, json};

use super::{Dialect, OpenAi, result_text};
use crate::history::{Turn, filled, object_args, turns};
use crate::json::{arguments, content_text, count, string};
use crate::reasoning::{overlaid, parts_for};
use crate::reply::Stop;
use crate::{ModelError, Reply, Request};

pub(super) const NEW_LIMIT: &str = "max_completion_tokens";
/// Where servers put reasoning, on a message or on a call: DeepSeek and llama.cpp, Ollama and vLLM,
/// OpenRouter, Gemini, and LiteLLM's two.
const REASONING_FIELDS: &[&str] = &[
    "reasoning_content",
    "reasoning",
    "reasoning_details",
    "extra_content",
    "thinking_blocks",
    "provider_specific_fields",
];

impl OpenAi {
    pub(super) fn ask_chat(
        &self,
        request: &Request,
        dialect: Dialect,
    ) -> Result<Reply, ModelError> {
        let origin = self.chat.origin(&self.model);
        let answer = self
            .chat
            .post(&self.chat_body(request, dialect, &origin), request)?;
        let choice = &answer["choices"][0];
        let message = &choice["message"];
        let stop = match choice["finish_reason"].as_str() {
            _ if !message.is_object() => return Err(self.chat.malformed(&answer.to_string())),
            _ if message["refusal"].as_str().and_then(filled).is_some() => Stop::Refusal,
            Some("error") => return Err(self.chat.malformed(&choice["error"].to_string())),
            Some("content_filter") => Stop::Refusal,
            Some("length") => Stop::TokenLimit,
            _ => Stop::Done,
        };
        let calls = message["tool_calls"]
            .as_array()
            .map_or(&[][..], Vec::as_slice);
        Reply {
            text: content_text(&message["content"]),
            calls: calls.iter().map(call).collect(),
            reasoning: reasoning(origin, message, calls),
            usage: usage(&answer["usage"]),
        }
        .accept(stop, request)
    }

    fn chat_body(&self, request: &Request, dialect: Dialect, origin: &str) -> Value {
        let system =
            filled(request.system).map(|system| json!({"role": "system", "content": system}));
        let turns = turns(request.messages);
        let history = turns.iter().flat_map(|turn| messages(turn, origin));
        let messages: Value = system.into_iter().chain(history).collect();
        let limit = if dialect.new_limit {
            NEW_LIMIT
        } else {
            "max_tokens"
        };
        let mut body =
            json!({"model": self.model, "messages": messages, limit: request.max_tokens});
        if !request.tools.is_empty() {
            body["tools"] = request.tools.iter().map(tool).collect();
        }
        if let Some(effort) = self
            .effort
            .as_deref()
            .or(dialect.reasoning_off.then_some("none"))
        {
            body["reasoning_effort"] = effort.into();
        }
        body
    }
}

/// An empty text is kept too: DeepSeek wants the field back even then.
fn reasoning(origin: String, message: &Value, calls: &[Value]) -> Option<Reasoning> {
    let fields = |object: &Value| -> Map<String, Value> {
        let present = REASONING_FIELDS
            .iter()
            .filter(|name| !object[name].is_null());
        present
            .map(|&name| (name.into(), object[name].clone()))
            .collect()
    };
    let (message, calls) = (
        fields(message),
        calls.iter().map(fields).collect::<Vec<_>>(),
    );
    let has_any = calls
        .iter()
        .chain([&message])
        .any(|fields| !fields.is_empty());
    has_any.then(|| Reasoning {
        origin,
        parts: json!({"message": message, "calls": calls}),
    })
}

fn messages(turn: &Turn, origin: &str) -> Vec<Value> {
    match turn {
        Turn::User { results, texts } => {
            let results = results.iter().map(|result| {
                json!({"role": "tool", "tool_call_id": result.call.id, "content": result_text(result)})
            });
            let text =
                (!texts.is_empty()).then(|| json!({"role": "user", "content": texts.join("\n\n")}));
            results.chain(text).collect()
        }
        Turn::Assistant {
            text,
            calls,
            reasoning,
        } => {
            let kept = parts_for(origin, *reasoning).unwrap_or(&Value::Null);
            let mut message = json!({"role": "assistant", "content": text});
            if !calls.is_empty() {
                let signed = |(place, call)| overlaid(earlier_call(call), &kept["calls"][place]);
                message["tool_calls"] = calls.iter().enumerate().map(signed).collect();
            }
            vec![overlaid(message, &kept["message"])]
        }
    }
}

fn earlier_call(call: &ToolCall) -> Value {
    let function = json!({"name": call.name, "arguments": object_args(call).to_string()});
    json!({"id": call.id, "type": "function", "function": function})
}

fn tool(tool: &ToolSpec) -> Value {
    let function =
        json!({"name": tool.name, "description": tool.description, "parameters": tool.parameters});
    json!({"type": "function", "function": function})
}

fn call(call: &Value) -> ToolCall {
    let function = &call["function"];
    ToolCall {
        id: string(&call["id"]),
        name: string(&function["name"]),
        args: arguments(&function["arguments"]),
    }
}

/// `prompt_tokens` includes the cached ones. Gemini counts its thinking only in the total.
fn usage(usage: &Value) -> Usage {
    let prompt = count(&usage["prompt_tokens"]);
    let cache_read = count(&usage["prompt_tokens_details"]["cached_tokens"])
        .max(count(&usage["prompt_cache_hit_tokens"]));
    let beyond_prompt = count(&usage["total_tokens"]).saturating_sub(prompt);
    Usage {
        input: prompt.saturating_sub(cache_read),
        cache_read,
        output: count(&usage["completion_tokens"]).max(beyond_prompt),
    }
}
