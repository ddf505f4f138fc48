//! Where Kibitzer keeps things.

use std::path::{Path, PathBuf};

use crate::app::Variables;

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
    pub fn new(home: &Path, variables: &Variables) -> Self {
        let under = |root: PathBuf, cache| Self {
            home: home.into(),
            config_file: root.join("config.toml"),
            data: root.join("data"),
            state: root.join("state"),
            cache,
        };
        if let Some(root) = variables.get("KIBITZER_HOME") {
            let root = std::path::absolute(root).unwrap_or_else(|_| root.into());
            return under(root.clone(), root.join("cache"));
        }
        let base = |variable, usual| {
            let moved = variables.get(variable).map(PathBuf::from).filter(|folder| folder.is_absolute());
            moved.unwrap_or_else(|| home.join(usual)).join("kibitzer")
        };
        if cfg!(target_os = "macos") {
            under(home.join("Library/Application Support/kibitzer"), home.join("Library/Caches/kibitzer"))
        } else if cfg!(windows) {
            under(base("APPDATA", "AppData/Roaming"), base("LOCALAPPDATA", "AppData/Local"))
        } else {
            Self {
                home: home.into(),
                config_file: base("XDG_CONFIG_HOME", ".config").join("config.toml"),
                data: base("XDG_DATA_HOME", ".local/share"),
                state: base("XDG_STATE_HOME", ".local/state"),
                cache: base("XDG_CACHE_HOME", ".cache"),
            }
        }
    }

    /// A path from the settings, where `~` is the home folder and a relative path starts there too.
    pub fn expand(&self, path: &str) -> PathBuf {
        self.home.join(path.strip_prefix("~/").unwrap_or(if path == "~" { "" } else { path }))
    }
}
