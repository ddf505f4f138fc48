//! What went wrong where nobody could be told: in hooks and in the background. `status` and
//! `doctor` read it.

use std::fs;
use std::path::PathBuf;

use kibitzer_core::{Millis, Redacted};
use serde::{Deserialize, Serialize};

use crate::clock::{ago, now};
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

/// The latest of several faults that are alike.
#[derive(Debug, Serialize)]
pub struct CountedFault {
    #[serde(flatten)]
    pub last: Fault,
    pub times: usize,
}

impl CountedFault {
    /// Such as "judge (3 times, last 5 min ago)".
    pub fn heading(&self) -> String {
        let times = if self.times > 1 {
            format!("{} times, last ", self.times)
        } else {
            String::new()
        };
        format!("{} ({times}{})", self.last.during, ago(self.last.at))
    }
}

fn logs(dirs: &Dirs) -> [PathBuf; 2] {
    ["faults.old.jsonl", "faults.jsonl"].map(|name| dirs.state.join(name))
}

/// Never fails: on a full disk there is nowhere to say so, and `doctor` looks for that itself.
pub fn record(dirs: &Dirs, during: &str, cause: &str) {
    let [_, current] = logs(dirs);
    let fault = Fault {
        at: now(),
        during: Redacted::new(during).cut(40).into(),
        cause: Redacted::new(cause).cut(600),
    };
    let _ = files::append_to_log(&current, &serde_json::json!(fault).to_string(), MAX_BYTES);
}

/// The value, or `None` with the error recorded.
pub fn or_record<T>(dirs: &Dirs, during: &str, result: anyhow::Result<T>) -> Option<T> {
    result
        .map_err(|error| record(dirs, during, &format!("{error:#}")))
        .ok()
}

/// Oldest first.
pub fn since(dirs: &Dirs, start: Millis) -> Vec<Fault> {
    let text = logs(dirs)
        .map(|log| String::from_utf8_lossy(&fs::read(log).unwrap_or_default()).into_owned())
        .concat();
    text.lines()
        .filter_map(|line| serde_json::from_str::<Fault>(line).ok())
        .filter(|fault| fault.at >= start)
        .collect()
}

/// Takes faults oldest first, and gives each kind once, latest first.
pub fn tally(faults: Vec<Fault>) -> Vec<CountedFault> {
    let mut counted: Vec<CountedFault> = Vec::new();
    for fault in faults.into_iter().rev() {
        match counted
            .iter_mut()
            .find(|known| known.last.during == fault.during && known.last.cause == fault.cause)
        {
            Some(known) => known.times += 1,
            None => counted.push(CountedFault {
                last: fault,
                times: 1,
            }),
        }
    }
    counted
}
