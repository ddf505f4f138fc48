//! The tables. Rename the file when they, the terms, the sections or the embedding model change.

use kibitzer_base::Schema;

pub const FILE: &str = "search.db";
pub const SCHEMA: Schema = Schema {
    tables: TABLES,
    write_ahead: true,
};

// Section ids are never reused, so an embedding computed outside a transaction cannot land on the
// wrong text.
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
