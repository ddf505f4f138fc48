//! A session as a list of short, redacted steps, each with its part in a possible lesson.

use std::collections::VecDeque;

use anyhow::Result;
use kibitzer_core::signs::Attempt;
use kibitzer_core::{Action, Event, Recorded, signs};
use kibitzer_hosts::Host;

use super::ledger::Speaker;
use super::pieces::Line;
use crate::app::App;
use crate::past::PastSession;

/// The user's reply to a plan comes as this tool's refusal.
const PLAN: &str = "exitplanmode";

#[derive(Debug)]
pub struct Step {
    pub line: Line,
    pub role: Role,
}

/// `call` is the index of the step that a result belongs to.
#[derive(Debug)]
pub enum Role {
    Prompt,
    /// The user's answer to a question of the agent's.
    Answer,
    Refusal {
        call: usize,
    },
    Says,
    Call {
        id: String,
        tool: String,
        kind: CallKind,
        attempt: Attempt,
    },
    /// `is_marked` is false for a command that printed an error and still ended well.
    Failure {
        call: usize,
        key: Option<u64>,
        is_marked: bool,
    },
    Success {
        call: usize,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CallKind {
    Shell,
    Edit,
    /// A read or a search.
    Look,
    Other,
}

impl Step {
    /// Whether it is a call that may change something.
    pub fn acts(&self) -> bool {
        matches!(self.role, Role::Call { kind, .. } if kind != CallKind::Look)
    }
}

pub fn of(app: &App, session: &PastSession) -> Result<Vec<Step>> {
    let mut reader = Reader {
        host: session.host,
        steps: Vec::new(),
        open: VecDeque::new(),
    };
    session.read_recorded(app, &mut |recorded| reader.push(&recorded))?;
    Ok(reader.steps)
}

struct Reader {
    host: Option<Host>,
    steps: Vec<Step>,
    /// The calls that have no result yet: each one's id, step and kind.
    open: VecDeque<(String, usize, CallKind)>,
}

impl Reader {
    fn push(&mut self, Recorded { cursor, event, .. }: &Recorded<String>) {
        let place = *cursor as usize;
        let role = match event {
            Event::Prompt { .. } => {
                self.open.retain(|(id, ..)| !id.is_empty());
                Role::Prompt
            }
            Event::Assistant { .. } => Role::Says,
            Event::ToolCall {
                id, tool, action, ..
            } => {
                let (kind, words) = match action {
                    Action::Shell { command } => (CallKind::Shell, command),
                    Action::Edit { .. } => (CallKind::Edit, tool),
                    Action::Read { .. } | Action::Grep { .. } => (CallKind::Look, tool),
                    _ => (CallKind::Other, tool),
                };
                self.open.push_back((id.clone(), self.steps.len(), kind));
                Role::Call {
                    id: id.clone(),
                    tool: tool.to_lowercase(),
                    kind,
                    attempt: Attempt::new(words),
                }
            }
            Event::ToolResult {
                id, text, is_error, ..
            } => {
                let step = self.result(place, id, text, *is_error);
                return self.steps.extend(step);
            }
        };
        self.steps.push(Step {
            line: Line::of(place, event),
            role,
        });
    }

    fn result(&mut self, place: usize, id: &str, text: &str, is_error: bool) -> Option<Step> {
        let open = self.open.iter().position(|call| call.0 == id)?;
        let (_, call, kind) = self.open.remove(open)?;
        let Role::Call { tool, .. } = &self.steps[call].role else {
            return None;
        };
        let step = |speaker, label, text: &str, role| {
            Some(Step {
                line: Line::new(place, speaker, label, text),
                role,
            })
        };
        if let Some(reason) = signs::refusal(text).filter(|_| is_error) {
            // A command or a server can print a refusal's words. An edit cannot, and Claude Code
            // puts an exit code before a failing command's output.
            let is_the_users = kind == CallKind::Edit
                || tool == PLAN
                || (kind == CallKind::Shell && self.host == Some(Host::Claude));
            return match reason {
                "" => step(
                    Speaker::Tool,
                    "REFUSED",
                    "(no reason given)",
                    Role::Refusal { call },
                ),
                _ if is_the_users => step(Speaker::User, "USER", reason, Role::Refusal { call }),
                _ => step(Speaker::Tool, "REFUSED", reason, Role::Refusal { call }),
            };
        }
        if !is_error && signs::QUESTIONS.contains(&tool.as_str()) {
            return step(Speaker::User, "ANSWER", text, Role::Answer);
        }
        let reported = signs::error_line(text).filter(|_| kind == CallKind::Shell);
        if !is_error && reported.is_none() {
            return step(
                Speaker::Tool,
                "RESULT",
                "(it worked)",
                Role::Success { call },
            );
        }
        // What a command printed before its error is of little use.
        let from_error = reported.and_then(|line| Some(&text[text.find(line)?..]));
        let role = Role::Failure {
            call,
            key: signs::error_key(text),
            is_marked: is_error,
        };
        step(Speaker::Tool, "ERROR", from_error.unwrap_or(text), role)
    }
}
