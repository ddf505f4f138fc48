//! Where Kibitzer keeps things.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use etcetera::BaseStrategy;

use crate::files;
use crate::variables::Variables;

/// The layout of the data and state folders, and the form of the files in them.
const FORMAT: u32 = 1;

#[derive(Debug, Clone)]
pub struct Dirs {
    pub home: PathBuf,
    pub config_file: PathBuf,
    /// What cannot be made again: notes, and the user's choices about them.
    pub data: PathBuf,
    /// Sessions, queues and logs.
    pub state: PathBuf,
    /// What can be deleted at any time.
    pub cache: PathBuf,
}

impl Dirs {
    /// Everything under `KIBITZER_HOME` if that is set, and else where the platform wants it.
    pub fn new(variables: &Variables) -> Result<Self> {
        let native = etcetera::base_strategy::choose_native_strategy()
            .context("there is no home folder; set HOME")?;
        let ours = |folder: PathBuf| folder.join("kibitzer");
        let under = |root: &Path, cache| Self {
            home: native.home_dir().into(),
            config_file: root.join("config.toml"),
            data: root.join("data"),
            state: root.join("state"),
            cache,
        };
        if let Some(root) = variables.get("KIBITZER_HOME") {
            let root = std::path::absolute(root).unwrap_or_else(|_| root.into());
            return Ok(under(&root, root.join("cache")));
        }
        let cache = ours(native.cache_dir());
        Ok(match native.state_dir() {
            Some(state) => Self {
                data: ours(native.data_dir()),
                state: ours(state),
                ..under(&ours(native.config_dir()), cache)
            },
            None => under(&ours(native.data_dir()), cache),
        })
    }

    fn format_files(&self) -> [PathBuf; 2] {
        [&self.data, &self.state].map(|folder| folder.join("format"))
    }

    /// Fails if a later release has converted the folders, since this one could damage them.
    pub fn check_format(&self) -> Result<()> {
        for file in self.format_files() {
            let version = std::fs::read_to_string(&file)
                .ok()
                .and_then(|text| text.trim().parse::<u32>().ok());
            if let Some(newer) = version.filter(|&version| version > FORMAT) {
                bail!(
                    "{} names format {newer}, from a newer Kibitzer; upgrade this one",
                    file.display()
                );
            }
        }
        Ok(())
    }

    pub fn write_format(&self) -> Result<()> {
        let mut missing = self
            .format_files()
            .into_iter()
            .filter(|file| !file.exists());
        missing.try_for_each(|file| files::write_quickly(&file, format!("{FORMAT}\n").as_bytes()))
    }

    /// A path from the settings, where `~` is the home folder and a relative path starts there too.
    pub fn expand(&self, path: &str) -> PathBuf {
        self.home.join(
            path.strip_prefix("~/")
                .unwrap_or(if path == "~" { "" } else { path }),
        )
    }
}
