//! The packages of a repository that have a `.kibitzer/notes` of their own. Finding them takes git,
//! which a hook cannot afford, so commands and the background keep a list for it.

use std::collections::BTreeSet;

use anyhow::Result;
use kibitzer_base::{Git, JsonFile};

use crate::Library;

/// The folder in which a repository, or a package in it, keeps notes for everyone who works there.
pub const TEAM: &str = ".kibitzer/notes";

/// Which files to look among.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Among {
    /// Quick, as git reads only its index.
    Tracked,
    /// Also those that git has yet to be told of.
    All,
}

fn list(library: Library) -> JsonFile<BTreeSet<String>> {
    JsonFile::disposable(library.project.cache.join("packages.json"))
}

/// The package that a source belongs to, from its label, such as `api/.kibitzer/notes`.
pub fn folder_of(label: &str) -> Option<&str> {
    label.strip_suffix(TEAM)?.strip_suffix('/')
}

/// The labels of the packages' folders of notes, as last found.
pub(crate) fn known(library: Library) -> BTreeSet<String> {
    list(library).load().unwrap_or_default()
}

/// The same, as git sees them now. Outside git there are none.
pub fn find(library: Library, among: Among) -> BTreeSet<String> {
    let workspace = &library.project.workspace;
    if !workspace.join(".git").exists() {
        return BTreeSet::new();
    }
    let inner = format!("/{TEAM}/");
    let pattern = format!("*{inner}*");
    let mut command = vec!["--no-literal-pathspecs", "ls-files", "-z", "--cached"];
    if among == Among::All {
        command.extend(["--others", "--exclude-standard"]);
    }
    command.extend(["--", &pattern]);
    let files = Git::new(workspace, library.variables).run(&command);
    let label = |file: &str| Some(format!("{}/{TEAM}", file.split_once(&inner)?.0));
    files
        .iter()
        .flat_map(|all| all.split('\0'))
        .filter_map(label)
        .collect()
}

/// Adds to the list. A folder that is gone stays in it, since another branch may have it.
pub fn remember(library: Library, labels: BTreeSet<String>) -> Result<()> {
    if labels.is_subset(&known(library)) {
        return Ok(());
    }
    list(library).update(|known| known.extend(labels))
}
