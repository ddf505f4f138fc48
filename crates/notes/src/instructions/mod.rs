//! The instruction files that agents load, such as `CLAUDE.md`. They are read in place and never
//! changed. Their rules are kept beside the project's notes, each tied to the words that it quotes.

pub mod find;
mod sections;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use kibitzer_base::JsonFile;
use kibitzer_core::rule::listed;
use kibitzer_core::{Rule, Trigger, one_line};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::sections::{Section, sections};
use crate::{Library, Note, generation};

/// The label of their source.
pub const STORE: &str = "instructions";

/// What has been written for a project's instruction files. Until this exists they say nothing.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Armed {
    /// By path.
    pub files: BTreeMap<String, ArmedFile>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ArmedFile {
    /// The digests of the sections that a model has read.
    pub sections: BTreeSet<String>,
    /// A rule whose quote is gone stays, since another branch may have it.
    pub rules: Vec<Value>,
}

impl Armed {
    pub(crate) fn path(library: Library) -> PathBuf {
        library.project.data.join("instructions.json")
    }

    pub fn file(library: Library) -> JsonFile<Self> {
        JsonFile::precious(Self::path(library))
    }

    /// Catalogs see the change at their next use.
    pub fn update<R>(library: Library, change: impl FnOnce(&mut Self) -> R) -> Result<R> {
        library.project.register(library.dirs)?;
        let result = Self::file(library).update(change)?;
        generation::renew(library).map(|()| result)
    }
}

impl ArmedFile {
    /// Adds a rule, in place of one of the same name.
    pub fn put(&mut self, rule: &Rule) {
        self.rules.retain(|old| old["name"] != rule.name.as_str());
        self.rules.push(json!(rule));
    }
}

/// The text without its spacing and marks of emphasis, each character with its line. Models and
/// formatters change those.
fn bare(text: &str) -> impl Iterator<Item = (char, usize)> {
    let characters = text
        .lines()
        .zip(1..)
        .flat_map(|(line, number)| line.chars().map(move |c| (c, number)));
    characters.filter(|(c, _)| !c.is_whitespace() && !"*_`>".contains(*c))
}

/// The line on which a quote starts, if it is in the text.
pub fn line_of(text: &str, quote: &str) -> Option<usize> {
    let quote: String = bare(quote).map(|(c, _)| c).collect();
    let all: String = bare(text).map(|(c, _)| c).collect();
    let at = all.find(&quote).filter(|_| !quote.is_empty())?;
    Some(bare(text).nth(all[..at].chars().count())?.1)
}

/// The folder that a file governs, which is empty for the whole project.
pub fn folder_of(path: &str) -> String {
    let parts: Vec<&str> = path.split('/').collect();
    let is_hidden = |part: &&str| part.starts_with(['.', '~']);
    let own = parts[..parts.len() - 1]
        .iter()
        .copied()
        .take_while(|part| !is_hidden(part));
    if find::is_loaded(path) {
        own.collect::<Vec<_>>().join("/")
    } else {
        String::new()
    }
}

/// The file as a note. Whatever its own header says, only `armed` gives it rules.
pub(crate) fn as_note(path: &str, text: &str, armed: Option<&Armed>) -> Note {
    let read = Note::without_triggers(text);
    let mut note = Note {
        description: read.description,
        body: read.body,
        source: Some("agent".into()),
        ..Note::default()
    };
    let Some(armed) = armed else { return note };
    if let Some(file) = armed.files.get(path) {
        let is_quoted = |rule: &&Value| {
            rule["quote"]
                .as_str()
                .is_some_and(|quote| line_of(text, quote).is_some())
        };
        note.read_rules(
            &file
                .rules
                .iter()
                .filter(is_quoted)
                .cloned()
                .collect::<Vec<_>>(),
        );
        note.background_only = sections(text)
            .iter()
            .all(|section| file.sections.contains(&section.digest()));
    }
    let globs = ["paths", "globs"]
        .iter()
        .filter_map(|key| read.header.get(*key))
        .flat_map(listed);
    let globs: Vec<String> = globs
        .filter_map(Value::as_str)
        .flat_map(split_globs)
        .collect();
    if let Ok(trigger) = Trigger::parse(&json!({"edit": globs})) {
        note.triggers.push(trigger);
        note.whole = true;
        note.source = None;
    }
    note
}

/// Globs with commas between them, outside braces. One without a folder means any folder.
fn split_globs(list: &str) -> Vec<String> {
    let mut depth = 0;
    let globs = list.split(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    });
    let anywhere = |glob: String| {
        if glob.contains('/') {
            glob
        } else {
            format!("**/{glob}")
        }
    };
    globs
        .map(one_line)
        .filter(|glob| !glob.is_empty())
        .map(anywhere)
        .collect()
}
