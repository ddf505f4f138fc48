//! Tells the agent when its context crosses a share of the window.

use serde::{Deserialize, Serialize};

use super::Incident;
use crate::outbox::Outbox;
use crate::reply::Aside;
use crate::signal::{Carrier, Companion, Signal};

pub const KIND: &str = "heads-up";
/// No model has a window outside these bounds, so such a figure is a fault of the host or a proxy.
const WINDOWS: std::ops::RangeInclusive<u64> = 1_000..=100_000_000;
/// Hosts may report less than the real window, so a reading can pass 100%, but not by this much.
const MOST_PERCENT: u64 = 150;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Policy {
    /// In percent of the window. None at all turns heads-ups off.
    pub thresholds: Vec<u8>,
    /// For hosts that don't report theirs.
    pub window: Option<u64>,
    /// Whether the agent has tools to save a memory with.
    pub memory_tools: bool,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            thresholds: vec![50, 75, 90],
            window: None,
            memory_tools: false,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Reading {
    tokens: u64,
    window: Option<u64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct HeadsUp {
    /// `None` in a session that was joined midway, whose first reading crosses nothing.
    last: Option<Reading>,
    /// The latest crossing since the last answer. It may have been delivered by now.
    crossed: Option<u8>,
}

impl HeadsUp {
    pub fn step(
        &mut self,
        policy: &Policy,
        signal: &Signal,
        carrier: Carrier,
        outbox: &mut Outbox,
    ) -> Vec<Incident> {
        match *signal {
            Signal::Started { resumed: false } => {
                self.last = self.last.or(Some(Reading {
                    tokens: 0,
                    window: None,
                }))
            }
            Signal::Companion(Companion::Baseline { tokens }) if tokens > 0 => {
                self.last = Some(Reading {
                    tokens,
                    window: self.last.and_then(|last| last.window),
                });
            }
            Signal::Companion(Companion::Usage { tokens, window }) => {
                return self.read(policy, tokens, window, outbox);
            }
            Signal::Compacted => self.crossed = None,
            Signal::Answered | Signal::Ended => self.defer(policy, carrier, outbox),
            _ => {}
        }
        Vec::new()
    }

    fn read(
        &mut self,
        policy: &Policy,
        tokens: u64,
        window: Option<u64>,
        outbox: &mut Outbox,
    ) -> Vec<Incident> {
        let reading = Reading {
            tokens,
            window: window.or(self.last.and_then(|last| last.window)),
        };
        let window = reading.window.or(policy.window);
        let absurd = |window| !WINDOWS.contains(&window) || percent(tokens, window) > MOST_PERCENT;
        if tokens == 0 || window.is_some_and(absurd) || self.last == Some(reading) {
            return Vec::new();
        }
        let mut records = vec![Incident::Usage { tokens, window }];
        let (Some(last), Some(window)) = (self.last.replace(reading), window) else {
            return records;
        };
        let before = percent(last.tokens, last.window.unwrap_or(window));
        let now = percent(tokens, window);
        let crossed = policy
            .thresholds
            .iter()
            .copied()
            .filter(|&each| before < each.into() && now >= each.into())
            .max();
        // A heads-up that is still waiting gives way to a higher one, and is untrue after a fall.
        if crossed.is_some() || self.crossed.is_some_and(|waiting| now < waiting.into()) {
            if self.crossed.is_some() {
                outbox.cancel(KIND);
            }
            self.crossed = crossed;
        }
        if let Some(threshold) = crossed {
            let text = format!(
                "This session has used {threshold}% of its context window. {}",
                advice(policy, threshold)
            );
            outbox.push(Aside {
                line: Some(line(threshold)),
                ..Aside::hidden(KIND, text)
            });
            records.push(Incident::HeadsUp { threshold });
        }
        records
    }

    /// After a final answer that can't carry it, the heads-up waits for a prompt, however long that
    /// takes.
    fn defer(&mut self, policy: &Policy, carrier: Carrier, outbox: &mut Outbox) {
        let Some(threshold) = self.crossed.take() else {
            return;
        };
        if matches!(carrier, Carrier::Model(_)) || !outbox.holds(KIND) {
            return;
        }
        outbox.cancel(KIND);
        let text = format!(
            "Earlier, at the end of a previous answer, this session reached {threshold}% of its context window. \
             If it has not been compacted since, this still applies. {}",
            advice(policy, threshold)
        );
        let mut aside = Aside {
            prompt_only: true,
            lasting: true,
            ..Aside::hidden(KIND, text)
        };
        if carrier == Carrier::Screen {
            outbox.push(Aside::line(KIND, line(threshold)));
        } else {
            aside.line = Some(format!("{} earlier", line(threshold)));
        }
        outbox.push(aside);
    }
}

fn percent(tokens: u64, window: u64) -> u64 {
    tokens.saturating_mul(100) / window.max(1)
}

fn line(threshold: u8) -> String {
    format!("Heads-up: context reached {threshold}%")
}

fn advice(policy: &Policy, threshold: u8) -> String {
    let advice = match threshold {
        ..75 => {
            "Check whether the task is about as far along. If it is not, a subagent could take on bulky searching and \
             reading, which would save context here."
        }
        75..90 => {
            "If much work remains, tell the user so. To save context, consider giving coding to subagents too, not \
             only searching and reading."
        }
        90.. => {
            "Let the user and any collaborators know. If nobody is watching, write handoff notes, and let agents with \
             a fresh context carry the work on."
        }
    };
    let save = " Use the memory tools now to save whatever should outlive a compaction.";
    format!(
        "{advice}{}",
        if threshold >= 90 && policy.memory_tools {
            save
        } else {
            ""
        }
    )
}

#[cfg(test)]
mod tests;
