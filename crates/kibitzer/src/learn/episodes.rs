//! The few places of a session where a lesson can be: what the user said, with what led to it, and
//! a failure, with what then worked. No model is needed to cut them out.

use std::collections::HashSet;

use kibitzer_base::files;
use kibitzer_core::chat::estimate_tokens;
use kibitzer_core::signs;
use kibitzer_core::text::{fingerprint, head};
use serde::Serialize;

use super::pieces::{Line, render};
use super::steps::{CallKind, Role, Step};

const USER_CHARS: usize = 1500;
const AGENT_CHARS: usize = 200;
const LEAD_CHARS: usize = 120;
const CALL_CHARS: usize = 200;
const ERROR_CHARS: usize = 360;
/// How many of the calls before a prompt are shown.
const LEAD_CALLS: usize = 2;
/// A single word this short, such as "yes" or "thanks", states nothing.
const WORD_BYTES: usize = 12;
/// An episode is known by this much of its text, which a recording keeps as a transcript does.
const NAMING_BYTES: usize = 200;

/// Why an episode was cut out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Sign {
    Correction,
    Refusal,
    Interruption,
    Answer,
    Prompt,
    /// A failure, and what then worked.
    Fix,
    /// An error without a fix, which counts only if other sessions have it too.
    Recurring,
    Commit,
    Revert,
}

#[derive(Debug, Clone)]
pub struct Episode {
    /// The same when its session grows, is resumed or is forked.
    pub id: String,
    pub sign: Sign,
    /// The same for its repeats in other sessions.
    pub group: u64,
    /// How many sessions have one of its group.
    pub sessions: usize,
    pub lines: Vec<Line>,
}

impl Episode {
    pub fn is_failure(&self) -> bool {
        matches!(self.sign, Sign::Fix | Sign::Recurring)
    }

    /// Its lines as the model gets them, under a heading.
    pub fn shown(&self) -> Vec<Line> {
        let sign: &str = self.sign.into();
        let heading = match self.sessions {
            0 | 1 => sign.into(),
            sessions => format!("{sign}, in {sessions} sessions"),
        };
        [vec![Line::heading(heading)], self.lines.clone()].concat()
    }

    pub fn tokens(&self) -> u64 {
        estimate_tokens(&render(&self.shown()))
    }
}

/// In the session's order, with each error once. There are none if no user ever spoke.
pub fn cut(steps: &[Step]) -> Vec<Episode> {
    let (mut episodes, mut errors) = (Vec::new(), HashSet::new());
    // A digest of the prompts so far, which a fork shares with its parent.
    let mut story = String::new();
    let mut last_call = "";
    for (at, step) in steps.iter().enumerate() {
        let text = head(&step.line.text, NAMING_BYTES);
        let found = match &step.role {
            Role::Prompt => {
                story = files::digest(format!("{story} {text}"), 16);
                prompt(steps, at)
            }
            Role::Answer => Some((Sign::Answer, vec![step.line.within(USER_CHARS)])),
            Role::Refusal { call } => {
                let lines = vec![
                    steps[*call].line.within(CALL_CHARS),
                    step.line.within(USER_CHARS),
                ];
                Some((Sign::Refusal, lines))
            }
            Role::Failure {
                call,
                key: Some(key),
                is_marked,
            } => Some(failure(steps, *call, at, *is_marked)).filter(|(sign, _)| {
                !errors.contains(&(*key, true)) && errors.insert((*key, *sign == Sign::Fix))
            }),
            Role::Call { id, .. } => {
                last_call = id;
                None
            }
            _ => None,
        };
        let Some((sign, lines)) = found else { continue };
        let group = match step.role {
            Role::Failure { key: Some(key), .. } => key,
            _ => fingerprint(&step.line.text.to_lowercase()),
        };
        // An error that is solved later in its turn is a new episode.
        let id = files::digest(
            format!("{story} {last_call} {text} {}", sign == Sign::Fix),
            16,
        );
        episodes.push(Episode {
            id,
            sign,
            group,
            sessions: 1,
            lines,
        });
    }
    if story.is_empty() {
        Vec::new()
    } else {
        episodes
    }
}

fn prompt(steps: &[Step], at: usize) -> Option<(Sign, Vec<Line>)> {
    let text = &steps[at].line.text;
    if text.len() < WORD_BYTES && text.is_ascii() && !text.contains(' ') {
        return None;
    }
    let before = steps[..at].iter().rev();
    let turn = before.take_while(|step| !matches!(step.role, Role::Prompt));
    let sign = match turn.clone().next().map(|step| &step.role) {
        _ if signs::is_objection(text) => Sign::Correction,
        None | Some(Role::Says) => Sign::Prompt,
        Some(_) => Sign::Interruption,
    };
    let calls = turn.clone().filter(|step| step.acts()).take(LEAD_CALLS);
    let said = turn.clone().find(|step| matches!(step.role, Role::Says));
    let mut lines: Vec<Line> = calls.map(|step| step.line.within(LEAD_CHARS)).collect();
    lines.extend(said.map(|step| step.line.within(AGENT_CHARS)));
    lines.push(steps[at].line.within(USER_CHARS));
    lines.sort_by_key(|line| line.place);
    Some((sign, lines))
}

fn failure(steps: &[Step], call: usize, at: usize, is_marked: bool) -> (Sign, Vec<Line>) {
    let mut lines = vec![
        steps[call].line.within(CALL_CHARS),
        steps[at].line.within(ERROR_CHARS),
    ];
    let Some((fix, is_retry)) = fix(steps, call, at) else {
        return (Sign::Recurring, lines);
    };
    let between = &steps[at..fix];
    let said = between.iter().find(|step| matches!(step.role, Role::Says));
    lines.extend(said.map(|step| step.line.within(AGENT_CHARS)));
    lines.extend(
        between
            .iter()
            .rfind(|step| step.acts())
            .map(|step| step.line.within(LEAD_CHARS)),
    );
    lines.push(steps[fix].line.within(CALL_CHARS).labelled("WORKED"));
    lines.sort_by_key(|line| line.place);
    // An error that is not marked as one may be a mere mention. It counts if the agent tried again,
    // or once it recurs.
    (
        if is_marked || is_retry {
            Sign::Fix
        } else {
            Sign::Recurring
        },
        lines,
    )
}

/// The call that got past a failure, and whether it is another try at the same. If none of those
/// worked, it is the next command that did.
fn fix(steps: &[Step], failed: usize, at: usize) -> Option<(usize, bool)> {
    let Role::Call {
        attempt: first,
        kind,
        ..
    } = &steps[failed].role
    else {
        return None;
    };
    let later = steps[at + 1..]
        .iter()
        .take_while(|step| !matches!(step.role, Role::Prompt));
    let results =
        later.filter(|step| matches!(step.role, Role::Success { .. } | Role::Failure { .. }));
    let mut worked = results
        .take(signs::TRIES)
        .filter_map(|step| match step.role {
            Role::Success { call } if call > at => Some(call),
            _ => None,
        });
    let is_retry = |call: &usize| matches!(&steps[*call].role, Role::Call { attempt, .. } if attempt.retries(first));
    let is_command = |call: &usize| {
        *kind == CallKind::Shell
            && matches!(
                steps[*call].role,
                Role::Call {
                    kind: CallKind::Shell,
                    ..
                }
            )
    };
    let retry = worked.clone().find(is_retry);
    let fix = retry.or_else(|| worked.find(is_command))?;
    let passed_by_itself =
        steps[fix].line.text == steps[failed].line.text && !steps[at..fix].iter().any(Step::acts);
    (!passed_by_itself).then_some((fix, retry.is_some()))
}
