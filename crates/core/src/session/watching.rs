//! Follows one event step by step: finds the rules that match, and keeps the trail.

use std::cell::LazyCell;
use std::collections::HashSet;

use super::context::Context;
use super::trail::{OpenCall, watch};
use super::{Session, World};
use crate::card::Card;
use crate::event::{Cursor, Event, Recorded};
use crate::injected;
use crate::reply::is_hold_echo;
use crate::step::{Deed, Step};
use crate::trigger::prefilter::Probe;
use crate::trigger::{Key, Match, Patterns, Trigger, UNLESS_WINDOW};

/// The tools that put a plan to the user.
const PLANS: [&str; 2] = ["exitplanmode", "exit_plan_mode"];
/// How hosts word the result of a command that they never started.
const REFUSALS: [&str; 4] = [
    "<tool_use_error>",
    "pretooluse:",
    "denied this tool",
    "permission to use",
];

/// What a rule's triggers make of an event.
pub(super) struct Verdict {
    pub trigger: Trigger,
    pub matches: Vec<Match>,
    /// What the context showed, or else why it keeps the rule quiet.
    pub context: Result<Vec<String>, String>,
}

impl Verdict {
    /// Of one rule's verdicts, the highest counts.
    fn rank(&self) -> u8 {
        if self.context.is_err() {
            0
        } else if self.trigger.has(Key::Check) {
            1
        } else {
            2
        }
    }
}

/// The steps of one event, or of the end of a turn.
pub(super) struct Passage {
    pub steps: Vec<Step>,
    /// All its text, for `unless`.
    pub text: String,
    /// For a result, the call that gave it.
    pub cause: OpenCall,
}

impl Session {
    /// Works out an event's steps, and brings the trail up to them. From here until
    /// `finish_event`, the latest open call is this event's.
    pub(super) fn begin_event(&mut self, event: &Event, world: &World) -> Passage {
        let place = &world.policy.place;
        let mut steps = Step::all(event, place, &self.site);
        let mut own = OpenCall::default();
        let mut cause = OpenCall::default();
        let tool = event.tool().unwrap_or_default().to_ascii_lowercase();
        match event {
            Event::Prompt { text } if !world.policy.is_subagent => {
                self.trail.prompt(&injected::typed(text))
            }
            Event::ToolCall { id, .. } => {
                let works = |step: &Step| matches!(&step.deed, Deed::Run(run) if !run.command.is_wrapper && !run.command.only_shows());
                own.id.clone_from(id);
                own.reports = steps.iter().any(works);
                own.is_shell = steps.iter().any(|step| matches!(step.deed, Deed::Line(_)));
                if PLANS.contains(&tool.as_str()) {
                    self.trail.propose(&event.text());
                }
            }
            Event::ToolResult {
                id, text, is_error, ..
            } => {
                cause = self.trail.take(id).unwrap_or_default();
                let has_run =
                    !is_hold_echo(text) && (!is_error || (cause.is_shell && !never_started(text)));
                if has_run {
                    self.trail.keep(&cause, !is_error);
                }
                if !is_error && crate::signs::QUESTIONS.contains(&tool.as_str()) {
                    self.trail.answer(text);
                } else if !is_error && PLANS.contains(&tool.as_str()) {
                    self.trail.approve(text);
                }
                if let Some(Deed::Output { is_report, .. }) =
                    steps.first_mut().map(|step| &mut step.deed)
                {
                    *is_report = *is_error || cause.reports;
                }
            }
            _ => {}
        }
        if place.disk.is_none() {
            for step in &mut steps {
                match &mut step.deed {
                    Deed::Edit(edit) => edit.makes_file &= !self.trail.meet_file(&edit.path),
                    Deed::Read(path) => _ = self.trail.meet_file(path),
                    _ => {}
                }
            }
        }
        self.trail.open(own);
        Passage {
            steps,
            text: event.text(),
            cause,
        }
    }

    /// A call stays open until its result, unless it was refused. Anything else has happened.
    pub(super) fn finish_event(&mut self, is_call: bool, is_refused: bool) {
        if !is_call || is_refused {
            let own = self.trail.take_latest();
            if !is_refused {
                self.trail.keep(&own, true);
            }
        }
    }

    /// The rules with a trigger that matches. `unsaved` are the earlier events of the same report.
    pub(super) fn matches(
        &mut self,
        passage: &Passage,
        unsaved: &[Recorded<String>],
        world: &mut World,
    ) -> Vec<(Card, Verdict)> {
        let mut cards = world.notes.cards(&Probe::all(&passage.steps));
        cards.retain(|card| !card.is_system());
        let since = self
            .compacted_at
            .max(self.cursor.saturating_sub(UNLESS_WINDOW + 1));
        let may_skip = world.policy.source != super::Source::Transcript
            && world.policy.hold != super::HoldMode::All;
        let history = world.history;
        let earlier = LazyCell::new(|| {
            let events = history(since)
                .into_iter()
                .chain(unsaved.iter().map(Recorded::redacted));
            let work = events
                .rev()
                .filter(|each| each.cursor > since && !each.about_memory);
            work.map(|each| (each.cursor, each.event.text()))
                .collect::<Vec<_>>()
        });
        let mut verdicts: Vec<Option<Verdict>> = cards.iter().map(|_| None).collect();
        // The whole line is for triggers that have matched none of its commands.
        let mut matched: HashSet<*const Trigger> = HashSet::new();
        for step in &passage.steps {
            let mut judge = |trigger: &Trigger, folder: &str, needs_unless: bool| {
                if matches!(step.deed, Deed::Line(_))
                    && matched.contains(&std::ptr::from_ref(trigger))
                {
                    return None;
                }
                let matches = trigger.find_in(&step.deed, folder, world.patterns)?;
                matched.insert(trigger);
                let context = Context {
                    trail: &self.trail,
                    cause: &passage.cause,
                    folder,
                };
                let context = context
                    .weigh(trigger, step, world.patterns)
                    .and_then(|found| {
                        if !needs_unless {
                            return Ok(found);
                        }
                        unless(
                            trigger,
                            &passage.text,
                            || earlier.as_slice(),
                            world.patterns,
                        )
                        .map_or(Ok(found), Err)
                    });
                Some(Verdict {
                    trigger: trigger.clone(),
                    matches,
                    context,
                })
            };
            let mut came = Vec::new();
            for (card, best) in cards.iter().zip(&mut verdicts) {
                // An `unless` reads 30 events, which a hook does not pay for a rule that has
                // spoken.
                let is_spent = may_skip
                    && card.hold == crate::rule::Hold::No
                    && self.ledger.has_surfaced(&card.id);
                for trigger in &card.triggers {
                    if best.as_ref().is_none_or(|best| best.rank() < 2)
                        && let Some(verdict) = judge(trigger, &card.folder, !is_spent)
                        && best
                            .as_ref()
                            .is_none_or(|best| best.rank() < verdict.rank())
                    {
                        *best = Some(verdict);
                    }
                    for (_, watched) in trigger.watched() {
                        if judge(watched, &card.folder, true)
                            .is_some_and(|verdict| verdict.context.is_ok())
                        {
                            came.push(watch(watched, &card.folder));
                        }
                    }
                }
            }
            self.trail.note(&came, self.cursor);
        }
        cards
            .into_iter()
            .zip(verdicts)
            .filter_map(|(card, verdict)| Some((card, verdict?)))
            .collect()
    }
}

fn never_started(text: &str) -> bool {
    let start = crate::text::head(text, 200).to_lowercase();
    let is_hosts =
        !start.starts_with("exit code") && REFUSALS.iter().any(|words| start.contains(words));
    is_hosts || crate::signs::refusal(text).is_some()
}

/// Where `unless` matches, if it does. `earlier` gives the events that it can see, latest first.
fn unless<'a>(
    trigger: &Trigger,
    text: &str,
    earlier: impl Fn() -> &'a [(Cursor, String)],
    patterns: &mut Patterns,
) -> Option<String> {
    trigger.get(Key::Unless)?;
    let mut veto_in = |text: &str| {
        Some(
            trigger
                .veto(Key::Unless, text, patterns)?
                .describe(patterns),
        )
    };
    let here = veto_in(text).map(|veto| format!("{veto} in the same event"));
    here.or_else(|| {
        earlier()
            .iter()
            .find_map(|(cursor, text)| Some(format!("{} at event {cursor}", veto_in(text)?)))
    })
}
