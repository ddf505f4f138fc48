//! Where on the server a project's memories are kept.

use anyhow::Result;
use kibitzer_base::{JsonFile, files};
use kibitzer_core::text::head;
use serde::{Deserialize, Serialize};

use super::random_hex;
use crate::app::App;

/// The server allows 192 bytes, and a project's key may be added.
const MAX_NAME_BYTES: usize = 160;

/// The bank that the settings name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Bank {
    name: String,
    per_project: bool,
}

impl Bank {
    pub fn of(app: &App) -> Self {
        let name = app
            .config
            .bank_id
            .as_deref()
            .or(app.config.agent_name.as_deref());
        // The server cannot route a slash, even an encoded one.
        let name = name.unwrap_or("kibitzer").replace('/', "-");
        Self {
            name: head(&name, MAX_NAME_BYTES).into(),
            per_project: app.config.dynamic_bank,
        }
    }

    pub fn digest(&self) -> String {
        files::digest(format!("{}/{}", self.name, self.per_project), 8)
    }

    /// Where the project's memories may be. New ones go to the first place, under its first tag.
    pub fn places(&self, keys: &ProjectKeys) -> (Place, Option<Place>) {
        let tag = |key: &String| format!("project:{key}");
        let own_bank = |key| Place {
            bank: format!("{}-{key}", self.name),
            tags: vec![tag(key)],
            is_shared: false,
        };
        if self.per_project {
            return (own_bank(&keys.current), keys.earlier.as_ref().map(own_bank));
        }
        let tags = [&keys.current]
            .into_iter()
            .chain(&keys.earlier)
            .map(tag)
            .collect();
        (
            Place {
                bank: self.name.clone(),
                tags,
                is_shared: true,
            },
            None,
        )
    }
}

#[derive(Debug, Clone)]
pub struct Place {
    pub bank: String,
    pub tags: Vec<String>,
    /// Other projects use the bank too.
    pub is_shared: bool,
}

/// What the server knows a project by: its first commit, which all clones share. Without one it
/// gets a random key, because unrelated folders on two machines can have the same path.
#[derive(Debug, Clone)]
pub struct ProjectKeys {
    current: String,
    /// The key from before the first commit.
    earlier: Option<String>,
}

impl ProjectKeys {
    /// May run git.
    pub fn of(app: &App) -> Result<Self> {
        let file =
            JsonFile::<Option<String>>::precious(app.project.data.join("hindsight-key.json"));
        let stored = file.load()?;
        Ok(
            match (app.project.first_commit(&app.dirs, &app.variables), stored) {
                (Some(commit), earlier) => Self {
                    current: head(&commit, 16).into(),
                    earlier,
                },
                (None, Some(current)) => Self {
                    current,
                    earlier: None,
                },
                (None, None) => {
                    let current = file.update(|key| key.get_or_insert_with(random_hex).clone())?;
                    Self {
                        current,
                        earlier: None,
                    }
                }
            },
        )
    }
}
