//! Tries notes in a simulation, on made-up events or on the project's past sessions.

use anyhow::Result;
use kibitzer_core::{By, Card, Decision, Notes, Outcome, Patterns, Recorded, cut, one_line};

use super::miss;
use super::miss::{Closeness, Seen};
use crate::app::App;
use crate::past::PastSession;
use crate::{past, policy};

const QUOTED_CHARS: usize = 100;
/// How many past sessions are searched for a nudge to show.
const SAMPLED_SESSIONS: usize = 8;

/// What one past session would have heard.
#[derive(Default)]
pub struct Trial {
    pub events: usize,
    /// Each with the start of its event's text.
    pub decisions: Vec<(Decision, String)>,
}

/// The note alone. Its triggers are what is tried, so a mute or an expiry does not count.
pub fn alone(card: &Card) -> Vec<Card> {
    vec![Card {
        muted: false,
        parked: None,
        untrusted: false,
        superseded: false,
        expires: None,
        ..card.clone()
    }]
}

pub fn on_past(
    app: &App,
    session: &PastSession,
    notes: &dyn Notes,
    patterns: &mut Patterns,
) -> Result<Trial> {
    let mut trial = Trial::default();
    session.play(app, notes, patterns, &mut |effects, _| {
        for recorded in &effects.events {
            let quote = || cut(&one_line(&recorded.redacted().event.text()), QUOTED_CHARS);
            trial.events += 1;
            trial.decisions.extend(
                effects
                    .decisions()
                    .map(|decision| (decision.clone(), quote())),
            );
        }
    })?;
    Ok(trial)
}

/// What the rule makes of an example.
pub fn on_example(
    app: &App,
    card: &Card,
    example: &serde_json::Value,
) -> Result<(&'static str, Decision)> {
    let mut patterns = Patterns::default();
    let played = kibitzer_core::examples::play(
        alone(card).remove(0),
        example,
        policy::for_trial(app, &app.cwd),
        &mut patterns,
    );
    let effects = played.map_err(|cause| anyhow::anyhow!("cannot try {example}: {cause}"))?;
    let recorded = effects.events.last().map(Recorded::redacted);
    let kind = recorded
        .as_ref()
        .map_or("stop", |recorded| recorded.event.kind());
    if let Some(decision) = effects.decisions().last() {
        return Ok((kind, decision.clone()));
    }
    let events: Vec<Seen> = recorded.iter().map(Seen::new).collect();
    let reason = match miss::nearest(&card.triggers, &events, &mut patterns) {
        Some(miss)
            if miss.closeness == Closeness::Whole
                && recorded.as_ref().is_some_and(|it| it.about_memory) =>
        {
            format!("{}, but {}", miss.text, miss::ABOUT_MEMORY)
        }
        miss => miss.map(|miss| miss.text).unwrap_or_default(),
    };
    Ok((
        kind,
        card.decision(0, By::Trigger, Outcome::NoMatch, &reason),
    ))
}

/// The first nudge that one of the latest sessions would have had, with its event's text.
pub fn first_nudge(app: &App, notes: &dyn Notes) -> Option<(PastSession, Decision, String)> {
    let mut patterns = Patterns::default();
    past::sessions(app)
        .into_iter()
        .take(SAMPLED_SESSIONS)
        .find_map(|session| {
            let trial = on_past(app, &session, notes, &mut patterns).ok()?;
            let (decision, event) = trial
                .decisions
                .into_iter()
                .find(|(decision, _)| decision.outcome.spoke())?;
            Some((session, decision, event))
        })
}
