//! `kibitzer config`.

use anyhow::Result;
use kibitzer_base::config;
use kibitzer_base::config::key::Kind;
use kibitzer_base::config::{Origin, all_keys};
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
            let value = app.config.value(key, &name);
            let origin = app.config.origin(&name).to_string();
            output.row(
                &json!({"key": name, "value": value, "origin": origin}),
                bare(&value),
            )
        }
        Command::Set { key, value } => {
            config::set(&app.dirs, &[(key, value)])?;
            let (_, name) = config::find(key)?;
            if let Some(origin) = app.reloaded().config.origins.get(&name)
                && *origin != Origin::File(app.dirs.config_file.clone())
            {
                output.warn(&format!("{origin} overrides {name} here"));
            }
            Ok(())
        }
        Command::List => list(app, output),
    }
}

fn list(app: &App, output: &Output) -> Result<()> {
    let fixed = all_keys()
        .map(|key| key.name)
        .filter(|name| !name.contains('*'));
    for name in fixed.chain(
        app.config
            .origins
            .keys()
            .map(String::as_str)
            .filter(|name| name.starts_with("categories.")),
    ) {
        let key = config::find(name)?.0;
        let origin = app.config.origin(name).to_string();
        let value = match app.config.value(key, name) {
            Value::String(_) if key.kind == Kind::Secret => json!(kibitzer_core::redact::MASK),
            Value::String(text) => json!(kibitzer_core::Redacted::new(&text)),
            value => value,
        };
        let line = Line::new()
            .plain(format!("{name} = {}", bare(&value)))
            .dim(format!("  ({origin})"));
        output.row(
            &json!({"key": name, "value": value, "origin": origin}),
            line,
        )?;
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
