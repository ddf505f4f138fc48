//! Puts questions to the model that arms and learns. Each answer is kept on disk until its result is safe, so that a
//! killed run does not pay for it again.

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use kibitzer_base::clock::{DAY, millis, now};
use kibitzer_base::config::keys;
use kibitzer_base::files;
use kibitzer_core::Millis;
use kibitzer_core::chat::Message;
use kibitzer_core::redact::Redacted;
use kibitzer_model::{Fault, ModelError, Request, json_in};
use serde_json::Value;

use super::patience::Pause;
use crate::app::App;
use crate::models;
use crate::models::{CallError, Meter, Metered};

pub const NO_MODEL: &str = "no model is set; `kibitzer install --login claude` (or codex, or pi) borrows your agent's \
                            login, or set categories.quick.provider and categories.quick.model for an API";

const MAX_TOKENS: u32 = 8192;
const TIMEOUT: Duration = Duration::from_secs(300);
const RETRIES: u32 = 3;
/// A person at a terminal is not kept waiting longer than this for one retry.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const ANSWERS_KEPT: Millis = 30 * DAY;

/// Why a job has no result.
#[derive(Debug, thiserror::Error)]
pub enum Setback {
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

impl Setback {
    /// Whether it is this job that failed, and not the model as a whole.
    pub fn is_the_jobs(&self) -> bool {
        matches!(self, Self::Failed(_) | Self::TooLong)
    }
}

pub struct Asker<'a> {
    pub app: &'a App,
    model: Metered,
    /// For background work: whether the settings ask for it.
    is_wanted: Option<fn(&App) -> bool>,
    spent: AtomicU64,
}

impl<'a> Asker<'a> {
    /// For a command that the user waits on: it retries, and the daily limit does not stop it.
    pub fn for_user(app: &'a App) -> Result<Self> {
        let category = models::deep_category(app).context(NO_MODEL)?;
        Ok(Self::new(app, models::connect(app, category)?.without_limit(), None))
    }

    /// `None` if there is no model, or it is being left alone after a failure.
    /// `is_wanted` is asked before each call, with the settings as they are then.
    pub fn for_background(app: &'a App, is_wanted: fn(&App) -> bool) -> Result<Option<Self>> {
        let category = models::deep_category(app).filter(|category| !Pause::holds(app, category));
        category.map(|category| Ok(Self::new(app, models::connect(app, category)?, Some(is_wanted)))).transpose()
    }

    fn new(app: &'a App, model: Metered, is_wanted: Option<fn(&App) -> bool>) -> Self {
        for answer in files::list(&answers(app)) {
            let written = answer.metadata().and_then(|file| file.modified());
            if written.is_ok_and(|written| now() - millis(written) > ANSWERS_KEPT) {
                let _ = fs::remove_file(answer.path());
            }
        }
        Self { app, model, is_wanted, spent: AtomicU64::new(0) }
    }

    pub fn in_background(&self) -> bool {
        self.is_wanted.is_some()
    }

    pub fn category(&self) -> &str {
        &self.model.category
    }

    /// The tokens billed so far.
    pub fn spent(&self) -> u64 {
        self.spent.load(Ordering::Relaxed)
    }

    /// The JSON object that the model answers with, redacted, or null if there is none.
    /// `turns` are the user's and the model's in turn. `job` names the question until `forget` is called.
    pub fn ask(&self, job: &str, system: &str, turns: &[String]) -> Result<Value, Setback> {
        let file = self.answer_file(job, turns.len() / 2);
        if let Ok(Some(answer)) = files::read_json(&file) {
            return Ok(answer);
        }
        let message = |(place, text): (usize, &String)| match place % 2 {
            0 => Message::User { text: text.clone() },
            _ => Message::Assistant { text: text.clone(), calls: Vec::new() },
        };
        let messages: Vec<Message> = turns.iter().enumerate().map(message).collect();
        let request = Request { system, messages: &messages, tools: &[], max_tokens: MAX_TOKENS, timeout: TIMEOUT };
        let text = self.complete(&request)?;
        let mut answer = json_in(&with_valid_escapes(&text)).unwrap_or_default();
        redact(&mut answer);
        files::write_json(&file, &answer).map_err(|error| Setback::Outage(format!("{error:#}"), None))?;
        Ok(answer)
    }

    /// An object with a list under `key`. Any other answer is sent back once.
    pub fn ask_for_list(&self, job: &str, system: &str, question: &str, key: &str) -> Result<Value, Setback> {
        let mut turns = vec![question.to_owned()];
        for _ in 0..2 {
            let answer = self.ask(job, system, &turns).inspect_err(|setback| self.forget_failed(job, setback))?;
            if answer[key].is_array() {
                return Ok(answer);
            }
            turns.extend([answer.to_string(), format!("That was not one JSON object with a `{key}` list. Send that.")]);
        }
        self.forget(job);
        Err(Setback::Failed(format!("the model's answer is not a JSON object with a `{key}` list")))
    }

    /// A retry must ask afresh, unless the answers so far were only interrupted.
    pub fn forget_failed(&self, job: &str, setback: &Setback) {
        if setback.is_the_jobs() {
            self.forget(job);
        }
    }

    pub fn forget(&self, job: &str) {
        let _ = (0..).try_for_each(|turn| fs::remove_file(self.answer_file(job, turn)));
    }

    fn answer_file(&self, job: &str, turn: usize) -> PathBuf {
        answers(self.app).join(format!("{}-{turn}.json", files::digest(job, 32)))
    }

    fn complete(&self, request: &Request) -> Result<String, Setback> {
        let mut retries = 0;
        loop {
            self.check_settings()?;
            let error = match self.model.complete(request) {
                Ok(reply) => {
                    self.spent.fetch_add(reply.usage.billed(), Ordering::Relaxed);
                    return Ok(reply.text);
                }
                Err(CallError::OverBudget(_)) => return Err(Setback::OverBudget),
                Err(CallError::Model(error)) => error,
                Err(other) => return Err(Setback::Outage(other.to_string(), None)),
            };
            self.spent.fetch_add(error.usage().billed(), Ordering::Relaxed);
            let passes = matches!(error.fault(), Fault::RateLimit | Fault::Server | Fault::Unreachable);
            let wait = error.retry_after().unwrap_or(Duration::from_millis(500 << retries));
            if self.in_background() || !passes || retries == RETRIES || wait > LONGEST_WAIT {
                return Err(setback(&error));
            }
            std::thread::sleep(wait);
            retries += 1;
        }
    }

    fn check_settings(&self) -> Result<(), Setback> {
        let Some(is_wanted) = self.is_wanted else { return Ok(()) };
        let app = self.app.reloaded();
        if !is_wanted(&app) || !models::is_set(&app, self.category()) {
            return Err(Setback::TurnedOff);
        }
        // A backlog can wait for tomorrow and a session cannot, so half of the daily limit is left to the judge.
        let share = app.config.number(&keys::DAILY_TOKENS) / if models::judge_category(&app).is_some() { 2 } else { 1 };
        if Meter::load(&app).is_ok_and(|meter| meter.today() >= share) { Err(Setback::OverBudget) } else { Ok(()) }
    }
}

fn answers(app: &App) -> PathBuf {
    app.project.state.join("answers")
}

fn setback(error: &ModelError) -> Setback {
    let cause = Redacted::new(&error.to_string()).into();
    match error.fault() {
        Fault::ContextOverflow => Setback::TooLong,
        Fault::Timeout | Fault::Rejected | Fault::Refusal | Fault::CutOff | Fault::Malformed => Setback::Failed(cause),
        _ => Setback::Outage(cause, error.retry_after()),
    }
}

/// Models often leave a pattern's backslashes single. `\b` is valid JSON, but no one means a backspace by it.
fn with_valid_escapes(text: &str) -> String {
    let (mut valid, mut rest) = (String::new(), text.chars());
    while let Some(c) = rest.next() {
        valid.push(c);
        if let Some(escaped) = (c == '\\').then(|| rest.next()).flatten() {
            valid.extend((!"\"\\/fnrtu".contains(escaped)).then_some('\\'));
            valid.push(escaped);
        }
    }
    valid
}

fn redact(value: &mut Value) {
    match value {
        Value::String(text) => *text = Redacted::new(text).into(),
        Value::Array(items) => items.iter_mut().for_each(redact),
        Value::Object(fields) => fields.values_mut().for_each(redact),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn single_and_doubled_backslashes_give_the_same_pattern() {
        for written in [r#"{"p": "\bgit\s+\"a\.b\"\n"}"#, r#"{"p": "\\bgit\\s+\"a\\.b\"\n"}"#] {
            assert_eq!(json_in(&with_valid_escapes(written)).unwrap()["p"], "\\bgit\\s+\"a\\.b\"\n");
        }
    }
}
