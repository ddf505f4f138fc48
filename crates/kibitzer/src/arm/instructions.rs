//! Has a model split instruction files into rules, section by section.

use anyhow::Result;
use kibitzer_core::chat::estimate_tokens;
use kibitzer_core::rule::listed;
use kibitzer_core::text::escape_attribute;
use kibitzer_core::{Redacted, Rule, examples, trigger};
use kibitzer_model::jobs::work_through;
use kibitzer_model::{Asker, JobError};
use kibitzer_notes::instructions::{Armed, ArmedFile};
use kibitzer_notes::{Arming, Catalog, Entry, Kind, instructions};
use serde_json::{Value, json};

use super::{Report, habits, layout};
use crate::app::App;
use crate::calibrate;
use crate::calibrate::Candidate;

const INSTRUCTIONS: &str = include_str!("../../../../assets/prompts/instructions.md");
const REQUEST_BYTES: usize = 24_000;
/// The prompt, the language, the list of files and the habits.
const FRAME_TOKENS: u64 = 4000;

/// Sections of one file that no model has read.
struct Batch<'a> {
    entry: &'a Entry,
    text: String,
    digests: Vec<String>,
    /// The rules that quote these sections already.
    kept: Vec<&'a str>,
}

fn batches<'a>(entry: &'a Entry, armed: &Armed) -> Result<Vec<Batch<'a>>> {
    let (text, read) = (entry.text()?, armed.files.get(&entry.card.path));
    let mut batches: Vec<Batch> = Vec::new();
    for section in instructions::sections(&text) {
        let digest = section.digest();
        if read.is_some_and(|file| file.sections.contains(&digest)) {
            continue;
        }
        if batches
            .last()
            .is_none_or(|last| last.text.len() + section.text.len() > REQUEST_BYTES)
        {
            batches.push(Batch {
                entry,
                text: String::new(),
                digests: Vec::new(),
                kept: Vec::new(),
            });
        }
        if let Some(batch) = batches.last_mut() {
            let quotes = entry.rules.iter().filter_map(|card| card.quote.as_deref());
            batch.kept.extend(
                quotes.filter(|quote| instructions::line_of(section.text, quote).is_some()),
            );
            batch.text += section.text;
            batch.digests.push(digest);
        }
    }
    Ok(batches)
}

/// Writing takes the text and about as much again, and calibrating about twice that.
pub fn estimate(app: &App, entry: &Entry) -> u64 {
    let batches = batches(
        entry,
        &Armed::file(app.library()).load().unwrap_or_default(),
    )
    .unwrap_or_default();
    batches
        .iter()
        .map(|batch| 2 * FRAME_TOKENS + 6 * estimate_tokens(&batch.text))
        .sum()
}

/// Has the next run read these files anew.
pub fn forget(app: &App, entries: &[&Entry]) -> Result<()> {
    if entries.is_empty() {
        return Ok(());
    }
    Armed::update(app.library(), |armed| {
        armed
            .files
            .retain(|path, _| entries.iter().all(|entry| entry.card.path != *path))
    })
}

/// A model's rule for the instruction file with this text.
pub fn sound(written: &Value, text: &str) -> Result<Rule, String> {
    let rule = Rule {
        source: None,
        whole: false,
        ..calibrate::sound(written)?
    };
    if rule
        .quote
        .as_deref()
        .and_then(|quote| instructions::line_of(text, quote))
        .is_none()
    {
        return Err("its `quote` is not in the file; copy one sentence exactly".into());
    }
    if rule.hint.is_none() || listed(&rule.examples["fires"]).is_empty() {
        return Err("it needs a `hint`, and an example under `examples.fires`".into());
    }
    Ok(rule)
}

impl Batch<'_> {
    fn question(&self) -> String {
        let path = escape_attribute(&self.entry.card.path);
        let mut question = format!(
            "<file path=\"{path}\">\n{}\n</file>\n\nWrite the rules for this text.",
            Redacted::new(&self.text)
        );
        if !self.entry.card.folder.is_empty() {
            question += &format!(
                " They are applied only to the package in {}.",
                self.entry.card.folder
            );
        }
        if !self.kept.is_empty() {
            question += &format!(
                " These words have a rule already, so leave them out: {}",
                json!(self.kept)
            );
        }
        question
    }

    /// The sound rules, and the faults of those that were still wrong when they had gone back once.
    fn ask(&self, asker: &Asker, system: &str) -> Result<(Vec<Rule>, Vec<String>), JobError> {
        let question = self.question();
        let first = asker.ask_for_list(&question, system, &question, "rules")?;
        let mut rules = Vec::new();
        let mut sort = |answer: &Value| -> Vec<(Value, String)> {
            let faulty = |written: &Value| match sound(written, &self.text) {
                Ok(rule) => {
                    rules.push(rule);
                    None
                }
                Err(fault) => Some((
                    written.clone(),
                    format!("rule {}: {fault}", written["name"]),
                )),
            };
            listed(&answer["rules"]).iter().filter_map(faulty).collect()
        };
        let (faulty, mut faults): (Vec<Value>, Vec<String>) = sort(&first).into_iter().unzip();
        if !faults.is_empty() {
            let objection = format!(
                "The checks refused these rules:\n\n- {}\n\nSend only these again, corrected, or leave them out.",
                faults.join("\n- ")
            );
            let turns = [
                question.clone(),
                json!({"rules": faulty}).to_string(),
                objection,
            ];
            match asker.ask(&question, system, &turns) {
                Ok(answer) if answer["rules"].is_array() => {
                    faults = sort(&answer).into_iter().map(|(_, fault)| fault).collect()
                }
                Err(failure) if !failure.is_the_jobs() => return Err(failure),
                _ => {}
            }
        }
        Ok((rules, faults))
    }
}

/// The new rules of one run.
struct Found {
    /// The rules in force, each with its folder.
    known: Vec<(String, Rule)>,
    candidates: Vec<Candidate>,
}

impl Found {
    fn new(app: &App, armed: &Armed) -> Result<Self> {
        let mut known = Vec::new();
        for entry in Catalog::recent(app.library())?.armed_entries()? {
            let file = armed.files.get(&entry.card.path);
            let file = file.filter(|_| entry.kind == Kind::Instructions);
            let rules = file.into_iter().flat_map(|file| &file.rules);
            let rules = rules.filter_map(|written| Rule::parse(written).ok());
            let rules = rules.filter(|rule| has_rule(&entry, &rule.name));
            known.extend(rules.map(|rule| (entry.card.folder.clone(), rule)));
        }
        Ok(Self {
            known,
            candidates: Vec::new(),
        })
    }

    /// Files repeat themselves and each other, and no request sees them all. So a rule is left out
    /// if there is one like it.
    fn add(&mut self, entry: &Entry, rule: &Rule) {
        let folder = &entry.card.folder;
        let is_alike = |(its_folder, other): &(String, Rule)| {
            its_folder == folder && examples::are_alike(rule, other)
        };
        if self.known.iter().any(is_alike) {
            return;
        }
        let id = |name: &str| format!("{}#{name}", entry.card.id);
        let is_taken = |name: &str| {
            has_rule(entry, name) || self.candidates.iter().any(|it| it.id == id(name))
        };
        let numbered = (2..).map(|number| format!("{}-{number}", rule.name));
        let mut names = [rule.name.clone()].into_iter().chain(numbered);
        let name = names.find(|name| !is_taken(name)).unwrap_or_default();
        self.known.push((folder.clone(), rule.clone()));
        self.candidates.push(Candidate {
            id: id(&name),
            folder: folder.clone(),
            rule: Rule {
                name,
                ..rule.clone()
            },
            ..Candidate::default()
        });
    }
}

fn has_rule(entry: &Entry, name: &str) -> bool {
    entry.rules.iter().any(|card| card.name() == Some(name))
}

/// Nothing is stored until the rules are calibrated. The asker keeps each answer until then, so a
/// second run pays only for what is left.
pub fn arm(
    app: &App,
    asker: &Asker,
    entries: &[&Entry],
    report: &mut Report,
    on_file: &mut dyn FnMut(),
) -> Result<()> {
    if entries.is_empty() {
        return Ok(());
    }
    let armed = Armed::file(app.library()).load()?;
    let system = format!(
        "{INSTRUCTIONS}{}\n# The project's files\n\n<files>\n{}</files>\n\n\
         # Its habits\n\nEach is followed by the number of sessions that used it.\n\n<habits>\n{}</habits>",
        trigger::guide(),
        layout::of_project(app),
        habits::of_project(app)
    );
    let all: Vec<Batch> = entries
        .iter()
        .map(|entry| batches(entry, &armed))
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .flatten()
        .collect();
    let mut answered = Vec::new();
    let places: Vec<usize> = (0..all.len()).collect();
    let mut failures = Vec::new();
    report.stop = work_through(
        asker,
        &places,
        |&place| all[place].ask(asker, &system),
        |&place, outcome| {
            match outcome {
                Ok(result) => answered.push((place, result)),
                Err(failure) => failures.push((&all[place].entry.card.id, failure.to_string())),
            }
            Ok(())
        },
    )?;
    answered.sort_by_key(|(place, _)| *place);
    let mut found = Found::new(app, &armed)?;
    for (place, (rules, faults)) in &answered {
        let entry = all[*place].entry;
        report.warnings.extend(
            faults
                .iter()
                .map(|fault| format!("{}: left out {fault}", entry.card.path)),
        );
        rules.iter().for_each(|rule| found.add(entry, rule));
    }
    let mut candidates = found.candidates;
    if report.stop.is_some() {
        return Ok(());
    }
    let mut jobs = match calibrate::calibrate(app, asker, &mut candidates)? {
        Ok(jobs) => jobs,
        Err(stop) => {
            report.stop = Some(stop);
            return Ok(());
        }
    };
    calibrate::keep_standings(app, &candidates)?;
    for entry in entries {
        let own: Vec<&Candidate> = candidates
            .iter()
            .filter(|it| it.card().note_id() == entry.card.id)
            .collect();
        let read = answered
            .iter()
            .map(|(place, _)| &all[*place])
            .filter(|batch| batch.entry.card.id == entry.card.id);
        Armed::update(app.library(), |armed| {
            let file: &mut ArmedFile = armed.files.entry(entry.card.path.clone()).or_default();
            file.sections
                .extend(read.clone().flat_map(|batch| batch.digests.clone()));
            own.iter().for_each(|candidate| file.put(&candidate.rule));
        })?;
        jobs.extend(read.map(Batch::question));
        let with_state = |it: &&Candidate| {
            let mut rule = json!(it.rule);
            rule["parked"] = json!(it.parked);
            rule
        };
        let outcome = match failures.iter().find(|(id, _)| **id == entry.card.id) {
            Some((_, cause)) => Err(cause.clone()),
            None => Ok(Arming {
                rules: own.iter().map(with_state).collect(),
                ..Arming::default()
            }),
        };
        report.outcomes.push(((*entry).clone(), outcome));
        on_file();
    }
    jobs.iter().for_each(|job| asker.forget(job));
    Ok(())
}
