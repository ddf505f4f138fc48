//! Why a call failed, and what to do about it.

use std::time::Duration;

use kibitzer_core::chat::Usage;
use kibitzer_core::{cut, one_line};

const QUOTE_CHARS: usize = 300;
/// How providers say that the money has run out, under a status of 400 or 429.
const NO_CREDIT: &[&str] = &[
    "insufficient quota",
    "insufficient balance",
    "credit balance",
    "spend limit",
    "spending limit",
    "spending cap",
    "api usage limit",
    "usage limit exceeded",
    "blocked api access",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// A wrong URL or model name.
    Config,
    /// The agent whose login is borrowed is missing, or of a version that lacks an option.
    Program,
    /// The scratch folder cannot be written.
    Storage,
    Denied,
    Billing,
    RateLimit,
    Unreachable,
    Server,
    Timeout,
    ContextOverflow,
    /// The server would not take this request, but may take another.
    Rejected,
    Refusal,
    CutOff,
    Malformed,
    /// The model wrote a tool call that neither its server nor we could read.
    UnreadCall,
}

impl Fault {
    /// Servers agree on statuses but not on error codes, so the wording of `detail` settles the
    /// rest.
    pub(crate) fn classify(status: Option<u16>, detail: &str) -> Self {
        let detail = detail.to_lowercase().replace('_', " ");
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| detail.contains(phrase));
        match status {
            Some(401 | 403) => Self::Denied,
            Some(402) => Self::Billing,
            Some(300..=399 | 404 | 405) => Self::Config,
            _ if says(NO_CREDIT) => Self::Billing,
            Some(429) => Self::RateLimit,
            Some(413) => Self::ContextOverflow,
            _ if says(&[
                "prompt is too long",
                "context length",
                "context size",
                "context window",
                "context limit",
            ]) =>
            {
                Self::ContextOverflow
            }
            Some(400..=407 | 410..=499) => Self::Rejected,
            _ => Self::Server,
        }
    }

    pub(crate) fn because(self, cause: impl AsRef<str>) -> ModelError {
        ModelError::new(self, cause)
    }

    fn next_step(self) -> &'static str {
        match self {
            Self::Config => "Correct the model's [categories] table in config.toml",
            Self::Program => "Install or update the agent, and check that it is on PATH",
            Self::Storage => "Check the folder's permissions and the free space",
            Self::Denied => "Check the key that api_key_env names, or log in to the agent again",
            Self::Billing => "Check the account's credit and spending limit",
            Self::RateLimit => "Wait, or raise the account's rate limit",
            Self::Unreachable => "Check the network and base_url, and that the server is running",
            Self::Server => "Try again later",
            Self::Timeout => "Try again, or choose a faster model",
            Self::ContextOverflow => {
                "Give the model a larger context (for Ollama, OLLAMA_CONTEXT_LENGTH), or lower \
                 memory.recall.sidecar_max_tokens"
            }
            Self::Rejected => {
                "Check that the model exists, and supports tool calls and any reasoning_effort set"
            }
            Self::Refusal => "If this repeats, choose another model",
            Self::CutOff => "If this repeats, lower the category's reasoning_effort",
            Self::UnreadCall => {
                "Turn on the server's parser for tool calls, or choose another model"
            }
            Self::Malformed => {
                "If this repeats, check provider and base_url, or choose another model"
            }
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{cause}. {}.", fault.next_step())]
pub struct ModelError {
    pub fault: Fault,
    cause: String,
    /// How long the server asked to be left alone.
    pub retry_after: Option<Duration>,
    /// What the failed call cost. It is estimated for a timeout, since the provider may have done
    /// the work.
    pub usage: Usage,
}

impl ModelError {
    pub fn new(fault: Fault, cause: impl AsRef<str>) -> Self {
        let cause = cause.as_ref().trim_end_matches(['.', ':', ' ']).to_owned();
        Self {
            fault,
            cause,
            retry_after: None,
            usage: Usage::default(),
        }
    }

    pub fn with_retry_after(self, retry_after: Option<Duration>) -> Self {
        Self {
            retry_after,
            ..self
        }
    }

    pub fn with_usage(self, usage: Usage) -> Self {
        Self { usage, ..self }
    }

    pub(crate) fn timeout(who: &str, limit: Duration) -> Self {
        Self::new(
            Fault::Timeout,
            format!("{who} gave no answer within {:.1} s", limit.as_secs_f32()),
        )
    }

    /// What went wrong, without the next step.
    pub(crate) fn cause(&self) -> &str {
        &self.cause
    }

    pub fn is_timeout(&self) -> bool {
        self.fault == Fault::Timeout
    }
}

/// Someone else's error text, made fit to show: short, on one line, and without words that look
/// like keys.
pub(crate) fn quote(text: &str) -> String {
    let line = one_line(text);
    let is_word = |c: char| c.is_ascii_alphanumeric() || "-_*".contains(c);
    let pieces = line.split_inclusive(|c| !is_word(c)).flat_map(|piece| {
        let (word, rest) = piece.split_at(piece.trim_end_matches(|c| !is_word(c)).len());
        [if looks_like_key(word) { "[key]" } else { word }, rest]
    });
    cut(&pieces.collect::<String>(), QUOTE_CHARS)
}

/// Model names are long too, but hyphens break them into short parts.
fn looks_like_key(word: &str) -> bool {
    word.starts_with("sk-") || word.split(['-', '_']).any(|part| part.len() >= 20)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quote_hides_keys_and_keeps_model_names() {
        let text =
            "bad key: sk-ab***yz,\n\"t_0123456789abcdefghijkl\" for claude-haiku-4-5-20251001 é";
        assert_eq!(
            quote(text),
            "bad key: [key], \"[key]\" for claude-haiku-4-5-20251001 é"
        );
    }
}
