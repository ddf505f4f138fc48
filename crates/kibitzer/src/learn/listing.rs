//! What a plan would send to the model, for `--dry-run`.

use std::cmp::Reverse;

use kibitzer_core::chat::estimate_tokens;
use serde::Serialize;

use super::pieces::{Line, render};
use super::plan::{Plan, Planned};

/// An episode, or a piece of a session that is read whole.
#[derive(Debug, Serialize)]
pub struct Listed {
    pub file: String,
    /// The session's id, or the commit's hash.
    pub source: String,
    pub from: usize,
    pub to: usize,
    /// The events between those two that are sent.
    pub events: Vec<usize>,
    pub signal: &'static str,
    pub sessions: usize,
    pub tokens: u64,
    pub text: String,
}

/// What recurs most comes first.
pub fn list(plan: &Plan) -> Vec<Listed> {
    let mut all = Vec::new();
    for session in &plan.sessions {
        for episode in &session.episodes {
            all.push(Listed {
                sessions: episode.sessions,
                tokens: episode.tokens(),
                ..listed(session, &episode.lines, episode.sign.into())
            });
        }
        if session.episodes.is_empty() {
            all.extend(
                session
                    .pieces
                    .iter()
                    .map(|piece| listed(session, &piece.lines, "whole")),
            );
        }
    }
    all.sort_by_key(|listed| Reverse(listed.sessions));
    all
}

fn listed(session: &Planned, lines: &[Line], signal: &'static str) -> Listed {
    let events: Vec<usize> = lines.iter().map(|line| line.place).collect();
    let (from, text) = (events.first().copied().unwrap_or_default(), render(lines));
    Listed {
        file: session.file.clone(),
        source: session
            .commit(from)
            .map_or(&session.id, |commit| &commit.hash)
            .clone(),
        from,
        to: events.last().copied().unwrap_or_default(),
        events,
        signal,
        sessions: 1,
        tokens: estimate_tokens(&text),
        text,
    }
}
