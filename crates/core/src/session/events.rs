//! One event's way through a session: recorded, watched, and decided on.

use super::calls::Subject;
use super::firing::{Firing, Occasion};
use super::watching::Passage;
use super::{Effects, Place, Policy, Session, World, calls};
use crate::decision::Decision;
use crate::event::{Action, Event, Recorded, Site};
use crate::reply::{Aside, Stopping, WEAKENS, is_hold_echo};
use crate::step::{Deed, Step};
use crate::text::without_colours;
use crate::{injected, place};

impl Session {
    pub(super) fn take_event(
        &mut self,
        raw: &Event,
        world: &mut World,
        effects: &mut Effects,
        stopping: &mut Stopping,
    ) -> Vec<Decision> {
        let policy = world.policy;
        let mut event = raw.map(|text| injected::strip(&without_colours(text)).into_owned());
        policy.place.localise(&mut event);
        let Some(recorded) = self.record(policy, event.clone()) else {
            return Vec::new();
        };
        let mut decisions = Vec::new();
        if policy.recall {
            let mut passage = self.begin_event(&event, world);
            let mut occasion = Occasion::Other;
            if let Event::ToolCall { tool, action, .. } = &event {
                occasion = Occasion::Call(crate::text::fingerprint(
                    &serde_json::json!([tool, action]).to_string(),
                ));
                if recorded.about_memory || recorded.event != event {
                    passage
                        .steps
                        .retain(|step| !is_about_notes(step, &policy.place));
                    passage.steps.extend(other_work(&recorded, &self.site));
                }
            } else if recorded.about_memory {
                passage.steps.clear();
            }
            let matched = self.matches(&passage, &effects.events, world);
            let firing = Firing {
                occasion,
                text: &passage.text,
                about_memory: recorded.about_memory,
            };
            decisions = self.fire(matched, &firing, world, stopping);
            let is_refused = decisions
                .iter()
                .any(|it| matches!(it.hold, crate::rule::Hold::Once | crate::rule::Hold::Always));
            self.finish_event(occasion != Occasion::Other, is_refused);
        }
        effects.events.push(recorded);
        decisions
    }

    pub(super) fn end_turn(
        &mut self,
        world: &mut World,
        effects: &Effects,
        stopping: &mut Stopping,
    ) -> Vec<Decision> {
        if !world.policy.recall {
            return Vec::new();
        }
        let last = effects
            .events
            .last()
            .map(Recorded::redacted)
            .or_else(|| (world.history)(self.cursor.saturating_sub(1)).pop());
        let text = match last.map(|recorded| recorded.event) {
            Some(Event::Assistant { text }) => text.into(),
            _ => String::new(),
        };
        self.trail.end_turn();
        self.trail.open(Default::default());
        let steps = vec![Step {
            deed: Deed::Stop(text.clone()),
            site: self.site.clone(),
        }];
        let passage = Passage {
            steps,
            text,
            cause: Default::default(),
        };
        let matched = self.matches(&passage, &effects.events, world);
        self.finish_event(false, false);
        let firing = Firing {
            occasion: Occasion::Stop,
            text: &passage.text,
            about_memory: false,
        };
        self.fire(matched, &firing, world, stopping)
    }

    /// Gives the event its cursor. A message made only of injected text is no event.
    fn record(&mut self, policy: &Policy, mut event: Event) -> Option<Recorded<String>> {
        let is_prompt = matches!(event, Event::Prompt { .. });
        let about_memory = match &mut event {
            Event::Prompt { text } | Event::Assistant { text } if text.trim().is_empty() => {
                return None;
            }
            Event::Prompt { .. } | Event::Assistant { .. } => false,
            Event::ToolCall {
                id, tool, action, ..
            } => self.open_call(&policy.place, id, tool, action),
            Event::ToolResult {
                id, text, is_error, ..
            } => {
                let subject = self.calls.close(id);
                if subject == Subject::Save && *is_error {
                    self.reminder.save_failed();
                }
                if subject != Subject::Work && text.contains(WEAKENS) {
                    self.outbox.push(Aside::line("review", "Kibitzer: the agent wants to weaken one of your holds. The change waits in `kibitzer note review`."));
                }
                subject != Subject::Work || is_hold_echo(text)
            }
        };
        if is_prompt {
            self.calls.abandon_unnamed();
            self.ledger.new_turn();
        }
        if !about_memory {
            self.reminder.step(&event, policy, &mut self.outbox);
        }
        self.cursor += 1;
        Some(Recorded {
            cursor: self.cursor,
            event,
            about_memory,
        })
    }

    /// Returns whether the call is about the memory alone. Of a command that does other work too,
    /// only that is kept.
    fn open_call(&mut self, place: &Place, id: &str, tool: &str, action: &mut Action) -> bool {
        let concerns_memory = place.concerns_memory(tool, action);
        for path in calls::named_notes(action, concerns_memory) {
            self.ledger.mark_opened(path, concerns_memory);
        }
        let mut subject = if concerns_memory {
            Subject::Memory
        } else {
            Subject::Work
        };
        if concerns_memory && place::is_save(tool, action) {
            self.reminder.saved(&mut self.outbox);
            subject = Subject::Save;
        }
        if concerns_memory
            && let Action::Shell { command } = action
            && let Some(work) = place.other_work(command)
        {
            (*command, subject) = (work, Subject::Work);
        }
        self.calls.open(id, subject);
        subject != Subject::Work
    }
}

/// In a call that concerns the memory, whether a step only handles notes or their text. Any other
/// step still meets the holds.
fn is_about_notes(step: &Step, place: &Place) -> bool {
    match &step.deed {
        Deed::Run(run) => run.command.only_shows() || run.command.program() == "kibitzer",
        Deed::Edit(edit) => place.holds_notes(&edit.path),
        _ => true,
    }
}

/// The rest of a line that also concerns the memory.
fn other_work(recorded: &Recorded<String>, site: &Site) -> Option<Step> {
    let deed = Deed::Line(recorded.event.text());
    (!recorded.about_memory).then(|| Step {
        deed,
        site: site.clone(),
    })
}
