//! The one queue for everything that Kibitzer says. Advice waits here until a carrier exists
//! anyway.

use serde::{Deserialize, Serialize};

use crate::reply::{Aside, Nudge, Reply, TextLimit};
use crate::signal::{Carrier, Via};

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

    /// Drops what a compaction makes stale, and returns the nudges among it so that they can be
    /// unmarked.
    pub fn compact(&mut self) -> Vec<Nudge> {
        self.asides.retain(|aside| aside.lasting);
        std::mem::take(&mut self.nudges)
    }

    /// Removes all that the reply to a report can hold, given that these rules stop the agent.
    /// Hints come first, and an aside for which the host's limit leaves no room waits.
    pub fn reply(
        &mut self,
        carrier: Carrier,
        stopping: crate::reply::Stopping,
        limit: TextLimit,
    ) -> Reply {
        // A refusal reaches the model, so it can carry whatever else is waiting.
        let carrier = if stopping.refuses() {
            Carrier::Model(Via::Steer)
        } else {
            carrier
        };
        let mut room = limit.room_beside(self.nudges.iter().chain(stopping.nudges()));
        let mut reply = Reply::default();
        self.asides
            .retain(|aside| !(aside.fits(carrier) && reply.add_aside(aside, limit, &mut room)));
        // Nudges never cause an idle flush: they only join one.
        if let Carrier::Model(via) = carrier
            && (via != Via::Wake || !reply.hidden.is_empty())
        {
            reply.add_nudges(std::mem::take(&mut self.nudges), via);
        }
        reply.stop(stopping);
        reply
    }

    /// The reply to a report that holds no call.
    #[cfg(test)]
    pub fn take(&mut self, carrier: Carrier) -> Reply {
        self.reply(carrier, Default::default(), TextLimit::USUAL)
    }
}
