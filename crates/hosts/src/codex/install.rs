//! Codex takes hooks in `hooks.json` and MCP servers in `config.toml`. It has no command files.

use std::path::Path;

use serde_json::json;
use sha2::{Digest, Sha256};
use toml_edit::Item;

use crate::Host;
use crate::install::hooks::{Placed, TIMEOUT_SECONDS};
use crate::install::{
    Draft, InstallError, Obstacle, Piece, Recipe, Result, Server, Setup, hooks, toml,
};

pub(crate) const RECIPE: Recipe = Recipe {
    pieces,
    obstacles,
    reload: "A running Codex needs a restart.",
    ..Recipe::PLAIN
};

/// Codex warns about a longer wait for this event.
const SESSION_END_SECONDS: u64 = 3;

fn pieces(setup: &Setup, host: Host, _: &Draft) -> Result<Vec<Piece>> {
    let folder = setup.dirs.config(host);
    let (command, args) = setup.program.server_command();
    let fields = |event: &str| json!({"timeout": if event == "SessionEnd" { SESSION_END_SECONDS } else { TIMEOUT_SECONDS }});
    Ok(vec![
        Piece::Hooks {
            file: folder.join("hooks.json"),
            host,
            fields,
        },
        Piece::Server(Server {
            file: folder.join("config.toml"),
            section: "mcp_servers",
            // A server gets only the variables named here, and must find the same store as the
            // hooks.
            fields: json!({"command": command, "args": args, "env_vars": setup.variables}),
            permission: Some(("default_tools_approval_mode", "approve".into())),
        }),
    ])
}

fn obstacles(setup: &Setup, draft: &Draft) -> Result<Vec<Obstacle>> {
    let folder = setup.dirs.config(Host::Codex);
    let (hooks_file, config_file) = (folder.join("hooks.json"), folder.join("config.toml"));
    let text = draft.read(&config_file)?.unwrap_or_default();
    let config = toml::parse(&text).map_err(|cause| InstallError::content(&config_file, cause))?;
    let entry = |section: &str, key: &str| config.get(section)?.get(key);
    if entry("features", "hooks").and_then(Item::as_bool) == Some(false) {
        return Ok(vec![Obstacle::hooks_off(&config_file, "features.hooks")]);
    }

    let records = || {
        entry("hooks", "state")
            .and_then(Item::as_table_like)
            .into_iter()
            .flat_map(|state| state.iter())
    };
    let runs = |hook: &Placed| {
        records().any(|(key, record)| {
            is_key_of(key, hook, &hooks_file)
                && record.get("trusted_hash").and_then(Item::as_str) == Some(&fingerprint(hook))
                && record.get("enabled").and_then(Item::as_bool) != Some(false)
        })
    };
    let review = Obstacle {
        cause: "The hooks need your review, and Codex skips them in silence until then".into(),
        fix: "Start Codex and trust them when it asks, or in /hooks".into(),
    };
    let ours = hooks::placed(&draft.read_json(&hooks_file)?, Host::Codex);
    Ok(if ours.iter().all(runs) {
        Vec::new()
    } else {
        vec![review]
    })
}

fn is_key_of(key: &str, hook: &Placed, file: &Path) -> bool {
    let place = format!(":{}:{}:{}", snake_case(&hook.event), hook.group, hook.index);
    key.strip_suffix(&place)
        .is_some_and(|named| Path::new(named).canonicalize().ok() == file.canonicalize().ok())
}

/// What Codex stores when the user trusts a hook. It is only ever compared: approving is for the
/// user.
fn fingerprint(hook: &Placed) -> String {
    let mut handler = hook.handler.clone();
    handler["async"] = (handler["async"] == true).into();
    handler.sort_all_objects();
    let identity = json!({"event_name": snake_case(&hook.event), "hooks": [handler]});
    format!("sha256:{:x}", Sha256::digest(identity.to_string()))
}

fn snake_case(name: &str) -> String {
    let spaced = |letter: char| {
        letter
            .is_ascii_uppercase()
            .then_some('_')
            .into_iter()
            .chain(letter.to_lowercase())
    };
    name.chars().flat_map(spaced).skip(1).collect()
}
