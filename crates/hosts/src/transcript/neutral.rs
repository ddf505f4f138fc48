//! The neutral format: one event to a line.

use kibitzer_core::event::Event;
use kibitzer_core::signal::Signal;
use serde::Deserialize;
use serde_json::Value;

use super::branch::Abandoned;
use super::content::Emit;
use super::format::{self, Format, Header, Reader};
use crate::tools;

const KINDS: &[&str] = &["prompt", "assistant", "tool_call", "tool_result"];

pub const FORMAT: Format = Format {
    host: None,
    recognize: |record| KINDS.iter().any(|kind| record["kind"] == *kind).then(Header::default),
    abandoned: Abandoned::none,
    reader: || Box::new(Neutral),
};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Record {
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
        let Some(record) = format::record::<Record>(line, KINDS)? else { return Ok(()) };
        let [id, text, tool] = [record.id, record.text, record.tool].map(Option::unwrap_or_default);
        emit(Signal::Event(match record.kind.as_str() {
            "prompt" => Event::Prompt { text },
            "assistant" => Event::Assistant { text },
            "tool_call" => tools::call(&id, &tool, &record.args),
            "tool_result" => Event::ToolResult { id, tool, text, is_error: record.is_error == Some(true) },
            _ => return Ok(()),
        }));
        Ok(())
    }
}
