//! What the user has decided about single notes: which are trusted, and which are muted.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use kibitzer_base::JsonFile;
use kibitzer_core::Millis;
use serde::{Deserialize, Serialize};

use crate::sources::GLOBAL;
use crate::{Library, generation};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    /// The hash of the text that was admitted, for notes in a repository.
    admitted: BTreeMap<String, String>,
    /// Notes in our own stores that came from other people.
    waiting: BTreeSet<String>,
    /// Until when, or for good.
    muted: BTreeMap<String, Option<Millis>>,
    /// What a later release has added.
    #[serde(flatten)]
    other: serde_json::Map<String, serde_json::Value>,
    #[serde(skip)]
    project: String,
}

fn file(library: Library) -> JsonFile<Choices> {
    JsonFile::precious(library.dirs.data.join("choices.json"))
}

impl Choices {
    pub fn load(library: Library) -> Result<Self> {
        Ok(Self {
            project: library.project.id.clone(),
            ..file(library).load()?
        })
    }

    /// Loads them when called. Damage is left for the next sweep to report.
    pub(crate) fn lazily(library: Library) -> impl FnOnce() -> Self + use<> {
        let (file, project) = (file(library), library.project.id.clone());
        move || Self {
            project,
            ..file.load().unwrap_or_default()
        }
    }

    /// Changes the choices, which every catalog then reads again.
    pub fn update<R>(library: Library, change: impl FnOnce(&mut Self) -> R) -> Result<R> {
        library.project.register(library.dirs)?;
        let result = file(library).update(|choices| {
            choices.project.clone_from(&library.project.id);
            change(choices)
        })?;
        generation::renew(library).map(|()| result)
    }

    /// A choice about a global note holds in every project.
    fn key(&self, id: &str) -> String {
        if id.split_once(':').is_some_and(|(label, _)| label == GLOBAL) {
            id.into()
        } else {
            format!("{}/{id}", self.project)
        }
    }

    pub fn admitted_hash(&self, id: &str) -> Option<&str> {
        self.admitted.get(&self.key(id)).map(String::as_str)
    }

    pub fn admit(&mut self, id: &str, hash: &str) {
        if !self.waiting.remove(&self.key(id)) {
            self.admitted.insert(self.key(id), hash.into());
        }
    }

    pub fn is_waiting(&self, id: &str) -> bool {
        self.waiting.contains(&self.key(id))
    }

    /// Keeps a note in one of our own stores silent until `kibitzer trust` admits it.
    pub fn hold_back(&mut self, id: &str) {
        self.waiting.insert(self.key(id));
    }

    /// `Some` while the note is muted, with the end if there is one.
    pub fn muted(&self, id: &str, now: Millis) -> Option<Option<Millis>> {
        self.muted
            .get(&self.key(id))
            .copied()
            .filter(|until| until.is_none_or(|end| now < end))
    }

    pub fn mute(&mut self, id: &str, until: Option<Millis>) {
        self.muted.insert(self.key(id), until);
    }

    /// Takes over another project's mutes and trust, where this one has made no choice. `id_here`
    /// gives a note's id in this project, if it has one.
    pub fn adopt(&mut self, project: &str, id_here: impl Fn(&str) -> Option<String>) {
        let (theirs, prefix) = (self.clone(), format!("{project}/"));
        let key_here = |key: &str| Some(theirs.key(&id_here(key.strip_prefix(&prefix)?)?));
        for (key, until) in theirs
            .muted
            .iter()
            .filter_map(|(key, until)| Some((key_here(key)?, *until)))
        {
            self.muted.entry(key).or_insert(until);
        }
        for (key, hash) in theirs
            .admitted
            .iter()
            .filter_map(|(key, hash)| Some((key_here(key)?, hash)))
        {
            self.admitted.entry(key).or_insert_with(|| hash.clone());
        }
    }

    /// Whether it was muted.
    pub fn unmute(&mut self, id: &str) -> bool {
        self.muted.remove(&self.key(id)).is_some()
    }
}
