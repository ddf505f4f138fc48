//! Whether the notes can be read and found.

use anyhow::Result;
use kibitzer_base::{Finding, Level};
use kibitzer_notes::searcher::model_folder;
use kibitzer_notes::{Catalog, Entry, Kind, Searcher};
use kibitzer_search::{Embedder, embedding};

use crate::app::App;
use crate::arm;

const FLAWS_SHOWN: usize = 10;

pub fn sources(app: &App) -> Result<Vec<Finding>> {
    let folders = app
        .config
        .sources
        .iter()
        .flatten()
        .map(|folder| app.dirs.expand(folder));
    let unreadable = |folder: std::path::PathBuf| {
        let text = format!(
            "cannot read {}: {}",
            folder.display(),
            folder.read_dir().err()?
        );
        Some(Finding::problem("notes", text, "Correct memory.sources"))
    };
    Ok(folders.filter_map(unreadable).collect())
}

pub fn notes(app: &App) -> Result<Vec<Finding>> {
    let entries = Catalog::current(app.library())?.entries()?;
    let count = |test: fn(&Entry) -> bool| entries.iter().filter(|entry| test(entry)).count();
    let armed = count(|entry| entry.is_armed());
    let mut findings = vec![Finding::ok(
        "notes",
        format!("{} in this project, {armed} armed", entries.len()),
    )];

    let mut flaws: Vec<Finding> = entries.iter().flat_map(flaws).collect();
    flaws.sort_by_key(|flaw| flaw.level != Level::Problem);
    let hidden = flaws.len().saturating_sub(FLAWS_SHOWN);
    findings.extend(flaws.into_iter().take(FLAWS_SHOWN));
    let counts = [
        (hidden, "more flaws", "Run `kibitzer index` to see them all"),
        (arm::unarmed(app, &entries), "unarmed", arm::advice(app)),
        (
            count(Entry::waits),
            "new or changed by other people, and not yet admitted",
            "Run `kibitzer trust`",
        ),
    ];
    let nonzero = counts.into_iter().filter(|(count, ..)| *count > 0);
    findings.extend(
        nonzero.map(|(count, what, fix)| {
            Finding::note("notes", format!("{count} {what}")).with_fix(fix)
        }),
    );
    Ok(findings)
}

/// Other tools' notes follow their own rules, and a clone must not be able to fail the check.
fn flaws(entry: &Entry) -> impl Iterator<Item = Finding> {
    entry.problems.iter().map(|problem| {
        let text = format!("{}: {problem}", entry.file.display());
        match entry.kind {
            Kind::Own => Finding::problem("notes", text, "Correct that file"),
            _ => Finding::note("notes", text),
        }
    })
}

pub fn standing(app: &App) -> Result<Vec<Finding>> {
    let overflow = kibitzer_notes::standing::overflow(&Catalog::recent(app.library())?)?;
    let fix = "Shorten them, or move some out of system/ and give them triggers";
    let finding = overflow.map(|text| Finding::note("notes", text).with_fix(fix));
    Ok(finding.into_iter().collect())
}

pub fn index(app: &App) -> Result<Vec<Finding>> {
    let searchable = Catalog::recent(app.library())?.wordings()?;
    let indexed = Searcher::open(app.library())?.index.versions()?;
    let missing = searchable
        .iter()
        .filter(|(id, _)| !indexed.contains_key(id))
        .count();
    Ok(vec![match missing {
        0 => Finding::ok("index", "holds every note"),
        _ => Finding::note(
            "index",
            format!(
                "lacks {missing} of {} notes, which the next search adds",
                searchable.len()
            ),
        )
        .with_fix("Run `kibitzer index` to add them now"),
    }])
}

pub fn embedding_model(app: &App) -> Result<Vec<Finding>> {
    const LEXICAL: &str = "search is lexical (it matches words only)";
    let folder = model_folder(app.library());
    let is_users = app.config.embedding_folder.as_deref().is_some();
    let download = "Run `kibitzer index` in a project that has notes";
    Ok(vec![if !app.config.embedding {
        Finding::note(
            "index",
            format!("{LEXICAL}, as memory.embedding.enabled is false"),
        )
    } else if !is_users && !embedding::is_downloaded(&folder) {
        Finding::note(
            "index",
            format!("{LEXICAL} until the embedding model is downloaded"),
        )
        .with_fix(download)
    } else if let Err(error) = Embedder::load(&folder) {
        let fix = if is_users {
            String::from("Correct memory.embedding.folder")
        } else {
            download.into()
        };
        Finding::problem("index", format!("{LEXICAL}: {error}"), fix)
    } else {
        Finding::ok("index", "the embedding model loads")
    }])
}
