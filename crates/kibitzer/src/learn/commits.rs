//! Episodes from the repository's log: messages that give reasons, and reverts.

use anyhow::{Context, Result};
use kibitzer_base::git::Git;
use kibitzer_core::Millis;
use kibitzer_core::text::fingerprint;

use super::episodes::{Episode, Sign};
use super::ledger::Speaker;
use super::pieces::Line;
use crate::app::App;

/// How many of the latest commits are looked at.
pub const LOOKED_AT: usize = 1000;
/// A shorter body has no room for a rule and its reason.
const BODY_BYTES: usize = 60;
const MESSAGE_CHARS: usize = 900;
const FILES_SHOWN: usize = 8;

#[derive(Debug, Clone)]
pub struct Commit {
    pub hash: String,
    pub at: Millis,
    /// Those that it changed, and that are still there.
    pub files: Vec<String>,
    /// Its place in the log, which is also that of the lines of its episode.
    pub number: usize,
}

/// Oldest first.
pub fn episodes(app: &App) -> Result<Vec<(Commit, Episode)>> {
    let git = Git::new(&app.project.workspace, &app.variables);
    let limit = format!("--max-count={LOOKED_AT}");
    let format = "--format=%x1e%H%x1f%ct%x1f%s%x1f%b%x1f";
    let log = git
        .run(&[
            "-c",
            "core.quotePath=false",
            "log",
            "--no-merges",
            "--no-show-signature",
            "--no-renames",
            "--reverse",
            "--name-only",
            "--relative",
            &limit,
            format,
        ])
        .context("cannot read this project's commits")?;
    let records = log.split('\u{1e}').enumerate();
    Ok(records
        .filter_map(|(number, record)| episode(app, number, record))
        .collect())
}

fn episode(app: &App, number: usize, record: &str) -> Option<(Commit, Episode)> {
    let [hash, seconds, subject, body, files] = record.split('\u{1f}').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let prose: Vec<&str> = body.lines().filter(|line| !is_trailer(line)).collect();
    let prose = prose.join("\n");
    let is_revert =
        subject.to_lowercase().starts_with("revert") || prose.contains("This reverts commit");
    let files: Vec<String> = files
        .lines()
        .filter(|file| app.project.workspace.join(file).is_file())
        .take(FILES_SHOWN)
        .map(String::from)
        .collect();
    if files.is_empty() || (!is_revert && prose.trim().len() < BODY_BYTES) {
        return None;
    }
    let message = format!("{subject}. {prose}");
    let episode = Episode {
        id: hash.into(),
        sign: if is_revert {
            Sign::Revert
        } else {
            Sign::Commit
        },
        group: fingerprint(&message),
        sessions: 1,
        lines: vec![
            Line::new(number, Speaker::Commit, "COMMIT", &message).within(MESSAGE_CHARS),
            Line::new(number, Speaker::Commit, "FILES", &files.join(" ")),
        ],
    };
    let at = seconds.parse::<Millis>().ok()? * 1000;
    Some((
        Commit {
            hash: hash.get(..12)?.into(),
            at,
            files,
            number,
        },
        episode,
    ))
}

/// Such as `Signed-off-by: …`.
fn is_trailer(line: &str) -> bool {
    line.split_once(": ")
        .is_some_and(|(key, _)| key.contains('-') && !key.contains(' '))
}
