//! Session files of pi and omp: a header, then a tree of entries. The oldest files are a plain
//! list.

use kibitzer_core::{Event, Signal};
use serde::Deserialize;
use serde_json::Value;

use crate::tools;
use crate::transcript::branch::{Link, Parent};
use crate::transcript::content::{Content, Emit};
use crate::transcript::format::{Format, Header, Reader};
use crate::transcript::{branch, content, format};

pub const PI: Format = Format {
    recognize,
    abandoned: |file| branch::follow(file, link, |_| true),
    reader: || Box::new(Entries),
    folder: None,
    place: None,
    export: None,
};

/// omp keeps a padded title ahead of the header.
pub const OMP: Format = Format {
    recognize: |record| {
        if record["type"] == "title" && record["pad"].is_string() {
            Some(Header::default())
        } else {
            recognize(record)
        }
    },
    ..PI
};

fn recognize(record: &Value) -> Option<Header> {
    match record["type"].as_str()? {
        "session" if record["id"].is_string() => Some(Header::new(&record["cwd"], &record["id"])),
        "message" if record["message"]["role"].is_string() => Some(Header::default()),
        _ => None,
    }
}

pub(super) fn link(line: &str) -> serde_json::Result<Link> {
    #[derive(Deserialize)]
    struct Place {
        #[serde(rename = "type", default)]
        kind: String,
        id: Option<String>,
        #[serde(rename = "parentId", default = "branch::unstated")]
        parent: Option<String>,
    }
    let Place { kind, id, parent } = serde_json::from_str(line)?;
    Ok(match (id, Parent::from(parent)) {
        (None, _) if kind == "message" => Link::NoTree,
        (None, _) | (_, Parent::Previous) => Link::Outside,
        (Some(id), parent) => Link::Node { id, parent },
    })
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct PiLine {
    #[serde(rename = "type")]
    pub kind: String,
    pub version: Value,
    pub message: Message,
}

impl PiLine {
    pub fn parse(line: &str) -> serde_json::Result<Self> {
        Ok(format::record(line, &["message", "compaction"])?.unwrap_or_default())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Message {
    pub role: String,
    pub content: Content,
    pub stop_reason: Option<String>,
    pub error_message: Option<String>,
    pub error_status: Option<u64>,
    pub command: Option<String>,
    tool_name: Option<String>,
    tool_call_id: Option<String>,
    is_error: Option<bool>,
    synthetic: Option<bool>,
    usage: Option<Usage>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Usage {
    input: Value,
    output: Value,
    cache_read: Value,
    cache_write: Value,
}

struct Entries;

impl Reader for Entries {
    /// What extensions inject has an entry type or a role of its own, so none of it is read.
    fn read(&mut self, line: &str, emit: Emit) -> serde_json::Result<()> {
        let PiLine {
            kind, mut message, ..
        } = PiLine::parse(line)?;
        match (kind.as_str(), message.role.as_str()) {
            ("compaction", _) => emit(Signal::Compacted),
            ("message", "user") if message.synthetic != Some(true) => {
                content::prompt(message.content.take_text(), emit);
            }
            ("message", "assistant") => reply(message, emit),
            ("message", "toolResult") => emit(Signal::Event(Event::ToolResult {
                id: message.tool_call_id.unwrap_or_default(),
                tool: message.tool_name.unwrap_or_default(),
                text: message.content.take_text(),
                is_error: message.is_error == Some(true),
            })),
            _ => {}
        }
        Ok(())
    }
}

fn reply(mut message: Message, emit: Emit) {
    content::assistant(message.content.take_text(), emit);
    for call in message
        .content
        .0
        .into_iter()
        .filter(|block| block.kind == "toolCall")
    {
        emit(Signal::Event(tools::call(
            &call.id.unwrap_or_default(),
            &call.name.unwrap_or_default(),
            &call.input,
        )));
    }
    let stop_reason = message.stop_reason.unwrap_or_default();
    if let Some(usage) = message.usage
        && !matches!(stop_reason.as_str(), "error" | "aborted")
    {
        content::usage(
            &[
                &usage.input,
                &usage.output,
                &usage.cache_read,
                &usage.cache_write,
            ],
            None,
            emit,
        );
    }
    if matches!(stop_reason.as_str(), "stop" | "length") {
        emit(Signal::Answered);
    }
}
