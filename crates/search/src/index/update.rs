//! Adding, changing and removing notes.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use kibitzer_core::text::head;
use rusqlite::{Connection, OptionalExtension, params};

use super::totals::Totals;
use super::{Document, Index};
use crate::sections::sections;
use crate::terms::terms;

/// Notes per transaction: other writers get a turn, and an interrupted run keeps its work.
const BATCH: usize = 2000;
/// The limit on each field that is repeated in every section of a note.
const FIELD_BYTES: usize = 600;

#[derive(PartialEq, Eq, Hash)]
struct Section {
    /// What the note says of itself, to be embedded along with the text.
    title: String,
    text: String,
    terms: String,
}

impl Index {
    /// Removes the notes in `removed`, then adds or replaces `upserts`. Unchanged sections keep
    /// their embeddings.
    pub fn update(
        &self,
        upserts: impl IntoIterator<Item = Document>,
        removed: &[String],
    ) -> Result<()> {
        for ids in removed.chunks(BATCH) {
            self.edit(|edit| ids.iter().try_for_each(|id| edit.remove_note(id)))?;
        }
        let mut upserts = upserts
            .into_iter()
            .map(|note| (split(&note), note.id, note.version))
            .peekable();
        while upserts.peek().is_some() {
            let batch: Vec<_> = upserts.by_ref().take(BATCH).collect();
            self.edit(|edit| {
                batch
                    .iter()
                    .try_for_each(|(sections, id, version)| edit.put_note(id, version, sections))
            })?;
        }
        Ok(())
    }

    fn edit(&self, work: impl FnOnce(&mut Edit) -> rusqlite::Result<()>) -> Result<()> {
        self.write(|db| {
            let mut edit = Edit {
                db,
                totals: Totals::load(db)?,
                frequencies: HashMap::new(),
                gone: BTreeMap::new(),
            };
            work(&mut edit)?;
            edit.finish()
        })
    }
}

fn split(note: &Document) -> Vec<Section> {
    let aliases = note.aliases.join(", ");
    let [description, aliases, hint, properties] =
        [&note.description, &aliases, &note.hint, &note.properties]
            .map(|field| head(field, FIELD_BYTES));
    let path = note.path.strip_suffix(".md").unwrap_or(&note.path);
    // What a note is called counts twice.
    let shared_terms = terms(
        &[
            description,
            description,
            aliases,
            aliases,
            hint,
            path,
            properties,
        ]
        .join("\n"),
    );
    let section = |text: &str| {
        let text = if text.is_empty() { description } else { text };
        let title: Vec<&str> = [description, aliases, hint]
            .into_iter()
            .filter(|field| !text.contains(field))
            .collect();
        let terms: Vec<String> = shared_terms.iter().cloned().chain(terms(text)).collect();
        Section {
            title: title.join("\n"),
            text: text.to_owned(),
            terms: terms.join(" "),
        }
    };
    sections(&note.body).into_iter().map(section).collect()
}

/// One transaction's changes, with the counts that must follow them.
struct Edit<'a> {
    db: &'a Connection,
    totals: Totals,
    frequencies: HashMap<String, i64>,
    /// The terms of removed sections. FTS5 writes a segment whenever row ids go down, so these go
    /// last and in order.
    gone: BTreeMap<i64, String>,
}

impl Edit<'_> {
    fn remove_note(&mut self, id: &str) -> rusqlite::Result<()> {
        self.db
            .prepare_cached("DELETE FROM notes WHERE id = ?")?
            .execute([id])?;
        self.replace_sections(id, &[])
    }

    fn put_note(&mut self, id: &str, version: &str, sections: &[Section]) -> rusqlite::Result<()> {
        self.db
            .prepare_cached("INSERT OR REPLACE INTO notes VALUES (?, ?)")?
            .execute([id, version])?;
        self.replace_sections(id, sections)
    }

    fn replace_sections(&mut self, note: &str, sections: &[Section]) -> rusqlite::Result<()> {
        let mut stored: HashMap<Section, i64> = self
            .db
            .prepare_cached("SELECT title, text, terms, id FROM sections WHERE note = ?")?
            .query_map([note], |row| {
                Ok((
                    Section {
                        title: row.get(0)?,
                        text: row.get(1)?,
                        terms: row.get(2)?,
                    },
                    row.get(3)?,
                ))
            })?
            .collect::<rusqlite::Result<_>>()?;
        let mut seen = HashSet::new();
        for section in sections {
            if seen.insert(section) && stored.remove(section).is_none() {
                self.add_section(note, section)?;
            }
        }
        stored
            .into_iter()
            .try_for_each(|(section, id)| self.remove_section(id, section.terms))
    }

    fn add_section(&mut self, note: &str, section: &Section) -> rusqlite::Result<()> {
        let mut insert = self.db.prepare_cached(
            "INSERT INTO sections (note, title, text, terms) VALUES (?, ?, ?, ?)",
        )?;
        let id = insert.insert([note, &section.title, &section.text, &section.terms])?;
        self.db
            .prepare_cached("INSERT INTO postings (rowid, terms) VALUES (?, ?)")?
            .execute(params![id, section.terms])?;
        self.count_terms(&section.terms, 1);
        Ok(())
    }

    fn remove_section(&mut self, id: i64, terms: String) -> rusqlite::Result<()> {
        self.db
            .prepare_cached("DELETE FROM sections WHERE id = ?")?
            .execute([id])?;
        let mut select = self
            .db
            .prepare_cached("SELECT vector FROM vectors WHERE section = ?")?;
        if let Some(vector) = select
            .query_row([id], |row| row.get::<_, Vec<u8>>(0))
            .optional()?
        {
            self.db
                .prepare_cached("DELETE FROM vectors WHERE section = ?")?
                .execute([id])?;
            self.totals.count_vector(&vector, -1);
        }
        self.count_terms(&terms, -1);
        self.gone.insert(id, terms);
        Ok(())
    }

    fn count_terms(&mut self, terms: &str, sign: i64) {
        self.totals.sections += sign;
        let mut seen = HashSet::new();
        for term in terms.split_ascii_whitespace() {
            self.totals.terms += sign;
            if seen.insert(term) {
                *self.frequencies.entry(term.to_owned()).or_default() += sign;
            }
        }
    }

    fn finish(self) -> rusqlite::Result<()> {
        let mut unpost = self
            .db
            .prepare("INSERT INTO postings (postings, rowid, terms) VALUES ('delete', ?, ?)")?;
        for (id, terms) in &self.gone {
            unpost.execute(params![id, terms])?;
        }
        let mut add = self
            .db
            .prepare("INSERT INTO frequencies VALUES (?1, ?2) ON CONFLICT DO UPDATE SET sections = sections + ?2")?;
        let mut prune = self
            .db
            .prepare("DELETE FROM frequencies WHERE term = ? AND sections <= 0")?;
        for (term, change) in BTreeMap::from_iter(self.frequencies)
            .into_iter()
            .filter(|(_, change)| *change != 0)
        {
            add.execute(params![term, change])?;
            if change < 0 {
                prune.execute([term])?;
            }
        }
        self.totals.store(self.db)
    }
}
