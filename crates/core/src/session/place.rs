//! Where the agent works, and where the notes are. Paths are compared as text, with `/` between their parts.

use crate::event::{Action, Event};

#[derive(Debug, Clone, Default)]
pub struct Place {
    pub cwd: String,
    /// The project's folder, under each name that it is known by.
    pub roots: Vec<String>,
    /// The folders that hold notes, in each form that an agent might write them.
    pub stores: Vec<String>,
}

/// The subcommands that take or print notes.
const NOTE_COMMANDS: &[&str] = &["note", "search", "why", "replay", "memory", "arm", "mute", "unmute", "trust"];
const WRITING_TOOLS: &[&str] = &["memory_save", "memory_edit", "retain"];
const OTHER_TOOLS: &[&str] = &["memory_delete", "memory_search", "memory_read", "recall", "reflect"];

impl Place {
    /// Makes the paths in a call relative to the project, where they are inside it.
    pub fn localise(&self, event: &mut Event) {
        match event {
            Event::ToolCall { action: Action::Read { path }, .. } => *path = self.relative(path),
            Event::ToolCall { action: Action::Edit { changes }, .. } => {
                changes.iter_mut().for_each(|change| change.path = self.relative(&change.path));
            }
            _ => {}
        }
    }

    fn relative(&self, path: &str) -> String {
        let is_absolute = path.starts_with(['/', '~']) || path.contains(':');
        if is_absolute && path.contains("://") {
            return path.into();
        }
        let whole =
            tidy(&if is_absolute || self.cwd.is_empty() { path.into() } else { format!("{}/{path}", self.cwd) });
        let inside = self.roots.iter().find_map(|root| whole.strip_prefix(&tidy(root))?.strip_prefix('/'));
        inside.map_or_else(|| whole.clone(), str::to_owned)
    }

    /// Whether a call reads or writes the memory itself. Such a call is about notes, and is no step of the work.
    pub fn concerns_memory(&self, tool: &str, action: &Action) -> bool {
        let in_store = |text: &str| self.stores.iter().any(|store| names_folder(text, store));
        match action {
            Action::Shell { command } => {
                subcommands(command).any(|(name, _)| NOTE_COMMANDS.contains(&name)) || in_store(command)
            }
            Action::Read { path } | Action::Grep { path, .. } => in_store(path),
            Action::Edit { changes } => !changes.is_empty() && changes.iter().all(|change| in_store(&change.path)),
            Action::Other { .. } => is_one_of(tool, WRITING_TOOLS) || is_one_of(tool, OTHER_TOOLS),
        }
    }
}

/// Whether a call that concerns the memory adds to it.
pub(super) fn is_save(tool: &str, action: &Action) -> bool {
    match action {
        Action::Shell { command } => subcommands(command).any(|words| matches!(words, ("note", "add" | "edit"))),
        Action::Edit { .. } => true,
        _ => is_one_of(tool, WRITING_TOOLS),
    }
}

/// Hosts put the server's name before a tool's, each in its own way.
fn is_one_of(tool: &str, names: &[&str]) -> bool {
    names
        .iter()
        .any(|name| tool.strip_suffix(name).is_some_and(|server| server.is_empty() || server.contains("kibitzer")))
}

/// The two words after each `kibitzer` in a command.
fn subcommands(command: &str) -> impl Iterator<Item = (&str, &str)> {
    command.split("kibitzer ").skip(1).map(|rest| {
        let mut words = rest.split(|c: char| !c.is_alphanumeric() && c != '-').filter(|word| !word.is_empty());
        (words.next().unwrap_or_default(), words.next().unwrap_or_default())
    })
}

fn names_folder(text: &str, folder: &str) -> bool {
    let is_name_part = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    text.match_indices(folder)
        .any(|(at, _)| !text[..at].ends_with(is_name_part) && !text[at + folder.len()..].starts_with(is_name_part))
}

/// Resolves `.` and `..` without looking at the disk.
fn tidy(path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    format!("{}{}", if path.starts_with('/') { "/" } else { "" }, parts.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn place() -> Place {
        Place { cwd: "/p/web".into(), roots: vec!["/p".into()], stores: vec!["/data/notes".into(), "docs/adr".into()] }
    }

    #[test]
    fn paths_inside_the_project_become_relative_to_it() {
        let cases =
            [("a.ts", "web/a.ts"), ("./../db/b.sql", "db/b.sql"), ("/p/c", "c"), ("/p2/c", "/p2/c"), ("../../d", "/d")];
        for (given, expected) in cases {
            assert_eq!(place().relative(given), expected);
        }
    }

    #[test]
    fn only_calls_about_notes_concern_the_memory() {
        let concerns = |command: &str| place().concerns_memory("bash", &Action::Shell { command: command.into() });
        assert!(
            concerns("kibitzer note show a.md") && concerns("grep -r x /data/notes") && concerns("cat docs/adr/1.md")
        );
        assert!(!concerns("cd kibitzer && make") && !concerns("ls /data/notes2") && !concerns("ls mydocs/adr"));
        let tool = |name| place().concerns_memory(name, &Action::Other { args: String::new() });
        assert!(tool("memory_read") && tool("mcp__kibitzer__memory_save") && !tool("mcp__mail__recall"));
    }
}
