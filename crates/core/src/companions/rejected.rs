//! Keeps a provider's error in front of the user, and frees a session from a request that can never
//! succeed.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Incident;
use crate::event::Event;
use crate::outbox::Outbox;
use crate::redact::Redacted;
use crate::reply::Aside;
use crate::signal::{Carrier, Companion, Ending, Signal, Stranded};
use crate::text::{cut, one_line};

/// The line that a host should pin, if it can.
pub const PINNED: &str = "provider-error";
/// A reply with a line of this kind tells the host to rewind.
pub const SET_ASIDE: &str = "set-aside";
const ERROR_CHARS: usize = 300;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Pin {
    error: Option<String>,
}

impl Pin {
    pub fn error(&self) -> Option<&str> {
        self.error.as_deref()
    }

    pub fn step(
        &mut self,
        folder: Option<&Path>,
        signal: &Signal,
        carrier: Carrier,
        outbox: &mut Outbox,
    ) -> Option<Incident> {
        match signal {
            Signal::Companion(Companion::Ending(ending)) if ending.is_rejection() => {
                let error = summary(ending);
                let is_new = self.error.replace(error.clone()).as_ref() != Some(&error);
                self.show(carrier, outbox);
                return is_new.then_some(Incident::Rejected { error });
            }
            Signal::Companion(Companion::Stranded(stranded)) if stranded.ending.is_too_large() => {
                return folder.map(|folder| set_aside(stranded, folder, outbox));
            }
            Signal::Started { resumed: true } => self.show(carrier, outbox),
            _ if is_success(signal) => self.error = None,
            _ => {}
        }
        None
    }

    /// The line goes out now or never: later it may be untrue.
    fn show(&self, carrier: Carrier, outbox: &mut Outbox) {
        if let (Some(error), Carrier::Screen) = (&self.error, carrier) {
            outbox.cancel(PINNED);
            outbox.push(Aside::line(
                PINNED,
                format!("The last request failed: {error}"),
            ));
        }
    }
}

/// Whether the signal shows that the provider has accepted a request.
pub fn is_success(signal: &Signal) -> bool {
    match signal {
        Signal::Companion(Companion::Ending(ending)) => ending.stop.is_complete(),
        Signal::Event(Event::ToolCall { .. }) | Signal::Answered => true,
        _ => false,
    }
}

fn summary(ending: &Ending) -> String {
    let error = Redacted::new(
        ending
            .error
            .as_deref()
            .unwrap_or("the provider gave no reason"),
    );
    cut(&one_line(error.as_str()), ERROR_CHARS)
}

fn set_aside(stranded: &Stranded, folder: &Path, outbox: &mut Outbox) -> Incident {
    let name: String = stranded
        .id
        .chars()
        .filter(|c| c.is_ascii_alphanumeric() || *c == '-')
        .take(100)
        .collect();
    let file = folder.join(format!("{name}.md"));
    let line = format!(
        "The last request was too large, so this session goes on from its last good turn. What was left out is in {}",
        file.display()
    );
    outbox.push(Aside::line(SET_ASIDE, line));
    if stranded.ran_tools {
        let text = "Your last tool calls did run, but the provider rejected their results as too large, so both were \
                    taken out of this conversation. Check their effects before repeating them, and ask for less output.";
        outbox.push(Aside {
            lasting: true,
            ..Aside::hidden(SET_ASIDE, text)
        });
    }
    Incident::SetAside {
        file,
        text: Redacted::new(&stranded.text),
    }
}

#[cfg(test)]
mod tests;
