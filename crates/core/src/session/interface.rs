//! What goes into a session, and what comes out.

use super::Policy;
use crate::Millis;
use crate::card::Card;
use crate::decision::Decision;
use crate::event::{Cursor, Recorded};
use crate::mark::Mark;
use crate::reply::{Aside, Reply};
use crate::signal::{Carrier, Signal};
use crate::trigger::Patterns;
use crate::trigger::prefilter::Probe;

/// The notes, as a session asks for them. Most events need none, so they are fetched on demand.
pub trait Notes {
    /// The rules with a trigger, or a step that they watch for, that may match.
    fn cards(&self, probes: &[Probe]) -> Vec<Card>;

    /// False if some notes could not be read just now.
    fn is_whole(&self) -> bool {
        true
    }

    /// The `system/` notes, as one text.
    fn briefing(&self) -> Option<String> {
        None
    }
}

impl Notes for Vec<Card> {
    fn cards(&self, _: &[Probe]) -> Vec<Card> {
        self.clone()
    }
}

/// All that a report is weighed against.
pub struct World<'a> {
    pub now: Millis,
    pub policy: &'a Policy,
    pub notes: &'a dyn Notes,
    /// Gives the events after a cursor that earlier reports have recorded, in order.
    pub history: &'a dyn Fn(Cursor) -> Vec<Recorded>,
    pub patterns: &'a mut Patterns,
}

/// Everything that can change a session.
pub enum Input<'a> {
    /// What a host or a transcript reports, and what the reply to it can carry.
    Report {
        signals: &'a [Signal],
        carrier: Carrier,
        world: World<'a>,
    },
    /// A hint from the judge, which is trusted with nothing: every rule is applied again.
    Hint(Proposal<'a>),
    /// Something to say with the next carrier.
    Say(Aside),
    /// The same, unless something has been said under this name in the session.
    SayOnce(&'a str, Aside),
    /// Takes back what waits to be said, of one kind.
    Cancel(&'a str),
    /// What the model made of a rule's match, with the rule as it is now.
    Checked(&'a str, Option<&'a Card>, &'a super::Ruling),
    /// The user calls this rule's latest nudge wrong.
    Wrong(&'a str),
    /// The trail that a session and its subagents share.
    Trail(&'a super::Trail),
    /// The session's events are being deleted, and the user's words go with them.
    Forget,
}

/// A hint that the judge wants to give.
pub struct Proposal<'a> {
    pub now: Millis,
    pub policy: &'a Policy,
    pub card: &'a Card,
    pub hint: &'a str,
    /// The last event that the judge has seen.
    pub cursor: Cursor,
    /// How many hints this wake has had already.
    pub accepted: usize,
}

/// What an input led to. The caller stores the events and marks with the session, and only then
/// delivers the reply.
#[derive(Debug, Default)]
pub struct Effects {
    /// Not yet redacted.
    pub events: Vec<Recorded<String>>,
    pub marks: Vec<(Cursor, Mark)>,
    pub reply: Reply,
    /// Whether a match waits for a model's word.
    pub has_doubts: bool,
}

impl Effects {
    pub fn decisions(&self) -> impl Iterator<Item = &Decision> {
        self.marks.iter().filter_map(|(_, mark)| mark.decision())
    }
}
