//! Clients for the models that judge, arm and learn. Calls block, and callers do their own backing
//! off.

mod anthropic;
mod error;
mod history;
mod host;
mod http;
pub mod jobs;
mod json;
pub mod meter;
mod openai;
mod reply;

use std::path::PathBuf;
use std::time::Duration;

use kibitzer_core::chat::{Message, ToolSpec};

pub use self::error::{Fault, ModelError};
pub use self::host::{INNER_VARIABLE, Login};
pub use self::jobs::{Asker, JobError, NO_MODEL};
pub use self::json::json_in;
pub use self::meter::{Meter, Metered};
pub use self::reply::Reply;

#[derive(Debug, Clone, Copy)]
pub struct Request<'a> {
    pub system: &'a str,
    pub messages: &'a [Message],
    pub tools: &'a [ToolSpec],
    /// Includes the model's reasoning. An agent's login keeps the agent's own limit.
    pub max_tokens: u32,
    /// For the whole call.
    pub timeout: Duration,
}

pub trait Model: Send + Sync {
    fn complete(&self, request: &Request) -> Result<Reply, ModelError>;
}

/// Not `Debug`, so that no log can print a key.
#[derive(Clone)]
pub enum Provider {
    Anthropic {
        model: String,
        base_url: Option<String>,
        api_key: Option<String>,
    },
    OpenAi {
        model: String,
        base_url: Option<String>,
        api_key: Option<String>,
    },
    /// Calls run in an empty folder under `scratch`.
    Host {
        host: Login,
        model: Option<String>,
        scratch: PathBuf,
    },
}

impl Provider {
    /// Contacts nothing. Unusable settings make each call fail with the reason.
    pub fn connect(self) -> Box<dyn Model> {
        match self {
            Self::Anthropic {
                model,
                base_url,
                api_key,
            } => boxed(anthropic::Anthropic::new(model, base_url, api_key)),
            Self::OpenAi {
                model,
                base_url,
                api_key,
            } => boxed(openai::OpenAi::new(model, base_url, api_key)),
            Self::Host {
                host,
                model,
                scratch,
            } => Box::new(host::Borrowed {
                login: host,
                model,
                scratch,
            }),
        }
    }
}

fn boxed(client: Result<impl Model + 'static, ModelError>) -> Box<dyn Model> {
    match client {
        Ok(client) => Box::new(client),
        Err(error) => Box::new(Unusable(error)),
    }
}

struct Unusable(ModelError);

impl Model for Unusable {
    fn complete(&self, _: &Request) -> Result<Reply, ModelError> {
        Err(self.0.clone())
    }
}
