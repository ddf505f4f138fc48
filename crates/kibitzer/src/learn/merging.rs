//! The second stage: the model turns lessons into new notes. It can never rewrite one, only name it
//! as superseded.

use std::cmp::Reverse;
use std::collections::HashSet;

use anyhow::Result;
use kibitzer_base::date;
use kibitzer_core::{Redacted, cut, one_line};
use kibitzer_model::{Asker, JobError};
use kibitzer_notes::store::saving;
use kibitzer_notes::{Catalog, Entry, Inbox, Note, NotePath, Store};
use serde_json::{Value, json};

use super::learned;
use super::learned::FOLDER;
use super::ledger::{Draft, Kind, Ledger, Lesson, Speaker};
use crate::app::App;
use crate::arm::{may_arm, substance};

const INSTRUCTIONS: &str = include_str!("../../../../assets/prompts/learn-merge.md");
/// Both are halved after each failure, which finds the lesson that the model chokes on and fits a
/// small context.
const LESSONS_AT_ONCE: usize = 12;
const NOTES_SHOWN: usize = 48;
const EXCERPT_CHARS: usize = 500;
const DESCRIPTION_CHARS: usize = 200;
const BODY_CHARS: usize = 6000;
const NAME_CHARS: usize = 48;

/// The oldest lessons, which are merged next.
pub struct Batch {
    pub lessons: Vec<Lesson>,
    question: String,
}

impl Batch {
    pub fn next(app: &App, ledger: &Ledger) -> Result<Self> {
        let shrunk = |full: usize| (full >> ledger.merging.failures.min(8)).max(1);
        let lessons: Vec<Lesson> = ledger
            .lessons
            .iter()
            .take(shrunk(LESSONS_AT_ONCE))
            .cloned()
            .collect();
        let line = |(number, lesson): (usize, &Lesson)| {
            let Lesson {
                kind,
                text,
                quote,
                said_by,
                ..
            } = lesson;
            let date = date(lesson.at);
            let row = json!({"number": number, "date": date, "kind": kind, "text": text, "quote": quote, "said_by": said_by});
            format!("{row}\n")
        };
        let listed: String = (1..).zip(&lessons).map(line).collect();
        let notes = nearest_notes(app, &lessons, shrunk(NOTES_SHOWN))?;
        let question = format!(
            "<notes>\n{notes}</notes>\n<lessons>\n{listed}</lessons>\n\nGive the new notes."
        );
        Ok(Self { lessons, question })
    }

    /// Names the model's stored answer.
    pub fn job(&self) -> String {
        self.lessons
            .iter()
            .fold("merge".into(), |job, lesson| job + "\n" + &lesson.quote)
    }

    pub fn ask(&self, asker: &Asker) -> Result<Value, JobError> {
        let answer = asker.ask_for_list(&self.job(), INSTRUCTIONS, &self.question, "notes")?;
        let mut offered = answer["notes"].as_array().into_iter().flatten().peekable();
        if offered.peek().is_some() && offered.all(|item| self.draft(item).is_none()) {
            asker.forget(&self.job());
            return Err(JobError::Failed(
                "none of the model's notes has a text and a lesson to rest on".into(),
            ));
        }
        Ok(answer)
    }

    /// Moves the batch out of the ledger's lessons, and the answer's notes into its drafts. Returns
    /// warnings.
    pub fn settle(&self, app: &App, answer: &Value, ledger: &mut Ledger) -> Result<Vec<String>> {
        let (store, mut warnings) = (Store::new(app.library(), false), Vec::new());
        let offered = answer["notes"].as_array().into_iter().flatten();
        for mut draft in offered
            .filter_map(|item| self.draft(item))
            .take(2 * self.lessons.len())
        {
            draft.path = free_path(&store, ledger, &draft.path)?;
            if limit_superseding(&store, ledger, &mut draft, &mut warnings) {
                ledger.drafts.push(draft);
            }
        }
        ledger.lessons.drain(..self.lessons.len());
        ledger.merging = Default::default();
        Ok(warnings)
    }

    /// `None` for a note that rests on no lesson. The path is as yet only a name.
    fn draft(&self, item: &Value) -> Option<Draft> {
        let text = |key: &str| {
            item[key]
                .as_str()
                .map(str::trim)
                .filter(|text| !text.is_empty())
        };
        let number = |cited: &Value| cited.as_u64().or_else(|| cited.as_str()?.parse().ok());
        let cited: Vec<u64> = item["lessons"]
            .as_array()?
            .iter()
            .filter_map(number)
            .collect();
        let evidence: Vec<Lesson> = (1..)
            .zip(&self.lessons)
            .filter(|(number, _)| cited.contains(number))
            .map(|(_, lesson)| lesson.clone())
            .collect();
        let description = cut(&one_line(text("description")?), DESCRIPTION_CHARS);
        let kind =
            match serde_json::from_value(item["kind"].clone()).unwrap_or(evidence.last()?.kind) {
                Kind::Correction if !has_users_word(&evidence) => Kind::Decision,
                kind => kind,
            };
        let supersedes = item["supersedes"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str);
        Some(Draft {
            path: slug(text("name").unwrap_or(&description)),
            kind,
            description,
            body: cut(text("body")?, BODY_CHARS),
            evidence,
            supersedes: supersedes.map(one_line).collect(),
        })
    }
}

fn has_users_word(evidence: &[Lesson]) -> bool {
    evidence
        .iter()
        .any(|lesson| lesson.said_by == Speaker::User)
}

/// Keeps only the notes that the draft may supersede. False if the draft itself is the outdated
/// one.
fn limit_superseding(
    store: &Store,
    ledger: &Ledger,
    draft: &mut Draft,
    warnings: &mut Vec<String>,
) -> bool {
    for name in std::mem::take(&mut draft.supersedes) {
        let path = NotePath::new(&name).ok();
        let Some(note) = path
            .as_ref()
            .and_then(|path| saving::latest(store, path).ok()?)
            .map(|text| Note::parse(&text))
        else {
            continue;
        };
        let name = path.map_or(name, |path| path.to_string());
        let is_untouched = ledger.notes.get(&name) == Some(&substance(&note));
        match learned::time(&note) {
            Some(time) if time > draft.at() => return false,
            Some(_) if is_untouched || has_users_word(&draft.evidence) => {
                draft.supersedes.push(name)
            }
            _ => warnings.push(format!(
                "{} may contradict {name}, which is left as it is",
                draft.path
            )),
        }
    }
    draft.supersedes.sort();
    draft.supersedes.dedup();
    true
}

fn slug(name: &str) -> String {
    let name = name.to_lowercase();
    let words: Vec<&str> = name
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    words
        .join("-")
        .chars()
        .take(NAME_CHARS)
        .collect::<String>()
        .trim_end_matches('-')
        .into()
}

/// A path that no note has, or has had.
fn free_path(store: &Store, ledger: &Ledger, name: &str) -> Result<String> {
    let name = if name.is_empty() || NotePath::new(name).is_err() {
        "lesson"
    } else {
        name
    };
    let mut path = format!("{FOLDER}{name}.md");
    for number in 2.. {
        let is_drafted = ledger.drafts.iter().any(|draft| draft.path == path);
        if !is_drafted
            && !ledger.notes.contains_key(&path)
            && saving::latest(store, &NotePath::new(&path)?)?.is_none()
        {
            break;
        }
        path = format!("{FOLDER}{name}-{number}.md");
    }
    Ok(path)
}

/// One line for each of the notes that share most words with some lesson, and for what waits in the
/// inbox.
fn nearest_notes(app: &App, lessons: &[Lesson], limit: usize) -> Result<String> {
    let words = |text: &str| {
        kibitzer_search::terms(text)
            .into_iter()
            .collect::<HashSet<_>>()
    };
    let topics: Vec<_> = lessons.iter().map(|lesson| words(&lesson.text)).collect();
    let closeness = |text: &str| {
        let own = words(text);
        Reverse(
            topics
                .iter()
                .map(|topic| topic.intersection(&own).count())
                .max(),
        )
    };
    let mut entries: Vec<Entry> = Catalog::current(app.library())?
        .entries()?
        .into_iter()
        .filter(may_arm)
        .collect();
    entries.sort_by_cached_key(|entry| {
        closeness(&format!(
            "{} {} {}",
            entry.card.path, entry.description, entry.card.hint
        ))
    });
    let stored = entries
        .iter()
        .take(limit)
        .filter_map(|entry| Some((entry.card.id.clone(), entry.text().ok()?)));
    let store = Store::new(app.library(), false);
    let waiting = Inbox::of(&store).list().0.into_iter().rev().take(limit);
    let notes = waiting
        .filter_map(|proposal| Some((proposal.path, proposal.text?)))
        .chain(stored);
    let line = |(path, text): (String, String)| {
        let note = Note::parse(&text);
        let excerpt = cut(
            &one_line(Redacted::head(&note.body, 8 * EXCERPT_CHARS).as_str()),
            EXCERPT_CHARS,
        );
        let (path, date) = (Redacted::new(&path), learned::time(&note).map(date));
        format!(
            "{}\n",
            json!({"path": path, "date": date, "description": note.description, "text": excerpt})
        )
    };
    Ok(notes.map(line).collect())
}
