//! Opening SQLite files in the way that suits a short-lived process.
//!
//! They use a rollback journal and never wait for the disk. Write-ahead logging would cost every hook two more files
//! and a checkpoint. A killed process loses nothing this way; a power cut can damage a file, which is then replaced.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use rusqlite::{Connection, ErrorCode, OpenFlags, Row, TransactionBehavior};
use serde::de::DeserializeOwned;

use crate::files;

/// The format of every database that this release writes.
const VERSION: u32 = 1;
const PATIENCE: Duration = Duration::from_secs(3);

/// Stops SQLite from filling pools of memory for each connection. A hook would touch those pages and never use them,
/// and page faults are most of its time. This must come before any other use of SQLite.
pub fn expect_few_queries() {
    use rusqlite::ffi::{SQLITE_CONFIG_LOOKASIDE, SQLITE_CONFIG_PAGECACHE, sqlite3_config};

    #[expect(unsafe_code, reason = "the arguments are those that SQLite documents, and no other thread uses it yet")]
    unsafe {
        sqlite3_config(SQLITE_CONFIG_LOOKASIDE, 0i32, 0i32);
        sqlite3_config(SQLITE_CONFIG_PAGECACHE, std::ptr::null_mut::<std::ffi::c_void>(), 0i32, 0i32);
    }
}

pub fn open(file: &Path, schema: &str) -> Result<Connection> {
    // SQLite would make the file readable by others, and would not make its folder.
    if !file.exists() {
        files::open_private(file)?;
    }
    let mut connection =
        Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_handler(Some(|attempts| {
        const PAUSE: Duration = Duration::from_micros(500);
        std::thread::sleep(PAUSE);
        PAUSE * attempts.unsigned_abs() < PATIENCE
    }))?;
    connection.execute_batch("PRAGMA synchronous = OFF; PRAGMA cache_spill = OFF")?;
    let version = |connection: &Connection| connection.query_row("PRAGMA user_version", (), |row| row.get::<_, u32>(0));
    match version(&connection)? {
        VERSION => {}
        0 => {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            if version(&transaction)? == 0 {
                transaction.execute_batch(&format!("{schema} PRAGMA user_version = {VERSION}"))?;
            }
            transaction.commit()?;
        }
        newer => bail!("{} has format {newer}, from a newer Kibitzer; upgrade this one", file.display()),
    }
    Ok(connection)
}

pub fn in_memory(schema: &str) -> Result<Connection> {
    let connection = Connection::open_in_memory()?;
    connection.execute_batch(schema)?;
    Ok(connection)
}

/// Whether the error means that the file's content is wrong, so that trying again would never help.
pub fn is_damage(error: &anyhow::Error) -> bool {
    error.chain().filter_map(|cause| cause.downcast_ref::<rusqlite::Error>()).any(|error| {
        use rusqlite::Error::{FromSqlConversionFailure, InvalidColumnType, Utf8Error};
        matches!(error, FromSqlConversionFailure(..) | InvalidColumnType(..) | Utf8Error(..))
            || matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
            || error.to_string().starts_with("no such ")
    })
}

pub fn discard(file: &Path) {
    let _ = std::fs::remove_file(file.with_extension("db-journal"));
    let _ = std::fs::remove_file(file);
}

pub fn json<T: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<T> {
    let value = row.get_ref(column)?;
    let parsed = serde_json::from_slice(value.as_bytes().unwrap_or_default());
    parsed.map_err(|error| rusqlite::Error::FromSqlConversionFailure(column, value.data_type(), error.into()))
}
