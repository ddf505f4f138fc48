//! A project's background work. It runs when a session starts or notes have changed, and exits when
//! it is done.

use std::fs;
use std::path::Path;

use anyhow::Result;
use kibitzer_base::{DAY, faults, files, millis, now};
use kibitzer_core::Millis;
use kibitzer_notes::{Catalog, Searcher};

use crate::app::App;
use crate::jobs::Job;
use crate::judge::audit;
use crate::record::{sessions, tally};
use crate::{arm, backend};

/// A session's events go after this long without use. Its ledger stays for a year, in case it is
/// resumed.
const EVENTS_AGE: Millis = 30 * DAY;
const LEDGER_AGE: Millis = 365 * DAY;
/// The most that all sessions' events may take together. The oldest go first.
const EVENTS_BYTES: u64 = 512 << 20;
/// Each worktree has its own catalog and index, and some agents make a worktree per task.
const CACHE_AGE: Millis = 30 * DAY;
const AUDIT_AGE: Millis = 7 * DAY;

type Chore = fn(&App) -> Result<()>;

/// Slow work has a lock of its own, so that a model which takes minutes never holds up the catalog.
pub fn run(app: &App) -> Result<()> {
    let refresh: Chore = |app| Catalog::current(app.library()).map(drop);
    let search: Chore = |app| kibitzer_notes::instructions::find::search(app.library());
    let register: Chore = |app| app.project.register_fully(&app.dirs, &app.variables);
    let count: Chore = |app| {
        tally::recent(app, &sessions::of_project(app));
        Ok(())
    };
    let copy: Chore = |app| kibitzer_notes::trusted_copy::keep_missing(app.library());
    Job::chores(app).run(|| each(app, &[refresh, register, search, copy, sweep, count]))?;
    if !app.cwd.exists() {
        return Ok(());
    }
    let slow = Job::new(app.project.cache.join("slow-chores.lock"), &["chores"]);
    slow.run(|| {
        each(
            app,
            &[
                index,
                backend::chores,
                arm::chores,
                |app| crate::calibrate::revision::run(app, true),
                crate::calibrate::recheck::chores,
                index,
            ],
        )
    })
}

fn each(app: &App, chores: &[Chore]) -> Result<()> {
    // A session's folder can be deleted right after it ends, and must not be brought back.
    for chore in chores.iter().take_while(|_| app.cwd.exists()) {
        faults::or_record(&app.dirs, "chores", chore(&app.reloaded()));
    }
    Ok(())
}

/// Keeps the search index ready for the judge, and for whoever has searched here. Only for the
/// judge is the embedding model fetched unasked.
fn index(app: &App) -> Result<()> {
    if app.config.judge_category().is_none() && !Searcher::is_in_use(app.library()) {
        return Ok(());
    }
    let catalog = Catalog::recent(app.library())?;
    Searcher::open(app.library())?.prepare(app.library(), &catalog, &mut |_, _, _| {})
}

/// Bounds what has been recorded, by age and by size.
fn sweep(app: &App) -> Result<()> {
    let mut total = 0;
    for session in sessions::all(&app.dirs) {
        let age = now() - session.modified;
        total += session.bytes;
        if age > LEDGER_AGE {
            for extension in [
                "db-journal",
                "db",
                "lock",
                "due",
                "checks.lock",
                "checks.due",
            ] {
                let _ = fs::remove_file(session.file.with_extension(extension));
            }
            let _ = fs::remove_file(app.project.state.join("sessions").join(&session.name));
        } else if age > EVENTS_AGE || (total > EVENTS_BYTES && age > DAY) {
            faults::or_record(&app.dirs, "chores", session.forget_events());
        }
    }
    files::write_quickly(&app.project.cache.join("used"), b"")?;
    let projects = files::list(&app.dirs.cache.join("projects"));
    for cache in projects.flat_map(|project| files::list(&project.path())) {
        if now() - last_use(&cache.path()) > CACHE_AGE {
            fs::remove_dir_all(cache.path())?;
        }
    }
    for held in files::list_by_extension(&sessions::folder(&app.dirs), "held") {
        if now() - last_use(&held) > DAY {
            files::remove(&held)?;
        }
    }
    for trail in files::list(&audit::folder(&app.dirs)) {
        if now() - last_use(&trail.path()) > AUDIT_AGE {
            fs::remove_dir_all(trail.path())?;
        }
    }
    Ok(())
}

fn last_use(folder: &Path) -> Millis {
    let times = files::list(folder).filter_map(|entry| files::modified(&entry.path()));
    times
        .max()
        .or_else(|| files::modified(folder))
        .map_or(now(), millis)
}
