//! The audit trail: every message of a session's judge, as it was sent or received.

use std::path::PathBuf;

use kibitzer_base::{Dirs, files, now};
use serde_json::Value;

/// The trail and one predecessor are kept, each of at most this size.
const MAX_BYTES: u64 = 8 << 20;

/// Holds one folder per session.
pub fn folder(dirs: &Dirs) -> PathBuf {
    dirs.state.join("recall/sidecars")
}

/// `entry` must be an object whose text is redacted.
pub fn append(dirs: &Dirs, session: &str, entry: &Value) -> anyhow::Result<()> {
    let mut entry = entry.clone();
    entry["at"] = now().into();
    files::append_to_log(
        &folder(dirs).join(session).join("judge.jsonl"),
        &entry.to_string(),
        MAX_BYTES,
    )
}
