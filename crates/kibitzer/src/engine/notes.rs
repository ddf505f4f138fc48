//! Answers a session's questions about notes.

use std::cell::RefCell;

use anyhow::Result;
use kibitzer_base::now;
use kibitzer_core::trigger::prefilter::Probe;
use kibitzer_core::{Card, Notes, Redacted};
use kibitzer_hosts::{Host, omo};
use kibitzer_notes::sources::OH_MY_OPENAGENT;
use kibitzer_notes::{Catalog, Entry, Kind, Note};

use crate::app::App;

pub struct SessionNotes<'a> {
    pub app: &'a App,
    /// `None` when recall is off or the catalog cannot be opened. The rest of a session goes on
    /// without it.
    catalog: Option<&'a Catalog>,
    host: Option<Host>,

    /// The core cannot handle a failure, so it gets an empty answer and the failure waits here.
    failure: RefCell<Option<anyhow::Error>>,
}

impl<'a> SessionNotes<'a> {
    pub fn new(app: &'a App, catalog: Option<&'a Catalog>, host: Option<Host>) -> Self {
        Self {
            app,
            catalog,
            host,
            failure: RefCell::new(None),
        }
    }

    /// The note as it stands for this session. `None` if it is another tool's to bring up.
    pub fn card(&self, entry: Entry) -> Option<Card> {
        if entry.store == OH_MY_OPENAGENT
            && self
                .host
                .is_some_and(|host| omo::runs_own_recall(&self.app.hosts, host))
        {
            return None;
        }
        Some(entry.card)
    }

    pub fn card_of(&self, id: &str) -> Option<Card> {
        self.card(
            self.entries(|catalog| Ok(catalog.entry(id)?.into_iter().collect()))
                .pop()?,
        )
    }

    pub fn take_failure(&self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }

    pub fn or_empty<T: Default>(&self, result: Result<T>) -> T {
        result
            .map_err(|error| self.failure.replace(Some(error)))
            .unwrap_or_default()
    }

    fn entries(&self, query: impl FnOnce(&Catalog) -> Result<Vec<Entry>>) -> Vec<Entry> {
        self.catalog
            .map(|catalog| self.or_empty(query(catalog)))
            .unwrap_or_default()
    }
}

impl Notes for SessionNotes<'_> {
    fn cards(&self, probe: &Probe) -> Vec<Card> {
        let entries = self.entries(|catalog| catalog.matching(probe));
        entries
            .into_iter()
            .filter_map(|entry| self.card(entry))
            .collect()
    }

    /// Other tools let an agent write their `system/` notes, so only ours and a trusted
    /// repository's are given.
    fn briefing(&self) -> Option<String> {
        let section = |entry: Entry| {
            let text = entry.text().ok().filter(|_| entry.kind != Kind::Outside)?;
            let card = self
                .card(entry)
                .filter(|card| card.silence(now()).is_none())?;
            let note = Note::parse(&text);
            let said = if note.body.trim().is_empty() {
                &note.description
            } else {
                note.body.trim()
            };
            Some(format!("[[{}]]\n{}", card.path, Redacted::new(said)))
        };
        let sections: Vec<String> = self
            .entries(Catalog::system_entries)
            .into_iter()
            .filter_map(section)
            .collect();
        let text = sections.join("\n\n");
        (!sections.is_empty()).then(|| {
            format!("The user keeps these standing notes for every session here.\n\n{text}")
        })
    }
}
