//! OpenCode's sessions, one message with its parts to a line. The message's own fields are beside
//! `parts` or, as in `opencode export`, under `info`. A first line with `info` alone describes the
//! session.

use kibitzer_core::{Event, Signal};
use serde::Deserialize;
use serde_json::Value;

use crate::tools;
use crate::transcript::branch::Abandoned;
use crate::transcript::content;
use crate::transcript::content::Emit;
use crate::transcript::format::{Format, Header, Reader};

pub const FORMAT: Format = Format {
    recognize,
    abandoned: Abandoned::none,
    reader: || Box::<Messages>::default(),
    folder: None,
    place: None,
    export: Some(super::database::export),
};

fn recognize(record: &Value) -> Option<Header> {
    let info = record.get("info").unwrap_or(record);
    if record["parts"].is_array() && info["role"].is_string() && info["id"].is_string() {
        return Some(Header::new(&info["path"]["cwd"], &info["sessionID"]));
    }
    record["info"]["directory"]
        .is_string()
        .then(|| Header::new(&info["directory"], &info["id"]))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    info: Option<Box<Message>>,
    parts: Vec<Part>,
    id: String,
    role: String,
    /// What OpenCode 2 has in place of a role.
    #[serde(rename = "type")]
    kind: Option<String>,
    /// `true` on the reply that is a compaction's summary, and an object on other records.
    summary: Value,
    finish: Option<String>,
    tokens: Value,
    revert: Option<Revert>,
}

#[derive(Deserialize)]
struct Revert {
    #[serde(rename = "messageID")]
    message: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Part {
    #[serde(rename = "type")]
    kind: String,
    text: String,
    synthetic: bool,
    ignored: bool,
    overflow: bool,
    tool: String,
    #[serde(rename = "callID")]
    call_id: String,
    state: ToolState,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ToolState {
    input: Value,
    output: Option<String>,
    error: Option<String>,
    metadata: Option<Metadata>,
}

#[derive(Deserialize)]
struct Metadata {
    #[serde(default)]
    exit: Value,
}

#[derive(Default)]
struct Messages {
    /// `/undo` only marks a message. It and all later ones stay stored until the next prompt.
    undone_from: Option<String>,
    is_undone: bool,
    /// After an overflow, OpenCode compacts and then stores the prompt a second time.
    expects_copy: bool,
}

impl Reader for Messages {
    fn read(&mut self, line: &str, emit: Emit) -> serde_json::Result<()> {
        let mut record: Message = serde_json::from_str(line)?;
        let mut parts = std::mem::take(&mut record.parts);
        let message = record.info.take().map_or(record, |info| *info);
        self.is_undone |= self.undone_from.as_ref() == Some(&message.id);
        let is_said = |part: &&mut Part| part.kind == "text" && !part.synthetic && !part.ignored;
        let texts = parts
            .iter_mut()
            .filter(is_said)
            .map(|part| std::mem::take(&mut part.text));
        let texts: Vec<_> = texts.filter(|text| !content::is_blank(text)).collect();
        match message.role.as_str() {
            _ if self.is_undone => {}
            "" if message.kind.is_some() => super::second::read(&serde_json::from_str(line)?, emit),
            "user" => {
                let is_overflow = parts
                    .iter()
                    .any(|part| part.kind == "compaction" && part.overflow);
                if !std::mem::replace(&mut self.expects_copy, is_overflow) {
                    content::prompt(texts.join("\n"), emit);
                }
            }
            "assistant" if message.summary == true && texts.is_empty() => self.expects_copy = false,
            "assistant" if message.summary == true => emit(Signal::Compacted),
            "assistant" => reply(&message, texts, parts, emit),
            "" if message.revert.is_some() => {
                self.undone_from = message.revert.map(|revert| revert.message)
            }
            _ => {}
        }
        Ok(())
    }
}

fn reply(message: &Message, texts: Vec<String>, mut parts: Vec<Part>, emit: Emit) {
    parts.retain(|part| part.kind == "tool");
    if texts.is_empty() && parts.is_empty() {
        return;
    }
    let is_answer =
        parts.is_empty() && matches!(message.finish.as_deref(), Some("stop" | "length"));
    texts
        .into_iter()
        .for_each(|text| content::assistant(text, emit));
    for part in &parts {
        emit(Signal::Event(tools::call(
            &part.call_id,
            &part.tool,
            &part.state.input,
        )));
    }
    for Part {
        call_id: id,
        tool,
        state,
        ..
    } in parts
    {
        let exit_code = state.metadata.and_then(|metadata| metadata.exit.as_i64());
        let is_error = state.error.is_some() || exit_code.is_some_and(|code| code != 0);
        if let Some(text) = state.output.or(state.error) {
            emit(Signal::Event(Event::result(&id, &tool, text, is_error)));
        }
    }
    usage(&message.tokens, emit);
    if is_answer {
        emit(Signal::Answered);
    }
}

pub(super) fn usage(tokens: &Value, emit: Emit) {
    let cache = &tokens["cache"];
    match &tokens["total"] {
        Value::Null => content::usage(
            &[
                &tokens["input"],
                &tokens["output"],
                &cache["read"],
                &cache["write"],
            ],
            None,
            emit,
        ),
        total => content::usage(&[total], None, emit),
    }
}
