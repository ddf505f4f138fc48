//! The project's file list, short enough to send with every note.

use std::collections::BTreeMap;
use std::path::Path;

use kibitzer_base::files::slashed;
use kibitzer_core::{Redacted, one_line};

use crate::app::App;

const MAX_BYTES: usize = 5000;
const MAX_WALKED: usize = 50_000;
const LEFT_OUT: [&str; 2] = [".git", "node_modules"];

/// The names of the files in each folder, by the folder's depth and path.
type Folders = BTreeMap<(usize, String), Vec<String>>;

/// Empty for a folder that is no project, such as the home folder.
pub fn of_project(app: &App) -> Redacted {
    let workspace = &app.project.workspace;
    let home = app
        .dirs
        .home
        .canonicalize()
        .unwrap_or_else(|_| app.dirs.home.clone());
    if home.starts_with(workspace) {
        Redacted::default()
    } else {
        Redacted::new(&render(&walk(workspace)))
    }
}

fn walk(workspace: &Path) -> Folders {
    let mut walker = ignore::WalkBuilder::new(workspace);
    walker
        .hidden(false)
        .require_git(false)
        .filter_entry(|entry| !LEFT_OUT.iter().any(|name| entry.file_name() == *name));
    let mut folders = Folders::new();
    for entry in walker.build().flatten().take(MAX_WALKED) {
        let folder = entry
            .path()
            .parent()
            .and_then(|folder| folder.strip_prefix(workspace).ok());
        if let Some(folder) =
            folder.filter(|_| entry.file_type().is_some_and(|kind| !kind.is_dir()))
        {
            let name = one_line(&entry.file_name().to_string_lossy());
            folders
                .entry((entry.depth(), one_line(&slashed(folder))))
                .or_default()
                .push(name);
        }
    }
    folders.values_mut().for_each(|names| names.sort());
    folders
}

/// One line per folder. A large project first loses names from each line, and then its deepest
/// folders.
fn render(folders: &Folders) -> String {
    let mut text = String::new();
    for most in [40, 12, 5, 2] {
        let line = |((_, folder), names): (&(usize, String), &Vec<String>)| {
            // The top folder's files tell which tools the project uses.
            let (folder, most) = if folder.is_empty() {
                (".", 40)
            } else {
                (folder.as_str(), most)
            };
            let more = if names.len() > most {
                format!(" (+{})", names.len() - most)
            } else {
                String::new()
            };
            format!(
                "{folder}/  {}{more}\n",
                names[..names.len().min(most)].join(" ")
            )
        };
        text = folders.iter().map(line).collect();
        if text.len() <= MAX_BYTES {
            return text;
        }
    }
    let whole_lines = kibitzer_core::text::head(&text, MAX_BYTES)
        .rsplit_once('\n')
        .unwrap_or_default()
        .0;
    format!("{whole_lines}\n(more folders are left out)\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_project_keeps_its_top_and_fits() {
        let names = |count| {
            (0..count)
                .map(|number| format!("file{number}.rs"))
                .collect::<Vec<_>>()
        };
        let mut folders: Folders = (0..900)
            .map(|number| ((3, format!("src/part{number}")), names(30)))
            .collect();
        folders.insert((1, String::new()), names(9));
        let text = render(&folders);
        assert!(
            text.starts_with("./  file0.rs")
                && text.contains("file8.rs\nsrc/part0/  file0.rs file1.rs (+28)\n")
        );
        assert!(text.len() < MAX_BYTES + 50 && text.ends_with("left out)\n"));
    }
}
