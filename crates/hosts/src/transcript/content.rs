//! Message content, which every host stores as a string or as a list of blocks, and the signals
//! made from it.

use std::collections::HashMap;
use std::fmt;

use kibitzer_core::{Companion, Event, Signal};
use serde::de::{IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::tools;

#[derive(Debug, Default)]
pub struct Content(pub Vec<Block>);

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Block {
    #[serde(rename = "type")]
    pub kind: String,
    pub text: Option<String>,
    #[serde(alias = "tool_use_id")]
    pub id: Option<String>,
    pub name: Option<String>,
    #[serde(alias = "arguments")]
    pub input: Value,
    pub content: Content,
    pub is_error: Option<bool>,
}

impl Content {
    /// Takes the text out of the blocks, one to a line.
    pub fn take_text(&mut self) -> String {
        join(self.0.iter_mut().filter_map(|block| block.text.take()))
    }

    pub fn has(&self, kind: &str) -> bool {
        self.0.iter().any(|block| block.kind == kind)
    }

    /// Thinking, a tool call and an unknown block all count as content.
    pub fn is_empty(&self) -> bool {
        self.0
            .iter()
            .all(|block| block.kind == "text" && block.text.as_deref().is_none_or(is_blank))
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ContentVisitor)
    }
}

struct ContentVisitor;

impl<'de> Visitor<'de> for ContentVisitor {
    type Value = Content;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("text or a list of blocks")
    }

    fn visit_str<E>(self, text: &str) -> Result<Content, E> {
        Ok(Content(vec![Block {
            kind: "text".into(),
            text: Some(text.into()),
            ..Block::default()
        }]))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut blocks: A) -> Result<Content, A::Error> {
        std::iter::from_fn(|| blocks.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Content)
    }

    /// The results of a provider's own tools have shapes of their own.
    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Content, A::Error> {
        IgnoredAny.visit_map(fields).map(|_| Content::default())
    }

    fn visit_unit<E>(self) -> Result<Content, E> {
        Ok(Content::default())
    }
}

pub fn join(pieces: impl Iterator<Item = String>) -> String {
    pieces
        .reduce(|text, piece| text + "\n" + &piece)
        .unwrap_or_default()
}

pub fn is_blank(text: &str) -> bool {
    text.trim_start().is_empty()
}

pub type Emit<'a> = &'a mut dyn FnMut(Signal);

pub fn prompt(text: String, emit: Emit) {
    if !is_blank(&text) {
        emit(Signal::Event(Event::Prompt { text }));
    }
}

pub fn assistant(text: String, emit: Emit) {
    if !is_blank(&text) {
        emit(Signal::Event(Event::Assistant {
            text: text.trim().into(),
        }));
    }
}

/// Hosts write zeros where the provider measured nothing. An odd figure costs the reading, and not
/// the message.
pub fn usage(counts: &[&Value], window: Option<u64>, emit: Emit) {
    let add = |sum: u64, count: &&Value| {
        if count.is_null() {
            Some(sum)
        } else {
            sum.checked_add(count.as_u64()?)
        }
    };
    if let Some(tokens @ 1..) = counts.iter().try_fold(0, add) {
        emit(Signal::Companion(Companion::Usage { tokens, window }));
    }
}

/// Calls that await their results, for hosts whose results don't name the tool.
#[derive(Default)]
pub struct OpenCalls(HashMap<String, String>);

impl OpenCalls {
    pub fn call(&mut self, id: String, tool: String, args: &Value, emit: Emit) {
        emit(Signal::Event(tools::call(&id, &tool, args)));
        self.0.insert(id, tool);
    }

    /// For a call that was reported earlier, and has more output.
    pub fn reopen(&mut self, id: String, tool: &str) {
        self.0.insert(id, tool.into());
    }

    pub fn result(&mut self, id: String, text: String, is_error: bool, emit: Emit) {
        let tool = self.0.remove(&id).unwrap_or_default();
        emit(Signal::Event(Event::result(&id, &tool, text, is_error)));
    }
}
