//! OpenAI's two APIs, and the servers that imitate them. Which form of request a server takes is
//! learned from its refusals, since model names and gateways say nothing reliable about it.

mod chat;
mod responses;

use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use kibitzer_base::config::OpenAiApi;

use crate::history::Answer;
use crate::http::{Api, Endpoint};
use crate::{Fault, Model, ModelError, Remote, Reply, Request};

const CHAT: Api = Api {
    vendor_url: "https://api.openai.com/v1",
    key_variable: "OPENAI_API_KEY",
    path: "/chat/completions",
    key_header: "authorization",
    key_prefix: "Bearer ",
    headers: &[],
};
const RESPONSES: Api = Api {
    path: "/responses",
    ..CHAT
};

/// The form of request that a server is thought to take.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Dialect {
    api: OpenAiApi,
    /// Whether the other API is out of the question: the user chose, or it was tried.
    is_settled: bool,
    /// OpenAI's reasoning models take only `max_completion_tokens`. Many other servers ignore it,
    /// and would run without a limit.
    new_limit: bool,
    /// Current OpenAI models take tools on Chat Completions only with their reasoning off.
    reasoning_off: bool,
    /// Models that do not reason refuse to be asked for encrypted reasoning.
    encrypted_reasoning: bool,
}

impl Dialect {
    /// What to try after this refusal, if it asks for another form. No form comes twice.
    fn after(self, error: &ModelError, has_effort: bool) -> Option<Self> {
        if !matches!(error.fault, Fault::Rejected | Fault::Config) {
            return None;
        }
        let said = error.cause().to_lowercase();
        let says = |phrase| said.contains(phrase);
        let mut next = self;
        match self.api {
            OpenAiApi::Chat
                if !self.is_settled && (says("/responses") || says("responses api")) =>
            {
                next.api = OpenAiApi::Responses;
            }
            OpenAiApi::Chat if says(chat::NEW_LIMIT) => next.new_limit = true,
            OpenAiApi::Chat if says("reasoning_effort") && !has_effort => next.reasoning_off = true,
            OpenAiApi::Responses if says("encrypted content") => next.encrypted_reasoning = false,
            // A gateway may pass on the advice to use an API that it does not have.
            OpenAiApi::Responses if !self.is_settled && error.fault == Fault::Config => {
                (next.api, next.is_settled) = (OpenAiApi::Chat, true);
            }
            _ => {}
        }
        (next != self).then_some(next)
    }
}

pub(crate) struct OpenAi {
    model: String,
    effort: Option<String>,
    chat: Endpoint,
    responses: Endpoint,
    dialect: Mutex<Dialect>,
}

impl OpenAi {
    pub fn new(remote: Remote, api: Option<OpenAiApi>) -> Result<Self, ModelError> {
        let chat = Endpoint::new(&CHAT, &remote)?;
        let is_vendor = chat.host().ends_with(".openai.com");
        let usual = if is_vendor {
            OpenAiApi::Responses
        } else {
            OpenAiApi::Chat
        };
        Ok(Self {
            chat,
            responses: Endpoint::new(&RESPONSES, &remote)?,
            model: remote.model,
            effort: remote.effort,
            dialect: Mutex::new(Dialect {
                api: api.unwrap_or(usual),
                is_settled: api.is_some(),
                new_limit: is_vendor,
                reasoning_off: false,
                encrypted_reasoning: true,
            }),
        })
    }
}

impl Model for OpenAi {
    fn complete(&self, request: &Request) -> Result<Reply, ModelError> {
        let known = || self.dialect.lock().unwrap_or_else(PoisonError::into_inner);
        let (start, mut dialect) = (Instant::now(), *known());
        loop {
            let request = Request {
                timeout: request.timeout.saturating_sub(start.elapsed()),
                ..*request
            };
            let outcome = match dialect.api {
                OpenAiApi::Chat => self.ask_chat(&request, dialect),
                OpenAiApi::Responses => self.ask_responses(&request, dialect),
            };
            match outcome {
                Ok(reply) => {
                    *known() = dialect;
                    return Ok(reply);
                }
                Err(error) => {
                    dialect = dialect.after(&error, self.effort.is_some()).ok_or(error)?
                }
            }
        }
    }
}

/// Neither API has a flag for a failed call.
fn result_text(result: &Answer) -> String {
    format!(
        "{}{}",
        if result.is_error { "Error: " } else { "" },
        result.text
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_vendor_starts_with_the_responses_api() {
        let api = |base_url: Option<&str>| {
            let remote = Remote {
                base_url: base_url.map(str::to_owned),
                api_key: Some("key".into()),
                ..Remote::default()
            };
            OpenAi::new(remote, None)
                .unwrap()
                .dialect
                .into_inner()
                .unwrap()
                .api
        };
        assert_eq!(api(None), OpenAiApi::Responses);
        assert_eq!(api(Some("https://gateway.example/v1")), OpenAiApi::Chat);
    }
}
