//! Turns settings and surroundings into the core's policy.

use std::path::Path;

use kibitzer_base::files::slashed;
use kibitzer_base::project::checkout;
use kibitzer_core::Policy;
use kibitzer_core::place::Disk;
use kibitzer_core::session::Place;
use kibitzer_hosts::omo;
use kibitzer_notes::sources;

use crate::app::App;

/// The rules of recall, for an agent that works in `cwd`.
pub fn recall(app: &App, cwd: &Path) -> Policy {
    let config = &app.config;
    Policy {
        recall: config.recall,
        max_items: config.max_items,
        hold: config.hold,
        repeat_after_compaction: config.repeat_after_compaction,
        remind_every: config.reminder.then_some(config.reminder_turns),
        place: place(app, cwd),
        ..Policy::default()
    }
}

/// The disk, as a live session sees it.
pub const DISK: Disk = Disk {
    exists: |path| Path::new(path).exists(),
    branch: |path| checkout::branch(Path::new(path)),
    worktree: |path, other| {
        checkout::worktree(Path::new(path), Path::new(other)).map(|top| slashed(&top))
    },
};

fn place(app: &App, cwd: &Path) -> Place {
    let workspace = &app.project.workspace;
    let mut roots = vec![slashed(workspace)];
    if !cwd.starts_with(workspace) {
        // The agent got here through a link, or worked on another machine. Its own name for the top
        // counts too.
        let is_top =
            |folder: &&Path| std::fs::canonicalize(folder).is_ok_and(|real| real == *workspace);
        roots.push(slashed(cwd.ancestors().find(is_top).unwrap_or(cwd)));
    }
    let mut place = Place {
        cwd: slashed(cwd),
        roots,
        stores: Vec::new(),
        repository_stores: sources::IN_REPOSITORY.map(str::to_owned).into(),
        disk: None,
    };
    let folders = sources::of_user(app.library())
        .into_iter()
        .map(|source| source.root);
    for folder in folders.chain([
        omo::memory_folder(&app.hosts),
        app.project.data.join("learned"),
    ]) {
        add_store(&mut place, app, &folder);
    }
    place
}

/// A folder that holds the whole project is no place for notes alone.
pub fn add_store(place: &mut Place, app: &App, folder: &Path) {
    if app.project.workspace.starts_with(folder) {
        return;
    }
    place.stores.push(slashed(folder));
    if let Ok(below) = folder.strip_prefix(&app.dirs.home) {
        place
            .stores
            .extend(["~", "$HOME"].map(|home| format!("{home}/{}", slashed(below))));
    }
}

/// The same for trying notes out, which works while recall is off.
pub fn for_trial(app: &App, cwd: &Path) -> Policy {
    Policy {
        recall: true,
        ..recall(app, cwd)
    }
}
