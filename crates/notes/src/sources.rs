//! The folders that notes are read from.

use std::fs;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use kibitzer_base::{files, platform};
use kibitzer_hosts::{Host, omo};
use serde::{Deserialize, Serialize};

use crate::instructions::Armed;
pub use crate::packages::TEAM;
use crate::parallel::in_parallel;
use crate::path::{MAX_DEPTH, is_markdown};
use crate::{Library, instructions};

pub const PROJECT: &str = "project";
pub const GLOBAL: &str = "global";
pub const OH_MY_OPENAGENT: &str = "omo";

pub const IN_REPOSITORY: [&str; 7] = [
    TEAM,
    "docs/adr",
    "docs/decisions",
    "docs/solutions",
    ".serena/memories",
    "memory-bank",
    ".cursor/rules",
];

/// Other places of decision records: the defaults of adr-tools, MADR and log4brains, and their kin.
const DECISION_RECORDS: &[&str] = &[
    "adr",
    "adrs",
    "decisions",
    "architecture/adr",
    "architecture/adrs",
    "architecture/decisions",
    "architecture-decisions",
    "decision-records",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// One of Kibitzer's stores.
    Own,
    /// Another tool's folder, which is never changed.
    Outside,
    /// A folder in the project, which needs `trust`.
    Repository,
    /// The instruction files, which are never changed and say nothing until they are armed.
    Instructions,
}

#[derive(Debug, Clone)]
pub struct Source {
    pub label: String,
    pub root: PathBuf,
    pub kind: Kind,
    /// Notes that their own tool gives to every session.
    passed_over: &'static [&'static str],
    /// Its files by name, where it is no one folder.
    listed: Vec<(String, PathBuf)>,
    /// The rules for instruction files, once the user has asked for any.
    pub(crate) armed: Option<Armed>,
    /// Changes when they do.
    armed_version: String,
}

/// A Markdown file in a source.
#[derive(Debug)]
pub struct Found {
    pub path: String,
    /// Changes whenever the file does.
    pub version: String,
}

/// The note's id: its path, after its source's label unless that is the project's own store.
pub fn note_id(label: &str, path: &str) -> String {
    if label == PROJECT {
        path.into()
    } else {
        format!("{label}:{path}")
    }
}

/// The sources that belong to the user, whether they exist or not. This looks at no folder, so a
/// hook can afford it.
pub fn of_user(library: Library) -> Vec<Source> {
    let mut sources = vec![
        Source::new(PROJECT, library.store_folder(false), Kind::Own),
        Source::new(GLOBAL, library.store_folder(true), Kind::Own),
    ];
    for host in Host::ALL {
        let memory = &host.spec().memory;
        if let Some(folder) = memory.notes {
            let root = folder(library.hosts, &library.project.root);
            sources.push(Source {
                passed_over: memory.always_loaded,
                ..Source::new(host.name(), root, Kind::Outside)
            });
        }
    }
    for folder in library.config.sources.iter().flatten() {
        let root = library.dirs.expand(folder);
        let name = root
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .replace(':', "-");
        let label = format!("{name}-{}", files::digest(files::slashed(&root), 4));
        if sources.iter().all(|source| source.root != root) {
            sources.push(Source::new(&label, root, Kind::Outside));
        }
    }
    sources
}

/// Every source of the project's notes.
pub fn all(library: Library) -> Vec<Source> {
    let mut sources = of_user(library);
    let suffix = format!(
        "-{}",
        files::digest(files::slashed(&library.project.root), 8)
    );
    let mut agents = files::list(&omo::memory_folder(library.hosts).join("agents"));
    let own = agents.find(|agent| agent.file_name().to_string_lossy().ends_with(&suffix));
    let mut found: Vec<Source> = own
        .map(|agent| Source::new(OH_MY_OPENAGENT, agent.path().join("repo"), Kind::Outside))
        .into_iter()
        .collect();
    let workspace = &library.project.workspace;
    // A link in a clone could lead to any of the user's files.
    let stays_inside = |folder: &String| {
        fs::canonicalize(workspace.join(folder))
            .is_ok_and(|real| real.starts_with(workspace) && real != *workspace)
    };
    found.extend(
        repository_folders(workspace)
            .chain(crate::packages::known(library))
            .filter(stays_inside)
            .map(|folder| Source::new(&folder, workspace.join(&folder), Kind::Repository)),
    );
    for host in Host::ALL {
        let memory = &host.spec().memory;
        if let Some(root) = memory
            .notes_named_in
            .and_then(|named| named(library.hosts, workspace))
        {
            found.push(Source {
                passed_over: memory.always_loaded,
                ..Source::new(&format!("{host}-moved"), root, Kind::Repository)
            });
        }
    }
    for new in found {
        if sources.iter().all(|source| source.root != new.root) {
            sources.push(new);
        }
    }
    sources.push(Source {
        listed: instructions::find::known(library),
        armed: Armed::file(library).read().ok().flatten(),
        armed_version: version(&Armed::path(library)),
        ..Source::new(instructions::STORE, workspace.clone(), Kind::Instructions)
    });
    sources
}

/// The folders of a checkout that may hold notes. adr-tools names its own in `.adr-dir`.
fn repository_folders(workspace: &Path) -> impl Iterator<Item = String> {
    let records = ["", "doc/", "docs/"].into_iter().flat_map(|top| {
        DECISION_RECORDS
            .iter()
            .map(move |name| format!("{top}{name}"))
    });
    let named = files::read_text(&workspace.join(".adr-dir"), 4096).ok();
    let named = named.map(|folder| {
        folder
            .trim()
            .trim_start_matches("./")
            .trim_end_matches('/')
            .into()
    });
    IN_REPOSITORY
        .map(String::from)
        .into_iter()
        .chain(records)
        .chain(named)
}

impl Source {
    fn new(label: &str, root: PathBuf, kind: Kind) -> Self {
        Self {
            label: label.into(),
            root,
            kind,
            passed_over: &[],
            listed: Vec::new(),
            armed: None,
            armed_version: String::new(),
        }
    }

    /// A folder that stands in for the project's store, and is never changed.
    pub fn given(root: &Path) -> anyhow::Result<Self> {
        anyhow::ensure!(
            root.is_dir(),
            "{} is not a folder; --memory takes a folder of Markdown notes",
            root.display()
        );
        Ok(Self::new(
            PROJECT,
            std::path::absolute(root)?,
            Kind::Outside,
        ))
    }

    pub(crate) fn file(&self, path: &str) -> PathBuf {
        let listed = self.listed.iter().find(|(name, _)| name == path);
        listed.map_or_else(|| self.root.join(path), |(_, file)| file.clone())
    }

    /// The package that the rules of one of its notes govern. Empty for the whole project.
    pub(crate) fn folder(&self, path: &str) -> String {
        match self.kind {
            Kind::Instructions => instructions::folder_of(path),
            Kind::Repository => self
                .label
                .strip_suffix("/.kibitzer/notes")
                .unwrap_or_default()
                .into(),
            _ => String::new(),
        }
    }

    /// The source's notes. Hidden folders, such as `.git` and `.trash`, are passed over.
    pub fn files(&self) -> Vec<Found> {
        if self.kind == Kind::Instructions {
            let found = |(name, file): &(String, PathBuf)| Found {
                path: name.clone(),
                version: version(file) + &self.armed_version,
            };
            return self.listed.iter().map(found).collect();
        }
        let mut found = Vec::new();
        self.walk(&self.root, "", &mut Vec::new(), &mut found);

        found.retain(|file| !self.passed_over.contains(&file.path.as_str()));
        found
    }

    fn walk(
        &self,
        folder: &Path,
        prefix: &str,
        followed: &mut Vec<PathBuf>,
        found: &mut Vec<Found>,
    ) {
        let entries: Vec<_> = files::list(folder).collect();
        for (entry, metadata) in entries
            .iter()
            .zip(in_parallel(&entries, fs::DirEntry::metadata))
        {
            let Some(name) = entry
                .file_name()
                .into_string()
                .ok()
                .filter(|name| !name.starts_with('.'))
            else {
                continue;
            };
            let Ok(mut metadata) = metadata else { continue };
            if metadata.is_symlink() {
                let Some(target) = self.follow(&entry.path(), followed) else {
                    continue;
                };
                metadata = target;
            }
            if metadata.is_dir()
                && prefix.matches('/').count() < MAX_DEPTH
                && name != "node_modules"
            {
                self.walk(&entry.path(), &format!("{prefix}{name}/"), followed, found);
            } else if metadata.is_file() && is_markdown(&name) {
                found.push(Found {
                    path: format!("{prefix}{name}"),
                    version: platform::file_version(&metadata),
                });
            }
        }
    }

    /// Each link is followed once, and only to something that the walk would not reach anyway.
    fn follow(&self, link: &Path, followed: &mut Vec<PathBuf>) -> Option<Metadata> {
        let real = fs::canonicalize(link).ok()?;
        let root = fs::canonicalize(&self.root).ok()?;
        let is_known = real.starts_with(&root)
            || root.starts_with(&real)
            || followed.iter().any(|earlier| real.starts_with(earlier));
        if is_known || self.kind == Kind::Repository {
            return None;
        }
        followed.push(real);
        fs::metadata(link).ok()
    }
}

fn version(file: &Path) -> String {
    fs::metadata(file)
        .map(|metadata| platform::file_version(&metadata))
        .unwrap_or_default()
}
