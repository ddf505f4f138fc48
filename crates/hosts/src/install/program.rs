//! The binary's path, in the forms that hosts need to run it.

use std::path::{Path, PathBuf};

use kibitzer_base::files;
use kibitzer_core::shell::unquote;

use super::{InstallError, Result, disk};
use crate::Host;

/// Ends every hook command, so that ours are known whatever the binary is called.
const MARK: &str = " # kibitzer";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Program(pub(super) String);

impl Program {
    /// Prefers a link to `binary` on the search path: package managers keep that name across
    /// upgrades.
    pub fn locate(binary: &Path, search_path: &[PathBuf]) -> Result<Self> {
        let link = files::find_program("kibitzer", search_path)
            .filter(|link| disk::resolve(link) == disk::resolve(binary));
        let path = link.as_deref().unwrap_or(binary);
        let unusable = || {
            InstallError::new(
                path,
                "the path is not Unicode",
                "Move the binary, then try again",
            )
        };
        path.to_str()
            .map(|path| Self(path.into()))
            .ok_or_else(unusable)
    }

    pub fn path(&self) -> &Path {
        Path::new(&self.0)
    }

    /// The file that would run, if there is one. A bare name is looked up on the search path.
    pub fn file(&self, search_path: &[PathBuf]) -> Option<PathBuf> {
        if self.path().is_absolute() {
            self.path().is_file().then(|| self.path().into())
        } else {
            files::find_program(&self.0, search_path)
        }
    }

    /// Whether typing `kibitzer` runs this binary.
    pub fn is_on(&self, search_path: &[PathBuf]) -> bool {
        files::find_program("kibitzer", search_path).is_some_and(|found| self.is(&found))
    }

    /// Whether `path` leads to this binary.
    pub fn is(&self, path: &Path) -> bool {
        disk::resolve(path) == disk::resolve(self.path())
    }

    /// One word in sh, bash, zsh and fish, in which no host finds a `$NAME` or `{env:NAME}` to fill
    /// in.
    pub(crate) fn quoted(&self) -> String {
        let quote = |character: char| match character {
            '\'' | '\\' => format!("'\\{character}'"),
            '$' | '{' => format!("{character}''"),
            _ => character.into(),
        };
        format!("'{}'", self.0.chars().map(quote).collect::<String>())
    }

    /// Succeeds in silence when the binary is gone or broken: Gemini CLI takes a shell's complaint
    /// for a refusal.
    pub(super) fn hook_command(&self, host: Host) -> String {
        format!("{} hook {host} 2>/dev/null || true{MARK}", self.quoted())
    }

    /// The program of a hook command, if `install` wrote it or a person wrote `kibitzer hook HOST`.
    pub(super) fn of_hook_command(command: &str, host: Host) -> Option<Self> {
        let (word, rest) = command.rsplit_once(&format!(" hook {host}"))?;
        let by_hand =
            rest.is_empty() && !word.contains(' ') && Path::new(word).ends_with("kibitzer");
        (by_hand || rest.ends_with(MARK)).then(|| Self(unquote(word)))
    }

    /// The MCP server's program and arguments.
    pub(crate) fn server_command(&self) -> (String, Vec<String>) {
        // Hosts fill variables into these fields, and only a shell's quoting can keep them from it.
        if self.0.contains(['$', '{']) {
            return (
                "/bin/sh".into(),
                vec!["-c".into(), format!("exec {} mcp", self.quoted())],
            );
        }
        (self.0.clone(), vec!["mcp".into()])
    }
}
