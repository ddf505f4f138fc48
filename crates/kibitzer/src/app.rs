//! The surroundings of one run, resolved once.

use std::path::PathBuf;

use kibitzer_base::config::Config;
use kibitzer_base::dirs::Dirs;
use kibitzer_base::project::Project;
use kibitzer_base::variables::Variables;
use kibitzer_hosts::HostDirs;
use kibitzer_notes::Library;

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

impl App {
    pub fn library(&self) -> Library<'_> {
        Library {
            dirs: &self.dirs,
            project: &self.project,
            hosts: &self.hosts,
            variables: &self.variables,
            config: &self.config,
        }
    }
}
