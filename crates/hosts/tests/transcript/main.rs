//! Reading, finding and repairing saved sessions. Each host's fixture tells the same short story,
//! among the records that a reader must leave out.

#![cfg(test)]

mod find;
mod formats;
mod input;
mod mutated;
mod repair;

use std::fs;
use std::path::PathBuf;

use kibitzer_core::{Companion, Event, Signal};
use kibitzer_hosts::transcript::TranscriptError;
use kibitzer_hosts::{Host, Transcript};
use tempfile::TempDir;

const NEUTRAL: &str = include_str!("fixtures/neutral.jsonl");
const PI: &str = include_str!("fixtures/pi.jsonl");
const CLAUDE: &str = include_str!("fixtures/claude.jsonl");
const CODEX: &str = include_str!("fixtures/codex.jsonl");
const OPENCODE: &str = include_str!("fixtures/opencode.jsonl");
const GEMINI: &str = include_str!("fixtures/gemini.jsonl");
const OPENCODE_2: &str = include_str!("fixtures/opencode2.jsonl");
const COPILOT: &str = include_str!("fixtures/copilot.jsonl");
const QWEN: &str = include_str!("fixtures/qwen.jsonl");
const FIXTURES: [(Option<Host>, &str); 9] = [
    (None, NEUTRAL),
    (Some(Host::Pi), PI),
    (Some(Host::Claude), CLAUDE),
    (Some(Host::Codex), CODEX),
    (Some(Host::OpenCode), OPENCODE),
    (Some(Host::Gemini), GEMINI),
    (Some(Host::OpenCode), OPENCODE_2),
    (Some(Host::Copilot), COPILOT),
    (Some(Host::Qwen), QWEN),
];

const STORY: [&str; 7] = [
    "prompt: Fix the café menu",
    "assistant: Checking.",
    "tool_call: make",
    "failure: no rule",
    "compacted",
    "assistant: Fixed.",
    "answered",
];

#[derive(Debug, Default, PartialEq)]
struct Reading {
    story: Vec<String>,
    usage: Vec<u64>,
    warnings: Vec<String>,
}

fn reading(transcript: &Transcript) -> Result<Reading, TranscriptError> {
    let (mut story, mut usage) = (Vec::new(), Vec::new());
    let warnings = transcript.read(&mut |signal| match signal {
        Signal::At(_) => {}
        Signal::Event(Event::ToolResult {
            text,
            is_error: true,
            ..
        }) => story.push(format!("failure: {text}")),
        Signal::Event(event) => story.push(format!("{}: {}", event.kind(), event.text())),
        Signal::Companion(Companion::Usage { tokens, .. }) => usage.push(tokens),
        other => story.push(format!("{other:?}").to_lowercase()),
    })?;
    Ok(Reading {
        story,
        usage,
        warnings,
    })
}

fn saved(content: impl AsRef<[u8]>) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("session.jsonl");
    fs::write(&path, content).unwrap();
    (folder, path)
}

fn read(content: impl AsRef<[u8]>) -> Result<Reading, TranscriptError> {
    let (_folder, path) = saved(content);
    reading(&Transcript::open(&path)?)
}

fn lines(records: impl IntoIterator<Item = serde_json::Value>) -> String {
    records
        .into_iter()
        .map(|record| format!("{record}\n"))
        .collect()
}

fn records(fixture: &str) -> Vec<serde_json::Value> {
    fixture
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}
