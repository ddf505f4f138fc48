//! A disposable SQLite index of note sections: their terms in FTS5 and their embeddings as bytes.
//! Any number of processes may read and write it.

mod lexical;
mod neighbours;
mod rank;
mod schema;
mod totals;
mod update;
mod vectors;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, Transaction, TransactionBehavior};

pub(crate) use self::rank::Query;
use crate::{Error, Result, lock};

const FILE: &str = "search.db";
const LOCK: &str = "search.lock";

/// A note as the index sees it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Document {
    pub id: String,
    /// Any text that changes when the note does.
    pub version: String,
    pub description: String,
    pub aliases: Vec<String>,
    pub hint: String,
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
    folder: Option<PathBuf>,
}

impl Index {
    /// Opens or creates the index in `folder`. One that is damaged or of another version starts again empty.
    pub fn open(folder: impl AsRef<Path>) -> Result<Index> {
        let folder = folder.as_ref();
        let path = folder.join(FILE);
        // SQLite does not wait for a rival when it changes the journal mode.
        let _lock = lock::acquire(folder, LOCK)?;
        let db = Connection::open(&path).and_then(|db| schema::prepare(&db).map(|()| db));
        Ok(Index { db: db.map_err(|cause| Error::Index { path, cause })?, folder: Some(folder.to_owned()) })
    }

    pub fn in_memory() -> Result<Index> {
        let db = Connection::open_in_memory().and_then(|db| schema::prepare(&db).map(|()| db));
        Ok(Index { db: db.map_err(|cause| Error::Index { path: ":memory:".into(), cause })?, folder: None })
    }

    /// The version of each indexed note, by id.
    pub fn versions(&self) -> Result<HashMap<String, String>> {
        let versions = self.read(|db| {
            db.prepare("SELECT id, version FROM notes")?.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.collect()
        });
        match versions {
            Err(Error::Emptied { .. }) => Ok(HashMap::new()),
            other => other,
        }
    }

    pub fn is_empty(&self) -> Result<bool> {
        self.read(|db| Ok(!db.prepare_cached("SELECT 1 FROM notes")?.exists(())?))
    }

    pub(crate) fn contains(&self, id: &str) -> Result<bool> {
        self.read(|db| db.prepare_cached("SELECT 1 FROM notes WHERE id = ?")?.exists([id]))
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
        outcome.or_else(|cause| {
            let Some(folder) = &self.folder else { return Err(Error::Index { path: ":memory:".into(), cause }) };
            let path = folder.join(FILE);
            if !schema::is_damage(&cause) {
                return Err(Error::Index { path, cause });
            }
            let _lock = lock::acquire(folder, LOCK)?;
            match schema::recreate(&self.db) {
                Ok(()) => Err(Error::Emptied { path }),
                Err(cause) => Err(Error::Index { path, cause }),
            }
        })
    }
}
