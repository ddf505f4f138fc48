//! Memories for the judge to weigh, later in a session.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use kibitzer_base::Backend;
use kibitzer_core::{Event, Redacted};
use kibitzer_search::terms;

use super::api::{Api, Recollection, query_from};
use super::opening;
use crate::app::App;
use crate::record::journal::Journal;
use crate::record::sessions;

const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_MEMORIES: usize = 4;
/// How far back to look for the agent's own use of the tools.
const EVENTS: usize = 2000;

/// Something that the server remembers, offered to the judge like a note.
#[derive(Debug, Clone, PartialEq)]
pub struct Memory {
    pub path: String,
    pub text: Redacted,
}

/// What bears on `query` and is new to the session, best first. Empty under any other backend.
pub fn memories(app: &App, journal: &Journal, query: &str) -> Result<Vec<Memory>> {
    let is_on = app.config.backend() == Backend::Hindsight && app.config.auto_recall;
    let Some(query) = query_from(query).filter(|_| is_on) else {
        return Ok(Vec::new());
    };
    let Some(given) = opening::given_before(journal, &query)? else {
        return Ok(Vec::new());
    };
    let found = Api::new(app)?.recall(query.as_str(), TIMEOUT)?;
    let is_known = known_to(journal, given)?;
    let asked = terms(query.as_str()).into_iter().collect();
    let fresh = found
        .into_iter()
        .filter(|memory| !is_known(memory) && shows_evidence(&asked, memory));
    Ok(fresh
        .take(MAX_MEMORIES)
        .map(|Recollection { path, text, .. }| Memory { path, text })
        .collect())
}

/// Tells whether the session was given a memory, or is where it came from.
fn known_to(journal: &Journal, given: Vec<String>) -> Result<impl Fn(&Recollection) -> bool> {
    let own = journal
        .about()?
        .map(|about| sessions::name(about.host, &about.session, None));
    // The tools' results name each fact that was retained and each memory that was recalled.
    let about_memory = journal
        .latest_events(EVENTS)?
        .into_iter()
        .filter(|stored| stored.recorded.about_memory);
    let results = about_memory
        .map(|stored| stored.recorded.event)
        .filter(|event| matches!(event, Event::ToolResult { .. }));
    let named: String = results.map(|event| event.text()).collect();
    Ok(move |memory: &Recollection| {
        let is_own =
            |source: &str| Some(source) == own.as_deref() || named.contains(&format!("[{source}]"));
        given.contains(&memory.path) || named.contains(&memory.path) || memory.is_only_from(is_own)
    })
}

/// The server returns its nearest memories however far they are, and its similarity scores depend
/// on its embedding model. So it takes the reranker's verdict, or words in common: two, and up to
/// four between long texts.
fn shows_evidence(asked: &HashSet<String>, memory: &Recollection) -> bool {
    let held: HashSet<String> = terms(memory.text.as_str()).into_iter().collect();
    let needed = (asked.len().min(held.len()) / 5).clamp(2, 4);
    memory.relevance.is_some_and(|score| score >= 0.5)
        || asked.intersection(&held).count() >= needed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_word_in_common_is_no_evidence() {
        let shows = |query, text, relevance| {
            let memory = Recollection {
                path: String::new(),
                text: Redacted::new(text),
                date: None,
                sources: Vec::new(),
                relevance,
            };
            shows_evidence(&terms(query).into_iter().collect(), &memory)
        };
        assert!(shows(
            "deploy to staging now",
            "Staging deploys need a migration first.",
            None
        ));
        assert!(shows("部署数据库", "数据库要先迁移", None));
        assert!(shows(
            "ship it",
            "Deploys need a migration first.",
            Some(0.9)
        ));
        assert!(!shows(
            "see if the button can be blue",
            "See the runbook if the cache is cold.",
            Some(0.1)
        ));
    }
}
