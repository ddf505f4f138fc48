//! The two HTTP clients, against a scripted server.
#![cfg(test)]

mod failures;
mod server;
mod wire;

use std::time::Duration;

use kibitzer_model::{Model, Provider, Request};

const KEY: &str = "open.sesame";
const QUESTION: Request = Request {
    system: "Be brief.",
    messages: &[],
    tools: &[],
    max_tokens: 64,
    timeout: Duration::from_secs(120),
};

fn anthropic(url: &str) -> Box<dyn Model> {
    Provider::Anthropic {
        model: "m".into(),
        base_url: Some(url.into()),
        api_key: Some(KEY.into()),
    }
    .connect()
}

fn openai(url: &str) -> Box<dyn Model> {
    Provider::OpenAi {
        model: "m".into(),
        base_url: Some(format!("{url}/v1/")),
        api_key: Some(KEY.into()),
    }
    .connect()
}
