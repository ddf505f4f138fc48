//! The tables, and starting again when they cannot be trusted.

use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, Error, ErrorCode, Result};

/// Raise it when the tables, the terms, the sections or the embedding model change.
const VERSION: i64 = 1;
const WAIT_FOR_WRITER: Duration = Duration::from_secs(30);

// Section ids are never reused, so an embedding computed outside a transaction cannot land on the wrong text.
const TABLES: &str = "
    CREATE TABLE notes (id TEXT PRIMARY KEY, version TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE sections (
        id INTEGER PRIMARY KEY AUTOINCREMENT, note TEXT NOT NULL, title TEXT NOT NULL, text TEXT NOT NULL,
        terms TEXT NOT NULL);
    CREATE INDEX sections_by_note ON sections (note);
    CREATE VIRTUAL TABLE postings USING fts5 (terms, content = '', tokenize = 'ascii');
    CREATE TABLE frequencies (term TEXT PRIMARY KEY, sections INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE vectors (section INTEGER PRIMARY KEY, vector BLOB NOT NULL);
    CREATE TABLE totals (sections INTEGER, terms INTEGER, vectors INTEGER, vector_sum BLOB);
    INSERT INTO totals VALUES (0, 0, 0, x'');";

pub fn prepare(db: &Connection) -> Result<()> {
    db.busy_timeout(WAIT_FOR_WRITER)?;
    match db.query_row("SELECT user_version FROM pragma_user_version, totals", [], |row| row.get(0)) {
        Ok(VERSION) => {}
        Err(error) if !is_damage(&error) => return Err(error),
        _ => recreate(db)?,
    }
    db.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 4000000")
}

/// Whether the file's content is at fault, rather than a lock, the disk or permissions.
pub fn is_damage(error: &Error) -> bool {
    match error {
        // `Unknown` is SQLite's plain error: a missing table or column, or an unreadable FTS5 record.
        Error::SqliteFailure(error, _) | Error::SqlInputError { error, .. } => {
            matches!(error.code, ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown)
        }
        _ => true,
    }
}

/// Empties the file in place: unlike deleting it, that is safe while other processes have it open.
pub fn recreate(db: &Connection) -> Result<()> {
    db.flush_prepared_statement_cache();
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_RESET_DATABASE, true)?;
    let emptied = db.execute_batch("VACUUM");
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_RESET_DATABASE, false)?;
    emptied?;
    db.pragma_update(None, "journal_mode", "WAL")?;
    db.execute_batch(&format!("BEGIN IMMEDIATE; {TABLES} PRAGMA user_version = {VERSION}; COMMIT"))
}
