//! Finds the notes that need attention, for `note list` and `doctor`.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use anyhow::Result;
use kibitzer_base::{Finding, now};
use kibitzer_core::shell::quote;
use kibitzer_core::{Outcome, Redacted};
use kibitzer_notes::parallel::in_parallel;
use kibitzer_notes::{Catalog, Entry, GLOBAL, Kind, Note, similar};
use serde::Serialize;

use super::citations::{Workspace, may_cite};
use super::track_record;
use super::track_record::TrackRecord;
use crate::app::App;
use crate::arm;

/// From this many firings on, a mute or a repeated call says something about the triggers.
const OFTEN: usize = 3;
/// How many notes of each kind `doctor` names, and how many files a remark does.
const NAMED: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Concern {
    Rearm,
    MissingFile,
    Duplicate,
    Expired,
    Unarmed,
}

#[derive(Debug, Clone, Serialize)]
pub struct Remark {
    pub concern: Concern,
    /// Goes on from the note's name.
    pub text: String,
    pub fix: String,
}

/// The remarks on each note, by id.
pub fn review<'a>(app: &App, entries: &'a [Entry]) -> HashMap<&'a str, Vec<Remark>> {
    let (records, workspace) = (track_record::of(app, entries), Workspace::new(app));
    let unarmed: HashSet<String> = arm::pending(app, entries)
        .into_iter()
        .map(|entry| entry.card.id)
        .collect();
    // The closest pair comes first, and so is inserted last.
    let twins: HashMap<String, String> = similar::pairs(entries, now())
        .into_iter()
        .rev()
        .flat_map(|pair| {
            [
                (pair.first.clone(), pair.second.clone()),
                (pair.second, pair.first),
            ]
        })
        .collect();
    let remarks_on = |entry: &Entry| {
        let id = &entry.card.id;
        let silence = entry.card.silence(now()).map(|silence| silence.outcome);
        let remark = |concern, text: String, fix: String| Remark { concern, text, fix };

        let noise = records
            .get(id.as_str())
            .filter(|_| entry.card.is_current(now()))
            .and_then(|record| noise(entry, record));
        let gone = silence
            .is_none()
            .then(|| missing_files(entry, &workspace))
            .flatten();
        let twin = twins
            .get(id)
            .map(|twin| format!("says nearly the same as {twin}"));
        let expired = (silence == Some(Outcome::Expired)).then(|| "has expired".into());
        let lacks = if entry.is_armed() {
            "has changed since it was armed, so new lines have no rules yet"
        } else {
            "has no triggers"
        };
        let remarks = [
            noise.map(|text| remark(Concern::Rearm, text, rearm(app, entry))),
            gone.map(|text| {
                remark(
                    Concern::MissingFile,
                    text,
                    format!("Bring it up to date {}", editing(entry)),
                )
            }),
            twin.map(|text| {
                remark(
                    Concern::Duplicate,
                    text,
                    format!("Keep one: {}", dropping(entry)),
                )
            }),
            expired.map(|text| {
                remark(
                    Concern::Expired,
                    text,
                    format!("Renew it {}, or {}", editing(entry), dropping(entry)),
                )
            }),
            unarmed
                .contains(id)
                .then(|| remark(Concern::Unarmed, lacks.into(), arm::advice(app).into())),
        ];
        remarks.into_iter().flatten().collect()
    };
    let ids = entries.iter().map(|entry| entry.card.id.as_str());
    ids.zip(in_parallel(entries, remarks_on)).collect()
}

fn noise(entry: &Entry, record: &TrackRecord) -> Option<String> {
    if record.holds >= OFTEN && record.repeated == record.holds {
        return Some(format!(
            "held {} calls, and each was repeated unchanged",
            record.holds
        ));
    }
    (entry.card.muted && record.fired >= OFTEN)
        .then(|| format!("fired {} times and was muted", record.fired))
}

/// A global note is about no one project, so its files are not looked for in this one.
fn missing_files(entry: &Entry, workspace: &Workspace) -> Option<String> {
    let text = entry.text().ok()?;
    if entry.store == GLOBAL || !may_cite(&text) {
        return None;
    }
    let note = Note::without_triggers(&text);
    let text =
        Redacted::new(&[note.description, note.hint.unwrap_or_default(), note.body].join("\n"));
    let folders: Vec<&Path> = entry
        .file
        .ancestors()
        .skip(1)
        .take(entry.card.path.split('/').count())
        .collect();
    match workspace.gone(text.as_str(), &folders).as_slice() {
        [] => None,
        [file] => Some(format!("cites {file}, which is gone")),
        files if files.len() <= NAMED => {
            Some(format!("cites {}, which are gone", files.join(", ")))
        }
        files => Some(format!(
            "cites {} and {} more, which are gone",
            files[..NAMED].join(", "),
            files.len() - NAMED
        )),
    }
}

fn rearm(app: &App, entry: &Entry) -> String {
    let id = quote(&entry.card.id);
    let unmute = if entry.card.muted {
        format!(", then `kibitzer unmute {id}`")
    } else {
        String::new()
    };
    match app.config.deep_category() {
        Some(_) => format!("Re-arm it with `kibitzer arm --again {id}`{unmute}"),
        None => format!("Narrow its triggers {}{unmute}", editing(entry)),
    }
}

/// The command, if the note is one that Kibitzer may change.
fn own_command(entry: &Entry, verb: &str) -> Option<String> {
    let global = if entry.store == GLOBAL {
        " --global"
    } else {
        ""
    };
    (entry.kind == Kind::Own)
        .then(|| format!("`kibitzer note {verb}{global} {}`", quote(&entry.card.path)))
}

fn editing(entry: &Entry) -> String {
    own_command(entry, "edit").map_or_else(
        || format!("in {}", entry.file.display()),
        |it| format!("with {it}"),
    )
}

fn dropping(entry: &Entry) -> String {
    own_command(entry, "rm").unwrap_or_else(|| format!("`kibitzer mute {}`", quote(&entry.card.id)))
}

/// Nothing here is broken, so nothing is a problem. `doctor` counts unarmed notes by itself.
pub fn checks(app: &App) -> Result<Vec<Finding>> {
    const TOPIC: &str = "upkeep";
    let entries = Catalog::recent(app.library())?.entries()?;
    let remarks = review(app, &entries);
    let mut groups: BTreeMap<Concern, Vec<Finding>> = BTreeMap::new();
    for id in entries.iter().map(|entry| entry.card.id.as_str()) {
        for remark in remarks[id]
            .iter()
            .filter(|remark| remark.concern != Concern::Unarmed)
        {
            let finding =
                Finding::note(TOPIC, format!("{id} {}", remark.text)).with_fix(&remark.fix);
            groups.entry(remark.concern).or_default().push(finding);
        }
    }
    let left_out: usize = groups
        .values()
        .map(|group| group.len().saturating_sub(NAMED))
        .sum();
    let mut findings: Vec<Finding> = groups
        .into_values()
        .flat_map(|group| group.into_iter().take(NAMED))
        .collect();
    if left_out > 0 {
        findings.push(
            Finding::note(TOPIC, format!("and {left_out} more"))
                .with_fix("Run `kibitzer note list --stale`"),
        );
    } else if findings.is_empty() {
        findings.push(Finding::ok(TOPIC, "no note is stale, doubled or noisy"));
    }
    Ok(findings)
}
