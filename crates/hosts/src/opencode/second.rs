//! OpenCode 2's messages, which have a `type` and hold their own content.

use kibitzer_core::{Event, Signal};
use serde_json::Value;

use crate::hook::payload::{list, text};
use crate::tools;
use crate::transcript::content;
use crate::transcript::content::Emit;

pub(super) fn read(message: &Value, emit: Emit) {
    match text(&message["type"]) {
        "user" => content::prompt(text(&message["text"]).into(), emit),
        "assistant" => reply(message, emit),
        "compaction" if message["status"] == "completed" => emit(Signal::Compacted),
        _ => {}
    }
}

fn reply(message: &Value, emit: Emit) {
    let of_kind = |kind| {
        let blocks = list(&message["content"]).iter();
        blocks.filter(move |block| block["type"] == kind).collect()
    };
    let [texts, calls]: [Vec<&Value>; 2] = ["text", "tool"].map(of_kind);
    if texts.is_empty() && calls.is_empty() {
        return;
    }
    for block in texts {
        content::assistant(text(&block["text"]).into(), emit);
    }
    for call in &calls {
        let (id, tool) = (text(&call["id"]), text(&call["name"]));
        let event = tools::call(id, tool, &call["state"]["input"]);
        emit(Signal::Event(event));
    }
    for call in &calls {
        let (id, tool, state) = (text(&call["id"]), text(&call["name"]), &call["state"]);
        let exit = state["metadata"]["exit"].as_i64();
        let (output, failed) = match text(&state["status"]) {
            "completed" => (tools::text_of(&state["content"]), exit.unwrap_or(0) != 0),
            "error" => (text(&state["error"]["message"]).into(), true),
            _ => continue,
        };
        emit(Signal::Event(Event::result(id, tool, output, failed)));
    }
    super::transcript::usage(&message["tokens"], emit);
    if calls.is_empty() && matches!(text(&message["finish"]), "stop" | "length") {
        emit(Signal::Answered);
    }
}
