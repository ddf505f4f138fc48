//! Replays rules over the project's past sessions, and notes what came before and after each
//! firing.

use std::collections::BTreeMap;

use kibitzer_core::simulation::Filtered;
use kibitzer_core::{
    Action, Card, Cursor, Event, Hold, Outcome, Patterns, Redacted, cut, one_line, signs,
};
use rayon::prelude::*;
use serde::Serialize;

use crate::app::App;
use crate::past;
use crate::past::PastSession;

/// How many of the latest sessions are replayed, unless the user has named a folder of them.
const SESSIONS: usize = 200;
const PROMPT_CHARS: usize = 220;
const EVENT_CHARS: usize = 200;
const REASON_CHARS: usize = 420;
const STEPS_BEFORE: usize = 5;
/// A later prompt is no reaction to a firing.
const REACTION_EVENTS: u64 = 150;
/// A later failure is no consequence of it.
const CONSEQUENCE_EVENTS: u64 = 20;

/// A rule's first firing in one session.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Case {
    /// Its place in `Backtest::sessions`.
    #[serde(skip)]
    pub place: usize,
    pub session: String,
    pub cursor: Cursor,
    /// How often the rule fired in that session.
    pub firings: usize,
    /// The user's last prompt.
    pub prompt: String,
    /// The one before it, which a short prompt often only continues.
    #[serde(skip)]
    pub earlier_prompt: String,
    /// Their latest answer since, or else the plan that they approved.
    #[serde(skip)]
    pub agreed: Option<String>,
    /// The commands and edits that came just before.
    pub before: Vec<String>,
    pub event: String,
    #[serde(skip)]
    is_command: bool,
    pub reason: String,
    /// What the call failed with, if it did.
    pub failure: Option<String>,
    /// What another call failed with soon after, which may or may not be a consequence.
    #[serde(skip)]
    pub later_failure: Option<String>,
    /// What the user said next.
    pub reaction: Option<String>,
    pub is_objection: bool,
}

impl Case {
    pub fn is_costly(&self) -> bool {
        self.failure.is_some() || self.is_objection
    }

    /// What followed, in a few words.
    pub fn followed(&self) -> String {
        let failure = self
            .failure
            .as_ref()
            .map(|text| format!("it failed: “{text}”"));
        let reaction = self
            .reaction
            .as_ref()
            .map(|text| format!("the user next said: “{text}”"));
        failure
            .into_iter()
            .chain(reaction)
            .reduce(|one, next| format!("{one}; {next}"))
            .unwrap_or_else(|| "nothing".into())
    }
}

#[derive(Debug, Default)]
pub struct Backtest {
    /// Latest first.
    pub sessions: Vec<PastSession>,
    /// By the rule's id, latest first.
    cases: BTreeMap<String, Vec<Case>>,
    /// On the sessions that could not be read.
    pub warnings: Vec<String>,
}

fn quoted(text: &str, chars: usize) -> String {
    cut(&one_line(Redacted::head(text, 8 * chars).as_str()), chars)
}

impl Backtest {
    /// Each rule fires as if it were in force and could only nudge, since the calls did run.
    pub fn run(app: &App, cards: impl IntoIterator<Item = Card>) -> Self {
        Self::over(
            app,
            cards,
            if app.history.is_some() {
                usize::MAX
            } else {
                SESSIONS
            },
        )
    }

    /// The same over the latest `limit` sessions.
    pub fn over(app: &App, cards: impl IntoIterator<Item = Card>, limit: usize) -> Self {
        let bare = |card: Card| Card {
            id: card.id,
            triggers: card.triggers,
            folder: card.folder,
            hold: Hold::No,
            ..Card::default()
        };
        let notes = Filtered::new(cards.into_iter().map(bare).collect());
        let mut sessions = past::sessions(app);
        sessions.truncate(limit);
        let played: Vec<_> = sessions
            .par_iter()
            .map_init(Patterns::default, |patterns, session| {
                play(app, session, &notes, patterns)
            })
            .collect();
        let mut backtest = Self::default();
        for (session, played) in sessions.into_iter().zip(played) {
            match played {
                Ok(Some(cases)) => {
                    for (id, case) in cases {
                        backtest.cases.entry(id).or_default().push(Case {
                            place: backtest.sessions.len(),
                            ..case
                        });
                    }
                    backtest.sessions.push(session);
                }
                Ok(None) => {}
                Err(error) => backtest.warnings.push(format!("{error:#}")),
            }
        }
        backtest
    }

    pub fn of(&self, id: &str) -> &[Case] {
        self.cases.get(id).map_or(&[], Vec::as_slice)
    }

    /// One rule's firings for a model: up to `most` cases, the costly ones and then a spread of the
    /// others.
    pub fn shown(&self, id: &str, most: usize) -> String {
        let all = self.of(id);
        let (mut chosen, others): (Vec<&Case>, Vec<&Case>) =
            all.iter().partition(|case| case.is_costly());
        chosen.truncate(most.saturating_sub(others.len()).max(most / 2));
        let room = most - chosen.len();
        chosen.extend(
            others
                .iter()
                .step_by((others.len() / room.max(1)).max(1))
                .take(room),
        );
        let mut text = format!(
            "It fired in {} of {} sessions.",
            all.len(),
            self.sessions.len()
        );
        for (number, case) in (1..).zip(chosen) {
            let later = case.later_failure.iter();
            let later: String = later
                .map(|it| format!("; a later call failed: “{it}”"))
                .collect();
            let agreed = case.agreed.iter();
            let agreed: String = agreed
                .map(|it| format!(", and agreed to: “{it}”"))
                .collect();
            let earlier = match case.earlier_prompt.as_str() {
                "" => String::new(),
                prompt => format!("“{prompt}”, then "),
            };
            text += &format!(
                "\n{number}. user: {earlier}“{}”{agreed}\n   before: {}\n   step: {}\n   found: {}\n   then: {}{later}",
                case.prompt,
                case.before.join(" | "),
                case.event,
                case.reason,
                case.followed()
            );
        }
        text
    }
}

/// `None` for a session without events, such as another project's.
fn play(
    app: &App,
    session: &PastSession,
    notes: &Filtered,
    patterns: &mut Patterns,
) -> anyhow::Result<Option<BTreeMap<String, Case>>> {
    let mut cases: BTreeMap<String, Case> = BTreeMap::new();
    let mut before = std::collections::VecDeque::new();
    let (mut prompt, mut earlier_prompt, mut last) = (String::new(), String::new(), None);
    // The ids of the calls that have fired a rule, each with that rule's.
    let mut open: Vec<(String, String)> = Vec::new();
    session.play(app, notes, patterns, &mut |mut effects, state| {
        for recorded in effects.events.drain(..) {
            match &recorded.event {
                Event::Prompt { text } => {
                    earlier_prompt = std::mem::replace(&mut prompt, quoted(text, PROMPT_CHARS));
                    for case in cases.values_mut().filter(|it| {
                        it.reaction.is_none() && recorded.cursor <= it.cursor + REACTION_EVENTS
                    }) {
                        case.reaction = Some(cut(&prompt, PROMPT_CHARS * 2 / 3));
                        case.is_objection = signs::is_objection(text);
                    }
                }
                Event::ToolResult {
                    id, text, is_error, ..
                } => {
                    let own = open.extract_if(.., |(call, _)| call == id);
                    let own: Vec<String> = own.map(|(_, rule)| rule).collect();
                    let error = || {
                        let line = signs::error_line(text).unwrap_or(text);
                        quoted(line, EVENT_CHARS * 2 / 3)
                    };
                    for (rule, case) in &mut cases {
                        // A pipe hides a command's exit code, but not its error.
                        if own.contains(rule) {
                            let has_failed =
                                *is_error || (case.is_command && signs::error_line(text).is_some());
                            case.failure = has_failed.then(error);
                        } else if *is_error && recorded.cursor <= case.cursor + CONSEQUENCE_EVENTS {
                            case.later_failure.get_or_insert_with(error);
                        }
                    }
                }
                _ => {}
            }
            if acts(&recorded.event) {
                before.push_back(quoted(
                    recorded.event.text().lines().next().unwrap_or_default(),
                    EVENT_CHARS / 3,
                ));
                before.drain(..before.len().saturating_sub(STEPS_BEFORE + 1));
            }
            last = Some(recorded.event);
        }
        for decision in effects
            .decisions()
            .filter(|it| !matches!(it.outcome, Outcome::Vetoed | Outcome::Dropped))
        {
            let first = || {
                let is_call = last.as_ref().is_some_and(acts);
                if let Some(Event::ToolCall { id, .. }) = &last {
                    open.push((id.clone(), decision.id.clone()));
                }
                let event = last
                    .as_ref()
                    .map(|event| quoted(&event.text(), EVENT_CHARS))
                    .unwrap_or_default();

                Case {
                    session: session.id.clone(),
                    cursor: decision.cursor,
                    prompt: prompt.clone(),
                    earlier_prompt: earlier_prompt.clone(),
                    agreed: state.trail().agreed().map(|it| quoted(it, PROMPT_CHARS)),
                    event,
                    is_command: matches!(
                        last,
                        Some(Event::ToolCall {
                            action: Action::Shell { .. },
                            ..
                        })
                    ),
                    reason: cut(decision.reason.as_str(), REASON_CHARS),
                    before: before
                        .iter()
                        .rev()
                        .skip(usize::from(is_call))
                        .rev()
                        .cloned()
                        .collect(),
                    ..Case::default()
                }
            };
            cases
                .entry(decision.id.clone())
                .or_insert_with(first)
                .firings += 1;
        }
    })?;
    Ok(last.map(|_| cases))
}

fn acts(event: &Event) -> bool {
    matches!(
        event,
        Event::ToolCall {
            action: Action::Shell { .. } | Action::Edit { .. },
            ..
        }
    )
}
