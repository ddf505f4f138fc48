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
    reader: || Box::new(Neutral),
    folder: None,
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
}

struct Neutral;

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
        emit(Signal::Event(
            match record.kind.trim().to_ascii_lowercase().as_str() {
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
            },
        ));
        Ok(())
    }
}
