//! A disposable SQLite index of note sections: their terms in FTS5 and their embeddings as bytes.
//! Any number of processes may read and write it.

mod known;
mod lexical;
mod neighbours;
mod rank;
mod schema;
mod totals;
mod update;
mod vectors;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use kibitzer_base::database;
use rusqlite::{Connection, Transaction, TransactionBehavior};

use self::known::KnownVectors;
pub(crate) use self::rank::Query;
use self::schema::{FILE, SCHEMA};

/// A note as the index sees it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Document {
    pub id: String,
    /// Any text that changes when the note does.
    pub version: String,
    pub description: String,
    pub aliases: Vec<String>,
    pub hint: String,
    /// The values of its tags and other properties. They are found by their words only.
    pub properties: String,
    pub body: String,
    /// Relative to the note's store. Its words are searchable.
    pub path: String,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Hit {
    pub id: String,
    pub score: f32,
    pub excerpt: String,
}

#[derive(Debug)]
pub struct Index {
    db: Connection,
    /// None for an index in memory.
    file: Option<PathBuf>,
    known: Option<KnownVectors>,
}

/// The index was damaged. It is usable again, and empty.
#[derive(Debug, thiserror::Error)]
#[error("the search index {} was damaged and has been emptied. Run `kibitzer index` to fill it", .0.display())]
pub struct Emptied(PathBuf);

impl Index {
    /// Opens or creates the index in `folder`. One that is damaged starts again empty.
    pub fn open(folder: impl AsRef<Path>) -> Result<Index> {
        let file = folder.as_ref().join(FILE);
        let open = || {
            let db = SCHEMA.open(&file)?;
            db.query_row("SELECT 1 FROM totals", (), |_| Ok(()))?;
            Ok(db)
        };
        let db = SCHEMA.mending(&file, open).with_context(|| failed(&file))?;
        Ok(Index {
            db,
            file: Some(file),
            known: None,
        })
    }

    pub fn in_memory() -> Result<Index> {
        Ok(Index {
            db: SCHEMA.in_memory()?,
            file: None,
            known: None,
        })
    }

    /// Keeps embeddings in `folder` too, and takes from there those that another index has made.
    pub fn share_embeddings(&mut self, folder: &Path) {
        self.known = Some(KnownVectors::new(folder));
    }

    /// The version of each indexed note, by id.
    pub fn versions(&self) -> Result<HashMap<String, String>> {
        let versions = self.read(|db| {
            db.prepare("SELECT id, version FROM notes")?
                .query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?
                .collect()
        });
        match versions {
            Err(error) if error.is::<Emptied>() => Ok(HashMap::new()),
            other => other,
        }
    }

    pub fn is_empty(&self) -> Result<bool> {
        self.read(|db| Ok(!db.prepare_cached("SELECT 1 FROM notes")?.exists(())?))
    }

    pub(crate) fn contains(&self, id: &str) -> Result<bool> {
        self.read(|db| {
            db.prepare_cached("SELECT 1 FROM notes WHERE id = ?")?
                .exists([id])
        })
    }

    fn read<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        self.transact(TransactionBehavior::Deferred, work)
    }

    fn write<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        self.transact(TransactionBehavior::Immediate, work)
    }

    /// Every access comes through here, so damage is repaired wherever it shows.
    fn transact<T>(
        &self,
        kind: TransactionBehavior,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        let outcome = Transaction::new_unchecked(&self.db, kind).and_then(|transaction| {
            let value = work(&transaction)?;
            transaction.commit().map(|()| value)
        });
        match (outcome.map_err(anyhow::Error::from), &self.file) {
            (Err(error), Some(file)) if database::is_damage(&error) => {
                SCHEMA.reset(&self.db, file).with_context(|| failed(file))?;
                Err(Emptied(file.clone()).into())
            }
            (Err(error), Some(file)) => Err(error.context(failed(file))),
            (outcome, _) => outcome,
        }
    }
}

fn failed(file: &Path) -> String {
    format!(
        "cannot use the search index {}, which is made again if you delete it",
        file.display()
    )
}
