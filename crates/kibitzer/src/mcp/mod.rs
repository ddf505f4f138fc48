//! The memory tools, and a server that offers them over the Model Context Protocol.

mod arguments;
mod instructions;
mod reading;
mod roots;
mod rpc;
mod server;
mod specs;
mod target;
mod writing;

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Result, anyhow};
use kibitzer_core::chat::ToolSpec;
use kibitzer_core::text::printable;
use kibitzer_core::{Redacted, cut};
use serde::Serialize;
use serde_json::Value;

use self::arguments::Arguments;
pub use self::roots::in_folder;
pub use self::rpc::MAX_MESSAGE_BYTES;
pub use self::server::serve;
use crate::app::App;
use crate::backend;

const MAX_REPLY_CHARS: usize = 16_000;

/// What the agent reads: redacted, and of bounded length.
#[derive(Debug, Serialize)]
pub struct Reply {
    pub text: String,
    pub is_error: bool,
}

impl From<Result<String>> for Reply {
    fn from(result: Result<String>) -> Self {
        let is_error = result.is_err();
        let text = result.unwrap_or_else(|error| format!("{error:#}"));
        Self {
            text: cut(Redacted::new(&printable(&text)).as_str(), MAX_REPLY_CHARS),
            is_error,
        }
    }
}

pub fn tools(app: &App) -> Vec<ToolSpec> {
    specs::all()
        .into_iter()
        .chain(backend::tools(app))
        .collect()
}

/// Fails only if there is no such tool. A refusal is a reply.
pub fn call(app: &App, name: &str, arguments: &Value) -> Result<Reply> {
    let crashed = |_| {
        Some(Err(anyhow!(
            "{name} failed through a fault in Kibitzer; go on without it"
        )))
    };
    let result =
        catch_unwind(AssertUnwindSafe(|| dispatch(app, name, arguments))).unwrap_or_else(crashed);
    result.map(Reply::from).ok_or_else(|| {
        let names: Vec<_> = tools(app).into_iter().map(|tool| tool.name).collect();
        anyhow!(
            "there is no tool {}; the tools are {}",
            cut(name, 80),
            names.join(", ")
        )
    })
}

fn dispatch(app: &App, name: &str, arguments: &Value) -> Option<Result<String>> {
    let tool = match name {
        specs::SAVE => writing::save,
        specs::EDIT => writing::edit,
        specs::DELETE => writing::delete,
        specs::SEARCH => reading::search,
        specs::READ => reading::read,
        _ => return backend::call_tool(app, name, arguments),
    };
    let spec = specs::all().into_iter().find(|spec| spec.name == name)?;
    Some(Arguments::new(arguments).and_then(|arguments| {
        let reply = tool(app, &arguments);
        // Hosts add arguments of their own, so an unknown one is no reason to refuse.
        let Some(remark) = arguments.remark_on_unknown(&spec) else {
            return reply;
        };
        reply
            .map(|text| format!("{text}\n{remark}"))
            .map_err(|error| anyhow!("{error:#}\n{remark}"))
    }))
}
