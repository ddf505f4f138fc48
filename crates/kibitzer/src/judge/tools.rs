//! The judge's five tools. None can write, and `nudge` only asks the session to admit a hint.

use anyhow::Result;
use kibitzer_core::chat::{ToolCall, ToolSpec};
use kibitzer_core::judge::{Wake, show_event};
use kibitzer_core::session::Proposal;
use kibitzer_core::{Input, Redacted, cut, one_line};
use serde_json::{Value, json};

use super::workspace::{READ_CHARS, Workspace};
use super::{Judge, JudgedSession, OUTSIDE};

const MAX_ENTRIES: usize = 30;
const MAX_HITS: usize = 8;

/// What the model is told: a result, or why there is none.
pub(super) type Told = Result<String, String>;

pub(super) fn specs() -> Vec<ToolSpec> {
    let spec = |name: &str, description: &str, properties: Value, required: &[&str]| ToolSpec {
        name: name.into(),
        description: description.into(),
        parameters: json!({"type": "object", "properties": properties, "required": required}),
    };
    let text = |about: &str| json!({"type": "string", "description": about});
    let number = |about: &str| json!({"type": "integer", "description": about});
    vec![
        spec(
            "read",
            "Read a file of the project, up to 6000 characters at a time.",
            json!({"path": text("Relative to the project"), "offset": number("First line, from 1"), "limit": number("Lines")}),
            &["path"],
        ),
        spec(
            "grep",
            "Find up to 40 lines in the project's files.",
            json!({"pattern": text("A regular expression"), "path": text("A file or folder"), "glob": text("Such as *.py")}),
            &["pattern"],
        ),
        spec(
            "session_entries",
            "Show up to 30 events of the session.",
            json!({"since": number("Start after this cursor")}),
            &["since"],
        ),
        spec(
            "memory",
            "Search the notes, or read one whole.",
            json!({"operation": {"type": "string", "enum": ["search", "read"]}, "query": text("For search"), "path": text("For read")}),
            &["operation"],
        ),
        spec(
            "nudge",
            "Tell the agent what a note records. The path must be a candidate's, or one that your search found.",
            json!({"path": text("The note"), "hint": text("One sentence of at most 200 characters that reports and never directs")}),
            &["path", "hint"],
        ),
    ]
}

impl Judge<'_> {
    pub(super) fn call_tool(
        &mut self,
        judged: &mut dyn JudgedSession,
        wake: &mut Wake,
        call: &ToolCall,
    ) -> Result<Told> {
        let text = |name: &str| call.args[name].as_str().filter(|text| !text.is_empty());
        let number = |name: &str| {
            call.args[name]
                .as_u64()
                .or_else(|| text(name)?.parse().ok())
        };
        let workspace = Workspace::new(&self.app.project.workspace);
        Ok(match (call.name.as_str(), text("operation"), text("path")) {
            ("read", _, Some(path)) => workspace.read(path, number("offset"), number("limit")),
            ("grep", _, path) if let Some(pattern) = text("pattern") => workspace.grep(pattern, path, text("glob")),
            ("session_entries", ..) => Ok(self.entries(judged, number("since").unwrap_or_default())?),
            ("memory", Some("search"), _) if let Some(query) = text("query") => Ok(self.search(judged, query)?),
            ("memory", Some("read"), Some(path)) => self.read_note(wake, path),
            ("nudge", _, Some(path)) => self.nudge(judged, wake, path, text("hint").unwrap_or_default())?,
            ("memory", ..) => Err("give `operation` as search with a `query`, or as read with a `path`".into()),
            ("read" | "nudge", ..) => Err("`path` is missing".into()),
            ("grep", ..) => Err("`pattern` is missing".into()),
            _ => Err("there is no such tool; the tools are read, grep, session_entries, memory and nudge".into()),
        })
    }

    fn entries(&self, judged: &dyn JudgedSession, since: u64) -> Result<String> {
        let events =
            judged.events_after(since.min(self.memory.resident.cursor()), 4 * MAX_ENTRIES)?;
        let limits = self.limits();
        let shown: Vec<String> = events
            .iter()
            .filter(|each| !each.about_memory)
            .take(MAX_ENTRIES)
            .map(|each| show_event(each, &limits))
            .collect();
        Ok(if shown.is_empty() {
            "There are no events after that cursor.".into()
        } else {
            shown.join("\n")
        })
    }

    fn search(&mut self, judged: &dyn JudgedSession, query: &str) -> Result<String> {
        let (session, now) = (judged.session()?, judged.now());
        let mut hits = self.searcher.search(self.catalog, query, 4 * MAX_HITS)?;
        hits.retain(|hit| self.may_speak(&hit.entry.card.id, &session, now));
        let lines = hits.iter().take(MAX_HITS).map(|hit| {
            let path = self
                .memory
                .resident
                .introduce(&hit.entry.card.id, &hit.entry.card.path);
            format!(
                "{path}: {}\n  {}",
                hit.entry.description,
                cut(&one_line(&hit.excerpt), 400)
            )
        });
        let lines: Vec<String> = lines.collect();
        Ok(if lines.is_empty() {
            "No note matches.".into()
        } else {
            lines.join("\n")
        })
    }

    /// Reading a note does not make it one that may be nudged.
    fn read_note(&self, wake: &Wake, path: &str) -> Told {
        let id = self.memory.resident.known(path).unwrap_or(path);
        let text = match wake
            .offers
            .iter()
            .find(|offer| offer.id == id && id.starts_with(OUTSIDE))
        {
            Some(offer) => Some(offer.text.to_string()),
            None => self
                .catalog
                .entry(id)
                .ok()
                .flatten()
                .filter(|entry| !entry.card.untrusted)
                .and_then(|entry| entry.text().ok()),
        };
        text.map(|text| Redacted::new(&text).cut(READ_CHARS).into())
            .ok_or_else(|| "there is no such note".into())
    }

    fn nudge(
        &mut self,
        judged: &mut dyn JudgedSession,
        wake: &mut Wake,
        path: &str,
        hint: &str,
    ) -> Result<Told> {
        let Some(card) = self
            .memory
            .resident
            .known(path)
            .and_then(|id| self.card(id))
        else {
            return Ok(Err(
                "rejected: that path was not offered to you, nor found by your search".into(),
            ));
        };
        if !wake.may_try(&card.id) {
            return Ok(Err(
                "rejected: this note has been rejected twice; end the turn".into(),
            ));
        }
        let (now, cursor) = (judged.now(), self.memory.resident.cursor());
        let proposal = Proposal {
            now,
            policy: self.policy,
            card: &card,
            hint,
            cursor,
            accepted: wake.accepted.len(),
        };
        if let Some(rejection) = judged
            .handle(Input::Hint(proposal))?
            .decisions()
            .find(|decision| !decision.outcome.spoke())
        {
            wake.reject(&card.id);
            return Ok(Err(format!("rejected: {}", rejection.reason)));
        }
        self.memory.resident.accept(wake, now, &card.id, path);
        self.memory.accepted.push(card.id);
        Ok(Ok("Accepted.".into()))
    }
}
