//! `kibitzer note`.

pub mod diff;
mod history;
mod list;
mod moving;
mod review;
mod test;
mod write;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kibitzer_base::files;
use kibitzer_notes::sources::TEAM;
use kibitzer_notes::{Catalog, Store};
use serde_json::json;

use super::output::Output;
use crate::app::App;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// Use your own store, which every project sees, and not this project's
    #[arg(long, global = true)]
    global: bool,
    /// Use .kibitzer/notes in the repository, which your team shares through git
    #[arg(long, global = true, conflicts_with = "global")]
    repo: bool,
    /// Use .kibitzer/notes in this folder of the repository; its rules govern only that folder
    #[arg(long, global = true, value_name = "DIR", conflicts_with = "global")]
    package: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Save the Markdown on stdin as a note
    #[command(after_help = write::help())]
    Add {
        /// Its name in the store, such as testing/flaky-login.md
        path: String,
    },
    /// List the notes, and what needs attention
    List(list::Args),
    /// Print a note
    Show { path: String },
    /// Change a note in $VISUAL or $EDITOR
    Edit { path: String },
    /// Remove a note
    Rm { path: String },
    /// Rename a note, or move it to the store that --repo, --global or --project names
    Mv(moving::Args),
    /// List the changes to the store, or to one note
    History(history::Args),
    /// Take back the latest change
    Undo(history::UndoArgs),
    /// Accept or reject what agents and backends have written
    Review(review::Args),
    /// Try a note on a command, an edit or past sessions
    Test(Box<test::Args>),
    /// Print the store's folder, creating it
    Dir,
}

pub fn run(app: &App, args: &Args, output: &Output) -> Result<()> {
    let store = &match &args.package {
        Some(folder) => Store::in_repository(app.library(), &package_label(app, folder)?)?,
        None if args.repo => Store::in_repository(app.library(), TEAM)?,
        None => Store::new(app.library(), args.global),
    };
    let needs_history = matches!(
        args.command,
        Command::History(_) | Command::Undo(_) | Command::Review(_)
    );
    ensure!(
        store.repository.is_none() || !needs_history,
        "the repository's notes are in its own git; see `git log -p {}` and `kibitzer trust`",
        store.label()
    );
    match &args.command {
        Command::Add { path } => write::add(app, store, path, output),
        Command::List(args) => list::run(app, store, args, output),
        Command::Show { path } => show(app, store, path, output),
        Command::Edit { path } => write::edit(app, store, path, output),
        Command::Rm { path } => write::remove(app, store, path, output),
        Command::Mv(args) => moving::run(app, store, args, output),
        Command::History(args) => history::run(store, args, output),
        Command::Undo(args) => history::undo(app, store, args, output),
        Command::Review(args) => review::run(app, store, args, output),
        Command::Test(args) => test::run(app, store, args, output),
        Command::Dir => {
            match store.repository {
                Some(_) => std::fs::create_dir_all(&store.root)?,
                None => output.warn_all(&store.settle()?),
            }
            let folder = store.root.to_string_lossy();
            output.row(&json!({"dir": folder}), &folder)
        }
    }
}

fn package_label(app: &App, folder: &Path) -> Result<String> {
    let real = app.cwd.join(folder).canonicalize().ok();
    let inside = real
        .as_deref()
        .filter(|real| real.is_dir())
        .and_then(|real| real.strip_prefix(&app.project.workspace).ok())
        .with_context(|| format!("{} is not a folder of this project", folder.display()))?;
    Ok(files::slashed(&inside.join(TEAM)))
}

fn show(app: &App, store: &Store, path: &str, output: &Output) -> Result<()> {
    let entry = Catalog::current(app.library())?.find(&store.id(path))?;
    let text = entry.text()?;
    let row = json!({"path": entry.card.path, "store": entry.store, "description": entry.description, "text": text});
    output.row(&row, text.strip_suffix('\n').unwrap_or(&text))
}
