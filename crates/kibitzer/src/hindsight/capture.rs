//! Copies a session's prompts and replies to its spool, at the edges of each turn.

use anyhow::Result;
use kibitzer_base::faults;
use kibitzer_core::{Cursor, Event, Signal};
use kibitzer_hosts::{Host, Report};
use serde::{Deserialize, Serialize};

use super::spool::{Entry, Speaker, Speech, Spool};
use crate::app::App;
use crate::record::journal::Journal;
use crate::record::sessions;

const STATE: &str = "hindsight-capture";
/// Events are read in batches, since one turn can hold thousands of tool results.
const BATCH: usize = 256;

/// Present while the backend is on: every event after `copied` happened under it.
#[derive(Debug, Serialize, Deserialize)]
struct Capture {
    spool: Spool,
    copied: Cursor,
    /// User turns since the last time that a retain was due.
    turns: u64,
}

fn current(journal: &Journal) -> Result<Option<Capture>> {
    Ok(journal.get::<Option<Capture>>(STATE)?.flatten())
}

/// Call before a prompt is stored.
pub fn start(app: &App, session: &str, journal: &Journal) -> Result<()> {
    let spool = Spool::new(app, session);
    if current(journal)?.is_some_and(|capture| capture.spool == spool) {
        return Ok(());
    }
    journal.transaction(|| {
        journal.put(
            STATE,
            &Capture {
                spool,
                copied: journal.session()?.cursor(),
                turns: 0,
            },
        )
    })
}

pub fn stop(journal: &Journal) -> Result<()> {
    if current(journal)?.is_some() {
        journal.put(STATE, &None::<Capture>)
    } else {
        Ok(())
    }
}

/// Returns whether something has become due.
pub fn copy(app: &App, session: &str, edges: Edges, journal: &Journal) -> Result<bool> {
    if let Some(is_due) = catch_up(journal, app.config.retain_every, edges)? {
        return Ok(is_due);
    }
    let spool = Spool::new(app, session);
    let is_due = edges.end && spool.exists();
    if is_due {
        spool.append(&[Entry::Due]).map(|()| true)
    } else {
        Ok(false)
    }
}

/// Makes due all that the project's other sessions hold. Their hosts may have been killed.
pub(super) fn finish_others(app: &App, session: &str) -> Result<()> {
    for spool in Spool::unsent(app)
        .iter()
        .filter(|spool| spool.name != session)
    {
        let file = sessions::file(&app.dirs, &spool.name);
        if file.exists() {
            let copied = Journal::open(&file)
                .and_then(|journal| catch_up(&journal, u64::MAX, Edges::default()));
            faults::or_record(&app.dirs, "hindsight", copied);
        }
        if !spool.is_due() {
            spool.append(&[Entry::Due])?;
        }
    }
    Ok(())
}

/// Whether something has become due, or `None` if the session is not being captured.
fn catch_up(journal: &Journal, every: u64, edges: Edges) -> Result<Option<bool>> {
    journal.transaction(|| {
        let Some(mut capture) = current(journal)? else {
            return Ok(None);
        };
        let mut entries = Vec::new();
        for speech in speeches_after(journal, &mut capture.copied)? {
            if speech.by == Speaker::User {
                // An interrupted turn has no answer, and is over when the next one starts.
                if capture.turns >= every {
                    entries.push(Entry::Due);
                    capture.turns = 0;
                }
                capture.turns += 1;
            }
            entries.push(Entry::Said(speech));
        }
        if edges.end || (edges.answer && capture.turns >= every) {
            entries.push(Entry::Due);
            capture.turns = 0;
        }
        if !entries.is_empty() {
            capture.spool.append(&entries)?;
            journal.put(STATE, &capture)?;
        }
        Ok(Some(entries.contains(&Entry::Due)))
    })
}

/// Moves `cursor` to the last event. The journal's text is redacted already, and holds no injected
/// block.
fn speeches_after(journal: &Journal, cursor: &mut Cursor) -> Result<Vec<Speech>> {
    let mut speeches = Vec::new();
    loop {
        let batch = journal.events_after(*cursor, BATCH)?;
        let Some(last) = batch.last() else {
            return Ok(speeches);
        };
        *cursor = last.recorded.cursor;
        speeches.extend(
            batch
                .into_iter()
                .filter_map(|stored| match stored.recorded.event {
                    Event::Prompt { text } => Some(Speech {
                        at: stored.at,
                        by: Speaker::User,
                        text,
                    }),
                    Event::Assistant { text } => Some(Speech {
                        at: stored.at,
                        by: Speaker::Assistant,
                        text,
                    }),
                    _ => None,
                }),
        );
    }
}

/// The edges of a session and of its turns. Nothing else concerns a backend, and neither does a
/// subagent.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Edges {
    pub start: bool,
    pub prompt: bool,
    pub answer: bool,
    pub end: bool,
}

impl Edges {
    pub fn of(host: Host, report: &Report) -> Option<Self> {
        let mut edges = Self::default();
        for signal in report.signals.iter().filter(|_| report.subagent.is_none()) {
            match signal {
                Signal::Started { .. } => edges.start = true,
                Signal::Event(Event::Prompt { .. }) => edges.prompt = true,
                // Where no end is reported, any answer may be the last.
                Signal::Answered if !host.spec().reports_end => edges.end = true,
                Signal::Answered => edges.answer = true,
                Signal::Ended => edges.end = true,
                _ => {}
            }
        }
        (edges != Self::default()).then_some(edges)
    }
}
