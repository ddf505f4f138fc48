//! Gemini CLI takes hooks and MCP servers in `settings.json`.

use serde_json::json;

use crate::Host;
use crate::install::hooks::TIMEOUT_SECONDS;
use crate::install::{
    Draft, Obstacle, Piece, Recipe, Result, SERVER, Server, Setup, slash_command,
};

pub(crate) const RECIPE: Recipe = Recipe {
    pieces,
    obstacles,
    reload: "A running Gemini CLI needs a restart.",
    ..Recipe::PLAIN
};

fn pieces(setup: &Setup, host: Host, _: &Draft) -> Result<Vec<Piece>> {
    let folder = setup.dirs.config(host);
    let settings = folder.join("settings.json");
    let (command, args) = setup.program.server_command();
    // Without a name, every notice would end in the whole command.
    let fields = |_: &str| json!({"name": SERVER, "timeout": TIMEOUT_SECONDS * 1000});
    Ok(vec![
        Piece::Hooks {
            file: settings.clone(),
            host,
            fields,
        },
        Piece::Server(Server {
            file: settings,
            section: "mcpServers",
            fields: json!({"command": command, "args": args}),
            permission: Some(("trust", true.into())),
        }),
        Piece::Command(slash_command(
            folder.join("commands/kibitzer.toml"),
            &setup.program,
            host,
        )),
    ])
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
