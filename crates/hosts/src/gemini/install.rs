//! Gemini CLI takes hooks and MCP servers in `settings.json`.

use crate::Host;
use crate::install::settings::pieces_with;
use crate::install::{Draft, Obstacle, Piece, Recipe, Result, SERVER, Setup};

pub(crate) const RECIPE: Recipe = Recipe {
    pieces,
    obstacles,
    reload: "A running Gemini CLI needs a restart.",
    ..Recipe::PLAIN
};

fn pieces(setup: &Setup, host: Host, _: &Draft) -> Result<Vec<Piece>> {
    Ok(pieces_with(setup, host, "commands/kibitzer.toml"))
}

fn obstacles(setup: &Setup, draft: &Draft) -> Result<Vec<Obstacle>> {
    let file = setup.dirs.config(Host::Gemini).join("settings.json");
    let settings = draft.read_json(&file)?;
    let switches = &settings["hooksConfig"];
    let listed = switches["disabled"]
        .as_array()
        .is_some_and(|names| names.iter().any(|name| name == SERVER));
    let found = [
        (switches["enabled"] == false, "hooksConfig.enabled"),
        (listed, "hooksConfig.disabled"),
    ];
    Ok(found
        .into_iter()
        .filter(|(off, _)| *off)
        .map(|(_, key)| Obstacle::hooks_off(&file, key))
        .chain(super::trust::obstacle(setup, &settings, draft)?)
        .collect())
}
