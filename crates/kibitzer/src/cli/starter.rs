//! The offer of a few rules against steps that cannot be undone.

use anyhow::Result;
use kibitzer_core::Past;
use kibitzer_notes::{Author, NotePath, Store, Write};

use super::output::Output;
use crate::app::App;

const PATH: &str = "starter.md";
const TEXT: &str = include_str!("../../../../assets/starter.md");

pub const QUESTION: &str = "Stop a call once before a step that cannot be undone, such as a force push \
    to main or `git reset --hard`?";

/// A note of that name is the user's, and is never replaced.
pub fn is_added(app: &App) -> bool {
    Store::new(app.library(), true).root.join(PATH).exists()
}

pub fn add(app: &App, output: &Output) -> Result<()> {
    let write = Write::new(NotePath::new(PATH)?, Some(TEXT.into())).expecting(None);
    let store = Store::new(app.library(), true);
    let applied = store.apply(
        &[write],
        Author::User,
        "Add the starter rules",
        &Past::none(),
    )?;
    output.warn_all(&applied.remarks);
    output.text(format!(
        "Added the starter rules, for every project. `kibitzer note show {PATH}` prints them."
    ))
}
