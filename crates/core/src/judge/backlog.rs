//! What has happened since the judge last looked, in bounded space.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use super::Limits;
use crate::event::{Cursor, Event, Recorded};
use crate::redact::Redacted;

const MAX_EVENTS: usize = 12;
const MAX_OFFERS: usize = 8;
const MAX_NAMES: usize = 16;

/// A note that the judge should weigh.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    pub id: String,
    pub path: String,
    /// Its description and an excerpt.
    pub text: Redacted,
}

/// An event as the judge gets it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Shown {
    pub cursor: Cursor,
    pub kind: String,
    pub tool: Option<Redacted>,
    pub failed: bool,
    pub text: Redacted,
}

impl Shown {
    pub fn of(recorded: &Recorded, limits: &Limits) -> Self {
        let event = &recorded.event;
        let text = match event {
            Event::Prompt { text } => text.cut(limits.prompt),
            Event::Assistant { text } => text.cut(limits.assistant),
            Event::ToolCall {
                summary: Some(summary),
                ..
            } if !summary.as_str().trim().is_empty() => summary.cut(limits.tool_args),
            Event::ToolCall { .. } => Redacted::new(&event.text()).cut(limits.tool_args),
            Event::ToolResult { text, .. } => text.cut(limits.result_head),
        };
        let tool = event.tool().map(|tool| Redacted::new(tool).cut(64));
        let failed = matches!(event, Event::ToolResult { is_error: true, .. });
        Self {
            cursor: recorded.cursor,
            kind: event.kind().into(),
            tool,
            failed,
            text,
        }
    }
}

/// Accounts for the events that no longer fit.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Digest {
    pub folded: u64,
    pub from: Cursor,
    pub to: Cursor,
    /// By tool for calls, and by kind for the rest.
    pub counts: BTreeMap<String, u64>,
    pub last_prompt: Option<Redacted>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Backlog {
    pub digest: Option<Digest>,
    pub events: VecDeque<Shown>,
    /// The newest first.
    pub offers: Vec<Offer>,
}

impl Backlog {
    pub fn add_event(&mut self, event: Shown) {
        self.events.push_back(event);
        if self.events.len() > MAX_EVENTS
            && let Some(old) = self.events.pop_front()
        {
            let digest = self.digest.get_or_insert_with(|| Digest {
                from: old.cursor,
                ..Digest::default()
            });
            digest.folded += 1;
            digest.to = old.cursor;
            let name = match old.tool.filter(|_| old.kind == "tool_call") {
                Some(tool)
                    if digest.counts.len() < MAX_NAMES
                        || digest.counts.contains_key(tool.as_str()) =>
                {
                    tool.into()
                }
                _ if old.failed => "failure".to_owned(),
                _ => old.kind.clone(),
            };
            *digest.counts.entry(name).or_default() += 1;
            if old.kind == "prompt" {
                digest.last_prompt = Some(old.text);
            }
        }
    }

    /// A late candidate gets its place, at the cost of the oldest.
    pub fn add_offers(&mut self, offers: &[Offer]) {
        self.offers
            .retain(|old| offers.iter().all(|new| new.id != old.id));
        self.offers.splice(..0, offers.iter().cloned());
        self.offers.truncate(MAX_OFFERS);
    }
}
