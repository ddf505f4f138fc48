//! All the notes that one project can see.

use std::path::PathBuf;

use kibitzer_base::{Config, Dirs, Project, Variables};
use kibitzer_hosts::HostDirs;

/// Where a project's notes are. Stores, the catalog and the user's choices are opened through it.
#[derive(Debug, Clone, Copy)]
pub struct Library<'a> {
    pub dirs: &'a Dirs,
    pub project: &'a Project,
    pub hosts: &'a HostDirs,
    pub variables: &'a Variables,
    pub config: &'a Config,
}

impl Library<'_> {
    /// The folder of the user's own store, or of the project's.
    pub fn store_folder(self, is_global: bool) -> PathBuf {
        if is_global {
            self.dirs.data.join("global/notes")
        } else {
            self.project.store()
        }
    }
}
