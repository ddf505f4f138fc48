//! A session keeps the project that it started in, wherever its shell goes.

use std::path::{Path, PathBuf};

use kibitzer_base::{Config, Project};
use kibitzer_core::Signal;
use kibitzer_hosts::{Host, Report};

use crate::app::App;
use crate::record::journal::Journal;
use crate::record::sessions;

/// The main worktree, if the folder is a project: a checkout, or a place with notes.
pub fn root(app: &App) -> Option<PathBuf> {
    let Project {
        root, workspace, ..
    } = &app.project;
    (workspace.join(".git").exists() || app.project.store().exists()).then(|| root.clone())
}

/// The surroundings of the session's own project, if its shell is in another. A user who resumes it
/// elsewhere has moved it.
pub fn home(app: &App, host: Host, report: &Report) -> Option<App> {
    let name = sessions::name(host, &report.session, None);
    let starts =
        |signal: &Signal| matches!(signal, Signal::Started { .. }) && report.subagent.is_none();
    if report.signals.iter().any(starts) || sessions::is_pinned_to(app, &name) {
        return None;
    }
    let file = Some(sessions::file(&app.dirs, &name)).filter(|file| file.exists())?;
    let about = Journal::open(&file).ok()?.about().ok()??;
    let root = about.root.filter(|_| about.project != app.project.id)?;
    let found = |folder: &Path| {
        let project = Project::find(&app.dirs, folder, &app.variables);
        (folder.exists() && project.id == about.project).then(|| (folder.to_owned(), project))
    };
    let (cwd, project) = found(Path::new(&about.cwd)).or_else(|| found(&root))?;
    Some(App {
        config: Config::load(&app.dirs, &project.workspace, &app.variables),
        project,
        cwd,
        ..app.clone()
    })
}
