//! Puts the model's text in its place when hooks report it twice, or before it is known to be the
//! model's.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::event::Event;
use crate::redact::Redacted;
use crate::signal::Signal;
use crate::text::{TEXT_LIMIT, fingerprint};

/// More blocks of text than one reply has.
const REMEMBERED: usize = 4;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Replies {
    /// Digests of the latest texts since the prompt: a hook cannot know what an earlier hook
    /// reported.
    seen: VecDeque<u64>,
    draft: Option<(u64, Redacted)>,
}

impl Replies {
    /// Whether `signal` is text that has been reported already.
    pub fn is_resent(&mut self, signal: &Signal) -> bool {
        match signal {
            Signal::Event(Event::Assistant { text }) => return !self.is_new(fingerprint(text)),
            Signal::Draft(text) => {
                self.draft = Some((fingerprint(text), Redacted::head(text.trim(), TEXT_LIMIT)))
            }
            Signal::Event(Event::Prompt { .. }) => *self = Self::default(),
            Signal::Answered | Signal::Ended => self.draft = None,
            _ => {}
        }
        false
    }

    /// The text to step ahead of `signal`. Only a model calls tools, so a call shows that the draft
    /// was its own.
    pub fn confirmed_by(&mut self, signal: &Signal) -> Option<Signal> {
        let (digest, text) = self
            .draft
            .take_if(|_| matches!(signal, Signal::Event(Event::ToolCall { .. })))?;
        self.is_new(digest)
            .then(|| Signal::Event(Event::Assistant { text: text.into() }))
    }

    fn is_new(&mut self, digest: u64) -> bool {
        let is_new = !self.seen.contains(&digest);
        if is_new {
            self.seen.push_front(digest);
            self.seen.truncate(REMEMBERED);
        }
        is_new
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::Action;

    /// `?a` is a draft, and any word that is not named here is the model's text.
    fn signal(word: &str) -> Signal {
        let action = Action::Shell {
            command: word.into(),
        };
        match word {
            "call" => Signal::Event(Event::ToolCall {
                id: String::new(),
                tool: "bash".into(),
                action,
                summary: None,
                folder: None,
            }),
            "prompt" => Signal::Event(Event::Prompt { text: word.into() }),
            _ if word.starts_with('?') => Signal::Draft(word[1..].into()),
            _ => Signal::Event(Event::Assistant { text: word.into() }),
        }
    }

    #[test]
    fn each_text_comes_once_and_ahead_of_its_call() {
        for (reported, expected) in [
            ("a b call a b call", "a b call call"),
            ("a prompt a", "a prompt a"),
            ("?a call a", "a call"),
            ("?a a call", "a call"),
            ("a call ?b a call b", "a call b call"),
            ("?error prompt call", "prompt call"),
        ] {
            let (mut replies, mut stepped) = (Replies::default(), Vec::new());
            for signal in reported.split(' ').map(signal) {
                stepped.extend(replies.confirmed_by(&signal));
                stepped.extend(Some(signal).filter(|signal| !replies.is_resent(signal)));
            }
            stepped.retain(|signal| matches!(signal, Signal::Event(_)));
            assert_eq!(
                stepped,
                expected.split(' ').map(signal).collect::<Vec<_>>(),
                "{reported}"
            );
        }
    }
}
