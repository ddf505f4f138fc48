//! `kibitzer mcp`.

use std::io;
use std::io::{BufReader, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use kibitzer_base::files;
use kibitzer_hosts::hook;
use serde_json::Value;

use super::output::Output;
use crate::app::App;
use crate::mcp;
use crate::mcp::Reply;

#[derive(clap::Args)]
pub struct Args {
    /// Print the tools as one JSON array, and exit
    #[arg(long)]
    list: bool,
    /// Call one tool with the JSON arguments on stdin, print its reply as JSON, and exit
    #[arg(long, value_name = "TOOL", conflicts_with = "list")]
    call: Option<String>,
    /// The project's folder, for a client that starts servers elsewhere
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
}

pub fn run(app: &App, args: &Args, output: &Output) -> Result<()> {
    let folder = args.project.as_ref().map(|folder| app.cwd.join(folder));
    if let Some(folder) = &folder {
        ensure!(
            folder.is_dir(),
            "{} is not a folder; --project takes the project's folder",
            folder.display()
        );
    }
    let app = &folder.map_or_else(|| app.clone(), |folder| mcp::in_folder(app, &folder));
    let json = match &args.call {
        Some(name) => {
            let reply = arguments().and_then(|arguments| mcp::call(app, name, &arguments));
            serde_json::to_string(&reply.unwrap_or_else(|error| Reply::from(Err(error))))?
        }
        None if args.list => serde_json::to_string(&mcp::tools(app))?,
        None => {
            if io::stdin().is_terminal() {
                output.say("This is the server that agents start; `kibitzer install` connects it. Ctrl-D ends it.");
            }
            return mcp::serve(app, BufReader::new(io::stdin()), io::stdout());
        }
    };
    Ok(writeln!(io::stdout(), "{json}")?)
}

fn arguments() -> Result<Value> {
    let bytes =
        files::read_all(io::stdin(), mcp::MAX_MESSAGE_BYTES).map_err(|error| error.to_string());
    let json = |bytes: Vec<u8>| {
        if bytes.trim_ascii().is_empty() {
            Ok(Value::Null)
        } else {
            hook::decode(&bytes)
        }
    };
    bytes
        .and_then(json)
        .map_err(|cause| anyhow!("cannot read the arguments: {cause}"))
}
