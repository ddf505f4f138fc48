//! The HTTP clients, against a scripted server.
#![cfg(test)]

mod failures;
mod rules;
mod server;
mod wire;

use std::time::Duration;

use kibitzer_model::{Model, Provider, Remote, Request};

const KEY: &str = "open.sesame";
const QUESTION: Request = Request {
    system: "Be brief.",
    messages: &[],
    tools: &[],
    max_tokens: 64,
    timeout: Duration::from_secs(120),
};

fn remote(url: &str) -> Remote {
    Remote {
        model: "m".into(),
        base_url: Some(url.into()),
        api_key: Some(KEY.into()),
        effort: None,
    }
}

fn anthropic(url: &str) -> Box<dyn Model> {
    Provider::Anthropic(remote(url)).connect()
}

fn openai(url: &str) -> Box<dyn Model> {
    Provider::OpenAi(remote(&format!("{url}/v1/")), None).connect()
}
