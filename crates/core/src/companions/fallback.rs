//! Explains a host's change of model after a refusal, to the new model and to the user.

use serde::{Deserialize, Serialize};

use super::Incident;
use crate::event::Event;
use crate::outbox::Outbox;
use crate::reply::Aside;
use crate::signal::{Companion, Signal};

pub const DIRECTIVE: &str = "fallback-directive";
pub const TIP: &str = "fallback-tip";
pub const REMINDER: &str = "fallback-reminder";

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Policy {
    /// The models whose refusals count. `*` stands for any.
    pub models: Vec<String>,
    pub architect: Option<Architect>,
}

/// Who takes hard design questions.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Architect {
    Subagent(String),
    /// oh-my-openagent's category of that name.
    Category,
}

impl Architect {
    fn address(&self) -> String {
        match self {
            Architect::Subagent(name) => format!("the subagent `{name}`"),
            Architect::Category => "`task(category: \"architect\")`".into(),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Fallback {
    /// The latest reply was a refusal.
    armed: bool,
    active: Option<Switch>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Switch {
    from: String,
    to: String,
}

impl Fallback {
    pub fn step(
        &mut self,
        policy: &Policy,
        signal: &Signal,
        outbox: &mut Outbox,
    ) -> Option<Incident> {
        match signal {
            Signal::Companion(Companion::Ending(ending)) => self.armed = ending.is_refusal(),
            Signal::Companion(Companion::Fallback { from, to }) => {
                return self.switch(policy, from, to, outbox);
            }
            Signal::Companion(Companion::Model(model)) if self.has_left(model) => self.end(outbox),
            Signal::Event(Event::Prompt { .. }) if self.active.is_some() => remind(policy, outbox),
            _ => {}
        }
        None
    }

    fn switch(
        &mut self,
        policy: &Policy,
        from: &str,
        to: &str,
        outbox: &mut Outbox,
    ) -> Option<Incident> {
        let armed = std::mem::take(&mut self.armed);
        if let Some(active) = &mut self.active {
            if same_model(&active.from, to) {
                self.end(outbox);
            } else {
                active.to = to.into();
            }
            return None;
        }
        let watched = policy
            .models
            .iter()
            .any(|model| model == "*" || same_model(model, from));
        let architect = policy
            .architect
            .as_ref()
            .filter(|_| armed && watched && !same_model(from, to))?;
        self.active = Some(Switch {
            from: from.into(),
            to: to.into(),
        });
        outbox.push(Aside {
            lasting: true,
            ..Aside::hidden(DIRECTIVE, directive(from, to, architect))
        });
        let tip = format!(
            "Tip: {to} is answering after a refusal. Your question was kept, and the architect is available."
        );
        outbox.push(Aside::line(TIP, tip));
        Some(Incident::Fallback {
            from: from.into(),
            to: to.into(),
        })
    }

    fn has_left(&self, model: &str) -> bool {
        self.active
            .as_ref()
            .is_some_and(|active| !same_model(&active.to, model))
    }

    fn end(&mut self, outbox: &mut Outbox) {
        self.active = None;
        for kind in [DIRECTIVE, TIP, REMINDER] {
            outbox.cancel(kind);
        }
    }
}

fn remind(policy: &Policy, outbox: &mut Outbox) {
    if let Some(architect) = policy
        .architect
        .as_ref()
        .filter(|_| !outbox.holds(DIRECTIVE))
    {
        let text = format!(
            "This session is still on a fallback model. Hard design questions can go to the architect, {}, which is \
             not a way around a refusal.",
            architect.address()
        );
        outbox.cancel(REMINDER);
        outbox.push(Aside::hidden(REMINDER, text));
    }
}

fn directive(from: &str, to: &str, architect: &Architect) -> String {
    format!(
        "This session moved from {from} to {to} after a refusal. The user's question still stands: weigh it under \
         your own rules. Hard design work can be broken down and put to the architect, {}, as self-contained \
         questions, the independent ones in parallel. The architect is not for getting refused content past the \
         refusal, so do not reword, split or re-route anything to that end. The user has seen a tip about the change.",
        architect.address()
    )
}

/// Hosts write one model as `provider/id`, `id:effort` or `id[1m]`.
fn same_model(one: &str, other: &str) -> bool {
    fn id(name: &str) -> &str {
        let name = name.rsplit('/').next().unwrap_or(name);
        name.split([':', '[']).next().unwrap_or(name)
    }
    id(one).eq_ignore_ascii_case(id(other))
}

#[cfg(test)]
mod tests;
