//! What the user has decided about single notes: which are trusted, and which are muted.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use kibitzer_base::JsonFile;
use kibitzer_core::Millis;
use serde::{Deserialize, Serialize};

use crate::sources::GLOBAL;
use crate::{Library, generation};

/// How many earlier texts of a note stay trusted.
const EARLIER_TEXTS: usize = 20;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    /// The hash of the text that was admitted, for notes in a repository.
    admitted: BTreeMap<String, String>,
    /// Texts that were admitted before that one, which other branches still hold.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    admitted_earlier: BTreeMap<String, Vec<String>>,
    /// The projects whose repository is trusted, whatever it holds.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    always: BTreeSet<String>,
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
        let key = self.key(id);
        if !self.waiting.remove(&key)
            && let Some(old) = self.admitted.insert(key.clone(), hash.into())
            && old != hash
        {
            let earlier = self.admitted_earlier.entry(key).or_default();
            earlier.retain(|each| *each != old);
            earlier.insert(0, old);
            earlier.truncate(EARLIER_TEXTS);
        }
    }

    /// Whether a repository's note may speak with the text that has this hash.
    pub fn trusts(&self, id: &str, hash: &str) -> bool {
        let earlier = self.admitted_earlier.get(&self.key(id));
        self.is_always()
            || self.admitted_hash(id) == Some(hash)
            || earlier.is_some_and(|hashes| hashes.iter().any(|each| each == hash))
    }

    /// Whether the user has run `trust --always` in this project.
    pub fn is_always(&self) -> bool {
        self.always.contains(&self.project)
    }

    pub fn set_always(&mut self, is_always: bool) {
        if is_always {
            self.always.insert(self.project.clone());
        } else {
            self.always.remove(&self.project);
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

    /// The mutes of a note and of its rules, each with what follows the note's id: `#NAME` or
    /// nothing.
    pub fn mutes_of(&self, id: &str) -> Vec<(String, Option<Millis>)> {
        let note = self.key(id);
        let own = self.muted.iter().filter_map(|(key, until)| {
            let rule = key.strip_prefix(&note)?;
            (rule.is_empty() || rule.starts_with('#')).then(|| (rule.into(), *until))
        });
        own.collect()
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
