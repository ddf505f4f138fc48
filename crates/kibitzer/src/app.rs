//! The surroundings of one run, resolved once.

use std::collections::BTreeMap;
use std::path::PathBuf;

use kibitzer_hosts::HostDirs;

use crate::config::Config;
use crate::dirs::Dirs;
use crate::project::Project;

#[derive(Debug, Clone)]
pub struct App {
    pub dirs: Dirs,
    pub hosts: HostDirs,
    pub variables: Variables,
    pub config: Config,
    pub project: Project,
    pub cwd: PathBuf,
    /// This binary.
    pub program: PathBuf,
}

impl App {
    /// The same surroundings with the settings as they are now, for a process that outlives an event.
    pub fn reloaded(&self) -> Self {
        Self { config: Config::load(&self.dirs, &self.project.workspace, &self.variables), ..self.clone() }
    }
}

/// The environment, without what a project's `.env` files put there.
#[derive(Debug, Clone, Default)]
pub struct Variables {
    pub values: BTreeMap<String, String>,
    /// The names that were left out, each with the file that sets it.
    pub ignored: Vec<(String, PathBuf)>,
}

impl Variables {
    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }
}
