//! Opening and mending SQLite files.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, Row, Transaction, TransactionBehavior};
use serde::de::DeserializeOwned;

use crate::files;
use crate::lock::Lock;

/// The format of every database that this release writes. A new layout gets a new file name.
const VERSION: u32 = 1;
const HOOK_TIMEOUT: Duration = Duration::from_secs(3);
const WRITER_TIMEOUT: Duration = Duration::from_secs(30);

/// What a database holds, and how it is written.
#[derive(Debug, Clone, Copy)]
pub struct Schema {
    pub tables: &'static str,
    /// Lets others read during a long write. Databases that hooks open do without: it would cost
    /// each hook two more files and a checkpoint. They never wait for the disk either, so a power
    /// cut can damage one, though a killed process cannot.
    pub write_ahead: bool,
}

impl Schema {
    /// Opens the file, and creates it if need be.
    pub fn open(self, file: &Path) -> Result<Connection> {
        let connection = self.connect(file)?;
        self.prepare(&connection, file)?;
        Ok(connection)
    }

    pub fn in_memory(self) -> Result<Connection> {
        let connection = Connection::open_in_memory()?;
        connection.execute_batch(self.tables)?;
        Ok(connection)
    }

    /// Runs `work`, and if that shows the file to be damaged, empties the file and runs it again.
    pub fn mending<R>(self, file: &Path, mut work: impl FnMut() -> Result<R>) -> Result<R> {
        match work() {
            Err(error) if is_damage(&error) => self.empty(file).and_then(|()| work()),
            result => result,
        }
    }

    /// Empties the file in place. Unlike deleting it, that is safe while others have it open.
    pub fn empty(self, file: &Path) -> Result<()> {
        self.reset(&self.connect(file)?, file)
    }

    /// As `empty`, through a connection that is to be used again.
    pub fn reset(self, connection: &Connection, file: &Path) -> Result<()> {
        connection.flush_prepared_statement_cache();
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_RESET_DATABASE, true)?;
        let emptied = connection.execute_batch("VACUUM");
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_RESET_DATABASE, false)?;
        emptied?;
        self.prepare(connection, file)
    }

    fn connect(self, file: &Path) -> Result<Connection> {
        // SQLite would make the file readable by others, and would not make its folder.
        if !file.exists() {
            files::open_private(file)?;
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(file, flags)?;
        if self.write_ahead {
            connection.busy_timeout(WRITER_TIMEOUT)?;
        } else {
            connection.busy_handler(Some(|attempts| {
                const PAUSE: Duration = Duration::from_micros(500);
                std::thread::sleep(PAUSE);
                PAUSE * attempts.unsigned_abs() < HOOK_TIMEOUT
            }))?;
        }
        Ok(connection)
    }

    fn prepare(self, connection: &Connection, file: &Path) -> Result<()> {
        let mut _lock = None;
        if self.write_ahead {
            // SQLite does not wait for a rival when it changes the journal mode.
            _lock = Some(Lock::wait(&file.with_extension("lock"), WRITER_TIMEOUT)?);
            connection.pragma_update(None, "journal_mode", "WAL")?;
            connection.execute_batch(
                "PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 4000000",
            )?;
        } else {
            connection.execute_batch("PRAGMA synchronous = OFF; PRAGMA cache_spill = OFF")?;
        }
        let version =
            || connection.query_row("PRAGMA user_version", (), |row| row.get::<_, u32>(0));
        match version()? {
            VERSION => {}
            0 => {
                let transaction =
                    Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
                if version()? == 0 {
                    transaction.execute_batch(&format!(
                        "{} PRAGMA user_version = {VERSION}",
                        self.tables
                    ))?;
                }
                transaction.commit()?;
            }
            newer => bail!(
                "{} has format {newer}, from a newer Kibitzer; upgrade this one",
                file.display()
            ),
        }
        Ok(())
    }
}

/// Whether the file's content is at fault, and not a lock, the disk or permissions.
pub fn is_damage(error: &anyhow::Error) -> bool {
    let shows_damage = |error: &rusqlite::Error| match error {
        // `Unknown` is SQLite's plain error: a missing table or column, or an unreadable record.
        rusqlite::Error::SqliteFailure(error, _) | rusqlite::Error::SqlInputError { error, .. } => {
            matches!(
                error.code,
                ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown
            )
        }
        _ => true,
    };
    error
        .chain()
        .filter_map(|cause| cause.downcast_ref())
        .any(shows_damage)
}

/// Stops SQLite from filling pools of memory for each connection. A hook would touch those pages
/// and never use them, and page faults are most of its time. This must come before any other use of
/// SQLite.
pub fn expect_few_queries() {
    use rusqlite::ffi::{SQLITE_CONFIG_LOOKASIDE, SQLITE_CONFIG_PAGECACHE, sqlite3_config};

    #[expect(
        unsafe_code,
        reason = "the arguments are those that SQLite documents, and no other thread uses it yet"
    )]
    unsafe {
        sqlite3_config(SQLITE_CONFIG_LOOKASIDE, 0i32, 0i32);
        sqlite3_config(
            SQLITE_CONFIG_PAGECACHE,
            std::ptr::null_mut::<std::ffi::c_void>(),
            0i32,
            0i32,
        );
    }
}

/// A column that holds JSON.
pub fn json<T: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<T> {
    let value = row.get_ref(column)?;
    let parsed = serde_json::from_slice(value.as_bytes().unwrap_or_default());
    parsed.map_err(|error| {
        rusqlite::Error::FromSqlConversionFailure(column, value.data_type(), error.into())
    })
}
