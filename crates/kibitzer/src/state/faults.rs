//! What went wrong where nobody could be told: in hooks and in the background. `status` and `doctor` read it.

use std::fs;
use std::path::PathBuf;

use kibitzer_core::Millis;
use kibitzer_core::redact::Redacted;
use serde::{Deserialize, Serialize};

use crate::app::now;
use crate::dirs::Dirs;
use crate::files;

/// The log and one predecessor are kept, each of at most this size.
const MAX_BYTES: u64 = 128 * 1024;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    pub at: Millis,
    /// Such as `hook claude`, `judge` or `chores`.
    pub during: String,
    pub cause: Redacted,
}

fn logs(dirs: &Dirs) -> [PathBuf; 2] {
    ["faults.old.jsonl", "faults.jsonl"].map(|name| dirs.state.join(name))
}

/// Never fails: on a full disk there is nowhere to say so, and `doctor` looks for that itself.
pub fn record(dirs: &Dirs, during: &str, cause: &str) {
    let [_, current] = logs(dirs);
    let fault = Fault { at: now(), during: Redacted::new(during).cut(40).into(), cause: Redacted::new(cause).cut(600) };
    let _ = files::append_to_log(&current, &serde_json::json!(fault).to_string(), MAX_BYTES);
}

/// The value, or `None` with the error recorded.
pub fn noting<T>(dirs: &Dirs, during: &str, result: anyhow::Result<T>) -> Option<T> {
    result.map_err(|error| record(dirs, during, &format!("{error:#}"))).ok()
}

/// Oldest first.
pub fn since(dirs: &Dirs, start: Millis) -> Vec<Fault> {
    let text = logs(dirs).map(|log| String::from_utf8_lossy(&fs::read(log).unwrap_or_default()).into_owned()).concat();
    text.lines().filter_map(|line| serde_json::from_str::<Fault>(line).ok()).filter(|fault| fault.at >= start).collect()
}
