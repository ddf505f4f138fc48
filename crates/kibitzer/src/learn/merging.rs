//! The second stage: one call turns lessons into notes, each with its rule. The model can never
//! rewrite a note, only add evidence to it or name it as superseded.

use anyhow::Result;
use kibitzer_base::date;
use kibitzer_core::chat::estimate_tokens;
use kibitzer_core::{cut, one_line, trigger};
use kibitzer_model::{Asker, JobError};
use kibitzer_notes::store::saving;
use kibitzer_notes::{Note, NotePath, Store};
use serde_json::{Value, json};

use super::learned::FOLDER;
use super::ledger::{Draft, Kind, Ledger, Lesson, Repeat, Speaker};
use super::scene::Scene;
use super::{context, learned, repeats, rule};
use crate::app::App;
use crate::arm::substance;
use crate::past;

const INSTRUCTIONS: &str = include_str!("../../../../assets/prompts/learn-merge.md");
/// Both are halved after each failure, which finds the lesson that the model chokes on and fits a
/// small context.
const LESSONS_AT_ONCE: usize = 8;
const NOTES_SHOWN: usize = 48;
/// For a lesson's scene, the notes near it, and its own note.
const TOKENS_PER_LESSON: u64 = 1500;
const DESCRIPTION_CHARS: usize = 200;
const BODY_CHARS: usize = 6000;
const NAME_CHARS: usize = 48;

/// The oldest lessons, which are merged next.
pub struct Batch {
    pub lessons: Vec<Lesson>,
    /// One for each lesson.
    scenes: Vec<Option<Scene>>,
    instructions: String,
    question: String,
}

/// What came of a batch.
#[derive(Default)]
pub struct Merged {
    drafts: Vec<Draft>,
    repeats: Vec<Repeat>,
    /// What is wrong with the rules.
    faults: Vec<String>,
}

fn instructions(app: &App) -> String {
    let (guide, project) = (trigger::guide(), context::project(app));
    format!("{INSTRUCTIONS}\n# Triggers\n\n{guide}\n\n{project}")
}

/// The tokens that so many lessons take if no answer has to go back.
pub fn estimate(app: &App, lessons: usize) -> u64 {
    let calls = lessons.div_ceil(LESSONS_AT_ONCE) as u64;
    calls * estimate_tokens(&instructions(app)) + lessons as u64 * TOKENS_PER_LESSON
}

impl Batch {
    pub fn next(app: &App, ledger: &Ledger) -> Result<Self> {
        let shrunk = |full: usize| (full >> ledger.merging.failures.min(8)).max(1);
        let lessons = ledger.lessons.iter().take(shrunk(LESSONS_AT_ONCE));
        let lessons: Vec<Lesson> = lessons.cloned().collect();
        // The last try is one lesson without its events, which fits the smallest context.
        let sessions = match shrunk(LESSONS_AT_ONCE) {
            1 => Vec::new(),
            _ => past::sessions(app),
        };
        let scenes: Vec<_> = lessons
            .iter()
            .map(|lesson| Scene::of(app, &sessions, lesson))
            .collect();
        let line = |(number, (lesson, scene)): (usize, (&Lesson, &Option<Scene>))| {
            let mut row = json!({
                "number": number, "date": date(lesson.at), "kind": lesson.kind, "text": lesson.text,
                "quote": lesson.quote, "said_by": lesson.said_by,
            });
            match scene {
                Some(scene) => row["events"] = json!(scene.render()),
                None => row["files"] = json!(lesson.files),
            }
            format!("{row}\n")
        };
        let listed: String = (1..).zip(lessons.iter().zip(&scenes)).map(line).collect();
        let notes = context::nearest_notes(app, &lessons, shrunk(NOTES_SHOWN))?;
        let question = format!(
            "<notes>\n{notes}</notes>\n<lessons>\n{listed}</lessons>\n\nGive the new notes."
        );
        Ok(Self {
            lessons,
            scenes,
            instructions: instructions(app),
            question,
        })
    }

    /// Name the model's stored answers: its first, and its correction.
    pub fn jobs(&self) -> [String; 2] {
        let lessons = self.lessons.iter();
        let job = lessons.fold("merge".into(), |job: String, lesson| {
            job + "\n" + &lesson.quote
        });
        [job.clone(), job + "\nagain"]
    }

    /// An answer with a faulty rule is sent back once.
    pub fn ask(&self, app: &App, asker: &Asker) -> Result<Merged, JobError> {
        let [job, again] = self.jobs();
        let answer = asker.ask_for_list(&job, &self.instructions, &self.question, "notes")?;
        let first = self.read(app, &answer);
        if first.drafts.is_empty() && !answer["notes"][0].is_null() {
            asker.forget(&job);
            return Err(JobError::Failed(
                "none of the model's notes has a text and a lesson to rest on".into(),
            ));
        }
        if first.faults.is_empty() {
            return Ok(first);
        }
        let objection = format!(
            "The checks found these faults:\n\n- {}\n\nSend the whole JSON object again, corrected. This is the last try.",
            first.faults.join("\n- ")
        );
        let turns = [self.question.clone(), answer.to_string(), objection];
        match asker
            .ask(&again, &self.instructions, &turns)
            .map(|answer| self.read(app, &answer))
        {
            Ok(last) if last.drafts.len() >= first.drafts.len() => Ok(last),
            Err(failure) if !failure.is_the_jobs() => Err(failure),
            _ => Ok(first),
        }
    }

    fn read(&self, app: &App, answer: &Value) -> Merged {
        let (mut merged, past) = (Merged::default(), past::for_lint(app));
        let items = |key: &str| answer[key].as_array().into_iter().flatten();
        for item in items("notes").take(2 * self.lessons.len()) {
            let Some(mut draft) = self.draft(item) else {
                continue;
            };
            let scenes: Vec<&Scene> = self
                .cited(item)
                .filter_map(|at| self.scenes[at].as_ref())
                .collect();
            let faults = rule::attach(app, &past, &mut draft, item, &scenes);
            merged.faults.extend(
                faults
                    .iter()
                    .map(|fault| format!("{}: {fault}", draft.path)),
            );
            merged.drafts.push(draft);
        }
        let repeat = |item: &Value| {
            let path = match item["path"].as_str()? {
                id if repeats::is_instruction(id) => id.into(),
                path => NotePath::new(path).ok()?.to_string(),
            };
            Some(Repeat {
                path,
                evidence: self.evidence(item),
            })
        };
        merged.repeats = items("repeats").filter_map(repeat).collect();
        merged
    }

    /// Moves the batch out of the ledger's lessons, and what came of it into its drafts and
    /// repeats. Returns warnings.
    pub fn settle(&self, app: &App, merged: Merged, ledger: &mut Ledger) -> Result<Vec<String>> {
        let store = Store::new(app.library(), false);
        let faults = merged.faults.iter();
        let mut warnings: Vec<String> =
            faults.map(|fault| format!("the rule of {fault}")).collect();
        for mut draft in merged.drafts {
            draft.path = free_path(&store, ledger, &draft.path)?;
            if limit_superseding(&store, ledger, &mut draft, &mut warnings) {
                ledger.drafts.push(draft);
            }
        }
        ledger.repeats.extend(merged.repeats);
        ledger.lessons.drain(..self.lessons.len());
        ledger.merging = Default::default();
        Ok(warnings)
    }

    /// The indices of the lessons that an item of the answer names.
    fn cited(&self, item: &Value) -> impl Iterator<Item = usize> + use<> {
        let number = |cited: &Value| cited.as_u64().or_else(|| cited.as_str()?.parse().ok());
        let cited = item["lessons"].as_array().into_iter().flatten();
        let cited: Vec<u64> = cited.filter_map(number).collect();
        (0..self.lessons.len()).filter(move |at| cited.contains(&(*at as u64 + 1)))
    }

    fn evidence(&self, item: &Value) -> Vec<Lesson> {
        self.cited(item)
            .map(|at| self.lessons[at].clone())
            .collect()
    }

    /// `None` for a note that rests on no lesson. The path is as yet only a name.
    fn draft(&self, item: &Value) -> Option<Draft> {
        let text = |key: &str| {
            item[key]
                .as_str()
                .map(str::trim)
                .filter(|text| !text.is_empty())
        };
        let evidence = self.evidence(item);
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
            arming: None,
            is_whole: false,
            is_calibrated: false,
        })
    }
}

pub fn has_users_word(evidence: &[Lesson]) -> bool {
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
