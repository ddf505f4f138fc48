//! Connects Kibitzer to a host, and disconnects it.
//!
//! Each host lists the [`Piece`]s that it needs. They are added to, or taken from, a [`Draft`] in
//! memory, and only a complete draft reaches the disk, so a bad settings file never leaves a host
//! half connected. Settings are edited by splices that can be taken back exactly, which is why no
//! copy of them (they hold keys) is ever kept.

mod disk;
mod document;
mod draft;
mod error;
mod health;
mod json;
mod piece;
mod program;
mod receipt;
mod server;
pub(crate) mod settings;
mod splice;

pub(crate) mod hooks;
pub(crate) mod toml;

use std::path::PathBuf;

use kibitzer_base::files;

pub(crate) use self::document::{Document, memory_command, slash_command};
pub(crate) use self::draft::Draft;
pub use self::draft::{Action, Change};
pub use self::error::InstallError;
pub use self::health::{Connection, Obstacle};
pub(crate) use self::piece::Piece;
pub use self::program::Program;
pub(crate) use self::server::{SERVER, Server, TOOLS};
use crate::version::Version;
use crate::{Host, HostDirs};

pub(crate) type Result<T> = std::result::Result<T, InstallError>;

/// A skill that ships in the binary.
#[derive(Debug, Clone, Copy)]
pub struct Skill {
    pub name: &'static str,
    pub text: &'static str,
}

/// What is installed, and where.
#[derive(Debug, Clone)]
pub struct Setup {
    pub dirs: HostDirs,
    /// Where the user is. A host may run no hooks there.
    pub cwd: PathBuf,
    /// The binary that the hosts will run.
    pub program: Program,
    pub skills: Vec<Skill>,
    /// The environment variables that the MCP server reads, for hosts that pass on only those they
    /// are told of.
    pub variables: Vec<String>,
    /// Kibitzer's record of the files and folders that it made.
    pub receipt: PathBuf,
    /// Lets Kibitzer's own tools run without a prompt. False leaves an earlier permission as it is.
    pub allow_tools: bool,
}

/// How to connect one host.
pub(crate) struct Recipe {
    pub pieces: fn(&Setup, Host, &Draft) -> Result<Vec<Piece>>,
    /// Finds what keeps the host from running the pieces although they are in place.
    pub obstacles: fn(&Setup, &Draft) -> Result<Vec<Obstacle>>,
    /// Whether a release of the host refuses the pieces that an earlier install left.
    pub is_refused: fn(&Setup, &Draft, Version) -> bool,
    /// How a session that is already running picks up a change.
    pub reload: &'static str,
    /// The slash command that its extension registers, where no file holds one.
    pub own_commands: &'static [&'static str],
    /// Whether the user has connected it through its own package manager.
    pub has_package: fn(&Setup, &Draft) -> bool,
    /// Whether its settings folder is really another host's.
    pub is_shadowed: fn(&HostDirs) -> bool,
}

impl Recipe {
    pub const PLAIN: Self = Self {
        pieces: |_, _, _| Ok(Vec::new()),
        obstacles: |_, _| Ok(Vec::new()),
        is_refused: |_, _, _| false,
        reload: "",
        own_commands: &[],
        has_package: |_, _| false,
        is_shadowed: |_| false,
    };
}

/// What happened to one host, or would have in a dry run.
#[derive(Debug)]
pub struct Outcome {
    pub changes: Vec<Change>,
    /// What the user should know or do next.
    pub notes: Vec<String>,
}

#[derive(Debug)]
pub struct Installer {
    setup: Setup,
    /// In a dry run, what earlier hosts would have written.
    rehearsal: Option<draft::Files>,
}

impl Installer {
    pub fn new(setup: Setup) -> Self {
        Self {
            setup,
            rehearsal: None,
        }
    }

    /// An installer that reports the same changes and writes nothing.
    pub fn dry_run(setup: Setup) -> Self {
        Self {
            setup,
            rehearsal: Some(draft::Files::new()),
        }
    }

    /// The hosts that have a settings folder, or a program in one of the folders of `search_path`.
    pub fn detect(&self, search_path: &[PathBuf]) -> Vec<Host> {
        let dirs = &self.setup.dirs;
        let present = |host: &Host| {
            dirs.config(*host).is_dir() || files::find_program(host.name(), search_path).is_some()
        };

        Host::ALL
            .into_iter()
            .filter(present)
            .filter(|host| !(host.spec().recipe.is_shadowed)(dirs))
            .collect()
    }

    pub fn install(&mut self, host: Host) -> Result<Outcome> {
        let mut draft = self.draft_install(host)?;
        for Obstacle { cause, fix } in (host.spec().recipe.obstacles)(&self.setup, &draft)? {
            draft.notes.push(format!("{cause}. {fix}."));
        }
        self.finish(host, draft)
    }

    pub fn uninstall(&mut self, host: Host) -> Result<Outcome> {
        let mut draft = self.draft();
        let pieces = (host.spec().recipe.pieces)(&self.setup, host, &draft)?;
        draft
            .receipt
            .list_of(host)
            .remove(&(host, self.setup.dirs.config(host)));
        for piece in &pieces {
            piece.remove(&mut draft)?;
        }
        for piece in &pieces {
            draft.receipt.files.remove(&disk::resolve(piece.path()));
        }
        if !self.others_read_skills_of(host, &draft) {
            self.skills(host)
                .iter()
                .try_for_each(|skill| skill.remove(&mut draft))?;
        }
        self.finish(host, draft)
    }

    fn draft(&self) -> Draft {
        Draft::new(
            &self.setup.receipt,
            self.rehearsal.clone().unwrap_or_default(),
        )
    }

    fn draft_install(&self, host: Host) -> Result<Draft> {
        let mut draft = self.draft();
        for piece in (host.spec().recipe.pieces)(&self.setup, host, &draft)? {
            piece.add(&mut draft, &self.setup)?;
        }
        if !(host.spec().recipe.has_package)(&self.setup, &draft) {
            self.skills(host)
                .iter()
                .try_for_each(|skill| skill.add(&mut draft))?;
        }
        draft
            .receipt
            .list_of(host)
            .insert((host, self.setup.dirs.config(host)));
        Ok(draft)
    }

    fn skills(&self, host: Host) -> Vec<Document> {
        let folder = self.setup.dirs.skills(host);
        let document =
            |skill: &Skill| Document::new(folder.join(skill.name).join("SKILL.md"), skill.text);
        self.setup.skills.iter().map(document).collect()
    }

    fn others_read_skills_of(&self, host: Host, draft: &Draft) -> bool {
        // By real path, since people link one host's skills folder to another's.
        let folder = |host| disk::resolve(&self.setup.dirs.skills(host));
        let recorded = |other| {
            draft
                .receipt
                .connected()
                .any(|(each, config)| *each == other && config.is_dir())
        };
        let connected =
            |other| recorded(other) || matches!(self.installed_program(other, draft), Ok(Some(_)));
        Host::ALL
            .into_iter()
            .any(|other| folder(other) == folder(host) && connected(other))
    }

    fn finish(&mut self, host: Host, mut draft: Draft) -> Result<Outcome> {
        let mut outcome = Outcome {
            changes: draft.changes(),
            notes: std::mem::take(&mut draft.notes),
        };
        if !outcome.changes.is_empty() {
            outcome.notes.push(host.spec().recipe.reload.into());
        }
        match &mut self.rehearsal {
            Some(files) => files.extend(draft.into_files()?),
            None => draft.commit()?,
        }
        Ok(outcome)
    }
}
