//! `kibitzer timeline`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use kibitzer_notes::Catalog;
use serde_json::json;

use super::output::Output;
use crate::app::App;
use crate::inspect::log::SessionLog;
use crate::inspect::timeline;
use crate::record::recording::{Recording, no_session};

#[derive(clap::Args)]
pub struct Args {
    /// The session's id, or the start of it [default: the project's latest]
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Where to write the page [default: in Kibitzer's state folder]
    #[arg(long, short, visible_alias = "html", value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(app: &App, args: &Args, output: &Output) -> Result<()> {
    let file = args.output.as_ref().map_or_else(
        || app.project.state.join("timeline.html"),
        |it| app.cwd.join(it),
    );
    timeline::check_target(&file)?;
    let Some(recording) = Recording::choose(app, args.session.as_deref())? else {
        output.say(format!(
            "{} For a past session, use `kibitzer replay TRANSCRIPT --html FILE`.",
            no_session(app)
        ));
        return Ok(());
    };
    timeline::write(
        app,
        &file,
        &[SessionLog::of(&recording, app)?],
        &Catalog::recent(app.library())?.entries()?,
    )?;
    announce(&file, output);
    output.row(
        &json!({"file": file.to_string_lossy(), "session": recording.id()}),
        file.to_string_lossy(),
    )
}

pub fn announce(file: &Path, output: &Output) {
    let name = file.file_name().unwrap_or_default().display();
    output.say(format!(
        "Wrote {name}; open it in a browser. It holds the session's text and your notes, so read it before sharing it."
    ));
}
