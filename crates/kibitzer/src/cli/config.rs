//! `kibitzer config`.

use anyhow::Result;
use kibitzer_base::config;
use kibitzer_base::config::all_keys;
use kibitzer_base::config::key::Kind;
use serde_json::{Value, json};

use super::output::{Line, Output};
use crate::app::App;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print one value
    Get { key: String },
    /// Change one value in your config.toml; an empty value restores the default
    Set {
        key: String,
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Print every value, and where it came from
    List,
}

impl Args {
    pub fn writes(&self) -> bool {
        matches!(self.command, Command::Set { .. })
    }
}

pub fn run(app: &App, args: &Args, output: &Output) -> Result<()> {
    match &args.command {
        Command::Get { key } => {
            let (key, name) = config::find(key)?;
            let setting = app.config.setting(key, &name);
            output.row(&json!({"key": name, "value": setting.value, "origin": setting.origin}), bare(&setting.value))
        }
        Command::Set { key, value } => {
            config::set(&app.dirs, &[(key, value)])?;
            let (key, name) = config::find(key)?;
            let origin = app.reloaded().config.setting(key, &name).origin;
            if origin != app.dirs.config_file.display().to_string() && origin != "default" {
                output.warn(&format!("{origin} overrides {name} here"));
            }
            Ok(())
        }
        Command::List => list(app, output),
    }
}

fn list(app: &App, output: &Output) -> Result<()> {
    let fixed = all_keys().map(|key| key.name).filter(|name| !name.contains('*'));
    for name in fixed.chain(app.config.names().filter(|name| name.starts_with("categories."))) {
        let key = config::find(name)?.0;
        let setting = app.config.setting(key, name);
        let value = match setting.value {
            Value::String(_) if key.kind == Kind::Secret => json!(kibitzer_core::redact::MASK),
            Value::String(text) => json!(kibitzer_core::redact::Redacted::new(&text)),
            value => value,
        };
        let line = Line::new().plain(format!("{name} = {}", bare(&value))).dim(format!("  ({})", setting.origin));
        output.row(&json!({"key": name, "value": value, "origin": setting.origin}), line)?;
    }
    Ok(())
}

fn bare(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
