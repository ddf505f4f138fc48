//! The one queue for everything that Kibitzer says. Advice waits here until a carrier exists anyway.

use serde::{Deserialize, Serialize};

use crate::reply::{Nudge, Reply};
use crate::signal::{Carrier, Via};

/// Anything that Kibitzer says other than a nudge.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Aside {
    /// Names the source, such as `heads-up`. Hosts with typed messages show it as `kibitzer:<kind>`.
    pub kind: String,
    /// For the model. The outbox wraps it in a tag that readers know to ignore.
    pub hidden: Option<String>,
    /// For the user.
    pub line: Option<String>,
    /// Waits for a prompt, and passes up other carriers.
    pub prompt_only: bool,
    /// Stays queued across a compaction.
    pub lasting: bool,
}

impl Aside {
    pub fn hidden(kind: &str, text: impl Into<String>) -> Self {
        Self { kind: kind.into(), hidden: Some(text.into()), ..Self::default() }
    }

    pub fn line(kind: &str, text: impl Into<String>) -> Self {
        Self { kind: kind.into(), line: Some(text.into()), ..Self::default() }
    }

    fn fits(&self, carrier: Carrier) -> bool {
        match carrier {
            Carrier::Nothing => false,
            Carrier::Screen => self.hidden.is_none() && !self.prompt_only,
            Carrier::Model(via) => via == Via::Prompt || !self.prompt_only,
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outbox {
    nudges: Vec<Nudge>,
    asides: Vec<Aside>,
}

impl Outbox {
    pub fn push_nudge(&mut self, nudge: Nudge) {
        self.nudges.push(nudge);
    }

    pub fn push(&mut self, aside: Aside) {
        self.asides.push(aside);
    }

    /// Whether an aside of this kind is waiting.
    pub fn holds(&self, kind: &str) -> bool {
        self.asides.iter().any(|aside| aside.kind == kind)
    }

    /// Takes back a queued nudge.
    pub fn withdraw(&mut self, id: &str) {
        self.nudges.retain(|nudge| nudge.id != id);
    }

    /// Takes back the queued asides of one kind.
    pub fn cancel(&mut self, kind: &str) {
        self.asides.retain(|aside| aside.kind != kind);
    }

    /// Drops what a compaction makes stale, and returns the nudges among it so that they can be unmarked.
    pub fn compact(&mut self) -> Vec<Nudge> {
        self.asides.retain(|aside| aside.lasting);
        std::mem::take(&mut self.nudges)
    }

    /// The reply to a report whose call the notes in `held` refuse, if there are any. A refusal reaches the model, so
    /// it can carry whatever else is waiting.
    pub fn reply(&mut self, carrier: Carrier, held: Vec<Nudge>) -> Reply {
        let mut reply = self.take(if held.is_empty() { carrier } else { Carrier::Model(Via::Steer) });
        reply.hold(held);
        reply
    }

    /// Removes all that `carrier` can hold. Nudges never cause an idle flush: they only join one.
    pub fn take(&mut self, carrier: Carrier) -> Reply {
        let mut reply = Reply::default();
        for aside in self.asides.extract_if(.., |aside| aside.fits(carrier)) {
            reply.add_aside(aside);
        }
        if let Carrier::Model(via) = carrier
            && (via != Via::Wake || !reply.hidden.is_empty())
        {
            reply.add_nudges(std::mem::take(&mut self.nudges), via);
        }
        reply
    }
}
