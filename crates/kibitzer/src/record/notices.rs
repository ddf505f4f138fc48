//! Lines about what background work has changed, for whichever of the project's sessions is watched
//! next.

use anyhow::Result;
use kibitzer_base::{DAY, JsonFile, now};
use kibitzer_core::{Aside, Carrier, Input, Millis};
use kibitzer_hosts::Report;
use serde::{Deserialize, Serialize};

use super::journal::Journal;
use crate::app::App;

const KIND: &str = "learned";
/// More changes than this are told of in one line.
const AT_ONCE: usize = 3;
/// Sessions that nobody watches go on showing a notice for this long.
const AGE: Millis = DAY;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Notice {
    /// The note or rule that it is about.
    id: String,
    line: String,
    at: Millis,
}

fn file(app: &App) -> JsonFile<Vec<Notice>> {
    JsonFile::disposable(app.project.state.join("learned-notices.json"))
}

pub fn add(app: &App, id: &str, line: String) -> Result<()> {
    file(app).update(|notices| {
        notices.retain(|notice| notice.id != id && now() - notice.at < AGE);
        notices.push(Notice {
            id: id.into(),
            line,
            at: now(),
        });
    })
}

/// Queues the notices that wait. They go on waiting until someone is known to have watched.
pub fn tell(app: &App, report: &Report, journal: &Journal) -> Result<()> {
    if report.subagent.is_some() || report.carrier == Carrier::Nothing {
        return Ok(());
    }
    let waiting = file(app).load()?;
    let mut due = waiting.clone();
    due.retain(|notice| report.interactive || now() - notice.at < AGE);
    if due.len() > AT_ONCE {
        let count = due.len();
        due.drain(..count - 1);
        due[0].line = format!(
            "Kibitzer learned or revised {count} rules. `kibitzer note history` and `kibitzer audit` show them, and `kibitzer note rm PATH` undoes a note."
        );
    }
    for Notice { id, line, at } in due {
        journal.handle(Input::SayOnce(
            &format!("{KIND} {id} {at}"),
            Aside::line(KIND, line),
        ))?;
    }
    if report.interactive && !waiting.is_empty() {
        file(app).update(|notices| notices.retain(|notice| !waiting.contains(notice)))?;
    }
    Ok(())
}
