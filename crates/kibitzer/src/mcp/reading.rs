//! `memory_search` and `memory_read`.

use anyhow::{Result, ensure};
use kibitzer_base::now;
use kibitzer_core::text::printable;
use kibitzer_core::{Redacted, Silence, cut, one_line};
use kibitzer_notes::{Catalog, Entry, Note, Searcher};
use serde_json::json;

use super::arguments::Arguments;
use super::target;
use super::target::Target;
use crate::app::App;

const USUAL_HITS: usize = 8;
const MAX_HITS: usize = 30;
/// How far down the ranking to look for notes that are unarmed.
const UNARMED_DEPTH: usize = 200;
const SHOWN_CHARS: usize = 200;
const PAGE_CHARS: usize = 8000;

pub fn search(app: &App, arguments: &Arguments) -> Result<String> {
    let limit = arguments
        .count("limit")?
        .filter(|limit| *limit > 0)
        .unwrap_or(USUAL_HITS)
        .min(MAX_HITS);
    let unarmed = arguments.flag("unarmed")? == Some(true);
    if unarmed {
        kibitzer_notes::instructions::find::search(app.library())?;
    }
    let catalog = Catalog::recent(app.library())?;
    if unarmed && arguments.text("query")?.is_none() {
        return list_unarmed(&catalog, limit);
    }
    let query = arguments.required("query")?;
    let mut searcher = Searcher::open(app.library())?;
    searcher.prepare_quickly(app.library(), &catalog)?;
    if searcher.unembedded > 0 {
        crate::jobs::Job::chores(app).start(app)?;
    }
    let found = searcher.search(
        &catalog,
        &cut(&query, 2000),
        if unarmed { UNARMED_DEPTH } else { limit },
    )?;
    let wanted = found
        .iter()
        .filter(|hit| !unarmed || can_be_armed(&hit.entry))
        .take(limit);
    let hits: Vec<String> = wanted
        .map(|hit| format!("{}\n  {}", heading(&hit.entry), shown(&hit.excerpt)))
        .collect();
    Ok(if hits.is_empty() {
        "No note matches.".into()
    } else {
        hits.join("\n")
    })
}

fn can_be_armed(entry: &Entry) -> bool {
    entry.needs_arming(now()) && !entry.read_only
}

fn list_unarmed(catalog: &Catalog, limit: usize) -> Result<String> {
    let mut entries = catalog.entries()?;
    entries.retain(can_be_armed);
    if entries.is_empty() {
        return Ok("No note is left to arm.".into());
    }
    let listed: Vec<String> = entries.iter().take(limit).map(heading).collect();
    Ok(format!(
        "Unarmed notes ({} of {}). Read each, then give it a hint and triggers with memory_edit, or an empty list of \
         triggers if it is only background.\n{}",
        listed.len(),
        entries.len(),
        listed.join("\n")
    ))
}

fn shown(text: &str) -> String {
    cut(&one_line(text), SHOWN_CHARS)
}

fn heading(entry: &Entry) -> String {
    let state = entry
        .card
        .silence(now())
        .map(|Silence { reason, .. }| format!(" ({reason})"))
        .unwrap_or_default();
    format!("- {}{state}: {}", entry.card.id, shown(&entry.description))
}

pub fn read(app: &App, arguments: &Arguments) -> Result<String> {
    let text = match target::find(app, arguments)? {
        Target::Own { text, .. } => text,
        Target::Foreign(entry) => {
            let (text, card) = (entry.text()?, &entry.card);
            if entry.kind == kibitzer_notes::Kind::Instructions {
                let rules: Vec<_> = entry
                    .rules
                    .iter()
                    .map(
                        |it| json!({"name": it.name(), "quote": it.quote, "triggers": it.triggers}),
                    )
                    .collect();
                format!(
                    "[An instruction file. {}\n\n{}\nIts rules so far: {}]\n\n{text}",
                    super::instructions::HOW,
                    kibitzer_core::trigger::guide(),
                    json!(rules)
                )
            } else if card.triggers.is_empty() || !Note::parse(&text).triggers.is_empty() {
                text
            } else {
                let arming =
                    json!({"hint": card.hint, "hold": card.hold, "triggers": card.triggers});
                format!("{text}\n[Armed outside the file with {arming}]")
            }
        }
    };
    // A secret that lay across two pages would not be known on either.
    let text = Redacted::new(&printable(&text));
    let offset = arguments.count("offset")?.unwrap_or_default();
    let length = text.as_str().chars().count();
    ensure!(
        offset < length.max(1),
        "the note has only {length} characters; give a smaller `offset`"
    );
    let (page, end): (String, _) = (
        text.as_str()
            .chars()
            .skip(offset)
            .take(PAGE_CHARS)
            .collect(),
        offset + PAGE_CHARS,
    );
    Ok(if end < length {
        format!(
            "{page}\n[{} more characters; go on with offset={end}]",
            length - end
        )
    } else {
        page
    })
}
