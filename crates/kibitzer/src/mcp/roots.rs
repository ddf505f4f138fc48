//! Which project a server works for. Most hosts start it there; the others are asked.

use std::path::{Path, PathBuf};

use kibitzer_base::{Project, platform};
use kibitzer_hosts::Host;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::app::App;

/// The surroundings as they are now, for work in `folder`.
pub fn in_folder(app: &App, folder: &Path) -> App {
    App {
        project: Project::find(&app.dirs, folder, &app.variables),
        cwd: folder.into(),
        ..app.clone()
    }
    .reloaded()
}

/// Whether the server was started where no project is: in the home folder or above it.
pub fn is_adrift(app: &App) -> bool {
    app.dirs
        .home
        .canonicalize()
        .is_ok_and(|home| home.starts_with(&app.cwd))
        || app.cwd.parent().is_none()
}

/// The project's folder, if the host names it in the environment.
pub fn hinted(app: &App) -> Option<PathBuf> {
    let named = Host::ALL
        .into_iter()
        .filter_map(|host| app.variables.get(host.spec().project_variable?));
    named
        .map(PathBuf::from)
        .find(|folder| folder.is_absolute() && folder.is_dir())
}

/// The first folder in the result of `roots/list`.
pub fn first_listed(result: &Value) -> Option<PathBuf> {
    let folder = |root: &Value| {
        let path = root["uri"].as_str()?.strip_prefix("file://")?;
        let path = percent_decode_str(path.strip_prefix("localhost").unwrap_or(path))
            .decode_utf8()
            .ok()?;
        Some(platform::from_url_path(&path))
    };
    result["roots"]
        .as_array()?
        .iter()
        .filter_map(folder)
        .find(|folder| folder.is_absolute() && folder.is_dir())
}
