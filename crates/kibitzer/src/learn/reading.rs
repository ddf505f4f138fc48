//! The first stage: the model reads a piece of a session, and each lesson must be proved by a
//! quotation from it.

use kibitzer_core::chat::estimate_tokens;
use kibitzer_core::{cut, one_line};
use kibitzer_model::{Asker, JobError};
use serde_json::Value;

use super::ledger::{Kind, Lesson, Speaker};
use super::pieces::{Line, Piece, render};
use super::plan::Planned;

const INSTRUCTIONS: &str = include_str!("../../../../assets/prompts/learn-session.md");
const ANSWER_TOKENS: u64 = 400;
const MAX_LESSONS: usize = 12;
const LESSON_CHARS: usize = 1500;
const SUMMARY_CHARS: usize = 300;
/// A shorter quotation would be found anywhere. In bytes, since four Chinese characters say as much
/// as twelve letters.
const MIN_QUOTE_BYTES: usize = 12;
const QUOTE_CHARS: usize = 400;

#[derive(Debug, Default)]
pub struct Reading {
    pub summary: String,
    pub lessons: Vec<Lesson>,
    /// How many lessons had no proof.
    pub unproved: usize,
    /// The model's stored answers, to forget once this is safe.
    pub jobs: Vec<String>,
}

pub fn estimate(piece: &Piece) -> u64 {
    estimate_tokens(INSTRUCTIONS) + estimate_tokens(&render(&piece.lines)) + ANSWER_TOKENS
}

/// Lines that overflow a small model's context are read in halves.
pub fn read(asker: &Asker, session: &Planned, lines: &[Line]) -> Result<Reading, JobError> {
    let question = format!(
        "<transcript>\n{}</transcript>\n\nGive the summary and the lessons.",
        render(lines)
    );
    let answer = match asker.ask_for_list(&question, INSTRUCTIONS, &question, "lessons") {
        Err(JobError::TooLong) if lines.len() > 1 => {
            let (first, second) = lines.split_at(lines.len() / 2);
            let (mut first, second) = (read(asker, session, first)?, read(asker, session, second)?);
            first.summary = cut(
                format!("{} {}", first.summary, second.summary).trim(),
                SUMMARY_CHARS,
            );
            first.lessons.extend(second.lessons);
            first.unproved += second.unproved;
            first.jobs.extend(second.jobs);
            return Ok(first);
        }
        answer => answer?,
    };
    let offered = answer["lessons"]
        .as_array()
        .into_iter()
        .flatten()
        .take(MAX_LESSONS);
    let lessons: Vec<Lesson> = offered
        .clone()
        .filter_map(|item| proved(item, session, lines))
        .collect();
    Ok(Reading {
        summary: cut(
            &one_line(answer["summary"].as_str().unwrap_or_default()),
            SUMMARY_CHARS,
        ),
        unproved: offered.count() - lessons.len(),
        lessons,
        jobs: vec![question],
    })
}

fn proved(item: &Value, session: &Planned, lines: &[Line]) -> Option<Lesson> {
    let text = item["text"]
        .as_str()
        .map(str::trim)
        .filter(|text| !text.is_empty())?;
    let (line, quote) = locate(item["quote"].as_str()?, lines)?;
    let kind = serde_json::from_value(item["kind"].clone()).unwrap_or(Kind::Decision);
    let kind = if line.speaker == Speaker::Commit && kind == Kind::Correction {
        Kind::Decision
    } else {
        kind
    };
    // Otherwise an agent's idea, or a line in a file, would be kept as the user's rule.
    if kind == Kind::Correction && line.speaker != Speaker::User {
        return None;
    }
    let commit = session.commit(line.place);
    Some(Lesson {
        kind,
        text: cut(text, LESSON_CHARS),
        quote: cut(&quote, QUOTE_CHARS),
        said_by: line.speaker,
        host: session.host,
        session: commit.map_or(&session.id, |commit| &commit.hash).clone(),
        at: commit.map_or(session.modified, |commit| commit.at),
        files: commit
            .map(|commit| commit.files.clone())
            .unwrap_or_default(),
        place: line.place,
    })
}

/// The line that holds the quotation, the user's if several do. Spacing and the marks around it do
/// not count.
fn locate<'a>(quote: &str, lines: &'a [Line]) -> Option<(&'a Line, String)> {
    let quote = one_line(quote);
    let quote = quote.trim_matches(['"', '“', '”', '…', '.', ' ']);
    let is_all_of =
        |line: &Line| line.speaker == Speaker::User && line.text.trim_end_matches('.') == quote;
    let holders = lines
        .iter()
        .filter(|line| !line.is_heading() && line.text.contains(quote))
        .filter(|line| quote.len() >= MIN_QUOTE_BYTES || is_all_of(line));
    Some((holders.min_by_key(|line| line.speaker)?, quote.into()))
}
