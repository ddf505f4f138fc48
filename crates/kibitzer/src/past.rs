//! The project's saved sessions, from every host, as the work that was done in them.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use kibitzer_base::clock::now;
use kibitzer_base::files;
use kibitzer_base::files::slashed;
use kibitzer_base::project::Project;
use kibitzer_core::card::Card;
use kibitzer_core::event::{Cursor, Event};
use kibitzer_core::session::{Lookup, Policy, Session};
use kibitzer_core::signal::Carrier;
use kibitzer_core::trigger::Patterns;
use kibitzer_core::trigger::prefilter::Probe;
use kibitzer_hosts::transcript;
use kibitzer_hosts::transcript::Saved;
use kibitzer_notes::sources;
use kibitzer_notes::sources::Kind;

use crate::app::App;
use crate::policy;

/// Newest first. Some may turn out to be another project's when they are read.
pub fn find(app: &App) -> Vec<Saved> {
    let Project { root, workspace, .. } = &app.project;
    let links = files::list(&root.join(".git/worktrees"));
    let pointers = links.filter_map(|link| fs::read_to_string(link.path().join("gitdir")).ok());
    let worktrees = pointers.filter_map(|pointer| Some(Path::new(pointer.trim()).parent()?.to_owned()));
    let roots: Vec<PathBuf> =
        worktrees.filter(|folder| is_ours(app, folder)).chain([root.clone(), workspace.clone()]).collect();
    transcript::find(&app.hosts, &roots)
}

/// A folder below this project may be a project of its own, or the place where Kibitzer borrowed an agent's login.
fn is_ours(app: &App, cwd: &Path) -> bool {
    let nearest = cwd.ancestors().find(|folder| folder.exists()).unwrap_or(cwd);
    // Without a repository, a folder that is gone cannot be told from a project that is gone.
    let can_tell = nearest == cwd || app.project.root.join(".git").exists();
    can_tell
        && !cwd.starts_with(&app.dirs.state)
        && Project::find(&app.dirs, nearest, &app.variables).id == app.project.id
}

/// Passes on each step of the work, not yet redacted. What a memory tool injected, and what reads or writes notes, is
/// left out by the same rules as in a live session. Another project's session has no steps.
pub fn read(app: &App, saved: &Saved, visit: &mut dyn FnMut(Event)) -> Result<()> {
    let transcript = saved.open()?;
    let cwd = transcript.cwd.as_ref().unwrap_or(&app.project.workspace);
    if !is_ours(app, cwd) {
        return Ok(());
    }
    let mut place = policy::recall(app, cwd).place;
    for source in sources::all(app.library()).into_iter().filter(|source| source.kind == Kind::Repository) {
        place.stores.extend([slashed(&source.root), source.label]);
    }
    let policy = Policy { recall: false, place, ..Policy::default() };
    let (mut session, mut patterns, now) = (Session::default(), Patterns::default(), now());
    transcript.read(&mut |signal| {
        let step = session.step(now, &policy, &signal, Carrier::Nothing, &NoNotes, &mut patterns);
        if let Some(recorded) = step.recorded.filter(|recorded| !recorded.about_memory) {
            visit(recorded.event);
        }
    })?;
    Ok(())
}

struct NoNotes;

impl Lookup for NoNotes {
    fn cards(&self, _: &Probe) -> Vec<Card> {
        Vec::new()
    }

    fn texts_after(&self, _: Cursor) -> Vec<(Cursor, String)> {
        Vec::new()
    }

    fn briefing(&self) -> Option<String> {
        None
    }
}
