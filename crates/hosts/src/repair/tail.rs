//! Follows a session to its end, and keeps what came after the last reply that a provider gave.

use kibitzer_core::Ending;

use crate::transcript::lines;
use crate::transcript::lines::Line;

/// The block types of an image, as they stand in a line. Inside a string the quotes are escaped.
const IMAGE_MARKS: [&str; 2] = [r#":"image""#, r#":"input_image""#];

/// What a line means for the health of a session.
pub(crate) enum Step {
    /// A record that belongs to the prompt after it.
    TurnStart,
    Prompt(String),
    /// Some of a real turn. A reply may take several lines, which then follow each other or share a
    /// `message`.
    Reply {
        message: Option<String>,
    },
    ToolResult,
    /// An empty error turn, with the provider's error.
    Failed(String),
    Compacted,
    /// A header that names a later version of the format.
    Newer,
    Other,
}

impl Step {
    pub fn failed(status: Option<u64>, message: &str) -> Self {
        let status = status
            .map(|status| format!("{status} "))
            .filter(|status| !message.starts_with(status));
        Self::Failed(status.unwrap_or_default() + message)
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Healthy,
    /// The last request got this error, and taking something out would not cure it.
    Failed(String),
    Rejected(Rejection),
}

#[derive(Debug, PartialEq, Eq)]
pub struct Rejection {
    pub error: String,
    /// What a repair removes, in order. Never empty.
    pub pieces: Vec<Piece>,
    /// Where the first line to go starts.
    pub(super) cut: u64,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Piece {
    pub kind: PieceKind,
    pub line: u64,
    /// The size of the line, images included.
    pub bytes: u64,
    start: u64,
    has_image: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum PieceKind {
    Prompt(String),
    ToolResult,
}

impl Rejection {
    pub fn largest(&self) -> Option<&Piece> {
        self.pieces.iter().max_by_key(|piece| piece.bytes)
    }

    pub fn prompts(&self) -> impl Iterator<Item = &str> {
        self.pieces.iter().filter_map(|piece| match &piece.kind {
            PieceKind::Prompt(text) => Some(text.as_str()),
            PieceKind::ToolResult => None,
        })
    }
}

#[derive(Default)]
pub(super) struct Tail {
    /// Where the last reply starts, and its message id.
    reply: Option<(u64, Option<String>)>,
    turn_start: Option<u64>,
    pieces: Vec<Piece>,
    too_large: Option<String>,
    error: Option<String>,
    /// Why the end of the file can't be judged. A later reply makes that moot.
    damage: Option<String>,
    is_newer: bool,
}

impl Tail {
    pub fn push(&mut self, line: &Line, step: serde_json::Result<Step>) {
        let piece = |kind, start| Piece {
            kind,
            line: line.number,
            bytes: line.text.len() as u64,
            start,
            has_image: IMAGE_MARKS.iter().any(|mark| line.text.contains(mark)),
        };
        match step {
            Ok(Step::TurnStart) => self.turn_start = Some(line.span.start),
            Ok(Step::Prompt(text)) => {
                let start = self.turn_start.take().unwrap_or(line.span.start);
                self.pieces.push(piece(PieceKind::Prompt(text), start));
            }
            Ok(Step::ToolResult) => self
                .pieces
                .push(piece(PieceKind::ToolResult, line.span.start)),
            Ok(Step::Reply { message }) => {
                let goes_on = self.reply.as_ref().is_some_and(|(_, last)| {
                    *last == message
                        && self.error.is_none()
                        && (message.is_some() || self.pieces.is_empty())
                });
                self.turn_start = None;
                if !goes_on {
                    *self = Self {
                        reply: Some((line.span.start, message)),
                        is_newer: self.is_newer,
                        ..Self::default()
                    };
                }
            }
            Ok(Step::Failed(error)) => {
                if Ending::failed(&*error).is_too_large() {
                    self.too_large = Some(error.clone());
                }
                self.error = Some(error);
            }
            // The host's own cure, until another rejection shows that it didn't work.
            Ok(Step::Compacted) => (self.too_large, self.error) = (None, None),
            Ok(Step::Newer) => self.is_newer = true,
            Ok(Step::Other) => {}
            Err(_) if line.is_cut_off() => {
                self.damage = Some(format!(
                    "line {} is cut off; let the agent finish, or delete that line",
                    line.number
                ));
            }
            Err(error) => {
                let fault = lines::fault(&error);
                self.damage = Some(format!(
                    "line {} is damaged ({fault}); mend or delete that line",
                    line.number
                ));
            }
        }
    }

    pub fn verdict(mut self) -> Result<Verdict, String> {
        if self.is_newer {
            return Err(
                "written in a newer format than this Kibitzer knows; update Kibitzer".into(),
            );
        }
        if let Some(damage) = self.damage.take() {
            return Err(damage);
        }
        Ok(match (self.cut(), self.too_large) {
            (Some(cut), Some(error)) => {
                self.pieces.retain(|piece| piece.start >= cut);
                Verdict::Rejected(Rejection {
                    error,
                    pieces: self.pieces,
                    cut,
                })
            }
            _ => self.error.map_or(Verdict::Healthy, Verdict::Failed),
        })
    }

    /// Providers refuse a tool call without its result, so results go together with the reply that
    /// asked for them. They stay where a larger prompt came after them, unless an image of
    /// theirs is blamed.
    fn cut(&self) -> Option<u64> {
        let results = self
            .pieces
            .iter()
            .rposition(|piece| piece.kind == PieceKind::ToolResult)
            .map_or(0, |at| at + 1);
        let (results, prompts) = self.pieces.split_at(results);
        let size = |pieces: &[Piece]| pieces.iter().map(|piece| piece.bytes).sum::<u64>();
        let has_image = |pieces: &[Piece]| pieces.iter().any(|piece| piece.has_image);
        let blames_image = Ending::failed(self.too_large.as_deref()?).blames_image();
        let is_results_fault = if blames_image && has_image(&self.pieces) {
            has_image(results)
        } else {
            size(results) > size(prompts)
        };
        if is_results_fault {
            Some(self.reply.as_ref()?.0)
        } else {
            Some(prompts.first()?.start)
        }
    }
}
