//! Codex's rollout files: a list of `{type, payload}`, where `response_item` is what the model sees
//! and `event_msg` what the user sees.

use std::fs::File;
use std::io;
use std::ops::ControlFlow;
use std::path::Path;

use kibitzer_core::Signal;
use serde::Deserialize;
use serde_json::Value;

use super::exec::{Calls, Item};
use crate::transcript::branch::Abandoned;
use crate::transcript::content::{Content, Emit};
use crate::transcript::find::{Search, entries, transcripts};
use crate::transcript::format::{Format, Header, Reader};
use crate::transcript::{Saved, content, format, lines};

pub const FORMAT: Format = Format {
    recognize,
    abandoned,
    reader: || Box::<Rollout>::default(),
    folder: None,
    place: None,
    export: None,
};

/// How text starts that Codex itself writes in the user's place, in versions that don't label it.
const NOT_THE_USER: &[&str] = &[
    "# AGENTS.md instructions",
    "<environment_context>",
    "<user_instructions>",
    "<user_shell_command>",
    "<turn_aborted>",
    "<subagent_notification>",
    "<hook_prompt",
    "<skill>",
    "<image",
    "</image>",
];

fn recognize(record: &Value) -> Option<Header> {
    let payload = record.get("payload")?;
    match record["type"].as_str()? {
        "session_meta" => {
            let is_subagent = payload["source"].get("subagent").is_some();
            Some(Header {
                is_subagent,
                ..Header::new(&payload["cwd"], &payload["id"])
            })
        }
        "response_item" | "event_msg" | "turn_context" => {
            Some(Header::new(&payload["cwd"], &Value::Null))
        }
        _ => None,
    }
}

/// Going back is recorded as a number of prompts to forget.
fn abandoned(file: &File) -> io::Result<Abandoned> {
    let mut abandoned = Abandoned::default();
    let (mut prompts, mut end) = (0_u64, 0);
    lines::backwards(file, |offset, line| {
        if (prompts > 0 || line.contains("thread_rolled_back"))
            && let Ok(CodexLine { mut payload, .. }) = CodexLine::parse(line)
        {
            if payload.kind == "thread_rolled_back" {
                end = if prompts == 0 { offset } else { end };
                prompts = prompts.saturating_add(payload.num_turns);
            } else if prompts > 0 && payload.take_prompt().is_some() {
                abandoned.add(offset..end);
                (prompts, end) = (prompts - 1, offset);
            }
        }
        ControlFlow::Continue(())
    })?;
    Ok(abandoned)
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct CodexLine {
    #[serde(rename = "type")]
    pub kind: String,
    pub payload: Payload,
}

impl CodexLine {
    pub fn parse(line: &str) -> serde_json::Result<Self> {
        Ok(format::record(line, &["response_item", "compacted"])?.unwrap_or_default())
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Payload {
    #[serde(rename = "type")]
    pub kind: String,
    pub item: Item,
    pub error: Value,
    pub message: Option<String>,
    pub last_agent_message: Option<String>,
    role: String,
    content: Content,
    #[serde(rename = "internal_chat_message_metadata_passthrough")]
    labels: Option<Labels>,
    call_id: Option<String>,
    name: String,
    namespace: Option<String>,
    arguments: Value,
    #[serde(alias = "action")]
    input: Value,
    output: Content,
    info: Option<TokenInfo>,
    num_turns: u64,
}

#[derive(Deserialize)]
struct Labels {
    content_item_kinds: Option<Vec<String>>,
}

#[derive(Deserialize, PartialEq)]
struct TokenInfo {
    last_token_usage: Tokens,
    model_context_window: Option<u64>,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(default)]
struct Tokens {
    input_tokens: Value,
    total_tokens: Value,
}

impl Payload {
    /// What the user typed, if this is a message of theirs.
    pub fn take_prompt(&mut self) -> Option<String> {
        if self.kind != "message" || self.role != "user" {
            return None;
        }
        let mut labels = self
            .labels
            .take()
            .and_then(|labels| labels.content_item_kinds)
            .into_iter()
            .flatten();
        self.content.0.retain(|block| {
            let text = block.text.as_deref().unwrap_or_default().trim_start();
            labels
                .next()
                .is_none_or(|label| label.starts_with("user.") || label == "unknown")
                && !NOT_THE_USER.iter().any(|start| text.starts_with(start))
        });
        (!self.content.0.is_empty()).then(|| self.content.take_text())
    }
}

#[derive(Default)]
struct Rollout {
    calls: Calls,
    /// The model's last text, held back since only the next record shows whether it is a
    /// compaction's summary.
    said: String,
    /// Codex repeats its figures after requests that measured nothing.
    usage: Option<TokenInfo>,
}

impl Reader for Rollout {
    fn read(&mut self, line: &str, emit: Emit) -> serde_json::Result<()> {
        let CodexLine { kind, payload } = CodexLine::parse(line)?;
        match (kind.as_str(), payload.kind.as_str()) {
            ("response_item", _) => self.response_item(payload, emit),
            ("compacted", _) => {
                if payload
                    .message
                    .is_some_and(|summary| summary.ends_with(&self.said))
                {
                    self.said.clear();
                }
                self.say(emit);
                emit(Signal::Compacted);
            }
            ("event_msg", "item_completed") => self.calls.item(payload.item, emit),
            ("event_msg", "token_count") if payload.info != self.usage => {
                // Codex's own estimates have a total and no input.
                if let Some(info) = payload
                    .info
                    .filter(|info| info.last_token_usage.input_tokens != 0)
                {
                    content::usage(
                        &[&info.last_token_usage.total_tokens],
                        info.model_context_window,
                        emit,
                    );
                    self.usage = Some(info);
                }
            }
            ("event_msg", "task_complete" | "turn_complete" | "turn_aborted") => {
                let is_answer = !self.said.is_empty()
                    && payload.error.is_null()
                    && payload.kind != "turn_aborted";
                self.finish(emit);
                if is_answer {
                    emit(Signal::Answered);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn finish(&mut self, emit: Emit) {
        self.calls.end_turn(emit);
        self.say(emit);
    }
}

impl Rollout {
    fn response_item(&mut self, mut item: Payload, emit: Emit) {
        if item.kind == "message" && item.role == "developer" {
            return;
        }
        self.say(emit);
        let id = item.call_id.take().unwrap_or_default();
        match item.kind.as_str() {
            "message" if item.role == "assistant" => self.said = item.content.take_text(),
            "message" => content::prompt(item.take_prompt().unwrap_or_default(), emit),
            "function_call" => {
                let args = item
                    .arguments
                    .as_str()
                    .and_then(|json| serde_json::from_str(json).ok());
                let tool = match item
                    .namespace
                    .filter(|namespace| namespace.starts_with("mcp__"))
                {
                    Some(server) => format!("{}__{}", server.trim_end_matches('_'), item.name),
                    None => item.name,
                };
                self.calls
                    .call(id, tool, args.unwrap_or(item.arguments), emit);
            }
            "custom_tool_call" => self.calls.call(id, item.name, item.input, emit),
            "local_shell_call" => self.calls.call(id, "local_shell".into(), item.input, emit),
            "function_call_output" | "custom_tool_call_output" => {
                self.calls.output(id, item.output.take_text(), emit)
            }
            _ => {}
        }
    }

    fn say(&mut self, emit: Emit) {
        content::assistant(std::mem::take(&mut self.said), emit);
    }
}

/// Sessions are filed by year, month and day, until they are archived.
pub fn find(search: &Search, data: &Path) -> Vec<Saved> {
    let days = entries(data.join("sessions"))
        .flat_map(entries)
        .flat_map(entries);
    days.chain([data.join("archived_sessions")])
        .flat_map(transcripts)
        .filter_map(|file| search.own(&file))
        .collect()
}
