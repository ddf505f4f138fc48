//! A transcript as the model reads it: redacted, one short line per event, in pieces that fit a
//! request.

use std::collections::VecDeque;

use kibitzer_base::files;
use kibitzer_core::{Action, Event, Redacted, cut, one_line};

use super::ledger::Speaker;

const PIECE_BYTES: usize = 60_000;
/// Of a longer session, only the end is read.
const MAX_PIECES: usize = 24;
/// A correction makes no sense without what it answers, so each piece repeats the end of the one
/// before.
const OVERLAP: usize = 3;
const PROMPT_CHARS: usize = 4000;
const ASSISTANT_CHARS: usize = 1500;
const CALL_CHARS: usize = 300;
const ERROR_CHARS: usize = 600;
const RESULT_CHARS: usize = 200;
/// Tools can print megabytes, of which only the start is looked at.
const LOOKED_AT_BYTES: usize = 64 * 1024;

#[derive(Debug, Clone)]
pub struct Line {
    /// The event's number in its session.
    pub place: usize,
    pub speaker: Speaker,
    label: &'static str,
    pub text: String,
}

#[derive(Debug, Clone, Default)]
pub struct Piece {
    pub number: usize,
    pub lines: Vec<Line>,
}

impl Piece {
    pub fn digest(&self) -> String {
        files::digest(render(&self.lines), 16)
    }
}

/// No text can pose as another speaker's, since none holds a line break.
pub fn render(lines: &[Line]) -> String {
    lines
        .iter()
        .map(|line| format!("{}: {}\n", line.label, line.text))
        .collect()
}

/// Cuts from the start, so that the pieces of a session stay the same when it grows.
#[derive(Debug, Default)]
pub struct Cutter {
    full: VecDeque<Piece>,
    open: Piece,
    bytes: usize,
    events: usize,
    has_prompt: bool,
}

impl Cutter {
    pub fn push(&mut self, event: &Event) {
        self.events += 1;
        self.has_prompt |= matches!(event, Event::Prompt { .. });
        let line = line(self.events, event);
        if line.text.is_empty() {
            return;
        }
        if self.bytes + line.text.len() > PIECE_BYTES {
            let lines = self.open.lines[self.open.lines.len().saturating_sub(OVERLAP)..].to_vec();
            self.bytes = lines.iter().map(|line| line.text.len()).sum();
            let next = Piece {
                number: self.open.number + 1,
                lines,
            };
            self.full.push_back(std::mem::replace(&mut self.open, next));
            if self.full.len() == MAX_PIECES {
                self.full.pop_front();
            }
        }
        self.bytes += line.text.len();
        self.open.lines.push(line);
    }

    /// None if no user ever spoke.
    pub fn finish(self) -> Vec<Piece> {
        if self.has_prompt {
            self.full.into_iter().chain([self.open]).collect()
        } else {
            Vec::new()
        }
    }
}

fn line(place: usize, event: &Event) -> Line {
    let (speaker, label, limit) = match event {
        Event::Prompt { .. } => (Speaker::User, "USER", PROMPT_CHARS),
        Event::Assistant { .. } => (Speaker::Agent, "AGENT", ASSISTANT_CHARS),
        Event::ToolResult { is_error: true, .. } => (Speaker::Tool, "ERROR", ERROR_CHARS),
        Event::ToolResult { .. } => (Speaker::Tool, "RESULT", RESULT_CHARS),
        Event::ToolCall { action, .. } => match action {
            Action::Shell { .. } => (Speaker::Agent, "RUN", CALL_CHARS),
            Action::Read { .. } => (Speaker::Agent, "READ", CALL_CHARS),
            Action::Grep { .. } => (Speaker::Agent, "SEARCH", CALL_CHARS),
            Action::Edit { .. } => (Speaker::Agent, "EDIT", CALL_CHARS),
            Action::Other { .. } => (Speaker::Agent, "CALL", CALL_CHARS),
        },
    };
    let text = one_line(Redacted::head(&event.text(), LOOKED_AT_BYTES).as_str());
    Line {
        place,
        speaker,
        label,
        text: both_ends(&text, limit),
    }
}

/// A log's verdict, like the question after a long paste, is at its end.
fn both_ends(text: &str, limit: usize) -> String {
    let tail = text
        .char_indices()
        .nth_back(limit / 3)
        .filter(|_| text.chars().nth(limit).is_some());
    tail.map_or_else(
        || text.into(),
        |(start, _)| format!("{} {}", cut(text, limit - limit / 3), &text[start..]),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digests(prompts: usize) -> Vec<String> {
        let mut cutter = Cutter::default();
        (0..prompts).for_each(|number| {
            cutter.push(&Event::Prompt {
                text: format!("{number} {}", "é ".repeat(1000)),
            })
        });
        cutter.finish().iter().map(Piece::digest).collect()
    }

    #[test]
    fn a_session_that_grows_keeps_its_full_pieces() {
        let (short, long) = (digests(45), digests(70));
        assert_eq!((short.len(), &short[..2]), (3, &long[..2]));
        assert_eq!(digests(450).len(), MAX_PIECES);
    }

    #[test]
    fn a_long_text_keeps_its_start_and_its_end() {
        assert_eq!(both_ends("ábcdefghijklmnó", 9), "ábcde… lmnó");
        assert_eq!(both_ends("ábcdefghi", 9), "ábcdefghi");
    }
}
