//! Claude Code takes hooks and permissions in `settings.json`, and MCP servers in `.claude.json`.

use std::path::PathBuf;

use serde_json::json;

use crate::install::hooks::TIMEOUT_SECONDS;
use crate::install::{
    Draft, Obstacle, Piece, Recipe, Result, SERVER, Server, Setup, TOOLS, slash_command,
};
use crate::{Host, HostDirs};

pub(crate) const RECIPE: Recipe = Recipe {
    pieces,
    obstacles,
    reload: "A running Claude Code needs a restart.",
    ..Recipe::PLAIN
};

fn pieces(setup: &Setup, host: Host, _: &Draft) -> Result<Vec<Piece>> {
    let folder = setup.dirs.config(host);
    let settings = folder.join("settings.json");
    let (command, args) = setup.program.server_command();
    Ok(vec![
        Piece::Hooks {
            file: settings.clone(),
            host,
            fields: |_| json!({"timeout": TIMEOUT_SECONDS}),
        },
        Piece::Server(Server {
            file: state_file(&setup.dirs),
            section: "mcpServers",
            fields: json!({"type": "stdio", "command": command, "args": args}),
            permission: None,
        }),
        Piece::Allowlist {
            file: settings,
            list: &["permissions", "allow"],
            items: TOOLS.map(|tool| format!("mcp__{SERVER}__{tool}")).into(),
        },
        Piece::Command(slash_command(
            folder.join("commands/kibitzer.md"),
            &setup.program,
            host,
        )),
    ])
}

fn obstacles(setup: &Setup, draft: &Draft) -> Result<Vec<Obstacle>> {
    let file = setup.dirs.config(Host::Claude).join("settings.json");
    Obstacle::all_hooks_off(&[file], draft)
}

/// The file in which Claude Code lists the user's MCP servers.
pub(crate) fn state_file(dirs: &HostDirs) -> PathBuf {
    dirs.moved("CLAUDE_CONFIG_DIR", "").join(".claude.json")
}
