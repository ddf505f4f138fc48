//! What a session remembers of its earlier steps, for `after`, `missing`, `never`, `of` and
//! `unless_asked`. It keeps one place for each step that a rule watches for, so its size does not
//! depend on the session's length. A session shares it with its subagents.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use crate::event::Cursor;
use crate::redact::Redacted;
use crate::text::fingerprint;
use crate::trigger::Trigger;

const PROMPTS: usize = 3;
const ANSWERS: usize = 12;
const PROMPT_BYTES: usize = 8 << 10;
const PLAN_BYTES: usize = 16 << 10;
/// More than any host runs in one batch.
const OPEN_CALLS: usize = 48;
const KNOWN_FILES: usize = 500;

/// Names a watched step. Rules that watch for the same step share it.
pub type Watch = u32;

pub fn watch(step: &Trigger, folder: &str) -> Watch {
    step.fingerprint() ^ fingerprint(folder) as u32
}

/// When a step came: its number among the watched steps, and its event.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Moment(u64, pub Cursor);

/// A call whose result has not come yet. Until then its steps count as having succeeded.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OpenCall {
    pub id: String,
    pub is_shell: bool,
    /// What it prints is a command's own output, and no file's text.
    pub reports: bool,
    pub steps: BTreeMap<Watch, Moment>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trail {
    clock: u64,
    came: BTreeMap<Watch, Moment>,
    succeeded: BTreeMap<Watch, Moment>,
    open: VecDeque<OpenCall>,
    /// The latest prompts, and the answers between them, each with whether it is a prompt.
    asked: VecDeque<(Redacted, bool)>,
    plan: Option<Redacted>,
    /// A plan that waits for the user's approval.
    proposed: Option<Redacted>,
    /// Digests of the files that are known to be there, for a session that cannot see the disk.
    files: VecDeque<u32>,
}

impl Trail {
    pub(super) fn open(&mut self, call: OpenCall) {
        if self.open.len() >= OPEN_CALLS {
            self.close_oldest();
        }
        self.open.push_back(call);
    }

    /// Notes that one step of the call that was opened last is each of these.
    pub(super) fn note(&mut self, watches: &[Watch], cursor: Cursor) {
        if !watches.is_empty()
            && let Some(call) = self.open.back_mut()
        {
            self.clock += 1;
            call.steps.extend(
                watches
                    .iter()
                    .map(|watch| (*watch, Moment(self.clock, cursor))),
            );
        }
    }

    /// Takes out the call that was opened last.
    pub(super) fn take_latest(&mut self) -> OpenCall {
        self.open.pop_back().unwrap_or_default()
    }

    /// Takes out the call that a result belongs to. Without ids, results come in order.
    pub(super) fn take(&mut self, id: &str) -> Option<OpenCall> {
        self.open
            .remove(self.open.iter().position(|call| call.id == id)?)
    }

    pub(super) fn keep(&mut self, call: &OpenCall, has_succeeded: bool) {
        for (&watch, &moment) in &call.steps {
            let add = |all: &mut BTreeMap<Watch, Moment>| {
                all.insert(
                    watch,
                    moment.max(all.get(&watch).copied().unwrap_or(moment)),
                );
            };
            add(&mut self.came);
            if has_succeeded {
                add(&mut self.succeeded);
            }
        }
    }

    fn close_oldest(&mut self) {
        if let Some(call) = self.open.pop_front() {
            self.keep(&call, true);
        }
    }

    /// At the end of a turn, a call without a result has run: some hosts report none for a long
    /// one.
    pub(super) fn end_turn(&mut self) {
        while !self.open.is_empty() {
            self.close_oldest();
        }
    }

    /// When one of these steps last came, or last succeeded.
    pub(super) fn latest(&self, watches: &[Watch], must_succeed: bool) -> Option<(Moment, usize)> {
        let closed = if must_succeed {
            &self.succeeded
        } else {
            &self.came
        };
        let lists = || self.open.iter().map(|call| &call.steps).chain([closed]);
        let of =
            |(place, watch)| Some((*lists().filter_map(|steps| steps.get(watch)).max()?, place));
        watches.iter().enumerate().filter_map(of).max()
    }

    /// A call that is still open when the user speaks was refused or interrupted.
    pub(super) fn prompt(&mut self, text: &str) {
        self.open.clear();
        self.asked
            .push_back((Redacted::head(text, PROMPT_BYTES), true));
        while self.prompts().count() > PROMPTS
            || self.asked.front().is_some_and(|(_, is_prompt)| !is_prompt)
        {
            self.asked.pop_front();
        }
    }

    pub(super) fn answer(&mut self, text: &str) {
        if self.asked.len() >= PROMPTS + ANSWERS
            && let Some(oldest) = self.asked.iter().position(|(_, is_prompt)| !is_prompt)
        {
            self.asked.remove(oldest);
        }
        self.asked
            .push_back((Redacted::head(text, PROMPT_BYTES), false));
    }

    pub(super) fn propose(&mut self, plan: &str) {
        self.proposed = Some(Redacted::head(plan, PLAN_BYTES));
    }

    pub(super) fn approve(&mut self, text: &str) {
        let proposed = self.proposed.take().unwrap_or_default();
        self.plan = Some(Redacted::head(&format!("{proposed}\n{text}"), PLAN_BYTES));
    }

    /// The user's last three prompts, oldest first.
    pub fn prompts(&self) -> impl Iterator<Item = &str> {
        self.asked
            .iter()
            .filter(|(_, is_prompt)| *is_prompt)
            .map(|(text, _)| text.as_str())
    }

    /// The user's latest answer to a question since their last prompt, or else the approved plan.
    pub fn agreed(&self) -> Option<&str> {
        let answer = self.asked.back().filter(|(_, is_prompt)| !is_prompt);
        let text = answer.map(|(text, _)| text).or(self.plan.as_ref());
        text.map(Redacted::as_str)
    }

    /// All that the user has asked for or agreed to lately.
    pub(super) fn asked(&self) -> impl Iterator<Item = &str> {
        self.asked
            .iter()
            .map(|(text, _)| text)
            .chain(&self.plan)
            .map(Redacted::as_str)
    }

    pub(super) fn forget_texts(&mut self) {
        self.asked.clear();
        self.plan = None;
        self.proposed = None;
    }

    /// Notes that a file is there, and returns whether that was known.
    pub(super) fn meet_file(&mut self, path: &str) -> bool {
        let digest = fingerprint(path) as u32;
        let is_known = self.files.contains(&digest);
        if !is_known {
            self.files.push_front(digest);
            self.files.truncate(KNOWN_FILES);
        }
        is_known
    }
}
