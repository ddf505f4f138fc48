//! How far learning has got. Work moves from `sessions` to `lessons` to `drafts` to `notes`, each
//! move in one write of this file, so a run can be killed anywhere.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use kibitzer_base::JsonFile;
use kibitzer_core::{Backoff, Millis};
use kibitzer_hosts::Host;
use kibitzer_notes::Arming;
use serde::{Deserialize, Serialize};

use crate::app::App;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    /// By the session's name.
    pub sessions: BTreeMap<String, Progress>,
    /// Digests of the episodes and pieces that have been read. A resumed or forked session pays
    /// only for its new ones.
    pub pieces: BTreeSet<String>,
    /// Digests of the quotations that have been used, so that a deleted note stays deleted.
    pub quotes: BTreeSet<String>,
    /// Renamed since a lesson may have no host, which the first release would take for damage.
    #[serde(rename = "open_lessons", alias = "lessons")]
    pub lessons: Vec<Lesson>,
    pub merging: Backoff,
    #[serde(rename = "open_drafts", alias = "drafts")]
    pub drafts: Vec<Draft>,
    pub repeats: Vec<Repeat>,
    /// A digest of what each note said when it was written, by path.
    pub notes: BTreeMap<String, String>,
    /// The text that was last generated for each page, by path.
    pub pages: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// The transcript's time, which `is_done` and `attempts` hold for.
    pub modified: Millis,
    pub is_done: bool,
    /// Only its episodes were read, and `--whole` would find more.
    pub is_in_episodes: bool,
    pub attempts: Backoff,
    /// By piece.
    pub summaries: BTreeMap<usize, String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Correction,
    Decision,
    Procedure,
    Failure,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Speaker {
    User,
    Agent,
    Tool,
    Commit,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Lesson {
    pub kind: Kind,
    pub text: String,
    pub quote: String,
    /// Found by looking for the quotation, and not taken from the model.
    pub said_by: Speaker,
    pub host: Option<Host>,
    pub session: String,
    pub at: Millis,
    /// The number of the quoted event.
    pub place: usize,
    /// For a lesson from a commit, the files that it changed.
    #[serde(default)]
    pub files: Vec<String>,
}

/// A note that the model has written, and that is yet to be saved.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Draft {
    pub path: String,
    pub kind: Kind,
    pub description: String,
    pub body: String,
    pub evidence: Vec<Lesson>,
    pub supersedes: Vec<String>,
    /// `None` if the model has left the rule out, and the note is to be armed from its text.
    pub arming: Option<Arming>,
    /// It is about a piece of code, and is delivered whole.
    #[serde(default)]
    pub is_whole: bool,
    #[serde(default)]
    pub is_calibrated: bool,
}

/// More evidence for a note that exists.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Repeat {
    pub path: String,
    pub evidence: Vec<Lesson>,
}

impl Draft {
    /// The time of its latest evidence.
    pub fn at(&self) -> Millis {
        self.evidence
            .iter()
            .map(|lesson| lesson.at)
            .max()
            .unwrap_or_default()
    }
}

impl Ledger {
    pub fn load(app: &App) -> Result<Self> {
        file(app).load()
    }

    pub fn save(&self, app: &App) -> Result<()> {
        file(app).write(self)
    }

    /// Lessons and drafts that an earlier run left.
    pub fn unfinished(&self) -> usize {
        self.lessons.len() + self.drafts.len() + self.repeats.len()
    }
}

fn file(app: &App) -> JsonFile<Ledger> {
    JsonFile::precious(app.project.data.join("learning.json"))
}
