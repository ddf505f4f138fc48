//! The agent's tools: `retain`, `recall` and `reflect`.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use kibitzer_base::{Backend, now};
use kibitzer_core::chat::ToolSpec;
use kibitzer_core::redact::suspects;
use kibitzer_core::text::printable;
use kibitzer_core::{Redacted, injected};
use serde_json::{Value, json};

use super::api::{Api, Recollection, query_from};
use super::opening::PREAMBLE;
use super::spool::{Entry, Speaker, Speech, Spool};
use super::{random_hex, sender, settled};
use crate::app::App;

const MAX_FACT_BYTES: usize = 64 << 10;
const MAX_ANSWER_CHARS: usize = 20_000;
const RECALL_TIMEOUT: Duration = Duration::from_secs(30);
/// The pi and omp extension gives up on a tool after two minutes.
const REFLECT_TIMEOUT: Duration = Duration::from_secs(110);

struct Tool {
    name: &'static str,
    description: &'static str,
    /// The name of its one argument, and what that holds.
    argument: (&'static str, &'static str),
    run: fn(&App, &str) -> Result<String>,
}

const TOOLS: [Tool; 3] = [
    Tool {
        name: "retain",
        description: "Store a lasting fact in this project's long-term memory, which the team may share: a decision \
                      and its reason, a correction, or a failure and its fix. For a warning that should appear at a \
                      particular command or file, use memory_save instead.",
        argument: (
            "content",
            "The fact, written so that it makes sense without this conversation.",
        ),
        run: retain,
    },
    Tool {
        name: "recall",
        description: "Search this project's long-term memory of earlier sessions. Returns the nearest memories, which \
                      may be unrelated or out of date.",
        argument: ("query", "What to look for, in plain words."),
        run: recall,
    },
    Tool {
        name: "reflect",
        description: "Have the memory server reason over this project's memories and answer a question. Slower than \
                      recall; use it when the answer is spread over many sessions.",
        argument: ("query", "The question."),
        run: reflect,
    },
];

/// Empty unless the backend is on.
pub fn tools(app: &App) -> Vec<ToolSpec> {
    let spec = |Tool {
                    name,
                    description,
                    argument: (argument, about),
                    ..
                }: &Tool| ToolSpec {
        name: (*name).into(),
        description: (*description).into(),
        parameters: json!({
            "type": "object",
            "properties": {*argument: {"type": "string", "description": about}},
            "required": [argument],
        }),
    };
    TOOLS
        .iter()
        .filter(|_| app.config.backend() == Backend::Hindsight)
        .map(spec)
        .collect()
}

/// `None` if no backend has a tool of this name.
pub fn call_tool(app: &App, name: &str, args: &Value) -> Option<Result<String>> {
    let Tool {
        argument: (argument, _),
        run,
        ..
    } = TOOLS.iter().find(|tool| tool.name == name)?;
    let call = || {
        if app.config.backend() != Backend::Hindsight {
            bail!(
                "{name} needs the hindsight backend, which is off; use memory_save or memory_search instead"
            );
        }
        settled::check(app)?;
        let text = injected::strip(args[argument].as_str().unwrap_or_default());
        if !text.contains(char::is_alphanumeric) {
            bail!("{name} needs `{argument}`: a string with at least one word of your own");
        }
        run(app, text.trim())
    };
    Some(call())
}

fn retain(app: &App, content: &str) -> Result<String> {
    if content.len() > MAX_FACT_BYTES {
        bail!(
            "`content` is longer than {} KB; retain the facts, not the material",
            MAX_FACT_BYTES >> 10
        );
    }
    let name = format!("fact-{}", random_hex());
    let fact = Speech {
        at: now(),
        by: Speaker::Tool,
        text: Redacted::new(content),
    };
    Spool::new(app, &name).append(&[Entry::Said(fact), Entry::Due])?;
    sender::start(app)?;
    let masked = suspects(content)
        .next()
        .map(|secret| format!(" It held {}, which was left out.", secret.what));
    Ok(format!(
        "Queued for long-term memory as [{name}].{}",
        masked.unwrap_or_default()
    ))
}

pub fn recall(app: &App, query: &str) -> Result<String> {
    let memories = Api::new(app)?.recall(query, RECALL_TIMEOUT)?;
    if memories.is_empty() {
        return Ok("No memory was found.".into());
    }
    let line = |memory: &Recollection| format!("\n{} [{}]", memory.line(), memory.path);
    Ok(format!(
        "{PREAMBLE}{}",
        memories.iter().map(line).collect::<String>()
    ))
}

fn reflect(app: &App, query: &str) -> Result<String> {
    let answer = Api::new(app)?.reflect(
        &query_from(query).context("the question holds no word")?,
        REFLECT_TIMEOUT,
    )?;
    Ok(printable(answer.cut(MAX_ANSWER_CHARS).as_str()))
}
