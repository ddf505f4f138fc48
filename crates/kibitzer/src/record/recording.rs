//! The sessions that hooks have recorded for a project.

use anyhow::{Result, bail};

use super::journal::{About, Journal};
use super::sessions;
use super::sessions::SessionFile;
use crate::app::App;
use crate::setup;

/// A session that hooks have recorded.
pub struct Recording {
    pub file: SessionFile,
    pub about: About,
    pub journal: Journal,
}

impl Recording {
    /// The project's sessions that still have events, latest first. A damaged one is for `doctor`
    /// to report.
    pub fn all(app: &App) -> impl Iterator<Item = Self> + use<> {
        sessions::of_project(app).into_iter().filter_map(Self::open)
    }

    /// As `all`, without opening those whose id cannot start with `id`.
    fn near(app: &App, id: &str) -> impl Iterator<Item = Self> + use<> {
        sessions::starting_with(app, id)
            .into_iter()
            .filter_map(Self::open)
    }

    /// `None` if it is damaged, or has no events.
    pub fn open(file: SessionFile) -> Option<Self> {
        let journal = file.open().ok()?;
        journal.latest_events(1).ok()?.first()?;
        Some(Self {
            about: journal.about().ok()??,
            file,
            journal,
        })
    }

    /// The session with this id, or with an id that starts so. Without one, the latest that is no
    /// subagent's.
    pub fn choose(app: &App, id: Option<&str>) -> Result<Option<Self>> {
        let Some(id) = id else {
            return Ok(Self::all(app)
                .find(|recording| recording.about.subagent.is_none())
                .or_else(|| Self::all(app).next()));
        };
        if let Some(recording) =
            Self::near(app, id).find(|recording| recording.id() == id || recording.file.name == id)
        {
            return Ok(Some(recording));
        }
        let is_meant =
            |recording: &Self| recording.about.subagent.is_none() && recording.id().starts_with(id);
        let mut meant: Vec<Self> = Self::near(app, id)
            .filter(is_meant)
            .take(SUGGESTED)
            .collect();
        let ids = |list: &[Self]| list.iter().map(Self::id).collect::<Vec<_>>().join(", ");
        match meant.len() {
            1 => Ok(meant.pop()),
            0 => match Self::all(app)
                .take(SUGGESTED)
                .collect::<Vec<_>>()
                .as_slice()
            {
                [] => bail!("there is no session {id}. {}", no_session(app)),
                latest => bail!(
                    "this project has no record of a session {id}; the latest are {}. \
                     For an older one, give its transcript to `kibitzer replay`",
                    ids(latest)
                ),
            },
            _ => bail!(
                "several sessions start with {id}; name one, such as {}",
                ids(&meant)
            ),
        }
    }

    /// What `--session` takes.
    pub fn id(&self) -> &str {
        if self.about.subagent.is_some() {
            &self.file.name
        } else {
            &self.about.session
        }
    }

    /// The ids of the sessions that this one's subagents had.
    pub fn subagents(&self, app: &App) -> Vec<String> {
        let is_child = |other: &Self| {
            other.about.session == self.about.session
                && other.about.subagent.is_some()
                && other.id() != self.id()
        };
        Self::near(app, &self.about.session)
            .filter(is_child)
            .map(|child| child.id().into())
            .collect()
    }
}

/// What to do when nothing has been recorded.
pub fn no_session(app: &App) -> String {
    let start = match setup::connected(app).first() {
        Some(host) => format!("Start an agent, such as {host},"),
        None => "Connect your agents with `kibitzer install`, then start one".into(),
    };
    format!(
        "No session has been recorded in this project yet. {start} in this folder and send it a prompt."
    )
}

const SUGGESTED: usize = 5;
