//! Where the agent works, and where the notes are. Paths are compared as text, with `/` between
//! their parts.

use crate::event::{Action, Event, Site};
use crate::shell::Command;
use crate::{path, shell};

#[derive(Debug, Clone, Default)]
pub struct Place {
    pub cwd: String,
    /// The project's folder, under each name that it is known by.
    pub roots: Vec<String>,
    /// The folders that hold notes, in each form that an agent might write them.
    pub stores: Vec<String>,
    /// Folders of the project that hold notes. Reading there is reading notes, but changing them is
    /// work too.
    pub repository_stores: Vec<String>,
    /// `None` for a past session.
    pub disk: Option<Disk>,
}

/// What a live session can look up, by absolute path.
#[derive(Debug, Clone, Copy)]
pub struct Disk {
    pub exists: fn(&str) -> bool,
    pub branch: fn(&str) -> Option<String>,
    /// The top of the checkout that holds a path, if it is a worktree of the same repository as the
    /// second path.
    pub worktree: fn(&str, &str) -> Option<String>,
}

/// Where agents put the worktrees that they make inside a project.
const WORKTREES: &[&str] = &[".claude/worktrees/", ".worktrees/"];

/// The subcommands that take or print notes.
const NOTE_COMMANDS: &[&str] = &[
    "note", "search", "why", "replay", "memory", "arm", "mute", "unmute", "trust", "audit",
    "check", "wrong",
];
const READERS: &[&str] = &["cat", "grep", "rg", "head", "tail", "less"];
const WRITING_TOOLS: &[&str] = &["memory_save", "memory_edit", "retain"];
const OTHER_TOOLS: &[&str] = &[
    "memory_delete",
    "memory_search",
    "memory_read",
    "recall",
    "reflect",
];

impl Place {
    /// Makes the paths in a call relative to the project, where they are inside it.
    pub fn localise(&self, event: &mut Event) {
        let Event::ToolCall { action, .. } = event else {
            return;
        };
        match action {
            Action::Read { path } => *path = self.relative(path),
            Action::Edit { changes } => {
                for change in changes {
                    change.path = self.relative(&change.path);
                }
            }
            _ => {}
        }
    }

    fn relative(&self, path: &str) -> String {
        if path.contains("://") {
            path.into()
        } else {
            self.resolve(&self.cwd, path)
        }
    }

    /// `path` as seen from `folder`, relative to the project if it is inside. The top is empty.
    pub(crate) fn resolve(&self, folder: &str, path: &str) -> String {
        let whole = path::join(folder, path);
        let absolute = self.absolute(&whole);
        let inside = self
            .roots
            .iter()
            .find_map(|root| path::below(&path::tidy(root), &absolute));
        inside.map_or_else(|| whole.clone(), str::to_owned)
    }

    fn absolute(&self, path: &str) -> String {
        path::join(self.roots.first().map_or("", String::as_str), path)
    }

    /// A path in another worktree of the project, as it would be in this one.
    pub(crate) fn within_checkout(&self, path: &str) -> String {
        if let Some(rest) = WORKTREES
            .iter()
            .find_map(|folder| path.strip_prefix(folder))
        {
            return rest.split_once('/').unwrap_or_default().1.into();
        }
        let in_worktree = || {
            let absolute = self.absolute(path);
            let top = (self.disk?.worktree)(&absolute, self.roots.first()?)?;
            path::below(&top, &absolute).map(str::to_owned)
        };
        if path::is_inside(path) {
            path.into()
        } else {
            in_worktree().unwrap_or_else(|| path.into())
        }
    }

    /// The branch at a path, for an agent at `site`. Without the disk, only that of its own
    /// checkout is known.
    pub(crate) fn branch_at(&self, path: &str, site: &Site) -> Option<String> {
        let checkout = |path: &str| {
            let inner = self.within_checkout(path);
            path::is_inside(path).then(|| {
                path.strip_suffix(&inner)
                    .unwrap_or(path)
                    .trim_end_matches('/')
                    .to_owned()
            })
        };
        let is_same = match checkout(&site.cwd) {
            None => path::below(&site.cwd, path).is_some(),
            own => own == checkout(path),
        };
        if is_same {
            site.branch.clone()
        } else {
            (self.disk?.branch)(&self.absolute(path))
        }
    }

    pub(crate) fn exists(&self, path: &str) -> Option<bool> {
        Some((self.disk?.exists)(&self.absolute(path)))
    }

    pub(crate) fn holds_notes(&self, path: &str) -> bool {
        names_any(path, &self.stores)
    }

    /// Whether a call reads or writes the memory itself. Such a call is about notes, and is no step
    /// of the work.
    pub fn concerns_memory(&self, tool: &str, action: &Action) -> bool {
        match action {
            Action::Shell { command } => {
                self.may_name_notes(command)
                    && shell::commands(command)
                        .iter()
                        .any(|each| self.is_about_notes(each))
            }
            Action::Read { path } | Action::Grep { path, .. } => {
                names_any(path, &self.stores) || names_any(path, &self.repository_stores)
            }
            Action::Edit { changes } => {
                !changes.is_empty()
                    && changes
                        .iter()
                        .all(|change| names_any(&change.path, &self.stores))
            }
            Action::Other { .. } => is_one_of(tool, WRITING_TOOLS) || is_one_of(tool, OTHER_TOOLS),
        }
    }

    /// What else a line that concerns the memory does, so that looking up a note cannot hide a
    /// force push.
    pub(crate) fn other_work(&self, line: &str) -> Option<String> {
        let is_idle = |command: &Command| {
            command.is_wrapper || ["", "cd", "echo", "mkdir"].contains(&command.program())
        };
        let commands = shell::commands(line);
        let mut work = Vec::new();
        for pipeline in commands.chunk_by(|one, next| one.pipeline == next.pipeline) {
            if !pipeline.iter().any(|each| self.is_about_notes(each))
                && !pipeline.iter().all(is_idle)
            {
                work.extend(line.get(pipeline[0].pipeline.clone()).map(str::trim));
            }
        }
        (!work.is_empty()).then(|| work.join(" && "))
    }

    /// Spares most lines the parser.
    fn may_name_notes(&self, line: &str) -> bool {
        line.contains("kibitzer")
            || names_any(line, &self.stores)
            || names_any(line, &self.repository_stores)
    }

    fn is_about_notes(&self, command: &Command) -> bool {
        let [program, subcommand, _] = command.head();
        let names = |words: &[String], folders| words.iter().any(|word| names_any(word, folders));
        (program == "kibitzer" && NOTE_COMMANDS.contains(&subcommand))
            || (READERS.contains(&program) && names(&command.words, &self.repository_stores))
            || names(&command.words, &self.stores)
            || names(&command.files, &self.stores)
    }
}

/// Whether a call that concerns the memory adds to it.
pub(crate) fn is_save(tool: &str, action: &Action) -> bool {
    match action {
        Action::Shell { command } => shell::commands(command)
            .iter()
            .map(Command::head)
            .any(|run| matches!(run, ["kibitzer", "note", "add" | "edit"])),
        Action::Edit { .. } => true,
        _ => is_one_of(tool, WRITING_TOOLS),
    }
}

/// Hosts put the server's name before a tool's, each in its own way.
fn is_one_of(tool: &str, names: &[&str]) -> bool {
    names.iter().any(|name| {
        tool.strip_suffix(name)
            .is_some_and(|server| server.is_empty() || server.contains("kibitzer"))
    })
}

fn names_any(text: &str, folders: &[String]) -> bool {
    folders.iter().any(|folder| names_folder(text, folder))
}

fn names_folder(text: &str, folder: &str) -> bool {
    let is_name_part = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    text.match_indices(folder).any(|(at, _)| {
        !text[..at].ends_with(is_name_part) && !text[at + folder.len()..].starts_with(is_name_part)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn place() -> Place {
        Place {
            disk: None,
            cwd: "/p/web".into(),
            roots: vec!["/p".into()],
            stores: vec!["/data/notes".into()],
            repository_stores: vec!["docs/adr".into()],
        }
    }

    #[test]
    fn paths_inside_the_project_become_relative_to_it() {
        let cases = [
            ("a.ts", "web/a.ts"),
            ("./../db/b.sql", "db/b.sql"),
            ("/p/c", "c"),
            ("/p2/c", "/p2/c"),
            ("../../d", "/d"),
        ];
        for (given, expected) in cases {
            assert_eq!(place().relative(given), expected);
        }
    }

    #[test]
    fn only_calls_about_notes_concern_the_memory() {
        let concerns = |command: &str| {
            place().concerns_memory(
                "bash",
                &Action::Shell {
                    command: command.into(),
                },
            )
        };
        assert!(
            concerns("kibitzer note show a.md")
                && concerns("grep -r x /data/notes")
                && concerns("cat docs/adr/1.md")
        );
        assert!(
            !concerns("cd kibitzer && make")
                && !concerns("ls /data/notes2")
                && !concerns("ls mydocs/adr")
        );
        assert!(
            !concerns("git commit -m 'add kibitzer memory notes'") && !concerns("rm -r docs/adr")
        );
        assert_eq!(
            place().other_work("cd /p; echo x | kibitzer note add a"),
            None
        );
        assert_eq!(
            place()
                .other_work("kibitzer search push; git push -f")
                .as_deref(),
            Some("git push -f")
        );
        let tool = |name| {
            place().concerns_memory(
                name,
                &Action::Other {
                    args: String::new(),
                },
            )
        };
        assert!(
            tool("memory_read") && tool("mcp__kibitzer__memory_save") && !tool("mcp__mail__recall")
        );
    }
}
