//! Copilot CLI takes hooks from any file in `hooks`, and MCP servers in `mcp-config.json`.

use std::path::PathBuf;

use serde_json::json;

use crate::install::hooks::{OWN_FILE, TIMEOUT_SECONDS};
use crate::install::{Draft, Obstacle, Piece, Recipe, Result, Server, Setup};
use crate::{Host, HostDirs};

pub(crate) const RECIPE: Recipe = Recipe {
    pieces,
    obstacles,
    reload: "A running Copilot CLI needs a restart.",
    ..Recipe::PLAIN
};

/// The file with Kibitzer's hooks, which VS Code reads too.
fn hooks_file(dirs: &HostDirs) -> PathBuf {
    dirs.config(Host::Copilot).join(OWN_FILE)
}

fn pieces(setup: &Setup, host: Host, _: &Draft) -> Result<Vec<Piece>> {
    let (command, args) = setup.program.server_command();
    Ok(vec![
        Piece::Hooks {
            file: hooks_file(&setup.dirs),
            host,
            fields: |_| json!({"timeout": TIMEOUT_SECONDS}),
        },
        // `tools` offers them to the model. No setting lets them run without a prompt.
        Piece::Server(Server {
            file: setup.dirs.config(host).join("mcp-config.json"),
            section: "mcpServers",
            fields: json!({"type": "local", "command": command, "args": args, "tools": ["*"]}),
            permission: None,
        }),
    ])
}

fn obstacles(setup: &Setup, draft: &Draft) -> Result<Vec<Obstacle>> {
    let folder = setup.dirs.config(Host::Copilot);
    let files = [folder.join("settings.json"), hooks_file(&setup.dirs)];
    Obstacle::all_hooks_off(&files, draft)
}
