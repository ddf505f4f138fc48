//! The project's past sessions, whether a host saved them, hooks recorded them, or the user named a
//! folder of them.

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kibitzer_base::{Project, files, millis, now};
use kibitzer_core::{
    Effects, Event, Millis, Notes, Past, Patterns, Recorded, Redacted, Session, Simulation,
};
use kibitzer_hosts::transcript::Transcript;
use kibitzer_hosts::{Host, Saved, transcript};
use kibitzer_notes::parallel::in_parallel;

use crate::app::App;
use crate::policy;
use crate::record::recording::Recording;
use crate::record::sessions;
use crate::record::sessions::SessionFile;

/// Triggers are linted on this many events, of at most so many sessions. An agent that saves a note
/// waits for that, so long texts are cut and long transcripts passed over.
const LINTED_EVENTS: usize = 3000;
const LINTED_SESSIONS: usize = 100;
const LINTED_TEXT_BYTES: usize = 8000;
const LINTED_TRANSCRIPT_BYTES: u64 = 32 << 20;

const TRANSCRIPT_EXTENSIONS: [&str; 3] = ["jsonl", "json", "db"];

#[derive(Debug, Clone)]
pub struct PastSession {
    /// `None` for a transcript in the neutral format.
    pub host: Option<Host>,
    /// The host's id for it, or else its file's name.
    pub id: String,
    pub modified: Millis,
    /// Read in preference to the recording, since its texts are never cut.
    pub transcript: Option<PathBuf>,
    pub recording: Option<SessionFile>,
}

/// The same surroundings, in which the past is the transcripts in `folder`, if one is named.
pub fn with_history(app: &App, folder: Option<&Path>) -> Result<App> {
    let Some(folder) = folder else {
        return Ok(app.clone());
    };
    let name = folder.display();
    fs::read_dir(folder).with_context(|| format!("cannot read {name} as a folder"))?;
    ensure!(
        files_in(folder).next().is_some(),
        "{name} holds no transcript; give a folder of session files (.jsonl, .json or .db)"
    );
    Ok(App {
        history: Some(app.cwd.join(folder)),
        ..app.clone()
    })
}

/// Latest first. Some may turn out to be another project's when they are read.
pub fn sessions(app: &App) -> Vec<PastSession> {
    if let Some(folder) = &app.history {
        return in_folder(folder);
    }
    let mut recordings: HashMap<String, SessionFile> = sessions::of_project(app)
        .into_iter()
        .map(|file| (file.name.clone(), file))
        .collect();
    let mut all = Vec::new();
    for saved in transcripts(app) {
        let recording = recordings.remove(&sessions::name(saved.host, &saved.session, None));
        all.push(PastSession {
            host: Some(saved.host),
            id: saved.session.clone(),
            modified: millis(saved.modified),
            transcript: Some(saved.path),
            recording,
        });
    }
    let recorded = |file: &SessionFile| {
        let recording = Recording::open(file.clone())?;
        Some(PastSession {
            host: Some(recording.about.host),
            id: recording.id().into(),
            modified: recording.file.modified,
            transcript: None,
            recording: Some(recording.file),
        })
    };
    let others: Vec<SessionFile> = recordings.into_values().collect();
    all.extend(in_parallel(&others, recorded).into_iter().flatten());
    all.sort_by_key(|session| Reverse(session.modified));
    all
}

/// Every transcript in or under the folder, whatever its age or project, but for subagents'. A file
/// that is no transcript is listed too, so that reading it names the cause.
fn in_folder(folder: &Path) -> Vec<PastSession> {
    let describe = |file: PathBuf| {
        let (host, id) = match Transcript::open(&file) {
            Ok(transcript) if transcript.is_subagent => return None,
            Ok(transcript) => (transcript.host, transcript.session),
            Err(_) => (None, None),
        };
        let name = file.strip_prefix(folder).ok()?.with_extension("");
        Some(PastSession {
            host,
            id: id.unwrap_or_else(|| files::slashed(&name)),
            // To the second, so that files which were copied together go by their names.
            modified: millis(files::modified(&file)?) / 1000 * 1000,
            transcript: Some(file),
            recording: None,
        })
    };
    let mut all: Vec<PastSession> = files_in(folder).filter_map(describe).collect();
    all.sort_by_cached_key(|session| Reverse((session.modified, session.transcript.clone())));
    all
}

fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let is_transcript = |file: &PathBuf| {
        let extension = file.extension().and_then(|extension| extension.to_str());
        extension.is_some_and(|it| TRANSCRIPT_EXTENSIONS.contains(&it)) && file.is_file()
    };
    let entries = ignore::WalkBuilder::new(folder)
        .standard_filters(false)
        .build();
    entries
        .flatten()
        .map(|entry| entry.into_path())
        .filter(is_transcript)
}

/// The latest work, to lint triggers on. A session that cannot be read only makes that weaker.
pub fn for_lint(app: &App) -> Past<'_> {
    Past::new(|| {
        let mut room = LINTED_EVENTS;
        let mut latest = Vec::new();
        for mut session in sessions(app).into_iter().take(LINTED_SESSIONS) {
            session.transcript.take_if(|path| {
                path.metadata()
                    .is_ok_and(|file| file.len() > LINTED_TRANSCRIPT_BYTES)
            });
            let mut events = VecDeque::new();
            let _ = session.read(app, &mut |event| {
                events.push_back(
                    event.map(|text| String::from(Redacted::head(text, LINTED_TEXT_BYTES))),
                );
                if events.len() > room {
                    events.pop_front();
                }
            });
            room -= events.len();
            latest.push(events.into());
            if room == 0 {
                break;
            }
        }
        latest
    })
}

fn transcripts(app: &App) -> Vec<Saved> {
    let Project {
        root, workspace, ..
    } = &app.project;
    let links = files::list(&root.join(".git/worktrees"));
    let pointers = links.filter_map(|link| fs::read_to_string(link.path().join("gitdir")).ok());
    let worktrees =
        pointers.filter_map(|pointer| Some(Path::new(pointer.trim()).parent()?.to_owned()));
    let roots: Vec<PathBuf> = worktrees
        .filter(|folder| is_ours(app, folder))
        .chain([root.clone(), workspace.clone()])
        .collect();
    transcript::find(&app.hosts, &roots)
}

/// A folder below this project may be a project of its own, or the place where Kibitzer borrowed an
/// agent's login.
fn is_ours(app: &App, cwd: &Path) -> bool {
    let nearest = cwd
        .ancestors()
        .find(|folder| folder.exists())
        .unwrap_or(cwd);
    // Without a repository, a folder that is gone cannot be told from a project that is gone.
    let can_tell = nearest == cwd || app.project.root.join(".git").exists();
    can_tell
        && !cwd.starts_with(&app.dirs.state)
        && Project::find(&app.dirs, nearest, &app.variables).id == app.project.id
}

/// What a session of this host is called.
pub fn title(host: Option<Host>) -> String {
    host.map_or("session".into(), |host| format!("{} session", host.title()))
}

impl PastSession {
    /// "Claude Code session", or "session" if no host is known.
    pub fn title(&self) -> String {
        title(self.host)
    }

    /// Runs the session with these notes, and passes on what each signal leads to, with the state
    /// after it. Another project's session has no signals.
    pub fn play(
        &self,
        app: &App,
        notes: &dyn Notes,
        patterns: &mut Patterns,
        visit: &mut dyn FnMut(Effects, &Session),
    ) -> Result<()> {
        let open = |path| Transcript::open_session(path, Some(&self.id));
        let transcript = self.transcript.as_deref().map(open).transpose()?;
        // A recording's paths are relative to the project already.
        let cwd = transcript
            .as_ref()
            .and_then(|transcript| transcript.cwd.as_ref());
        let cwd = cwd.unwrap_or(&app.project.workspace);
        if app.history.is_none() && !is_ours(app, cwd) {
            return Ok(());
        }
        let mut simulation = Simulation::new(now(), policy::for_trial(app, cwd), notes, patterns);
        let mut play = |signal| visit(simulation.play(signal), simulation.session());
        match (&transcript, &self.recording) {
            (Some(transcript), _) => drop(transcript.read(&mut play)?),
            (None, Some(file)) => file.open()?.signals()?.into_iter().for_each(play),
            (None, None) => {}
        }
        Ok(())
    }

    /// Passes on each step of the work, not yet redacted. What a memory tool injected, and what
    /// reads or writes notes, is left out as in a live session.
    pub fn read(&self, app: &App, visit: &mut dyn FnMut(Event)) -> Result<()> {
        self.read_recorded(app, &mut |recorded| visit(recorded.event))
    }

    /// The same, with each step's cursor.
    pub fn read_recorded(&self, app: &App, visit: &mut dyn FnMut(Recorded<String>)) -> Result<()> {
        let mut work = |effects: Effects, _: &Session| {
            for recorded in effects.events {
                if !recorded.about_memory {
                    visit(recorded);
                }
            }
        };
        self.play(app, &Vec::new(), &mut Patterns::default(), &mut work)
    }
}
