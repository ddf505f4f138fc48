//! Reads back how a host is connected.

use std::path::{Path, PathBuf};

use super::{Draft, Installer, Piece, Program, Result, Setup};
use crate::Host;
use crate::version::Version;

/// A host's own setting that keeps it from running what was installed. Only the user may change it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Obstacle {
    pub cause: String,
    pub fix: String,
}

impl Obstacle {
    pub(crate) fn hooks_off(file: &Path, key: &str) -> Self {
        Self {
            cause: format!("`{key}` turns the hooks off"),
            fix: format!("Change it in {}", file.display()),
        }
    }

    /// One for each of the files that sets `disableAllHooks`.
    pub(crate) fn all_hooks_off(files: &[PathBuf], draft: &Draft) -> Result<Vec<Self>> {
        const KEY: &str = "disableAllHooks";
        let mut found = Vec::new();
        for file in files {
            if draft.read_json(file)?[KEY] == true {
                found.push(Self::hooks_off(file, KEY));
            }
        }
        Ok(found)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Connection {
    /// What the host runs.
    pub program: Program,
    /// The files that installing again would change, apart from the program's path.
    pub outdated: Vec<PathBuf>,
    pub obstacles: Vec<Obstacle>,
}

impl Installer {
    /// `None` if the host is not connected.
    pub fn connection(&self, host: Host) -> Result<Option<Connection>> {
        let draft = self.draft();
        if (host.spec().recipe.has_package)(&self.setup, &draft) {
            let outdated = self
                .draft_install(host)?
                .changes()
                .into_iter()
                .map(|change| change.path)
                .collect();
            return Ok(Some(Connection {
                program: Program("kibitzer".into()),
                outdated,
                obstacles: Vec::new(),
            }));
        }
        let Some(program) = self.installed_program(host, &draft)? else {
            return Ok(None);
        };
        let again = Installer::new(Setup {
            program: program.clone(),
            allow_tools: false,
            ..self.setup.clone()
        })
        .draft_install(host)?;
        let outdated = again
            .changes()
            .into_iter()
            .map(|change| change.path)
            .collect();
        Ok(Some(Connection {
            program,
            outdated,
            obstacles: (host.spec().recipe.obstacles)(&self.setup, &draft)?,
        }))
    }

    /// Whether this release of the host is known to refuse what is installed.
    pub fn is_refused(&self, host: Host, version: Version) -> bool {
        (host.spec().recipe.is_refused)(&self.setup, &self.draft(), version)
    }

    /// Whether Kibitzer has this slash command in the host. The name is without the slash.
    pub fn has_command(&self, host: Host, name: &str) -> bool {
        let (draft, recipe) = (self.draft(), &host.spec().recipe);
        let is_it = |piece: &Piece| {
            matches!(piece, Piece::Command(file) if file.path.exists()
                && file.path.file_stem().is_some_and(|stem| stem == name)
                && file.is_taken(&draft).is_ok_and(|is_taken| !is_taken))
        };
        recipe.own_commands.contains(&name)
            || (recipe.pieces)(&self.setup, host, &draft).is_ok_and(|all| all.iter().any(is_it))
    }

    pub(super) fn installed_program(&self, host: Host, draft: &Draft) -> Result<Option<Program>> {
        let pieces = (host.spec().recipe.pieces)(&self.setup, host, draft)?;
        pieces
            .iter()
            .find_map(|piece| piece.program(draft).transpose())
            .transpose()
    }
}
