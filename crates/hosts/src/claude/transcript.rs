//! Claude Code's session files: a tree with one line per content block, among many kinds of
//! bookkeeping.

use std::fs::File;
use std::io;
use std::path::Path;

use kibitzer_core::Signal;
use serde::Deserialize;
use serde_json::Value;

use crate::transcript::branch::{Abandoned, Link, Parent};
use crate::transcript::content::{Content, Emit, OpenCalls};
use crate::transcript::find::Search;
use crate::transcript::format::{Format, Header, Reader};
use crate::transcript::{Saved, branch, content, format};

pub const FORMAT: Format = Format {
    recognize,
    abandoned,
    reader: || Box::<Records>::default(),
    folder: None,
    place: None,
    export: None,
};

const INTERRUPTED: &str = "[Request interrupted by user";
/// How text starts that Claude Code itself writes in the user's place.
const NOT_THE_USER: &[&str] = &[
    "<command-name>",
    "<command-message>",
    "<local-command-",
    "<bash-",
    "<task-notification>",
    INTERRUPTED,
];

fn recognize(record: &Value) -> Option<Header> {
    let is_known = match record["type"].as_str()? {
        "summary" | "last-prompt" => record["leafUuid"].is_string(),
        "file-history-snapshot" | "queue-operation" => true,
        _ => record["uuid"].is_string() && record.get("parentUuid").is_some(),
    };
    // Qwen Code's tree has the same links.
    let is_foreign = record["message"]["parts"].is_array() || record["systemPayload"].is_object();
    (is_known && !is_foreign).then(|| Header {
        is_subagent: record["isSidechain"] == true,
        ..Header::new(&record["cwd"], &record["sessionId"])
    })
}

/// Parallel tool results, progress and attachments fork the tree too. Only a fork with a prompt in
/// it was rewound.
fn abandoned(file: &File) -> io::Result<Abandoned> {
    branch::follow(file, link, |line| {
        ClaudeLine::parse(line).is_ok_and(|record| record.starts_turn())
    })
}

pub(super) fn link(line: &str) -> serde_json::Result<Link> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Place {
        uuid: Option<String>,
        #[serde(default = "branch::unstated")]
        parent_uuid: Option<String>,
        logical_parent_uuid: Option<String>,
        subtype: Option<String>,
        is_sidechain: Option<bool>,
    }
    let place: Place = serde_json::from_str(line)?;
    let parent = match Parent::from(place.parent_uuid.or(place.logical_parent_uuid)) {
        Parent::Previous => return Ok(Link::Outside),
        Parent::None if place.subtype.as_deref() == Some("compact_boundary") => Parent::Previous,
        parent => parent,
    };
    // Nobody can rewind a subagent.
    Ok(place
        .uuid
        .filter(|_| place.is_sidechain != Some(true))
        .map_or(Link::Outside, |id| Link::Node { id, parent }))
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ClaudeLine {
    #[serde(rename = "type")]
    pub kind: String,
    pub subtype: Option<String>,
    pub message: Message,
    pub is_sidechain: bool,
    pub is_api_error_message: bool,
    pub api_error_status: Option<u64>,
    is_meta: bool,
    is_compact_summary: bool,
    attachment: Attachment,
    cwd: Option<String>,
    git_branch: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Message {
    pub id: Option<String>,
    pub content: Content,
    model: Option<String>,
    stop_reason: Option<String>,
    usage: Option<Value>,
}

/// The fields of a usage that add up to the context.
pub const USAGE: &[&str] = &[
    "input_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
    "output_tokens",
];

/// A reply that asked the advisor, or was compacted by the server, took several passes. Its usage
/// adds them up, and only the model's last one shows the context.
pub fn last_pass(usage: &Value) -> &Value {
    let mut passes = usage["iterations"].as_array().into_iter().flatten();
    passes
        .rfind(|pass| pass["type"] == "message")
        .unwrap_or(usage)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Attachment {
    #[serde(rename = "type")]
    kind: String,
    prompt: Content,
}

impl ClaudeLine {
    pub fn parse(line: &str) -> serde_json::Result<Self> {
        Ok(format::record(line, &["user", "assistant"])?.unwrap_or_default())
    }

    /// A prompt or a slash command.
    pub fn starts_turn(&self) -> bool {
        let blocks = &self.message.content;
        let is_interruption = blocks
            .0
            .iter()
            .flat_map(|block| &block.text)
            .any(|text| text.starts_with(INTERRUPTED));
        self.kind == "user"
            && !(self.is_meta
                || self.is_compact_summary
                || is_interruption
                || blocks.has("tool_result"))
    }

    /// Whether a model wrote it, and not Claude Code in a model's place.
    pub fn is_reply(&self) -> bool {
        self.kind == "assistant"
            && !self.is_api_error_message
            && self.message.model.as_deref() != Some("<synthetic>")
    }
}

#[derive(Default)]
struct Records {
    calls: OpenCalls,
    site: Option<kibitzer_core::Site>,
    /// Older versions kept subagents in their parent's file.
    has_main_agent: bool,
    /// Each line of a message repeats its usage.
    measured_message: Option<String>,
    /// The last thing read was the model's text. Older versions store no stop reason, only what
    /// follows the turn.
    may_be_answer: bool,
}

impl Reader for Records {
    fn read(&mut self, line: &str, emit: Emit) -> serde_json::Result<()> {
        let mut record = ClaudeLine::parse(line)?;
        if record.is_sidechain && self.has_main_agent {
            return Ok(());
        }
        let branch = record
            .git_branch
            .take()
            .filter(|name| !name.is_empty() && name != "HEAD");
        if let Some(cwd) = record.cwd.take() {
            let site = kibitzer_core::Site { cwd, branch };
            if self.site.replace(site.clone()).as_ref() != Some(&site) {
                emit(Signal::At(site));
            }
        }
        self.has_main_agent |= record.kind == "user" && !record.is_sidechain;
        match (record.kind.as_str(), record.subtype.as_deref()) {
            ("assistant", _) if record.is_reply() => self.reply(record.message, emit),
            ("user", _) if !record.is_meta && !record.is_compact_summary => {
                self.user(record.message.content, emit)
            }
            // A prompt typed while the agent was working.
            ("attachment", _) if record.attachment.kind == "queued_command" => {
                prompt(&mut record.attachment.prompt, emit);
            }
            ("system", Some("compact_boundary")) => emit(Signal::Compacted),
            ("system", Some("stop_hook_summary" | "turn_duration")) => self.answer(emit),
            _ => {}
        }
        Ok(())
    }
}

impl Records {
    fn reply(&mut self, mut message: Message, emit: Emit) {
        self.may_be_answer = message.content.has("text") && !message.content.has("tool_use");
        content::assistant(message.content.take_text(), emit);
        for call in message
            .content
            .0
            .into_iter()
            .filter(|block| block.kind == "tool_use")
        {
            self.calls.call(
                call.id.unwrap_or_default(),
                call.name.unwrap_or_default(),
                &call.input,
                emit,
            );
        }
        if let Some(usage) = message.usage
            && (message.id.is_none() || message.id != self.measured_message)
        {
            self.measured_message = message.id;
            let counts: Vec<&Value> = USAGE.iter().map(|key| &last_pass(&usage)[key]).collect();
            content::usage(&counts, None, emit);
        }
        if message.stop_reason.as_deref() == Some("end_turn") {
            self.answer(emit);
        }
    }

    fn user(&mut self, mut blocks: Content, emit: Emit) {
        self.may_be_answer = false;
        if !blocks.has("tool_result") {
            return prompt(&mut blocks, emit);
        }
        for mut result in blocks
            .0
            .into_iter()
            .filter(|block| block.kind == "tool_result")
        {
            let text = result.content.take_text();
            self.calls.result(
                result.id.unwrap_or_default(),
                text,
                result.is_error == Some(true),
                emit,
            );
        }
    }

    fn answer(&mut self, emit: Emit) {
        if std::mem::take(&mut self.may_be_answer) {
            emit(Signal::Answered);
        }
    }
}

fn prompt(blocks: &mut Content, emit: Emit) {
    let is_the_users = |text: &str| {
        !NOT_THE_USER
            .iter()
            .any(|start| text.trim_start().starts_with(start))
    };
    blocks
        .0
        .retain(|block| block.text.as_deref().is_some_and(is_the_users));
    content::prompt(blocks.take_text(), emit);
}

/// A forked session starts with lines that still name the original, so the file's name counts.
pub fn find(search: &Search, data: &Path) -> Vec<Saved> {
    let named = |saved: Saved| {
        Some(Saved {
            session: saved.path.file_stem()?.to_str()?.into(),
            ..saved
        })
    };
    search
        .in_slug_folders(&data.join("projects"))
        .into_iter()
        .filter_map(named)
        .collect()
}
