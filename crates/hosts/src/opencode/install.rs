//! OpenCode loads a plugin file, and takes MCP servers and permissions in `opencode.json` or
//! `opencode.jsonc`.

use std::path::PathBuf;

use serde_json::json;

use crate::Host;
use crate::install::{
    Document, Draft, Piece, Recipe, Result, SERVER, Server, Setup, TOOLS, memory_command,
    slash_command,
};
use crate::version::Version;

pub(crate) const RECIPE: Recipe = Recipe {
    pieces,
    is_refused,
    reload: "A running OpenCode needs a restart.",
    ..Recipe::PLAIN
};

const PLUGIN: &str = include_str!("../../../../shims/opencode.ts");
const PLUGIN_FILE: &str = "plugins/kibitzer.ts";

/// OpenCode 2 loads only a default export, which the first release's plugin lacks.
fn is_refused(setup: &Setup, draft: &Draft, version: Version) -> bool {
    let plugin = draft.read(&setup.dirs.config(Host::OpenCode).join(PLUGIN_FILE));
    version.major >= 2 && matches!(plugin, Ok(Some(text)) if !text.contains("export default"))
}

fn pieces(setup: &Setup, host: Host, draft: &Draft) -> Result<Vec<Piece>> {
    let folder = setup.dirs.config(host);
    let (command, args) = setup.program.server_command();
    let fields = json!({"type": "local", "command": ([vec![command], args].concat())});
    let server = |file: &PathBuf| {
        Piece::Server(Server {
            file: file.clone(),
            section: "mcp",
            fields: fields.clone(),
            permission: None,
        })
    };
    let permissions = |file: &PathBuf| Piece::Permissions {
        file: file.clone(),
        section: "permission",
        keys: TOOLS.map(|tool| format!("{SERVER}_{tool}")).into(),
    };

    // Both files are read, and the second wins.
    let [plain, commented] = ["opencode.json", "opencode.jsonc"].map(|name| folder.join(name));
    let (file, other) = if commented.exists() {
        (commented, plain)
    } else {
        (plain, commented)
    };
    let plugin = Document::extension(folder.join(PLUGIN_FILE), PLUGIN, &setup.program, host);
    let mut pieces = vec![
        Piece::Extension(plugin),
        server(&file),
        server(&other).absent(),
    ];
    // One word for all tools leaves no room for a rule about ours.
    if !draft.read_json(&file)?["permission"].is_string() {
        pieces.push(permissions(&file));
    }
    pieces.push(permissions(&other).absent());

    let command = slash_command(folder.join("commands/kibitzer.md"), &setup.program, host);
    pieces.push(Piece::Command(command));
    let memory = memory_command(folder.join("commands/memory.md"), &setup.program);
    if !memory.is_taken(draft)? {
        pieces.push(Piece::Command(memory));
    }
    Ok(pieces)
}
