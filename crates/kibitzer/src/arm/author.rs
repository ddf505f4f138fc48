//! Has the model arm one note, and sends a faulty answer back to it once.

use kibitzer_core::chat::estimate_tokens;
use kibitzer_core::text::escape_attribute;
use kibitzer_core::{Past, Redacted};
use kibitzer_model::{Asker, JobError};
use kibitzer_notes::Arming;

use super::layout;
use super::review::{Review, review};
use crate::app::App;
use crate::past;

const INSTRUCTIONS: &str = include_str!("../../../../assets/prompts/arm.md");
const NOTE_BYTES: usize = 48_000;
/// For a model whose context the whole note overflows.
const SHORT_NOTE_BYTES: usize = 4000;
const ANSWER_TOKENS: u64 = 500;

/// A note to arm.
#[derive(Debug, Clone, Copy)]
pub struct Subject<'a> {
    pub path: &'a str,
    pub text: &'a str,
    pub is_global: bool,
    pub wants_hint: bool,
}

impl Subject<'_> {
    /// Names the model's stored answers.
    pub fn job(&self) -> String {
        format!("arm {} {}", self.path, self.text)
    }

    fn question(&self, bytes: usize) -> String {
        let text = Redacted::head(self.text, bytes);
        let cut = if self.text.len() > bytes {
            "…\n(the rest is cut off)"
        } else {
            ""
        };
        let path = escape_attribute(Redacted::new(self.path).as_str());
        let scope = if self.is_global {
            " It holds in all projects, so do not rely on this one's layout."
        } else {
            ""
        };
        format!("<note path=\"{path}\">\n{text}{cut}\n</note>\n\nArm this note.{scope}")
    }
}

pub struct Author<'a> {
    /// With the file list, which is the same for every note and so belongs in what providers cache.
    instructions: String,
    past: Past<'a>,
}

impl<'a> Author<'a> {
    pub fn new(app: &'a App) -> Self {
        let instructions = format!(
            "{INSTRUCTIONS}\n# The language\n\n{}\n# The project's files\n\n<files>\n{}</files>",
            kibitzer_core::trigger::guide(),
            layout::of_project(app)
        );
        Self {
            instructions,
            past: past::for_lint(app),
        }
    }

    /// The tokens of one call for a note of this size.
    pub fn estimate(&self, note_bytes: u64) -> u64 {
        estimate_tokens(&self.instructions) + note_bytes.min(NOTE_BYTES as u64) / 4 + ANSWER_TOKENS
    }

    /// The caller has the asker forget `subject.job()` once the result is stored.
    pub fn arm(&self, asker: &Asker, subject: Subject) -> Result<Arming, JobError> {
        let outcome = match self.converse(asker, subject, NOTE_BYTES) {
            Err(JobError::TooLong) if subject.text.len() > SHORT_NOTE_BYTES => {
                self.converse(asker, subject, SHORT_NOTE_BYTES)
            }
            outcome => outcome,
        };
        outcome.inspect_err(|failure| asker.forget_failed(&subject.job(), failure))
    }

    fn converse(&self, asker: &Asker, subject: Subject, bytes: usize) -> Result<Arming, JobError> {
        let mut turns = vec![subject.question(bytes)];
        let answer = asker.ask(&subject.job(), &self.instructions, &turns)?;
        let first = review(&answer, subject.wants_hint, &self.past);
        let mut last = Review::default();
        if !first.faults.is_empty() {
            turns.extend([answer.to_string(), objection(&first.faults)]);
            match asker.ask(&subject.job(), &self.instructions, &turns) {
                Ok(answer) => last = review(&answer, subject.wants_hint, &self.past),
                Err(failure) if failure.is_the_jobs() => {}
                Err(failure) => return Err(failure),
            }
        }
        match (last.arming, first.arming) {
            (Some(last), Some(first)) if !last.triggers.is_empty() => Ok(Arming {
                hint: last.hint.or(first.hint),
                ..last
            }),
            (Some(arming), _) | (None, Some(arming)) => Ok(arming),
            (None, None) => {
                let faults = if last.faults.is_empty() {
                    first.faults
                } else {
                    last.faults
                };
                Err(JobError::Failed(format!(
                    "the model's answer was of no use: {}",
                    faults.join("; ")
                )))
            }
        }
    }
}

fn objection(faults: &[String]) -> String {
    format!(
        "The checks found these faults:\n\n- {}\n\nSend the whole JSON object again, corrected. This is the last try. ",
        faults.join("\n- ")
    )
}
