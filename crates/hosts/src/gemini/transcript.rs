//! Gemini CLI's chat files: a log of changes to a list of messages. A message is written again
//! whenever it grows.

use std::collections::HashSet;
use std::fs::File;
use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};
use std::{fs, io};

use kibitzer_base::files;
use kibitzer_core::{Event, Signal};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::transcript::branch::Abandoned;
use crate::transcript::content::Emit;
use crate::transcript::find::{Search, entries, saved, transcripts};
use crate::transcript::format::{Format, Header, Reader};
use crate::transcript::{Saved, Transcript, content, format, lines};
use crate::{Host, tools};

pub const FORMAT: Format = Format {
    recognize,
    abandoned,
    reader: || Box::<Chat>::default(),
    folder: Some(|file| project_root(file.ancestors().nth(2)?)),
    place: None,
    export: None,
};

fn recognize(record: &Value) -> Option<Header> {
    let is_message = record["id"].is_string()
        && record.get("content").is_some()
        && matches!(record["type"].as_str(), Some("user" | "gemini"));
    let header = || Header {
        is_subagent: record["kind"] == "subagent",
        ..Header::new(&Value::Null, &record["sessionId"])
    };
    (is_message || record["projectHash"].is_string()).then(header)
}

/// A chat doesn't name its project. A file in the `folder` that holds `chats` does.
fn project_root(folder: &Path) -> Option<PathBuf> {
    let root = fs::read_to_string(folder.join(".project_root")).ok()?;
    Some(root.trim_end_matches(['\r', '\n']).into())
}

/// `$rewindTo` undoes a message, from its first version on, and all that followed it.
fn abandoned(file: &File) -> io::Result<Abandoned> {
    #[derive(Deserialize)]
    struct Place {
        id: Option<String>,
        #[serde(rename = "$rewindTo")]
        rewind_to: Option<String>,
    }
    let mut abandoned = Abandoned::default();
    let mut undone: Option<(String, Range<u64>)> = None;
    lines::backwards(file, |offset, line| {
        if (undone.is_some() || line.contains("$rewindTo"))
            && let Ok(Place { id, rewind_to }) = serde_json::from_str(line)
        {
            match &mut undone {
                Some((target, stretch)) if id.as_ref() == Some(target) => stretch.start = offset,
                Some((_, stretch))
                    if stretch.is_empty() || (id.is_none() && rewind_to.is_none()) => {}
                _ => {
                    let ended = std::mem::replace(
                        &mut undone,
                        rewind_to.map(|target| (target, offset..offset)),
                    );
                    ended
                        .into_iter()
                        .for_each(|(_, stretch)| abandoned.add(stretch));
                }
            }
        }
        ControlFlow::Continue(())
    })?;
    undone
        .into_iter()
        .for_each(|(_, stretch)| abandoned.add(stretch));
    Ok(abandoned)
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct GeminiLine {
    id: String,
    #[serde(rename = "type")]
    kind: String,
    content: Value,
    display_content: Option<Value>,
    tokens: Option<Tokens>,
    tool_calls: Vec<ToolCall>,
    #[serde(rename = "$patch")]
    patch: Option<Patch>,
}

#[derive(Deserialize)]
struct Tokens {
    #[serde(default)]
    total: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ToolCall {
    id: String,
    name: String,
    args: Value,
    status: String,
    result: Value,
}

#[derive(Deserialize)]
struct Patch {
    #[serde(rename = "removeIds")]
    removed: Option<IgnoredAny>,
}

#[derive(Default)]
struct Chat {
    /// Messages that may turn out to be a compaction's summary and its copies of the latest turns.
    held: Vec<GeminiLine>,
    reply: Reply,
}

/// How much of the model's latest message has been passed on.
#[derive(Default)]
struct Reply {
    id: String,
    has_text: bool,
    has_usage: bool,
    calls: HashSet<String>,
    results: HashSet<String>,
}

impl Reader for Chat {
    fn read(&mut self, line: &str, emit: Emit) -> serde_json::Result<()> {
        let Some(record) = format::record::<GeminiLine>(line, &["user", "gemini"])? else {
            return Ok(());
        };
        if !self.held.is_empty()
            && record
                .patch
                .as_ref()
                .is_some_and(|patch| patch.removed.is_some())
        {
            self.held.clear();
            emit(Signal::Compacted);
        }
        // A reply that comes straight from the model is a string, and a copy of one is a list.
        let may_be_copy = !record.id.is_empty() && record.content.is_array();
        self.held.push(record);
        if !may_be_copy {
            self.release(emit);
        }
        Ok(())
    }

    fn finish(&mut self, emit: Emit) {
        self.release(emit);
        self.answer(emit);
    }
}

impl Chat {
    fn release(&mut self, emit: Emit) {
        for message in std::mem::take(&mut self.held) {
            match message.kind.as_str() {
                "user" => {
                    let text = text(&message.display_content.unwrap_or(message.content));
                    if is_prompt(&text) {
                        self.answer(emit);
                        content::prompt(text, emit);
                    }
                }
                "gemini" => self.reply(message, emit),
                _ => {}
            }
        }
    }

    fn reply(&mut self, message: GeminiLine, emit: Emit) {
        if message.id != self.reply.id {
            self.reply = Reply {
                id: message.id,
                ..Reply::default()
            };
        }
        let seen = &mut self.reply;
        let text = text(&message.content);
        if !content::is_blank(&text) && !std::mem::replace(&mut seen.has_text, true) {
            content::assistant(text, emit);
        }
        if let Some(tokens) = message.tokens
            && !std::mem::replace(&mut seen.has_usage, true)
        {
            content::usage(&[&tokens.total], None, emit);
        }
        for call in message
            .tool_calls
            .iter()
            .filter(|call| seen.calls.insert(call.id.clone()))
        {
            emit(Signal::Event(tools::call(&call.id, &call.name, &call.args)));
        }
        for call in message.tool_calls {
            if !call.result.is_null() && seen.results.insert(call.id.clone()) {
                let (text, is_error) = (output(&call.result), call.status != "success");
                let result = Event::result(&call.id, &call.name, text, is_error);
                emit(Signal::Event(result));
            }
        }
    }

    fn answer(&mut self, emit: Emit) {
        let reply = std::mem::take(&mut self.reply);
        if reply.has_text && reply.calls.is_empty() {
            emit(Signal::Answered);
        }
    }
}

/// Gemini CLI also stores its own preamble, slash commands and tool results as the user's messages.
fn is_prompt(text: &str) -> bool {
    let first_word = text.split_whitespace().next().unwrap_or("/");
    let is_command = first_word
        .strip_prefix('/')
        .is_some_and(|name| !name.contains('/'));
    !is_command && !first_word.starts_with("<session_context>")
}

/// The text of a string, a part or a list of parts, without thoughts and what hooks added.
fn text(parts: &Value) -> String {
    let of_part = |part: &Value| {
        let text = part.as_str().or(part["text"].as_str())?;
        (part["thought"] != true && !text.starts_with("<hook_context>")).then(|| text.to_owned())
    };
    content::join(as_list(parts).iter().filter_map(of_part))
}

fn output(result: &Value) -> String {
    let of_part = |part: &Value| {
        let response = &part["functionResponse"]["response"];
        response["output"]
            .as_str()
            .or(response["error"].as_str())
            .map_or_else(|| text(part), str::to_owned)
    };
    content::join(as_list(result).iter().map(of_part))
}

fn as_list(parts: &Value) -> &[Value] {
    parts
        .as_array()
        .map_or(std::slice::from_ref(parts), Vec::as_slice)
}

/// Older versions name a project's folder after a hash of its path.
pub fn find(search: &Search, data: &Path) -> Vec<Saved> {
    let hash = |root: &PathBuf| files::digest(root.as_os_str().as_encoded_bytes(), 64);
    let is_ours = |folder: &PathBuf| {
        project_root(folder).is_some_and(|root| search.contains(&root))
            || search.roots.iter().any(|root| folder.ends_with(hash(root)))
    };
    let chats = entries(data.join("tmp"))
        .filter(is_ours)
        .flat_map(|folder| transcripts(folder.join("chats")));
    chats
        .filter_map(|file| saved(Host::Gemini, Transcript::open(&file).ok()?))
        .collect()
}
