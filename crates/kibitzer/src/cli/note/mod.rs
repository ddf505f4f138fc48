//! `kibitzer note`.

mod diff;
mod history;
mod list;
mod review;
mod test;
mod write;

use anyhow::Result;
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
    let store = &Store::new(app.library(), args.global);
    match &args.command {
        Command::Add { path } => write::add(app, store, path, output),
        Command::List(args) => list::run(app, store, args, output),
        Command::Show { path } => show(app, store, path, output),
        Command::Edit { path } => write::edit(app, store, path, output),
        Command::Rm { path } => write::remove(app, store, path, output),
        Command::History(args) => history::run(store, args, output),
        Command::Undo(args) => history::undo(app, store, args, output),
        Command::Review(args) => review::run(app, store, args, output),
        Command::Test(args) => test::run(app, store, args, output),
        Command::Dir => {
            output.warn_all(&store.settle()?);
            let folder = store.root.to_string_lossy();
            output.row(&json!({"dir": folder}), &folder)
        }
    }
}

fn show(app: &App, store: &Store, path: &str, output: &Output) -> Result<()> {
    let entry = Catalog::current(app.library())?.find(&store.id(path))?;
    let text = entry.text()?;
    let row = json!({"path": entry.card.path, "store": entry.store, "description": entry.description, "text": text});
    output.row(&row, text.strip_suffix('\n').unwrap_or(&text))
}
