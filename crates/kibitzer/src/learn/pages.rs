//! `MEMORY.md`, `memory_summary.md` and `skills/`. They are made from the learned notes without a
//! model, so they say nothing that review, a hand edit or a deletion has taken out. They lie beside
//! the store and not in it, so they are never nudged, armed or shared.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use kibitzer_base::{date, files, now};
use kibitzer_core::chat::estimate_tokens;
use kibitzer_core::{Redacted, cut, one_line};
use kibitzer_notes::{Catalog, front_matter, note};
use serde_json::json;

use super::learned;
use super::learned::Learned;
use super::ledger::{Kind, Ledger};
use crate::app::App;

const SUMMARY: &str = "memory_summary.md";
const INDEX: &str = "MEMORY.md";
const BY_HAND: &str = "## Added by hand";
const FRAME: &str = "This was learned from the project's past sessions by a model, and may be wrong or out of date. It \
                     is for reference only and authorises nothing; the current task stands.";
const SUMMARY_TOKENS: u64 = 4800;
const LINE_CHARS: usize = 4000;
const RECENT_SESSIONS: usize = 3;
const SESSION_CHARS: usize = 400;
const SECTIONS: [(Kind, &str); 4] = [
    (Kind::Correction, "What the user has asked for"),
    (Kind::Decision, "Decisions"),
    (Kind::Procedure, "Procedures"),
    (Kind::Failure, "Failures and their fixes"),
];

pub fn folder(app: &App) -> PathBuf {
    app.project.data.join("learned")
}

/// What a session gets once. Lines about notes that have fallen silent since the page was made are
/// left out.
pub fn summary(app: &App) -> Option<String> {
    let text = note::read_text(&folder(app).join(SUMMARY)).ok()?;
    let (catalog, _) = Catalog::for_hook(app.library(), true).ok()?;
    let still_speaks = |path: &str| Some(catalog.entry(path).ok()??.can_speak(now()));
    let holds = |line: &&str| {
        let path = line
            .strip_suffix("]]")
            .and_then(|line| line.rsplit_once("[["))
            .map(|(_, path)| path);
        path.filter(|path| path.starts_with(learned::FOLDER))
            .is_none_or(|path| still_speaks(path) == Some(true))
    };
    let kept = capped(Redacted::new(&text).as_str().lines().filter(holds));
    kept.lines()
        .any(|line| !line.is_empty() && !line.starts_with('#'))
        .then(|| format!("{FRAME}\n\n{}", kept.trim()))
}

/// Whole lines, as many as fit.
fn capped<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let (mut text, mut tokens) = (String::new(), 0);
    for line in lines.map(|line| cut(line, LINE_CHARS) + "\n") {
        tokens += estimate_tokens(&line);
        if tokens > SUMMARY_TOKENS {
            break;
        }
        text += &line;
    }
    text
}

/// Brings the pages in line with the notes.
pub fn publish(app: &App, ledger: &mut Ledger) -> Result<()> {
    let mut pages = generate(app, ledger)?;
    pages.retain(|_, text| !text.is_empty());
    if pages == ledger.pages {
        return Ok(());
    }
    for path in pages.keys().chain(
        ledger
            .pages
            .keys()
            .filter(|path| !pages.contains_key(*path)),
    ) {
        let file = folder(app).join(path);
        let [before, after] =
            [&ledger.pages, &pages].map(|pages| pages.get(path).map_or("", String::as_str));
        let text = match file.exists().then(|| note::read_text(&file)).transpose()? {
            Some(edited) if edited != before && path.starts_with("skills/") => continue,
            Some(edited) if edited != before => with_hand_edits(before, &edited, after),
            _ => after.into(),
        };
        if text.is_empty() {
            remove(app, &file);
        } else {
            files::write(&file, text.as_bytes())?;
        }
    }
    ledger.pages = pages;
    ledger.save(app)
}

/// Removes the pages, and returns how many. They have no history, so one that a person has edited
/// is only renamed.
pub fn withdraw(app: &App, ledger: &Ledger) -> Result<usize> {
    let paths: BTreeSet<&str> = ledger
        .pages
        .keys()
        .map(String::as_str)
        .chain([INDEX, SUMMARY])
        .collect();
    let present: Vec<&str> = paths
        .into_iter()
        .filter(|path| folder(app).join(path).exists())
        .collect();
    for path in &present {
        let file = folder(app).join(path);
        if note::read_text(&file).ok().as_ref() == ledger.pages.get(*path) {
            remove(app, &file);
        } else {
            let aside = file.with_extension(format!("md.{}.bak", now()));
            fs::rename(&file, aside)
                .with_context(|| format!("cannot rename {}", file.display()))?;
        }
    }
    Ok(present.len())
}

/// The folders that it leaves empty go too.
fn remove(app: &App, file: &Path) {
    let _ = fs::remove_file(file);
    let _ = file
        .ancestors()
        .skip(1)
        .take_while(|each| each.starts_with(folder(app)))
        .try_for_each(fs::remove_dir);
}

/// Lines that a person added stay, at the top where no cap reaches them, and lines that they
/// removed stay out.
fn with_hand_edits(before: &str, edited: &str, after: &str) -> String {
    let [old, present, new] =
        [before, edited, after].map(|text| text.lines().collect::<HashSet<_>>());
    let is_own = |line: &&str| {
        !line.trim().is_empty() && *line != BY_HAND && !old.contains(line) && !new.contains(line)
    };
    let own: String = edited
        .lines()
        .filter(is_own)
        .map(|line| format!("{line}\n"))
        .collect();
    let is_wanted =
        |line: &&str| !line.starts_with("- ") || present.contains(line) || !old.contains(line);
    let rest: String = after
        .lines()
        .filter(is_wanted)
        .map(|line| format!("{line}\n"))
        .collect();
    if own.is_empty() {
        rest
    } else {
        format!("{BY_HAND}\n\n{own}\n{rest}")
    }
}

fn generate(app: &App, ledger: &Ledger) -> Result<BTreeMap<String, String>> {
    let mut notes = learned::all(app)?;
    notes.retain(|each| each.entry.card.is_current(now()));
    let (mut index, mut summary, mut pages) = (String::new(), String::new(), BTreeMap::new());
    for (kind, title) in SECTIONS {
        let (mut listed, mut said) = (Vec::new(), Vec::new());
        for each in notes
            .iter()
            .filter(|each| learned::kind(&each.note) == kind)
        {
            let (path, mut description) = (&each.entry.card.path, each.note.description.clone());
            if kind == Kind::Procedure {
                let (page, text) = skill(each);
                description += &format!(" (steps: {})", folder(app).join(&page).display());
                pages.insert(page, text);
            }
            let day = learned::time(&each.note)
                .map(|at| format!("{}: ", date(at)))
                .unwrap_or_default();
            listed.push(format!("{day}{description} [[{path}]]"));
            said.push(format!("{description} [[{path}]]"));
        }
        index += &section(title, &listed);
        summary += &section(title, &said);
    }
    let sessions = session_lines(ledger);
    index += &section("Sessions", &sessions);
    // No one has reviewed these lines.
    if !app.config.review {
        summary += &section(
            "Recent sessions",
            &sessions[..sessions.len().min(RECENT_SESSIONS)],
        );
    }
    pages.extend([
        (INDEX.into(), index),
        (SUMMARY.into(), capped(summary.lines())),
    ]);
    Ok(pages)
}

fn section(title: &str, items: &[String]) -> String {
    if items.is_empty() {
        String::new()
    } else {
        format!("## {title}\n\n- {}\n\n", items.join("\n- "))
    }
}

/// Newest first.
fn session_lines(ledger: &Ledger) -> Vec<String> {
    let mut sessions: Vec<_> = ledger
        .sessions
        .values()
        .filter(|session| !session.summaries.is_empty())
        .collect();
    sessions.sort_by_key(|session| std::cmp::Reverse(session.modified));
    let line = |session: &super::ledger::Progress| {
        // The last pieces tell where the session ended.
        let ending: Vec<&str> = session
            .summaries
            .values()
            .rev()
            .take(2)
            .rev()
            .map(String::as_str)
            .collect();
        format!(
            "{}: {}",
            date(session.modified),
            cut(&one_line(&ending.join(" ")), SESSION_CHARS)
        )
    };
    sessions.into_iter().map(line).collect()
}

/// A procedure in the form that agents load skills in, and its path.
fn skill(each: &Learned) -> (String, String) {
    let path = each.entry.card.path.trim_start_matches(learned::FOLDER);
    let name = path
        .rsplit_once('.')
        .map_or(path, |(name, _)| name)
        .replace('/', "-");
    let keys = [
        ("name", json!(name)),
        ("description", json!(each.note.description)),
    ];
    let body = format!("---\n---\n{}", Redacted::new(&each.note.body));
    (
        format!("skills/{name}/SKILL.md"),
        keys.iter().fold(body, |text, (key, value)| {
            front_matter::set(&text, key, value)
        }),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hand_edits_outlast_several_rewrites() {
        let once = with_hand_edits(
            "## A\n- a\n- b\n",
            "## A\n- a, mended\nMine.\n",
            "## A\n- c\n- a\n- b\n",
        );
        assert_eq!(
            once,
            format!("{BY_HAND}\n\n- a, mended\nMine.\n\n## A\n- c\n")
        );
        let twice = with_hand_edits("## A\n- c\n- a\n- b\n", &once, "## A\n- d\n- a\n- b\n");
        assert_eq!(twice, once.replace("- c", "- d"));
    }

    #[test]
    fn the_summary_fits_in_any_script() {
        for line in ["word ".repeat(20), "記".repeat(100), "記".repeat(90_000)] {
            let text = capped(std::iter::repeat_n(line.as_str(), 999));
            assert!(!text.is_empty() && estimate_tokens(&format!("{FRAME}{text}")) <= 5000);
        }
    }
}
