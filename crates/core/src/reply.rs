//! The one renderer for text that a model or the user gets from Kibitzer during a session.

use serde::{Deserialize, Serialize};

use crate::injected::ASIDE_TAG;
pub use crate::nudge::{Nudge, Stopping, is_hold_echo};
use crate::nudge::{block, blocks};
use crate::signal::{Carrier, Via};
use crate::text::{cut, escape_markup, escape_tags, one_line};

/// Tells the user how to answer a notice.
const ANSWER: &str = "(/kibitzer why, or wrong)";
/// Says, in a memory tool's result, that the agent tried to weaken a hold.
pub const WEAKENS: &str = "it would weaken a rule of the user's that holds";
pub const TITLE: &str = "✦ Kibitzer";
/// The `kind` of the hidden text that carries nudges.
pub const RECALL: &str = "recall";
/// The `kind` of the aside that carries the `system/` notes.
pub const BRIEFING: &str = "system-notes";

/// A nudge as the user's notice records it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recalled {
    pub path: String,
    pub hint: String,
    pub via: Via,
    /// The rule's, as `mute` takes it.
    pub id: String,
    /// What the notice calls it, such as "held the call".
    pub label: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Text {
    pub kind: String,
    pub text: String,
}

/// What goes back to the host.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reply {
    /// For the model only.
    pub hidden: Vec<Text>,
    /// For the user only: the nudges that went out, held ones included.
    pub recalled: Vec<Recalled>,
    /// For the user only.
    pub lines: Vec<Text>,
    /// Refuses the tool call, for this reason.
    pub refusal: Option<String>,
    /// Puts the call to the user with these words. `refusal` then holds only if the user declines.
    pub question: Option<String>,
    /// Sends the agent back to work, with this text.
    pub send_back: Option<String>,
}

impl Reply {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// All hidden text as one block, for hosts that take a single string.
    pub fn hidden_text(&self) -> Option<String> {
        let texts: Vec<&str> = self.hidden.iter().map(|each| each.text.as_str()).collect();
        (!texts.is_empty()).then(|| texts.join("\n"))
    }

    /// All that the user should see, for hosts that show plain text.
    pub fn notice_text(&self) -> Option<String> {
        let mut rows = Vec::new();
        if !self.recalled.is_empty() {
            let paths: Vec<&str> = self.recalled.iter().map(|each| each.id.as_str()).collect();
            rows.push(TITLE.to_owned());
            rows.extend(
                self.recalled
                    .iter()
                    .map(|each| format!("{}: {}", each.label, each.hint)),
            );
            rows.push(format!("{}  {ANSWER}", paths.join(", ")));
        }
        rows.extend(self.lines.iter().map(|line| line.text.clone()));
        (!rows.is_empty()).then(|| rows.join("\n"))
    }

    /// Adds the aside if it fits in `room`, and takes its size off that. One that exceeds the whole
    /// limit is cut, or it would wait for ever.
    pub(crate) fn add_aside(&mut self, aside: &Aside, limit: TextLimit, room: &mut usize) -> bool {
        let kind = &aside.kind;
        if let Some(text) = &aside.hidden {
            // The user's standing notes hold commands that an agent must be able to copy, such as
            // `a && b > c`.
            let text = if kind == BRIEFING {
                escape_tags(text)
            } else {
                escape_markup(text)
            };
            let text = format!(
                "<{ASIDE_TAG} kind=\"{kind}\">\n{}\n</{ASIDE_TAG}>",
                limit.fit(&text)
            );
            let Some(left) = room.checked_sub(limit.size(&text)) else {
                return false;
            };
            *room = left;
            self.hidden.push(Text {
                kind: kind.clone(),
                text,
            });
        }
        if let Some(text) = &aside.line {
            self.lines.push(Text {
                kind: kind.clone(),
                text: one_line(text),
            });
        }
        true
    }

    pub(crate) fn add_nudges(&mut self, nudges: Vec<Nudge>, via: Via) {
        if !nudges.is_empty() {
            self.hidden.push(Text {
                kind: RECALL.into(),
                text: blocks(&nudges),
            });
            self.show(nudges, via, "recalled memory");
        }
    }

    /// Stops the agent because of these rules.
    pub fn stop(&mut self, stopping: Stopping) {
        let Some((text, label)) = stopping.wording() else {
            return;
        };
        if stopping.sends_back() {
            self.send_back = Some(text);
        } else {
            self.question = stopping.question();
            self.refusal = Some(text);
        }
        self.show(stopping.nudges().cloned().collect(), Via::Steer, label);
    }

    fn show(&mut self, nudges: Vec<Nudge>, via: Via, label: &str) {
        let shown = |nudge: Nudge| Recalled {
            path: one_line(&nudge.path),
            hint: one_line(&nudge.hint),
            via,
            id: one_line(&nudge.id),
            label: label.into(),
        };
        self.recalled.extend(nudges.into_iter().map(shown));
    }
}

/// How much hidden text a host passes on whole from one reply.
#[derive(Debug, Clone, Copy)]
pub struct TextLimit {
    pub most: usize,
    /// What a character counts as.
    pub unit: fn(char) -> usize,
}

impl TextLimit {
    /// For hosts that cut nothing.
    pub const USUAL: Self = Self {
        most: 64_000,
        unit: |_| 1,
    };
    /// Kept free for the words of a refusal, and line ends.
    const SPARE: usize = 300;
    /// Left beside the longest aside, for its tags and a few hints.
    const BESIDE_ASIDE: usize = 2500;

    fn size(self, text: &str) -> usize {
        text.chars().map(self.unit).sum()
    }

    pub(crate) fn room_beside<'a>(self, nudges: impl Iterator<Item = &'a Nudge>) -> usize {
        self.most.saturating_sub(
            Self::SPARE + nudges.map(|nudge| self.size(&block(nudge))).sum::<usize>(),
        )
    }

    /// Whether an aside with this text would go out whole.
    pub fn holds(self, text: &str) -> bool {
        self.size(&escape_markup(text)) + Self::BESIDE_ASIDE <= self.most
    }

    fn fit(self, text: &str) -> String {
        let mut size = Self::BESIDE_ASIDE;
        let fits = |c: &char| {
            size += (self.unit)(*c);
            size <= self.most
        };
        cut(text, text.chars().take_while(fits).count())
    }
}

/// Anything that Kibitzer says other than a nudge.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Aside {
    /// Names the source, such as `heads-up`. Hosts with typed messages show it as
    /// `kibitzer:<kind>`.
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
        Self {
            kind: kind.into(),
            hidden: Some(text.into()),
            ..Self::default()
        }
    }

    pub fn line(kind: &str, text: impl Into<String>) -> Self {
        Self {
            kind: kind.into(),
            line: Some(text.into()),
            ..Self::default()
        }
    }

    pub(crate) fn fits(&self, carrier: Carrier) -> bool {
        match carrier {
            Carrier::Nothing => false,
            Carrier::Screen => self.hidden.is_none() && !self.prompt_only,
            Carrier::Model(via) => via == Via::Prompt || !self.prompt_only,
        }
    }
}
