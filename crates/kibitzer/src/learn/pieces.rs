//! A transcript as the model reads it: redacted, one short line per event, in pieces that fit a
//! request.

use std::collections::VecDeque;
use std::fmt;

use kibitzer_base::files;
use kibitzer_core::{Action, Event, Redacted, cut, one_line};

use super::episodes::Episode;
use super::ledger::Speaker;

const PIECE_BYTES: usize = 60_000;
/// Lessons lie closer together in episodes, and an answer has room for only so many.
const EPISODES_BYTES: usize = 24_000;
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
const HEADING: &str = "EPISODE";

#[derive(Debug, Clone)]
pub struct Line {
    /// The event's number in its session.
    pub place: usize,
    pub speaker: Speaker,
    label: &'static str,
    pub text: String,
}

impl Line {
    pub fn new(place: usize, speaker: Speaker, label: &'static str, text: &str) -> Self {
        let text = one_line(Redacted::head(text, LOOKED_AT_BYTES).as_str());
        Self {
            place,
            speaker,
            label,
            text: both_ends(&text, PROMPT_CHARS),
        }
    }

    pub fn of(place: usize, event: &Event) -> Self {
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
        Self {
            place,
            speaker,
            label,
            text: both_ends(&text, limit),
        }
    }

    /// The line that opens an episode.
    pub fn heading(text: String) -> Self {
        Self {
            place: 0,
            speaker: Speaker::Tool,
            label: HEADING,
            text,
        }
    }

    pub fn is_heading(&self) -> bool {
        self.label == HEADING
    }

    pub fn within(&self, chars: usize) -> Self {
        Self {
            text: both_ends(&self.text, chars),
            ..*self
        }
    }

    pub fn labelled(self, label: &'static str) -> Self {
        Self { label, ..self }
    }
}

impl fmt::Display for Line {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}: {}", self.label, self.text)
    }
}

/// What one request holds.
#[derive(Debug, Clone, Default)]
pub struct Piece {
    /// Orders the pieces of a session.
    pub number: usize,
    pub lines: Vec<Line>,
    /// What the ledger records once it has been read.
    pub ids: Vec<String>,
}

pub fn of_episodes(episodes: &[Episode]) -> Vec<Piece> {
    let (mut pieces, mut bytes) = (Vec::<Piece>::new(), 0);
    for episode in episodes {
        let lines = episode.shown();
        let size = render(&lines).len();
        bytes += size;
        match pieces.last_mut() {
            Some(piece) if bytes <= EPISODES_BYTES => {
                piece.lines.extend(lines);
                piece.ids.push(episode.id.clone());
            }
            _ => {
                let number = episode.lines.last().map_or(0, |line| line.place);
                pieces.push(Piece {
                    number,
                    lines,
                    ids: vec![episode.id.clone()],
                });
                bytes = size;
            }
        }
    }
    pieces
}

/// No text can pose as another speaker's, since none holds a line break.
pub fn render(lines: &[Line]) -> String {
    lines.iter().map(|line| format!("{line}\n")).collect()
}

/// Cuts from the start, so that the pieces of a session stay the same when it grows.
#[derive(Debug, Default)]
pub struct Cutter {
    full: VecDeque<Piece>,
    open: Piece,
    bytes: usize,
    has_prompt: bool,
}

impl Cutter {
    pub fn push(&mut self, place: usize, event: &Event) {
        self.has_prompt |= matches!(event, Event::Prompt { .. });
        let line = Line::of(place, event);
        if line.text.is_empty() {
            return;
        }
        if self.bytes + line.text.len() > PIECE_BYTES {
            let lines = self.open.lines[self.open.lines.len().saturating_sub(OVERLAP)..].to_vec();
            self.bytes = lines.iter().map(|line| line.text.len()).sum();
            let next = Piece {
                number: self.open.number + 1,
                lines,
                ids: Vec::new(),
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
            let named = |piece: Piece| Piece {
                ids: vec![files::digest(render(&piece.lines), 16)],
                ..piece
            };
            self.full
                .into_iter()
                .chain([self.open])
                .map(named)
                .collect()
        } else {
            Vec::new()
        }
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
            cutter.push(
                number,
                &Event::Prompt {
                    text: format!("{number} {}", "é ".repeat(1000)),
                },
            )
        });
        cutter
            .finish()
            .into_iter()
            .flat_map(|piece| piece.ids)
            .collect()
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
