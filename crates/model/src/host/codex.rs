//! `codex exec`. It has no one switch for a bare model, and the user's config must stay, since it
//! names the provider.

use std::path::Path;
use std::process::Command;

use kibitzer_base::foreign;
use kibitzer_core::chat::Usage;
use serde_json::{Value, json};

use super::process::{Output, Workplace};
use super::{Report, cheap};
use crate::json::{count, string};
use crate::reply::Stop;
use crate::{Borrowed, ModelError};

const FEATURES_OFF: &[&str] = &[
    "apps",
    "browser_use",
    "code_mode",
    "code_mode_only",
    "computer_use",
    "daemon_auto_start",
    // The priority tier costs more, and is some models' default.
    "fast_mode",
    "goals",
    "hooks",
    "image_generation",
    // Sends the instructions twice.
    "incremental_tools",
    "memories",
    "multi_agent_v2",
    "plugins",
    "request_permissions_tool",
    "shell_snapshot",
    "shell_tool",
    "sleep_tool",
    "tool_suggest",
    "unbounded_connection_retries",
    "unified_exec",
    "view_image",
];

const SETTINGS: &[&str] = &[
    "agents.enabled=false",
    "cloud.skills.enabled=false",
    "developer_instructions=\"\"",
    "include_apps_instructions=false",
    "include_collaboration_mode_instructions=false",
    "include_environment_context=false",
    "include_permissions_instructions=false",
    "notify=[]",
    "project_doc_max_bytes=0",
    "service_tier=\"default\"",
    "skills.include_instructions=false",
    "tools.experimental_request_user_input.enabled=false",
    "tools.update_plan.enabled=false",
    "web_search=\"disabled\"",
];

pub(super) fn command(
    borrowed: &Borrowed,
    place: &Workplace,
    instructions: &Path,
) -> Result<Command, ModelError> {
    let models = without_tools(ask(place, &["debug", "models"])?);
    let catalog = place.write("models.json", &models.to_string())?;
    let servers = ask(place, &["mcp", "list", "--json"])?;
    let mut command = configured(
        place,
        &["exec", "--json", "--ephemeral", "--skip-git-repo-check"],
    );
    command.args(["--sandbox", "read-only", "-c", &servers_off(&servers)]);
    for (key, path) in [
        ("model_catalog_json", catalog.as_path()),
        ("model_instructions_file", instructions),
    ] {
        // A JSON string is also a TOML string.
        command
            .arg("-c")
            .arg(format!("{key}={}", json!(path.to_string_lossy())));
    }
    if let Some(model) = borrowed
        .model
        .as_deref()
        .or_else(|| small_model(borrowed, &models))
    {
        command.args(["--model", model]);
    }
    command.args([
        "-c",
        &format!("model_reasoning_effort={}", json!(borrowed.effort())),
    ]);
    Ok(command)
}

/// The catalog lists Codex's own default first.
fn small_model<'a>(borrowed: &Borrowed, catalog: &'a Value) -> Option<&'a str> {
    let offered = catalog["models"]
        .as_array()?
        .iter()
        .filter(|model| model["visibility"] == "list");
    let listed: Vec<&str> = offered.filter_map(|model| model["slug"].as_str()).collect();
    let config = foreign::read(
        &borrowed
            .agent_folder("CODEX_HOME", ".codex")
            .join("config.toml"),
    );
    cheap::sibling(
        config["model"].as_str().or(listed.first().copied())?,
        &listed,
    )
}

fn configured(place: &Workplace, args: &[&str]) -> Command {
    let mut command = place.command();
    command
        .args(args)
        .args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
    command.args(
        FEATURES_OFF
            .iter()
            .flat_map(|feature| ["-c".to_owned(), format!("features.{feature}=false")]),
    );
    command
}

fn ask(place: &Workplace, args: &[&str]) -> Result<Value, ModelError> {
    let output = place.run(&mut configured(place, args), "")?;
    serde_json::from_str(&output.stdout).map_err(|_| output.crash())
}

/// Some tools belong to a model's entry in the catalog, where no setting reaches them.
fn without_tools(mut catalog: Value) -> Value {
    let models = catalog
        .get_mut("models")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten();
    for model in models.filter_map(Value::as_object_mut) {
        for field in ["tool_mode", "apply_patch_tool_type", "multi_agent_version"] {
            model.insert(field.into(), Value::Null);
        }
        model.insert("shell_type".into(), json!("disabled"));
        model.insert("supports_search_tool".into(), json!(false));
        model.insert("experimental_supported_tools".into(), json!([]));
    }
    catalog
}

/// An override is merged with the user's table, so each server has to be named.
fn servers_off(servers: &Value) -> String {
    let servers = servers.as_array().into_iter().flatten();
    let entries: Vec<String> = servers
        .map(|server| format!("{}={{enabled=false}}", server["name"]))
        .collect();
    format!("mcp_servers={{{}}}", entries.join(","))
}

pub(super) fn report(output: &Output) -> Result<Report, ModelError> {
    let mut text = String::new();
    for event in output.events() {
        match event["type"].as_str() {
            Some("item.completed") if event["item"]["type"] == "agent_message" => {
                text += &string(&event["item"]["text"])
            }
            Some("turn.failed") => {
                return Err(output.failure(None, &string(&event["error"]["message"])));
            }
            Some("turn.completed") => {
                let tokens = |name| count(&event["usage"][name]);
                let cache_read = tokens("cached_input_tokens");
                let input = tokens("input_tokens").saturating_sub(cache_read);
                let usage = Usage {
                    input,
                    cache_read,
                    output: tokens("output_tokens"),
                };
                return Ok(Report {
                    text,
                    usage,
                    stop: Stop::Done,
                });
            }
            _ => {}
        }
    }
    Err(output.crash())
}
