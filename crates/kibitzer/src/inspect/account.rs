//! One session's events and marks, whether it was recorded live or replayed.

use anyhow::{Result, bail};
use kibitzer_core::Millis;
use kibitzer_core::decision::Decision;
use kibitzer_core::event::Cursor;
use kibitzer_core::session::Recorded;

use crate::app::App;
use crate::record::journal::{About, Journal};
use crate::record::mark::{Mark, Wake};
use crate::record::sessions;
use crate::record::sessions::SessionFile;
use crate::setup;

const SUGGESTED: usize = 5;

#[derive(Debug, Default)]
pub struct Account {
    pub title: String,
    /// Each with its time, unless it was replayed.
    pub events: Vec<(Recorded, Option<Millis>)>,
    pub marks: Vec<(Cursor, Mark)>,
    pub has_judge: bool,
}

/// A session that hooks have recorded.
pub struct Kept {
    pub file: SessionFile,
    pub about: About,
    pub journal: Journal,
}

/// What to do when nothing has been recorded.
pub fn no_session(app: &App) -> String {
    let start = match setup::connected(app).first() {
        Some(host) => format!("Start an agent, such as {host},"),
        None => "Connect your agents with `kibitzer install`, then start one".into(),
    };
    format!("No session has been recorded in this project yet. {start} in this folder and send it a prompt.")
}

impl Account {
    pub fn last_cursor(&self) -> Cursor {
        self.events.last().map_or(0, |(recorded, _)| recorded.cursor)
    }

    pub fn decisions(&self) -> impl Iterator<Item = &Decision> {
        self.marks.iter().filter_map(|(_, mark)| if let Mark::Decision(it) = mark { Some(it) } else { None })
    }

    pub fn wakes(&self) -> impl Iterator<Item = (Cursor, &Wake)> {
        self.marks.iter().filter_map(|(at, mark)| if let Mark::Wake(it) = mark { Some((*at, it)) } else { None })
    }
}

impl Kept {
    /// The project's sessions that still have events, latest first. A damaged one is for `doctor` to report.
    pub fn all(app: &App) -> impl Iterator<Item = Self> + use<> {
        sessions::of_project(app).into_iter().filter_map(|file| {
            let journal = file.open().ok()?;
            journal.latest_events(1).ok()?.first()?;
            Some(Self { about: journal.about().ok()??, file, journal })
        })
    }

    /// The session with this id, or with an id that starts so. Without one, the latest that is no subagent's.
    pub fn choose(app: &App, id: Option<&str>) -> Result<Option<Self>> {
        let Some(id) = id else {
            return Ok(Self::all(app).find(|kept| kept.about.subagent.is_none()).or_else(|| Self::all(app).next()));
        };
        if let Some(kept) = Self::all(app).find(|kept| kept.id() == id || kept.file.name == id) {
            return Ok(Some(kept));
        }
        let is_meant = |kept: &Self| kept.about.subagent.is_none() && kept.id().starts_with(id);
        let mut meant: Vec<Self> = Self::all(app).filter(is_meant).take(SUGGESTED).collect();
        let ids = |list: &[Self]| list.iter().map(Self::id).collect::<Vec<_>>().join(", ");
        match meant.len() {
            1 => Ok(meant.pop()),
            0 => match Self::all(app).take(SUGGESTED).collect::<Vec<_>>().as_slice() {
                [] => bail!("there is no session {id}. {}", no_session(app)),
                latest => bail!(
                    "this project has no record of a session {id}; the latest are {}. \
                     For an older one, give its transcript to `kibitzer replay`",
                    ids(latest)
                ),
            },
            _ => bail!("several sessions start with {id}; name one, such as {}", ids(&meant)),
        }
    }

    /// What `--session` takes.
    pub fn id(&self) -> &str {
        if self.about.subagent.is_some() { &self.file.name } else { &self.about.session }
    }

    /// The ids of the sessions that this one's subagents had.
    pub fn subagents(&self, app: &App) -> Vec<String> {
        let is_child = |other: &Self| {
            other.about.session == self.about.session && other.about.subagent.is_some() && other.id() != self.id()
        };
        Self::all(app).filter(is_child).map(|child| child.id().into()).collect()
    }

    pub fn account(&self, app: &App) -> Result<Account> {
        let events = self.journal.events_after(0, usize::MAX)?;
        let kind = if self.about.subagent.is_some() { "subagent" } else { "session" };
        let mut account = Account {
            title: format!("{} {kind} {}", self.about.host, self.id()),
            events: events.into_iter().map(|stored| (stored.recorded, Some(stored.at))).collect(),
            marks: self.journal.marks()?.into_iter().map(|stored| (stored.cursor, stored.mark)).collect(),
            has_judge: app.config.judge_category().is_some(),
        };
        account.has_judge = account.has_judge || account.wakes().next().is_some();
        Ok(account)
    }
}
