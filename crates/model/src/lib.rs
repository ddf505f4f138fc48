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
mod reasoning;
mod reply;
mod truncation;
mod written_calls;

use std::path::PathBuf;
use std::time::Duration;

use kibitzer_base::Variables;
use kibitzer_base::config::OpenAiApi;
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

/// A model behind an HTTP API. Not `Debug`, so that no log can print a key.
#[derive(Clone, Default)]
pub struct Remote {
    pub model: String,
    pub base_url: Option<String>,
    pub api_key: Option<String>,
    /// How hard it reasons, as `reasoning_effort` names it.
    pub effort: Option<String>,
}

/// A model behind an agent's login. What is unset gets a cheap default.
#[derive(Clone)]
pub struct Borrowed {
    pub login: Login,
    pub model: Option<String>,
    pub effort: Option<String>,
    /// Calls run in an empty folder under this one.
    pub scratch: PathBuf,
    /// These two lead to the agent's own settings.
    pub home: PathBuf,
    pub variables: Variables,
}

#[derive(Clone)]
pub enum Provider {
    Anthropic(Remote),
    /// With no API named, the client finds out which one the server takes.
    OpenAi(Remote, Option<OpenAiApi>),
    Host(Borrowed),
}

impl Provider {
    /// Contacts nothing. Unusable settings make each call fail with the reason.
    pub fn connect(self) -> Box<dyn Model> {
        match self {
            Self::Anthropic(remote) => boxed(anthropic::Anthropic::new(remote)),
            Self::OpenAi(remote, api) => boxed(openai::OpenAi::new(remote, api)),
            Self::Host(borrowed) => Box::new(borrowed),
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
