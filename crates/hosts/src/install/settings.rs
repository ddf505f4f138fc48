//! The set-up of Gemini CLI, which its fork Qwen Code has kept: all in one `settings.json`.

use serde_json::json;

use super::hooks::TIMEOUT_SECONDS;
use super::{Piece, SERVER, Server, Setup, slash_command};
use crate::Host;

/// `command_file` is that of `/kibitzer`, in the host's folder.
pub(crate) fn pieces_with(setup: &Setup, host: Host, command_file: &str) -> Vec<Piece> {
    let folder = setup.dirs.config(host);
    let settings = folder.join("settings.json");
    let (command, args) = setup.program.server_command();
    // Without a name, every notice would end in the whole command. Newer releases of Qwen Code
    // count the timeout in seconds, but from 1,000 up still in milliseconds.
    let fields = |_: &str| json!({"name": SERVER, "timeout": TIMEOUT_SECONDS * 1000});
    vec![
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
            folder.join(command_file),
            &setup.program,
            host,
        )),
    ]
}
