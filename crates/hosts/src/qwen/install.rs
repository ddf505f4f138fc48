//! Qwen Code takes hooks and MCP servers in `settings.json`.

use serde_json::json;

use crate::Host;
use crate::install::hooks::TIMEOUT_SECONDS;
use crate::install::{
    Draft, Obstacle, Piece, Recipe, Result, SERVER, Server, Setup, markdown_command,
};

pub(crate) const RECIPE: Recipe = Recipe {
    pieces,
    obstacles,
    reload: "A running Qwen Code needs a restart.",
    ..Recipe::PLAIN
};

fn pieces(setup: &Setup, host: Host, _: &Draft) -> Result<Vec<Piece>> {
    let folder = setup.dirs.config(host);
    let settings = folder.join("settings.json");
    let (command, args) = setup.program.server_command();
    // Older releases count in milliseconds, and newer ones do from 1,000 up.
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
        // `/memory` is built in.
        Piece::Command(markdown_command(
            folder.join("commands/kibitzer.md"),
            &setup.program,
            "{{args}}",
        )),
    ])
}

fn obstacles(setup: &Setup, draft: &Draft) -> Result<Vec<Obstacle>> {
    let file = setup.dirs.config(Host::Qwen).join("settings.json");
    Obstacle::all_hooks_off(&[file], draft)
}
