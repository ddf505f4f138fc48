//! Small state machines that keep a long session healthy, and speak through the outbox.

pub mod fallback;
pub mod heads_up;
pub mod rejected;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use self::fallback::Fallback;
use self::heads_up::HeadsUp;
use self::rejected::Pin;
use crate::outbox::Outbox;
use crate::redact::Redacted;
use crate::signal::{Carrier, Signal};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Policy {
    pub heads_up: heads_up::Policy,
    pub fallback: fallback::Policy,
    /// Where rejected text is saved. Without it no session is rewound.
    pub rejected_folder: Option<PathBuf>,
}

/// Something that `status` and `timeline` should know of.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "companion", rename_all = "snake_case")]
pub enum Incident {
    Usage {
        tokens: u64,
        window: Option<u64>,
    },
    HeadsUp {
        threshold: u8,
    },
    /// The provider turned a request down.
    Rejected {
        error: String,
    },
    /// The session has been rewound. The runtime must write `text` to `file`.
    SetAside {
        file: PathBuf,
        #[serde(skip)]
        text: Redacted,
    },
    Fallback {
        from: String,
        to: String,
    },
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Companions {
    heads_up: HeadsUp,
    pin: Pin,
    fallback: Fallback,
}

impl Companions {
    /// Takes every signal of a session. `carrier` is that of the report which the signal came in.
    pub fn step(
        &mut self,
        policy: &Policy,
        signal: &Signal,
        carrier: Carrier,
        outbox: &mut Outbox,
    ) -> Vec<Incident> {
        let mut records = self
            .heads_up
            .step(&policy.heads_up, signal, carrier, outbox);
        records.extend(
            self.pin
                .step(policy.rejected_folder.as_deref(), signal, carrier, outbox),
        );
        records.extend(self.fallback.step(&policy.fallback, signal, outbox));
        records
    }

    /// The provider's last error, until a turn succeeds.
    pub fn pinned_error(&self) -> Option<&str> {
        self.pin.error()
    }
}
