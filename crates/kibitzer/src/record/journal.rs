//! One session's database: its state, its events and the marks between them. Each session has a
//! file of its own, so that sessions never wait for each other and a damaged file costs only one.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use kibitzer_base::{Schema, database, now};
use kibitzer_core::trigger::UNLESS_WINDOW;
use kibitzer_core::{Cursor, Effects, Event, Input, Mark, Millis, Recorded, Session, Signal};
use kibitzer_hosts::Host;
use rusqlite::{Connection, OptionalExtension, Params, Transaction, TransactionBehavior};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const TABLES: &str = "
    CREATE TABLE state(name TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;
    CREATE TABLE events(cursor INTEGER PRIMARY KEY, at INTEGER, micros INTEGER, about_memory INTEGER, event TEXT);
    CREATE TABLE marks(at INTEGER, cursor INTEGER, mark TEXT);";
pub const SCHEMA: Schema = Schema {
    tables: TABLES,
    write_ahead: false,
};
const SESSION: &str = "session";
const ABOUT: &str = "about";
/// Once no `unless` can see a tool's text, this many characters of it are kept.
const OLD_TOOL_CHARS: usize = 2000;
/// A session keeps this many of its latest events, and as many marks.
const MAX_ROWS: u64 = 50_000;

/// Whose session it is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct About {
    pub host: Host,
    /// The host's id for it.
    pub session: String,
    pub subagent: Option<String>,
    pub project: String,
    pub cwd: String,
    pub transcript: Option<String>,
    /// The main worktree of the project that it started in, if it started in one.
    #[serde(default)]
    pub root: Option<PathBuf>,
}

#[derive(Debug, Clone)]
pub struct StoredEvent {
    pub recorded: Recorded,
    pub at: Millis,
}

#[derive(Debug, Clone)]
pub struct StoredMark {
    pub at: Millis,
    pub cursor: Cursor,
    pub mark: Mark,
}

#[derive(Debug)]
pub struct Journal {
    connection: Connection,
    pub file: PathBuf,
    /// When the hook began. Each event is stored with the time since.
    pub started: Instant,
}

impl Journal {
    pub fn open(file: &Path) -> Result<Self> {
        let connection = SCHEMA
            .open(file)
            .with_context(|| format!("cannot open {}", file.display()))?;
        Ok(Self {
            connection,
            file: file.into(),
            started: Instant::now(),
        })
    }

    /// All that `work` writes to the journal commits together, or none of it.
    pub fn transaction<R>(&self, work: impl FnOnce() -> Result<R>) -> Result<R> {
        if !self.connection.is_autocommit() {
            return work();
        }
        let attempt = || -> Result<R> {
            let transaction =
                Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)?;
            let result = work()?;
            transaction.commit()?;
            Ok(result)
        };
        attempt().with_context(|| format!("cannot update {}", self.file.display()))
    }

    /// Lets the session handle an input, and stores it with the events and marks that came of that.
    pub fn handle(&self, input: Input) -> Result<Effects> {
        self.transaction(|| {
            let before = self.session()?;
            let mut session = before.clone();
            let effects = session.handle(input);
            if session != before {
                self.put(SESSION, &session)?;
            }
            for recorded in &effects.events {
                self.add_event(&recorded.redacted())?;
            }
            for (cursor, mark) in &effects.marks {
                self.add_mark(*cursor, mark)?;
            }
            Ok(effects)
        })
    }

    pub fn session(&self) -> Result<Session> {
        Ok(self.get(SESSION)?.unwrap_or_default())
    }

    pub fn about(&self) -> Result<Option<About>> {
        self.get(ABOUT)
    }

    pub fn set_about(&self, about: &About) -> Result<()> {
        self.put(ABOUT, about)
    }

    /// State that the judge or a backend keeps for this session, under a name of its own.
    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let mut query = self
            .connection
            .prepare_cached("SELECT value FROM state WHERE name = ?")?;
        Ok(query
            .query_row([name], |row| database::json(row, 0))
            .optional()?)
    }

    pub fn put(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let mut insert = self
            .connection
            .prepare_cached("INSERT OR REPLACE INTO state VALUES(?, ?)")?;
        Ok(insert
            .execute((name, serde_json::to_string(value)?))
            .map(drop)?)
    }

    fn add_event(&self, recorded: &Recorded) -> Result<()> {
        let micros = self.started.elapsed().as_micros() as u64;
        let row = (
            recorded.cursor,
            now(),
            micros,
            recorded.about_memory,
            serde_json::to_string(&recorded.event)?,
        );
        self.connection
            .prepare_cached("INSERT OR REPLACE INTO events VALUES(?, ?, ?, ?, ?)")?
            .execute(row)?;
        if recorded.cursor.is_multiple_of(16) {
            self.trim(recorded.cursor)?;
        }
        Ok(())
    }

    /// Keeps the file's size in bounds. Doing so at every 16th event spares the hooks between.
    fn trim(&self, cursor: Cursor) -> Result<()> {
        let last = cursor.saturating_sub(UNLESS_WINDOW + 1);
        let condition = "WHERE cursor > ?1 - 16 AND cursor <= ?1 AND octet_length(event) > 2 * ?2";
        for old in self.select(condition, (last, OLD_TOOL_CHARS))? {
            if matches!(
                old.recorded.event,
                Event::ToolCall { .. } | Event::ToolResult { .. }
            ) {
                let short = old
                    .recorded
                    .event
                    .map(|text| kibitzer_core::cut(text, OLD_TOOL_CHARS));
                let row = (serde_json::to_string(&short)?, old.recorded.cursor);
                self.connection
                    .prepare_cached("UPDATE events SET event = ? WHERE cursor = ?")?
                    .execute(row)?;
            }
        }
        if cursor > MAX_ROWS {
            self.connection
                .execute("DELETE FROM events WHERE cursor <= ?", [cursor - MAX_ROWS])?;
            self.connection.execute(
                "DELETE FROM marks WHERE rowid <= (SELECT max(rowid) FROM marks) - ?",
                [MAX_ROWS],
            )?;
        }
        Ok(())
    }

    /// Returns whether there were any.
    pub(super) fn forget_events(&self) -> Result<bool> {
        if self.latest_events(1)?.is_empty() {
            return Ok(false);
        }
        self.handle(Input::Forget)?;
        self.connection.execute(
            "DELETE FROM state WHERE name NOT IN (?, ?)",
            [SESSION, ABOUT],
        )?;
        self.connection
            .execute_batch("DELETE FROM marks; DELETE FROM events; VACUUM")?;
        Ok(true)
    }

    pub fn add_mark(&self, cursor: Cursor, mark: &Mark) -> Result<()> {
        let row = (now(), cursor, serde_json::to_string(mark)?);
        Ok(self
            .connection
            .prepare_cached("INSERT INTO marks VALUES(?, ?, ?)")?
            .execute(row)
            .map(drop)?)
    }

    /// The first `limit` events after `cursor`.
    pub fn events_after(&self, cursor: Cursor, limit: usize) -> Result<Vec<StoredEvent>> {
        self.select(
            "WHERE cursor > ? ORDER BY cursor LIMIT ?",
            (cursor, i64::try_from(limit).unwrap_or(-1)),
        )
    }

    /// The same without their times.
    pub fn recorded_after(&self, cursor: Cursor, limit: usize) -> Result<Vec<Recorded>> {
        Ok(self
            .events_after(cursor, limit)?
            .into_iter()
            .map(|stored| stored.recorded)
            .collect())
    }

    /// Latest first.
    pub fn latest_events(&self, limit: usize) -> Result<Vec<StoredEvent>> {
        self.select("ORDER BY cursor DESC LIMIT ?", [limit])
    }

    /// When each of the latest events came and how many microseconds its hook took, latest first.
    pub fn timings(&self, limit: usize) -> Result<Vec<(Millis, u64)>> {
        let sql = "SELECT at, micros FROM events ORDER BY cursor DESC LIMIT ?";
        let mut query = self.connection.prepare(sql)?;
        let rows = query.query_map([limit], |row| Ok((row.get(0)?, row.get(1)?)))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    fn select(&self, condition: &str, params: impl Params) -> Result<Vec<StoredEvent>> {
        let sql = format!("SELECT cursor, at, about_memory, event FROM events {condition}");
        let mut query = self.connection.prepare_cached(&sql)?;
        let rows = query.query_map(params, |row| {
            // A kind of event that only a later release knows is passed over.
            let Ok(event) = database::json(row, 3) else {
                return Ok(None);
            };
            let recorded = Recorded {
                cursor: row.get(0)?,
                about_memory: row.get(2)?,
                event,
            };
            Ok(Some(StoredEvent {
                recorded,
                at: row.get(1)?,
            }))
        })?;
        Ok(rows
            .filter_map(Result::transpose)
            .collect::<Result<_, _>>()?)
    }

    /// The session as a transcript would tell it.
    pub fn signals(&self) -> Result<Vec<Signal>> {
        let signal = |stored: StoredMark| {
            Some((
                stored.cursor,
                match stored.mark {
                    Mark::Compacted => Signal::Compacted,
                    Mark::Answered => Signal::Answered,
                    Mark::At(site) => Signal::At(site),
                    _ => return None,
                },
            ))
        };
        let events = self.recorded_after(0, usize::MAX)?.into_iter();
        let events = events.map(|it| (it.cursor, Signal::Event(it.event.map(str::to_owned))));
        let mut all: Vec<(Cursor, Signal)> = events
            .chain(self.marks()?.into_iter().filter_map(signal))
            .collect();
        all.sort_by_key(|(cursor, _)| *cursor);
        Ok(all.into_iter().map(|(_, signal)| signal).collect())
    }

    /// In the order in which they were made.
    pub fn marks(&self) -> Result<Vec<StoredMark>> {
        let mut query = self
            .connection
            .prepare("SELECT at, cursor, mark FROM marks ORDER BY rowid")?;
        let rows = query.query_map((), |row| {
            let Ok(mark) = database::json(row, 2) else {
                return Ok(None);
            };
            Ok(Some(StoredMark {
                at: row.get(0)?,
                cursor: row.get(1)?,
                mark,
            }))
        })?;
        Ok(rows
            .filter_map(Result::transpose)
            .collect::<Result<_, _>>()?)
    }
}
