//! Qwen Code's chat files: a tree like Claude Code's, with a whole message in Gemini's parts to a
//! line.

use kibitzer_core::{Event, Signal, injected};
use serde::Deserialize;
use serde_json::Value;

use crate::hook::payload::{list, text};
use crate::tools;
use crate::transcript::branch::Link;
use crate::transcript::content::Emit;
use crate::transcript::format::{Format, Header, Reader};
use crate::transcript::{branch, content, format};

pub const FORMAT: Format = Format {
    recognize,
    abandoned: |file| branch::follow(file, link, |_| true),
    reader: || Box::new(Chat),
    folder: None,
    place: None,
    export: None,
};

fn recognize(record: &Value) -> Option<Header> {
    let is_own = record["message"]["parts"].is_array() || record["systemPayload"].is_object();
    (record["uuid"].is_string() && is_own).then(|| Header {
        is_subagent: record["isSidechain"] == true,
        ..Header::new(&record["cwd"], &record["sessionId"])
    })
}

fn link(line: &str) -> serde_json::Result<Link> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Place {
        uuid: Option<String>,
        #[serde(default = "branch::unstated")]
        parent_uuid: Option<String>,
    }
    let Place { uuid, parent_uuid } = serde_json::from_str(line)?;
    let parent = parent_uuid.into();
    Ok(uuid.map_or(Link::Outside, |id| Link::Node { id, parent }))
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct QwenLine {
    #[serde(rename = "type")]
    kind: String,
    subtype: Option<String>,
    message: Value,
    usage_metadata: Value,
    context_window_size: Value,
    tool_call_result: Value,
}

struct Chat;

impl Reader for Chat {
    fn read(&mut self, line: &str, emit: Emit) -> serde_json::Result<()> {
        let known = &["user", "assistant", "tool_result"];
        let Some(record) = format::record::<QwenLine>(line, known)? else {
            return Ok(());
        };
        let parts = |key| {
            let all = list(&record.message["parts"]).iter();
            all.filter_map(move |part: &Value| part.get(key))
        };
        match (record.kind.as_str(), record.subtype.as_deref()) {
            // Its other subtypes are the host's own words.
            ("user", None | Some("mid_turn_user_message")) => {
                content::prompt(said(&record.message), emit);
            }
            ("assistant", _) => {
                let said = said(&record.message);
                let is_answer = !content::is_blank(&said) && parts("functionCall").count() == 0;
                content::assistant(said, emit);
                for call in parts("functionCall") {
                    let (id, tool) = (text(&call["id"]), text(&call["name"]));
                    emit(Signal::Event(tools::call(id, tool, &call["args"])));
                }
                let used = &record.usage_metadata["totalTokenCount"];
                content::usage(&[used], record.context_window_size.as_u64(), emit);
                if is_answer {
                    emit(Signal::Answered);
                }
            }
            ("tool_result", _) => {
                let status = record.tool_call_result["status"].as_str();
                let failed = status.is_some_and(|status| status != "success");
                for result in parts("functionResponse") {
                    let (id, tool) = (text(&result["id"]), text(&result["name"]));
                    let event = Event::result(id, tool, output(result), failed);
                    emit(Signal::Event(event));
                }
            }
            ("system", Some("chat_compression")) => emit(Signal::Compacted),
            _ => {}
        }
        Ok(())
    }
}

/// A message's text, without thoughts and what hooks added.
pub(super) fn said(message: &Value) -> String {
    let of_part = |part: &Value| {
        let text = part["text"].as_str()?;
        (part["thought"] != true && !text.starts_with("<qwen:")).then(|| text.to_owned())
    };
    content::join(list(&message["parts"]).iter().filter_map(of_part))
}

/// The text of a `functionResponse`.
pub(super) fn output(result: &Value) -> String {
    let response = &result["response"];
    let whole = response["output"].as_str();
    let own = without_hints(whole.unwrap_or(text(&response["error"])));
    // The shell's report starts with the command, which an `output` trigger must not see.
    let printed = own.strip_prefix("Command: ").and_then(|report| {
        report
            .split_once("\nDirectory: ")?
            .1
            .split_once("\nOutput: ")
    });
    printed.map_or(own, |(_, rest)| rest).into()
}

/// The host escapes what a hook adds, so the session would not know it for its own.
fn without_hints(output: &str) -> &str {
    let Some(start) = output.find("\n\n&lt;") else {
        return output;
    };
    let added = output[start..].replace("&lt;", "<").replace("&gt;", ">");
    if content::is_blank(&injected::strip(&added)) {
        &output[..start]
    } else {
        output
    }
}
