//! Qwen Code takes hooks and MCP servers in `settings.json`.

use crate::Host;
use crate::install::settings::pieces_with;
use crate::install::{Draft, Obstacle, Piece, Recipe, Result, Setup};

pub(crate) const RECIPE: Recipe = Recipe {
    pieces,
    obstacles,
    reload: "A running Qwen Code needs a restart.",
    ..Recipe::PLAIN
};

fn pieces(setup: &Setup, host: Host, _: &Draft) -> Result<Vec<Piece>> {
    Ok(pieces_with(setup, host, "commands/kibitzer.md"))
}

fn obstacles(setup: &Setup, draft: &Draft) -> Result<Vec<Obstacle>> {
    let file = setup.dirs.config(Host::Qwen).join("settings.json");
    Obstacle::all_hooks_off(&[file], draft)
}
