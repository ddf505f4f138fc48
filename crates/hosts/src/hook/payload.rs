//! What all payloads share. The shims use the same field names as the hosts with command hooks.

use std::path::PathBuf;

use kibitzer_core::{Carrier, Companion, Event, Signal, Via, injected};
use serde_json::Value;

use super::Report;
use crate::Host;
use crate::transcript::lines;

pub const WITH_PROMPT: Carrier = Carrier::Model(Via::Prompt);
pub const WITH_RESULT: Carrier = Carrier::Model(Via::Steer);

pub fn decode(bytes: &[u8]) -> Result<Value, String> {
    serde_json::from_str(&lines::decode(bytes)).map_err(|error| error.to_string())
}

/// A report that says nothing yet.
pub fn envelope(host: Host, payload: &Value) -> Result<Report, String> {
    Ok(Report {
        host,
        event: some_text(&payload["hook_event_name"]).ok_or("it has no `hook_event_name`")?,
        session: text(&payload["session_id"]).into(),
        subagent: some_text(&payload["agent_id"]),
        cwd: text(&payload["cwd"]).into(),
        transcript: some_text(&payload["transcript_path"]).map(PathBuf::from),
        signals: Vec::new(),
        carrier: Carrier::Nothing,
        interactive: false,
        unattended: false,
    })
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn some_text(value: &Value) -> Option<String> {
    value
        .as_str()
        .filter(|text| !text.is_empty())
        .map(str::to_owned)
}

/// Whether a prompt is only the text with which Kibitzer sent the agent back. Some hosts report
/// that as the user's.
pub fn is_send_back(prompt: &str) -> bool {
    prompt.contains(injected::ASIDE_TAG) && injected::strip(prompt).trim().is_empty()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The sum of the counts under `keys`, unless it is zero, as it is where the provider measured
/// nothing.
pub fn tokens(usage: &Value, keys: &[&str]) -> Option<u64> {
    Some(
        keys.iter()
            .filter_map(|key| usage[key].as_u64())
            .fold(0, u64::saturating_add),
    )
    .filter(|&sum| sum > 0)
}

impl Report {
    pub(crate) fn add(&mut self, event: Event) {
        self.signals.push(Signal::Event(event));
    }

    pub(crate) fn add_companion(&mut self, signal: Companion) {
        self.signals.push(Signal::Companion(signal));
    }

    pub(crate) fn add_prompt(&mut self, text: &str) {
        if !text.trim().is_empty() {
            self.add(Event::Prompt { text: text.into() });
        }
    }

    pub(crate) fn add_assistant(&mut self, text: &str) {
        if !text.trim().is_empty() {
            self.add(Event::Assistant {
                text: text.trim().into(),
            });
        }
    }

    pub(crate) fn add_call(&mut self, id: &Value, tool: &Value, args: &Value) {
        self.add(crate::tools::call(text(id), text(tool), args));
    }

    pub(crate) fn add_result(&mut self, id: &str, tool: &str, text: String, is_error: bool) {
        self.add(Event::result(id, tool, text, is_error));
    }

    /// A subagent's context is not the session's, and it has no user to tell.
    pub(crate) fn add_usage(&mut self, tokens: Option<u64>, window: Option<u64>) {
        if let (Some(tokens), None) = (tokens, &self.subagent) {
            self.add_companion(Companion::Usage { tokens, window });
        }
    }

    pub(crate) fn add_start(&mut self, resumed: bool, tokens: Option<u64>) {
        self.signals.push(Signal::Started { resumed });
        if let Some(tokens) = tokens.filter(|_| resumed) {
            self.add_companion(Companion::Baseline { tokens });
        }
    }

    /// Print mode shows no lines, so they had better wait.
    pub(crate) fn screen_if_watched(&self) -> Carrier {
        if self.interactive {
            Carrier::Screen
        } else {
            Carrier::Nothing
        }
    }
}
