//! The neutral format: one event to a line.

use kibitzer_core::{Event, Signal};
use serde::Deserialize;
use serde::de::Error;
use serde_json::Value;

use super::branch::Abandoned;
use super::content::Emit;
use super::format;
use super::format::{Format, Header, Reader};
use crate::tools;

const KINDS: &[&str] = &["prompt", "assistant", "tool_call", "tool_result"];

pub const FORMAT: Format = Format {
    recognize: |record| {
        KINDS
            .iter()
            .any(|kind| {
                record["kind"]
                    .as_str()
                    .is_some_and(|it| it.trim().eq_ignore_ascii_case(kind))
            })
            .then(Header::default)
    },
    abandoned: Abandoned::none,
    reader: || Box::<Neutral>::default(),
    folder: None,
    place: None,
    export: None,
};

#[derive(Default, Deserialize)]
#[serde(default)]
struct NeutralLine {
    kind: String,
    id: Option<String>,
    text: Option<String>,
    tool: Option<String>,
    args: Value,
    is_error: Option<bool>,
    cwd: Option<String>,
    branch: Option<String>,
    plan: Option<bool>,
}

#[derive(Default)]
struct Neutral {
    site: kibitzer_core::Site,
    /// The last event was the agent's own text, which ends its turn unless a call follows.
    may_be_answer: bool,
}

impl Reader for Neutral {
    fn read(&mut self, line: &str, emit: Emit) -> serde_json::Result<()> {
        let Some(record) = format::record::<NeutralLine>(line, KINDS)? else {
            return Ok(());
        };
        // People write this format by hand, and a misspelt key should not pass for an empty event.
        let needed = |field: Option<String>, name| {
            field.ok_or_else(|| serde_json::Error::missing_field(name))
        };
        let id = record.id.unwrap_or_default();
        let event = match record.kind.trim().to_ascii_lowercase().as_str() {
            "prompt" => Event::Prompt {
                text: needed(record.text, "text")?,
            },
            "assistant" => Event::Assistant {
                text: needed(record.text, "text")?,
            },
            "tool_call" => tools::call(&id, &needed(record.tool, "tool")?, &record.args),
            "tool_result" => Event::ToolResult {
                id,
                tool: record.tool.unwrap_or_default(),
                text: needed(record.text, "text")?,
                is_error: record.is_error == Some(true),
            },
            _ => return Ok(()),
        };
        match &event {
            Event::Prompt { .. } => self.finish(emit),
            Event::Assistant { text } if record.plan == Some(true) => {
                emit(Signal::Plan(text.clone()))
            }
            Event::ToolCall { .. } => {
                let site = kibitzer_core::Site {
                    cwd: record.cwd.unwrap_or_default(),
                    branch: record.branch,
                };
                if site != self.site {
                    self.site = site.clone();
                    emit(Signal::At(site));
                }
            }
            _ => {}
        }
        self.may_be_answer = matches!(event, Event::Assistant { .. }) && record.plan != Some(true);
        emit(Signal::Event(event));
        Ok(())
    }

    fn finish(&mut self, emit: Emit) {
        if std::mem::take(&mut self.may_be_answer) {
            emit(Signal::Answered);
        }
    }
}
