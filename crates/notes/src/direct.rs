//! Rules read straight from their files, so that a hold counts while the catalog cannot be used.

use std::time::{Duration, Instant};

use kibitzer_base::now;
use kibitzer_core::{Card, Hold};

use crate::sources::Kind;
use crate::standings::Standings;
use crate::{Choices, Entry, Library, sources};

const TIMEOUT: Duration = Duration::from_millis(700);

/// What silences a rule without any change to its file.
pub(crate) struct Silences {
    pub choices: Choices,
    pub standings: Standings,
}

impl Silences {
    /// Loads them when called. Damage is left for `doctor` to report.
    pub fn lazily(library: Library) -> impl FnOnce() -> Self + use<> {
        let (choices, standings) = (Choices::lazily(library), Standings::file(library));
        move || Self {
            choices: choices(),
            standings: standings.load().unwrap_or_default(),
        }
    }

    pub fn apply(&self, card: &mut Card) {
        card.muted = [&card.id, card.note_id()]
            .iter()
            .any(|id| self.choices.muted(id, now()).is_some());
        self.standings.apply(card);
    }
}

/// The rules that hold, and whether there was time to read them all. Other tools' folders, which
/// may be huge, are left out.
pub fn holds(library: Library) -> (Vec<Card>, bool) {
    let start = Instant::now();
    let silences = Silences::lazily(library)();
    let mut cards = Vec::new();
    for source in sources::all(library)
        .iter()
        .filter(|source| source.kind != Kind::Outside)
    {
        for file in source.files() {
            if start.elapsed() > TIMEOUT {
                return (cards, false);
            }
            let (entry, _) = Entry::read(library.dirs, source, &file.path, &silences.choices);
            for mut card in entry
                .cards()
                .filter(|card| card.hold != Hold::No && !card.untrusted)
                .cloned()
            {
                silences.apply(&mut card);
                cards.push(card);
            }
        }
    }
    (cards, true)
}
