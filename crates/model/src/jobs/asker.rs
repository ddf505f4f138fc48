//! Puts questions to the model that arms and learns. Each answer is kept on disk until its result
//! is safe, so that a killed run does not pay for it again.

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::Result;
use kibitzer_base::{DAY, JsonFile, Project, files, millis, now};
use kibitzer_core::chat::Message;
use kibitzer_core::text::map_strings;
use kibitzer_core::{Backoff, Millis, Redacted, Schedule};
use serde_json::Value;

use crate::meter::{CallError, Metered};
use crate::{Fault, ModelError, Request, json_in};

pub const NO_MODEL: &str = "no model is set; `kibitzer install --login claude` (or codex, or pi) borrows your agent's \
                            login, or set categories.quick.provider and categories.quick.model for an API";

const MAX_TOKENS: u32 = 8192;
const TIMEOUT: Duration = Duration::from_secs(300);
const QUICK_RETRIES: Schedule = Schedule::doubling(500, 2000).at_most(3);
/// A person at a terminal is not kept waiting longer than this for one retry.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const ANSWERS_KEPT: Millis = 30 * DAY;

/// Why a job has no result.
#[derive(Debug, thiserror::Error)]
pub enum JobError {
    /// This job failed, and others may work.
    #[error("{0}")]
    Failed(String),
    #[error("it does not fit in the model's context; give the model a larger one")]
    TooLong,
    /// No job will work for now. The server may have said for how long.
    #[error("{0}")]
    Outage(String, Option<Duration>),
    #[error("today's tokens for background work are used up")]
    OverBudget,
    #[error("the settings have turned this work off")]
    TurnedOff,
}

impl JobError {
    /// Whether it is this job that failed, and not the model as a whole.
    pub fn is_the_jobs(&self) -> bool {
        matches!(self, Self::Failed(_) | Self::TooLong)
    }
}

/// Asked before each call in the background. It refuses work that has been turned off, or that has
/// used up its share of the daily limit.
type Gate<'a> = Box<dyn Fn() -> Result<(), JobError> + Sync + 'a>;

/// Puts questions to the model that arms and learns.
pub struct Asker<'a> {
    pub(super) model: Metered,
    /// Where answers wait until their result is safe.
    answers: PathBuf,
    /// `None` for a command that the user waits on.
    gate: Option<Gate<'a>>,
    spent: AtomicU64,
}

impl<'a> Asker<'a> {
    /// For a command that the user waits on: it retries, and the daily limit does not stop it.
    pub fn for_user(model: Metered, project: &Project) -> Self {
        Self::new(model.without_limit(), project, None)
    }

    /// `None` while the model is being left alone after an outage.
    pub fn for_background(model: Metered, project: &Project, gate: Gate<'a>) -> Option<Self> {
        (!model.is_paused()).then(|| Self::new(model, project, Some(gate)))
    }

    fn new(model: Metered, project: &Project, gate: Option<Gate<'a>>) -> Self {
        let answers = project.state.join("answers");
        for answer in files::list(&answers) {
            if files::modified(&answer.path())
                .is_some_and(|written| now() - millis(written) > ANSWERS_KEPT)
            {
                let _ = fs::remove_file(answer.path());
            }
        }
        Self {
            model,
            answers,
            gate,
            spent: AtomicU64::new(0),
        }
    }

    pub fn in_background(&self) -> bool {
        self.gate.is_some()
    }

    /// The tokens billed so far.
    pub fn spent(&self) -> u64 {
        self.spent.load(Ordering::Relaxed)
    }

    /// The JSON object that the model answers with, redacted, or null if there is none. `turns` are
    /// the user's and the model's in turn. `job` names the question until `forget` is called.
    pub fn ask(&self, job: &str, system: &str, turns: &[String]) -> Result<Value, JobError> {
        let file = self.answer_file(job, turns.len() / 2);
        if let Ok(Some(answer)) = file.read() {
            return Ok(answer);
        }
        let message = |(place, text): (usize, &String)| match place % 2 {
            0 => Message::User { text: text.clone() },
            _ => Message::assistant(text),
        };
        let messages: Vec<Message> = turns.iter().enumerate().map(message).collect();
        let request = Request {
            system,
            messages: &messages,
            tools: &[],
            max_tokens: MAX_TOKENS,
            timeout: TIMEOUT,
        };
        let text = self.complete(&request)?;
        let mut answer = json_in(&with_valid_escapes(&text)).unwrap_or_default();
        map_strings(&mut answer, &|text| Redacted::new(text).into());
        file.write(&answer)
            .map_err(|error| JobError::Outage(format!("{error:#}"), None))?;
        Ok(answer)
    }

    /// An object with a list under `key`. Any other answer is sent back once.
    pub fn ask_for_list(
        &self,
        job: &str,
        system: &str,
        question: &str,
        key: &str,
    ) -> Result<Value, JobError> {
        let mut turns = vec![question.to_owned()];
        for _ in 0..2 {
            let answer = self
                .ask(job, system, &turns)
                .inspect_err(|failure| self.forget_failed(job, failure))?;
            if answer[key].is_array() {
                return Ok(answer);
            }
            turns.extend([
                answer.to_string(),
                format!("That was not one JSON object with a `{key}` list. Send that."),
            ]);
        }
        self.forget(job);
        Err(JobError::Failed(format!(
            "the model's answer is not a JSON object with a `{key}` list"
        )))
    }

    /// A retry must ask afresh, unless the answers so far were only interrupted.
    pub fn forget_failed(&self, job: &str, failure: &JobError) {
        if failure.is_the_jobs() {
            self.forget(job);
        }
    }

    pub fn forget(&self, job: &str) {
        let _ = (0..).try_for_each(|turn| fs::remove_file(self.answer_file(job, turn).path));
    }

    fn answer_file(&self, job: &str, turn: usize) -> JsonFile<Value> {
        JsonFile::disposable(
            self.answers
                .join(format!("{}-{turn}.json", files::digest(job, 32))),
        )
    }

    fn complete(&self, request: &Request) -> Result<String, JobError> {
        let mut backoff = Backoff::default();
        loop {
            if let Some(gate) = &self.gate {
                gate()?;
            }
            let error = match self.model.complete(request) {
                Ok(reply) => {
                    self.spent
                        .fetch_add(reply.usage.billed(), Ordering::Relaxed);
                    return Ok(reply.text);
                }
                Err(CallError::OverBudget(_)) => return Err(JobError::OverBudget),
                Err(CallError::Model(error)) => error,
                Err(other) => return Err(JobError::Outage(other.to_string(), None)),
            };
            self.spent
                .fetch_add(error.usage.billed(), Ordering::Relaxed);
            let passes = matches!(
                error.fault,
                Fault::RateLimit | Fault::Server | Fault::Unreachable
            );
            backoff.fail(&QUICK_RETRIES, 0, error.retry_after);
            match backoff.wait_from(&QUICK_RETRIES, 0) {
                Some(wait) if passes && !self.in_background() && wait <= LONGEST_WAIT => {
                    std::thread::sleep(wait)
                }
                // Each further job would keep the process alive as long again, with no one
                // watching.
                _ if error.is_timeout() && self.in_background() => {
                    let cause = Redacted::new(&error.to_string()).into();
                    return Err(JobError::Outage(cause, None));
                }
                _ => return Err(job_error(&error)),
            }
        }
    }
}

fn job_error(error: &ModelError) -> JobError {
    let cause = Redacted::new(&error.to_string()).into();
    match error.fault {
        Fault::ContextOverflow => JobError::TooLong,
        Fault::Timeout
        | Fault::Rejected
        | Fault::Refusal
        | Fault::CutOff
        | Fault::Malformed
        | Fault::UnreadCall => JobError::Failed(cause),
        _ => JobError::Outage(cause, error.retry_after),
    }
}

/// Models often leave a pattern's backslashes single. `\b` is valid JSON, but no one means a
/// backspace by it.
fn with_valid_escapes(text: &str) -> String {
    let (mut valid, mut rest) = (String::new(), text.chars());
    while let Some(c) = rest.next() {
        valid.push(c);
        if c == '\\'
            && let Some(escaped) = rest.next()
        {
            valid.extend((!"\"\\/fnrtu".contains(escaped)).then_some('\\'));
            valid.push(escaped);
        }
    }
    valid
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn single_and_doubled_backslashes_give_the_same_pattern() {
        for written in [
            r#"{"p": "\bgit\s+\"a\.b\"\n"}"#,
            r#"{"p": "\\bgit\\s+\"a\\.b\"\n"}"#,
        ] {
            assert_eq!(
                json_in(&with_valid_escapes(written)).unwrap()["p"],
                "\\bgit\\s+\"a\\.b\"\n"
            );
        }
    }
}
