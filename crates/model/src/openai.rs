//! OpenAI's Chat Completions API, and the servers that imitate it.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use kibitzer_core::chat::{ToolCall, ToolSpec, Usage};
use serde_json::{Value, json};

use crate::history::{Turn, filled, object_args, turns};
use crate::http::{Api, Endpoint};
use crate::json::{arguments, content_text, count, string};
use crate::reply::Stop;
use crate::{Fault, Model, ModelError, Reply, Request};

const API: Api = Api {
    vendor_url: "https://api.openai.com/v1",
    key_variable: "OPENAI_API_KEY",
    path: "/chat/completions",
    key_header: "authorization",
    key_prefix: "Bearer ",
    headers: &[],
};

/// OpenAI's reasoning models take only the new name. Many other servers ignore it, and would run
/// without a limit.
const NEW_LIMIT: &str = "max_completion_tokens";
const OLD_LIMIT: &str = "max_tokens";

pub(crate) struct OpenAi {
    model: String,
    endpoint: Endpoint,
    wants_new_limit: AtomicBool,
}

impl OpenAi {
    pub fn new(
        model: String,
        base_url: Option<String>,
        key: Option<String>,
    ) -> Result<Self, ModelError> {
        let endpoint = Endpoint::new(&API, base_url, key)?;
        Ok(Self {
            model,
            wants_new_limit: endpoint.host().ends_with(".openai.com").into(),
            endpoint,
        })
    }

    fn send(&self, request: &Request, limit_name: &str) -> Result<Value, ModelError> {
        let system =
            filled(request.system).map(|system| json!({"role": "system", "content": system}));
        let messages: Value = system
            .into_iter()
            .chain(turns(request.messages).iter().flat_map(messages))
            .collect();
        let mut body =
            json!({"model": self.model, "messages": messages, limit_name: request.max_tokens});
        if !request.tools.is_empty() {
            body["tools"] = request.tools.iter().map(tool).collect();
        }
        self.endpoint.post(&body, request)
    }

    /// A gateway in front of OpenAI rejects the old name and asks for the new one, which is then
    /// kept.
    fn negotiate(&self, request: &Request) -> Result<Value, ModelError> {
        let start = Instant::now();
        if !self.wants_new_limit.load(Relaxed) {
            match self.send(request, OLD_LIMIT) {
                Err(error)
                    if error.fault == Fault::Rejected && error.to_string().contains(NEW_LIMIT) =>
                {
                    self.wants_new_limit.store(true, Relaxed);
                }
                outcome => return outcome,
            }
        }
        self.send(
            &Request {
                timeout: request.timeout.saturating_sub(start.elapsed()),
                ..*request
            },
            NEW_LIMIT,
        )
    }
}

impl Model for OpenAi {
    fn complete(&self, request: &Request) -> Result<Reply, ModelError> {
        let answer = self.negotiate(request)?;
        let choice = &answer["choices"][0];
        let message = &choice["message"];
        let stop = match choice["finish_reason"].as_str() {
            _ if !message.is_object() => return Err(self.endpoint.malformed(&answer.to_string())),
            _ if message["refusal"].as_str().and_then(filled).is_some() => Stop::Refusal,
            Some("error") => return Err(self.endpoint.malformed(&choice["error"].to_string())),
            Some("content_filter") => Stop::Refusal,
            Some("length") => Stop::TokenLimit,
            _ => Stop::Done,
        };
        let calls = message["tool_calls"]
            .as_array()
            .into_iter()
            .flatten()
            .map(call)
            .collect();
        Reply {
            text: content_text(&message["content"]),
            calls,
            usage: usage(&answer["usage"]),
        }
        .accept(stop, request)
    }
}

fn messages(turn: &Turn) -> Vec<Value> {
    match turn {
        Turn::User { results, texts } => {
            let results = results.iter().map(|result| {
                let content = format!(
                    "{}{}",
                    if result.is_error { "Error: " } else { "" },
                    result.text
                );
                json!({"role": "tool", "tool_call_id": result.call.id, "content": content})
            });
            results
                .chain(
                    (!texts.is_empty())
                        .then(|| json!({"role": "user", "content": texts.join("\n\n")})),
                )
                .collect()
        }
        Turn::Assistant { text, calls } => {
            let mut message = json!({"role": "assistant", "content": text});
            if !calls.is_empty() {
                message["tool_calls"] = calls.iter().map(earlier_call).collect();
            }
            vec![message]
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

/// `prompt_tokens` includes the cached ones, and `completion_tokens` the reasoning.
fn usage(usage: &Value) -> Usage {
    let cache_read = count(&usage["prompt_tokens_details"]["cached_tokens"]);
    let input = count(&usage["prompt_tokens"]).saturating_sub(cache_read);
    Usage {
        input,
        cache_read,
        output: count(&usage["completion_tokens"]),
    }
}
