//! What happened around a lesson's quotation: the mistake, and what put it right.

use std::cmp::Reverse;

use kibitzer_core::{Effects, Notes, Outcome, Patterns, Session};

use super::ledger::{Lesson, Speaker};
use super::pieces::Line;
use super::steps;
use super::steps::Role;
use crate::app::App;
use crate::past::PastSession;

/// All steps this near to the quotation are shown.
const NEAR: usize = 6;
/// Further back, only calls that change something: the latest, and the first of the turn, where the
/// agent chose its way.
const EARLIER_CALLS: usize = 16;
const FIRST_CALLS: usize = 6;
const LINE_CHARS: usize = 400;
const EARLIER_CHARS: usize = 200;

pub struct Scene {
    session: PastSession,
    lines: Vec<Line>,
    /// The last event at which a rule is still in time.
    deadline: usize,
}

impl Scene {
    /// `None` for a lesson from a commit, or whose session is gone.
    pub fn of(app: &App, sessions: &[PastSession], lesson: &Lesson) -> Option<Self> {
        let is_its = |it: &&PastSession| it.host == lesson.host && it.id == lesson.session;
        let session = sessions.iter().find(is_its)?;
        let mut steps = steps::of(app, session).ok()?;
        steps.retain(|step| !matches!(step.role, Role::Success { .. }));
        let at = steps
            .iter()
            .rposition(|step| step.line.place <= lesson.place)?;
        let near = at.saturating_sub(NEAR);
        let request = steps[..at]
            .iter()
            .rposition(|step| matches!(step.role, Role::Prompt));
        let turn = request.unwrap_or(0).min(near);
        let first = steps[turn..near].iter().filter(|step| step.acts());
        // A user may object to something from an earlier turn.
        let start = if lesson.said_by == Speaker::User {
            0
        } else {
            turn
        };
        let latest = steps[start..near].iter().rev();
        let latest = latest.filter(|step| step.acts() || matches!(step.role, Role::Prompt));
        let mut lines: Vec<Line> = first
            .take(FIRST_CALLS)
            .chain(latest.take(EARLIER_CALLS))
            .map(|step| step.line.within(EARLIER_CHARS))
            .collect();
        lines.extend(
            request
                .filter(|at| *at < near)
                .map(|at| steps[at].line.within(LINE_CHARS)),
        );
        let close = steps[near..].iter().take(at - near + 1 + NEAR);
        lines.extend(close.map(|step| step.line.within(LINE_CHARS)));
        lines.sort_by_key(|line| (line.place, Reverse(line.text.len())));
        lines.dedup_by_key(|line| line.place);
        // A rule that waits for the user's correction has come too late.
        let deadline = match lesson.said_by {
            Speaker::User => lesson.place - 1,
            _ => lines.last()?.place,
        };
        Some(Self {
            session: session.clone(),
            lines,
            deadline,
        })
    }

    /// Each line with its event's number.
    pub fn render(&self) -> Vec<String> {
        self.lines
            .iter()
            .map(|line| format!("[{}] {line}", line.place))
            .collect()
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.lines.iter().any(|line| line.text.contains(text))
    }

    /// Replays the session. The rule must speak at `event`, or soon enough after it. The error says
    /// what kept it quiet, and is empty if nothing matched.
    pub fn try_rule(&self, app: &App, rule: &dyn Notes, event: usize) -> Result<(), String> {
        let mut outcome = Err(String::new());
        if event > self.deadline && !self.lines.iter().any(|line| line.place == event) {
            return outcome;
        }
        let deadline = self.deadline.max(event);
        let mut visit = |effects: Effects, _: &Session| {
            let decisions = effects.decisions();
            for decision in decisions.filter(|it| it.cursor as usize >= event) {
                // A replay asks no `check`.
                let would_speak = matches!(
                    decision.outcome,
                    Outcome::AlreadySurfaced | Outcome::AlreadyKnown | Outcome::Unchecked
                );
                let speaks = decision.outcome.spoke() || would_speak;
                let is_first = outcome.as_ref().is_err_and(String::is_empty);
                match (decision.cursor as usize <= deadline, speaks) {
                    (true, true) => outcome = Ok(()),
                    (true, false) if is_first => outcome = Err(format!(": {}", decision.reason)),
                    (false, true) if is_first => {
                        let late = decision.cursor;
                        outcome = Err(format!(": it fires at {late}, and must by {deadline}"));
                    }
                    _ => {}
                }
            }
        };
        let played = self
            .session
            .play(app, rule, &mut Patterns::default(), &mut visit);
        played.map_err(|error| format!(": {error:#}")).and(outcome)
    }
}
