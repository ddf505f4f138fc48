//! OpenCode's SQLite database, which is only ever opened for reading.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::io;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use kibitzer_base::files;
use rusqlite::{Connection, OpenFlags, Row};
use serde_json::{Value, json};

use crate::Host;
use crate::transcript::Saved;
use crate::transcript::find::Search;
use crate::transcript::format::not_a_transcript;

pub struct Session {
    pub id: String,
    pub directory: PathBuf,
    pub updated: SystemTime,
    revert: Option<Value>,
    /// Whether it is in OpenCode 2's tables.
    is_second: bool,
}

/// The project's sessions that no other session started.
pub fn find(search: &Search, data: &Path) -> Vec<Saved> {
    let mut found = Vec::new();
    for path in files::list_by_extension(data, "db") {
        for session in open(&path)
            .and_then(|database| list(&database))
            .unwrap_or_default()
        {
            if search.contains(&session.directory) {
                found.push(Saved {
                    host: Host::OpenCode,
                    session: session.id,
                    path: path.clone(),
                    modified: session.updated,
                });
            }
        }
    }
    found
}

/// Writes the session `id`, or else the newest, as the lines that `transcript` reads.
pub fn export(path: &Path, id: Option<&str>, lines: &mut dyn Write) -> io::Result<()> {
    let mut database = open(path).map_err(unreadable)?;
    // One snapshot, since OpenCode may be writing.
    let snapshot = database.transaction().map_err(unreadable)?;
    let session = list(&snapshot)
        .map_err(unreadable)?
        .into_iter()
        .find(|each| id.is_none_or(|id| each.id == id));
    let Session {
        id,
        directory,
        revert,
        is_second,
        ..
    } = session.ok_or_else(|| not_a_transcript("it has no such session"))?;
    writeln!(
        lines,
        "{}",
        json!({ "info": { "id": id, "directory": directory, "revert": revert } })
    )?;
    if is_second {
        let query = "SELECT json_set(data, '$.id', id, '$.type', type) FROM session_message \
                     WHERE session_id = ? ORDER BY seq";
        let mut messages = snapshot.prepare(query).map_err(unreadable)?;
        return messages
            .query_map([id], |row| row.get::<_, String>(0))
            .map_err(unreadable)?
            .try_for_each(|line| writeln!(lines, "{}", line.map_err(unreadable)?));
    }

    let query = "SELECT json_set(data, '$.id', id), id FROM message WHERE session_id = ? ORDER BY time_created, id";
    let mut messages = snapshot.prepare(query).map_err(unreadable)?;
    let mut parts = snapshot
        .prepare("SELECT data FROM part WHERE message_id = ? ORDER BY id")
        .map_err(unreadable)?;
    let line = |message: &Row| {
        let parts = parts.query_map([message.get::<_, String>(1)?], |part| part.get(0))?;
        let parts = parts.collect::<rusqlite::Result<Vec<String>>>()?.join(",");
        Ok(format!(
            r#"{{"info":{},"parts":[{parts}]}}"#,
            message.get::<_, String>(0)?
        )
        .replace('\n', " "))
    };
    messages
        .query_map([id], line)
        .map_err(unreadable)?
        .try_for_each(|line| writeln!(lines, "{}", line.map_err(unreadable)?))
}

fn open(path: &Path) -> rusqlite::Result<Connection> {
    Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)
}

/// Newest first. OpenCode 2 copies version 1's sessions to tables of its own, and either version
/// may go on with one.
fn list(database: &Connection) -> rusqlite::Result<Vec<Session>> {
    let mut sessions = match (list_in(database, true), list_in(database, false)) {
        (Err(_), Err(error)) => return Err(error),
        (second, first) => [second, first]
            .into_iter()
            .flatten()
            .flatten()
            .collect::<Vec<_>>(),
    };
    sessions.sort_by_key(|session| Reverse(session.updated));
    let mut seen = HashSet::new();
    sessions.retain(|session| seen.insert(session.id.clone()));
    Ok(sessions)
}

fn list_in(database: &Connection, is_second: bool) -> rusqlite::Result<Vec<Session>> {
    let table = if is_second { "session_v2" } else { "session" };
    let query = &format!("SELECT * FROM {table} WHERE parent_id IS NULL");
    let session = |row: &Row| {
        let milliseconds = row
            .get::<_, i64>("time_updated")?
            .try_into()
            .unwrap_or_default();
        Ok(Session {
            is_second,
            id: row.get("id")?,
            directory: row.get::<_, String>("directory")?.into(),
            updated: SystemTime::UNIX_EPOCH + Duration::from_millis(milliseconds),
            revert: row
                .get::<_, String>("revert")
                .ok()
                .and_then(|json| serde_json::from_str(&json).ok()),
        })
    };
    database.prepare(query)?.query_map([], session)?.collect()
}

fn unreadable(error: rusqlite::Error) -> io::Error {
    not_a_transcript(&format!(
        "it cannot be read as OpenCode's database: {error}"
    ))
}
