//! Whether Kibitzer can keep what it is given.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use kibitzer_base::{Finding, database, files, platform};
use kibitzer_notes::Store;
use rusqlite::{Connection, OpenFlags};

use crate::app::App;
use crate::record::sessions;

const MEGABYTE: u64 = 1 << 20;
const LOW_SPACE: u64 = 50 * MEGABYTE;
/// Older sessions are checked if they are ever resumed.
const SESSIONS_CHECKED: usize = 20;

pub fn folders(app: &App) -> Result<Vec<Finding>> {
    let (dirs, project) = (&app.dirs, &app.project);
    let wanted = [
        &dirs.data,
        &project.store(),
        &dirs.state,
        &sessions::folder(dirs),
        &dirs.cache,
        &project.cache,
    ];
    // A folder that is not there yet will be made in the nearest one that is.
    let mut existing: Vec<&Path> = wanted
        .iter()
        .filter_map(|folder| {
            folder
                .ancestors()
                .find(|each| each.symlink_metadata().is_ok())
        })
        .collect();
    existing.sort();
    existing.dedup();

    let unwritable = |folder: &&Path| {
        let error = tempfile::tempfile_in(folder)
            .and_then(|mut probe| probe.write_all(b"probe"))
            .err()?;
        let fix = "Free some space or mend its permissions, or set KIBITZER_HOME to another folder";
        Some(Finding::problem(
            "storage",
            format!("cannot write in {}: {error}", folder.display()),
            fix,
        ))
    };
    let mut findings: Vec<Finding> = existing.iter().filter_map(unwritable).collect();
    match existing
        .iter()
        .filter_map(|folder| Some((platform::free_bytes(folder)?, folder)))
        .min()
    {
        Some((free, folder)) if free < LOW_SPACE => {
            let text = format!(
                "the disk of {} is all but full: {} MB free",
                folder.display(),
                free / MEGABYTE
            );
            findings.push(Finding::problem("storage", text, "Free some space"));
        }
        Some((free, _)) if findings.is_empty() => {
            findings.push(Finding::ok(
                "storage",
                format!("writable, with {} MB free", free / MEGABYTE),
            ));
        }
        _ => {}
    }
    Ok(findings)
}

pub fn git(_: &App) -> Result<Vec<Finding>> {
    let runs = Command::new("git")
        .arg("--version")
        .output()
        .is_ok_and(|output| output.status.success());
    let text = "git is not installed, so notes get no history and cannot be synced";
    Ok((!runs)
        .then(|| Finding::problem("storage", text, "Install git"))
        .into_iter()
        .collect())
}

pub fn history(app: &App) -> Result<Vec<Finding>> {
    let broken = |is_global| {
        let error = Store::new(app.library(), is_global).check_history().err()?;
        let text = format!("changes do not reach the notes' history: {error:#}");
        let fix = "The next save mends a damaged index. Otherwise move that folder's .git away, \
                   and a new history starts";
        Some(Finding::problem("storage", text, fix))
    };
    Ok([false, true].into_iter().filter_map(broken).collect())
}

pub fn databases(app: &App) -> Result<Vec<Finding>> {
    let recent = sessions::of_project(app)
        .into_iter()
        .take(SESSIONS_CHECKED)
        .map(|session| session.file);
    let databases_in = |folder: &Path| files::list_by_extension(folder, "db");
    let files = [
        databases_in(&app.project.cache),
        databases_in(&app.project.cache.join("index")),
        recent.collect(),
    ];
    let damaged = |file: PathBuf| {
        let text = format!("{} is damaged: {}", file.display(), damage(&file)?);
        Some(Finding::problem(
            "storage",
            text,
            "Delete it, if Kibitzer has not replaced it by now. It holds no note",
        ))
    };
    Ok(files.concat().into_iter().filter_map(damaged).collect())
}

/// A database that is only busy is not damaged.
fn damage(file: &Path) -> Option<String> {
    let verdict = Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_ONLY).and_then(
        |connection| {
            connection.query_row("PRAGMA quick_check(1)", (), |row| row.get::<_, String>(0))
        },
    );
    match verdict.map_err(anyhow::Error::from) {
        Ok(verdict) => (verdict != "ok").then(|| kibitzer_core::one_line(&verdict)),
        Err(error) => database::is_damage(&error).then(|| error.to_string()),
    }
}
