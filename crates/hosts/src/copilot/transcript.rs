//! Copilot CLI's `events.jsonl`: a list of `{type, data}`, with its subagents' events among them. A
//! rewind removes events from the file.

use std::path::{Path, PathBuf};

use kibitzer_core::Signal;
use serde::Deserialize;
use serde_json::Value;

use crate::hook::payload::{is_send_back, list, text};
use crate::transcript::branch::Abandoned;
use crate::transcript::content::{Emit, OpenCalls};
use crate::transcript::find::{Search, entries};
use crate::transcript::format::{Format, Header, Reader};
use crate::transcript::{Saved, content};

pub const FORMAT: Format = Format {
    recognize,
    abandoned: Abandoned::none,
    reader: || Box::<Events>::default(),
    folder: None,
    place: Some(place),
    export: None,
};

const SESSIONS: &str = "session-state";
const EVENTS: &str = "events.jsonl";

fn place(data: &Path, payload: &Value) -> PathBuf {
    let session = text(
        payload
            .get("parent_agent_id")
            .unwrap_or(&payload["session_id"]),
    );
    data.join(SESSIONS).join(session).join(EVENTS)
}

pub fn find(search: &Search, data: &Path) -> Vec<Saved> {
    entries(data.join(SESSIONS))
        .filter_map(|folder| search.own(&folder.join(EVENTS)))
        .collect()
}

fn recognize(record: &Value) -> Option<Header> {
    let data = &record["data"];
    let is_known = matches!(
        record["type"].as_str()?,
        "session.start" | "user.message" | "assistant.message"
    );
    (is_known && data.is_object()).then(|| Header::new(&data["context"]["cwd"], &data["sessionId"]))
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CopilotLine {
    #[serde(rename = "type")]
    kind: String,
    data: Value,
    agent_id: Option<String>,
}

#[derive(Default)]
struct Events {
    calls: OpenCalls,
    /// It is written ahead of its reply.
    usage: Value,
}

impl Reader for Events {
    fn read(&mut self, line: &str, emit: Emit) -> serde_json::Result<()> {
        let CopilotLine {
            kind,
            mut data,
            agent_id: None,
        } = serde_json::from_str(line)?
        else {
            return Ok(());
        };
        match kind.as_str() {
            "user.message" if is_send_back(text(&data["content"])) => {}
            // A message with a source comes from a skill or another agent.
            "user.message" if data["source"].as_str().is_none_or(|it| it == "user") => {
                content::prompt(text(&data["content"]).into(), emit);
            }
            "session.usage_record" => {
                self.usage = data.get_mut("usage").map(Value::take).unwrap_or_default();
            }
            "assistant.message" => self.reply(&data, emit),
            "tool.execution_complete" => {
                let output = data["result"]["content"].as_str();
                let output = without_guidance(output.unwrap_or(text(&data["error"]["message"])));
                let failed = data["success"] == false || super::hook::has_failed(output);
                let id = text(&data["toolCallId"]).into();
                self.calls.result(id, output.into(), failed, emit);
            }
            "session.compaction_complete" if data["success"] == true => emit(Signal::Compacted),
            _ => {}
        }
        Ok(())
    }
}

impl Events {
    fn reply(&mut self, data: &Value, emit: Emit) {
        let (said, calls) = (text(&data["content"]), list(&data["toolRequests"]));
        content::assistant(said.into(), emit);
        for call in calls {
            let [id, tool] = ["toolCallId", "name"].map(|key| text(&call[key]).to_owned());
            self.calls.call(id, tool, &call["arguments"], emit);
        }
        let usage = self.usage.take();
        content::usage(&[&usage["inputTokens"], &usage["outputTokens"]], None, emit);
        if calls.is_empty() && !content::is_blank(said) {
            emit(Signal::Answered);
        }
    }
}

/// A result without what hooks have added to it.
fn without_guidance(output: &str) -> &str {
    output
        .rsplit_once("\" succeeded. Additional guidance from postToolUse hooks:\n")
        .and_then(|(before, _)| before.rsplit_once("\n\nTool \""))
        .map_or(output, |(own, _)| own)
}
