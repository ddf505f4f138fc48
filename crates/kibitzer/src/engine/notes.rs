//! Answers a session's questions about notes.

use std::cell::RefCell;

use anyhow::Result;
use kibitzer_base::now;
use kibitzer_core::trigger::prefilter::Probe;
use kibitzer_core::{Card, Notes, Redacted};
use kibitzer_hosts::{Host, omo};
use kibitzer_notes::sources::OH_MY_OPENAGENT;
use kibitzer_notes::{Catalog, Entry, Kind, Note, direct, instructions};

use crate::app::App;

pub struct SessionNotes<'a> {
    pub app: &'a App,
    /// `None` when recall is off or the catalog cannot be opened. The rest of a session goes on
    /// without it.
    catalog: Option<&'a Catalog>,
    host: Option<Host>,
    /// The catalog may lack a note that has been saved.
    pub is_stale: bool,
    /// What stands in for the catalog then.
    direct: std::cell::OnceCell<(Vec<Card>, bool)>,
    /// The core cannot handle a failure, so it gets an empty answer and the failure waits here.
    failure: RefCell<Option<anyhow::Error>>,
}

impl<'a> SessionNotes<'a> {
    pub fn new(app: &'a App, catalog: Option<&'a Catalog>, host: Option<Host>) -> Self {
        Self {
            app,
            catalog,
            host,
            is_stale: false,
            direct: Default::default(),
            failure: RefCell::new(None),
        }
    }

    /// The rule, unless it is another tool's to bring up in this session.
    pub fn card(&self, card: Card) -> Option<Card> {
        let Some(host) = self.host else {
            return Some(card);
        };
        let is_from = |store: &str| {
            card.id
                .split_once(':')
                .is_some_and(|(label, _)| label == store)
        };
        let is_hosts = is_from(instructions::STORE)
            && card.name().is_none()
            && host
                .spec()
                .memory
                .rules_folder
                .is_some_and(|folder| card.path.contains(folder));
        let is_plugins = is_from(OH_MY_OPENAGENT) && omo::runs_own_recall(&self.app.hosts, host);
        (!is_hosts && !is_plugins).then_some(card)
    }

    pub fn card_of(&self, id: &str) -> Option<Card> {
        let entry = self
            .entries(|catalog| {
                Ok(catalog
                    .entry(kibitzer_core::rule::split_id(id).0)?
                    .into_iter()
                    .collect())
            })
            .pop()?;
        self.card(
            [entry.card]
                .into_iter()
                .chain(entry.rules)
                .find(|card| card.id == id)?,
        )
    }

    /// Whether some holds were off, because neither the catalog nor the files could be read in
    /// time.
    pub fn has_lost_holds(&self) -> bool {
        self.direct.get().is_some_and(|(_, is_whole)| !is_whole)
    }

    /// What the user is told when rules wait to be admitted.
    pub fn waiting_line(&self) -> Option<String> {
        let notes = match self.or_empty(self.catalog?.waiting()) {
            0 => return None,
            1 => "1 new or changed note waits".into(),
            count => format!("{count} new or changed notes wait"),
        };
        Some(format!(
            "Kibitzer: {notes} for you. Run `kibitzer trust` in a terminal to read and admit."
        ))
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
    fn cards(&self, probes: &[Probe]) -> Vec<Card> {
        let mut cards = self
            .catalog
            .map(|catalog| self.or_empty(catalog.matching(probes)))
            .unwrap_or_default();
        if !self.is_whole() {
            let (holds, _) = self
                .direct
                .get_or_init(|| direct::holds(self.app.library()));
            cards.retain(|card| holds.iter().all(|hold| hold.id != card.id));
            cards.extend(holds.iter().cloned());
        }
        cards
            .into_iter()
            .filter_map(|card| self.card(card))
            .collect()
    }

    fn is_whole(&self) -> bool {
        self.catalog.is_some() && !self.is_stale && self.failure.borrow().is_none()
    }

    /// Other tools let an agent write their `system/` notes, so only ours and a trusted
    /// repository's are given.
    fn briefing(&self) -> Option<String> {
        let section = |entry: Entry| {
            let text = entry.text().ok().filter(|_| entry.kind != Kind::Outside)?;
            let card = self
                .card(entry.card)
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
