//! JSON-RPC, one message a line. It speaks both kinds of MCP: the revisions that start with `initialize`, and the
//! later one in which each request names its revision.

use std::collections::VecDeque;
use std::io;
use std::io::{BufRead, Read, Write};
use std::sync::mpsc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

use super::{roots, specs};
use crate::app::App;

pub const MAX_MESSAGE_BYTES: u64 = 32 << 20;
const STATELESS_REVISION: &str = "2026-07-28";
const HANDSHAKE_REVISIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const REVISION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
const SERVER_KEY: &str = "io.modelcontextprotocol/serverInfo";
const SUBSCRIPTION_KEY: &str = "io.modelcontextprotocol/subscriptionId";
const ROOTS_REQUEST: &str = "kibitzer-roots";

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const METHOD_NOT_FOUND: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;
const UNSUPPORTED_REVISION: i32 = -32022;

/// How often an idle server looks for a switch of backend.
const WATCH: Duration = Duration::from_secs(1);
const ROOTS_PATIENCE: Duration = Duration::from_secs(5);

/// A line's JSON, or why it has none.
type Incoming = Result<Value, String>;

/// Serves until the input ends.
pub fn serve(app: &App, input: impl BufRead + Send + 'static, output: impl Write) -> Result<()> {
    let (sender, incoming) = mpsc::sync_channel(16);
    std::thread::spawn(move || {
        let mut input = input;
        while let Ok(Some(message)) = read_message(&mut input)
            && sender.send(message).is_ok()
        {}
    });
    let hinted = roots::hinted(app).filter(|_| roots::is_adrift(app));
    let app = hinted.map_or_else(|| app.clone(), |folder| roots::in_folder(app, &folder));
    let (deferred, listeners, offered) = Default::default();
    Server { app, incoming, output, deferred, listeners, offered, follows_roots: false }.run()
}

fn read_message(input: &mut impl BufRead) -> io::Result<Option<Incoming>> {
    let mut line = Vec::new();
    while line.trim_ascii().is_empty() {
        line.clear();
        if input.take(MAX_MESSAGE_BYTES).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
    }
    if line.len() as u64 == MAX_MESSAGE_BYTES && !line.ends_with(b"\n") {
        input.skip_until(b'\n')?;
        return Ok(Some(Err(format!("the message is larger than {} MB", MAX_MESSAGE_BYTES >> 20))));
    }
    Ok(Some(kibitzer_hosts::hook::decode(&line)))
}

struct Server<W> {
    app: App,
    incoming: Receiver<Incoming>,
    output: W,
    /// What came while we waited for an answer from the client.
    deferred: VecDeque<Incoming>,
    /// Who hears of a change of tools: the id of a subscription, or null after a handshake.
    listeners: Vec<Value>,
    /// The tools as the client last saw them.
    offered: Option<Vec<Value>>,
    follows_roots: bool,
}

fn failure(code: i32, message: impl Into<String>) -> Value {
    json!({"code": code, "message": message.into()})
}

fn response(id: &Value, outcome: Result<Value, Value>) -> Value {
    match outcome {
        Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
        Err(error) => json!({"jsonrpc": "2.0", "id": id, "error": error}),
    }
}

impl<W: Write> Server<W> {
    fn run(mut self) -> Result<()> {
        loop {
            let message = self.deferred.pop_front().map_or_else(|| self.incoming.recv_timeout(WATCH), Ok);
            let reply = match message {
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
                Err(RecvTimeoutError::Timeout) => None,
                Ok(Err(cause)) => Some(response(&Value::Null, Err(failure(PARSE_ERROR, cause)))),
                Ok(Ok(Value::Array(batch))) if !batch.is_empty() => {
                    let replies = batch.iter().filter_map(|message| self.handle(message).transpose());
                    Some(replies.collect::<Result<Vec<_>>>()?).filter(|replies| !replies.is_empty()).map(Value::from)
                }
                Ok(Ok(message)) => self.handle(&message)?,
            };
            reply.map(|reply| self.send(&reply)).transpose()?;
            self.announce_tools()?;
        }
    }

    fn send(&mut self, message: &Value) -> Result<()> {
        self.output.write_all(format!("{message}\n").as_bytes())?;
        Ok(self.output.flush()?)
    }

    fn notify(&mut self, method: &str, listener: &Value, mut params: Value) -> Result<()> {
        if !listener.is_null() {
            params["_meta"] = json!({SUBSCRIPTION_KEY: listener});
        }
        self.send(&json!({"jsonrpc": "2.0", "method": method, "params": params}))
    }

    /// The response, if the message calls for one.
    fn handle(&mut self, message: &Value) -> Result<Option<Value>> {
        let (id, params) = (&message["id"], &message["params"]);
        let has_id = id.is_string() || id.is_number();
        let outcome = match message["method"].as_str() {
            Some(method) if message.get("id").is_none() => return self.notified(method, params).map(|()| None),
            Some("subscriptions/listen") if has_id => return self.subscribe(id, params).map(|()| None),
            Some(method) if has_id => self.answer(method, params),
            None if message.get("result").is_some() || message.get("error").is_some() => {
                self.take_roots(message);
                return Ok(None);
            }
            _ => Err(failure(INVALID_REQUEST, "a request needs a method, and a string or a number as its id")),
        };
        Ok(Some(response(if has_id { id } else { &Value::Null }, outcome)))
    }

    fn answer(&mut self, method: &str, params: &Value) -> Result<Value, Value> {
        let supported = [&[STATELESS_REVISION][..], &HANDSHAKE_REVISIONS].concat();
        let revision = params["_meta"][REVISION_KEY].as_str();
        if let Some(requested) = revision.filter(|revision| !supported.contains(revision)) {
            let mut error = failure(UNSUPPORTED_REVISION, "this protocol version is not supported");
            error["data"] = json!({"supported": supported, "requested": requested});
            return Err(error);
        }
        let capabilities = json!({"tools": {"listChanged": true}});
        let server = json!({"name": "kibitzer", "version": env!("CARGO_PKG_VERSION")});
        let mut result = match method {
            "initialize" => {
                self.follows_roots = params["capabilities"]["roots"].is_object() && roots::is_adrift(&self.app);
                let known = HANDSHAKE_REVISIONS.into_iter().find(|known| params["protocolVersion"] == *known);
                return Ok(json!({
                    "protocolVersion": known.unwrap_or(HANDSHAKE_REVISIONS[0]), "capabilities": capabilities,
                    "serverInfo": server, "instructions": specs::INSTRUCTIONS,
                }));
            }
            "server/discover" => {
                json!({"supportedVersions": supported, "capabilities": capabilities, "instructions": specs::INSTRUCTIONS})
            }
            "ping" => json!({}),
            "tools/list" => json!({"tools": self.offered.insert(listing(&self.app.reloaded()))}),
            "tools/call" => self.call(params)?,
            _ => return Err(failure(METHOD_NOT_FOUND, "this server has tools, and nothing else")),
        };
        if revision == Some(STATELESS_REVISION) || method == "server/discover" {
            result["resultType"] = "complete".into();
            result["_meta"] = json!({SERVER_KEY: server});
            if matches!(method, "server/discover" | "tools/list") {
                result["ttlMs"] = 0.into();
                result["cacheScope"] = "private".into();
            }
        }
        Ok(result)
    }

    fn call(&mut self, params: &Value) -> Result<Value, Value> {
        let name = params["name"].as_str().ok_or_else(|| failure(INVALID_PARAMS, "the tool's `name` is missing"))?;
        // The settings may have changed, and the checkout may have been linked to another.
        self.app = roots::in_folder(&self.app, &self.app.cwd);
        let reply = super::call(&self.app, name, &params["arguments"]);
        let reply = reply.map_err(|error| failure(INVALID_PARAMS, error.to_string()))?;
        Ok(json!({"content": [{"type": "text", "text": reply.text}], "isError": reply.is_error}))
    }

    fn notified(&mut self, method: &str, params: &Value) -> Result<()> {
        match method {
            "notifications/initialized" if !self.listeners.contains(&Value::Null) => self.listeners.push(Value::Null),
            "notifications/roots/list_changed" => {}
            "notifications/cancelled" => {
                self.listeners.retain(|listener| listener.is_null() || *listener != params["requestId"]);
                return Ok(());
            }
            _ => return Ok(()),
        }
        if self.follows_roots { self.ask_for_roots() } else { Ok(()) }
    }

    /// Requests wait meanwhile, or a note could be saved to the wrong project.
    fn ask_for_roots(&mut self) -> Result<()> {
        self.send(&json!({"jsonrpc": "2.0", "id": ROOTS_REQUEST, "method": "roots/list"}))?;
        let end = Instant::now() + ROOTS_PATIENCE;
        while let Ok(message) = self.incoming.recv_timeout(end.saturating_duration_since(Instant::now())) {
            if message.as_ref().is_ok_and(|message| self.take_roots(message)) {
                break;
            }
            self.deferred.push_back(message);
        }
        Ok(())
    }

    /// Whether the message was the answer to `roots/list`.
    fn take_roots(&mut self, message: &Value) -> bool {
        let is_answer = self.follows_roots && message["id"] == ROOTS_REQUEST && message.get("method").is_none();
        if let Some(folder) = roots::first_listed(&message["result"]).filter(|_| is_answer) {
            self.app = roots::in_folder(&self.app, &folder);
        }
        is_answer
    }

    fn subscribe(&mut self, id: &Value, params: &Value) -> Result<()> {
        let mut honoured = json!({});
        if params["notifications"]["toolsListChanged"] == true {
            honoured["toolsListChanged"] = true.into();
            self.listeners.push(id.clone());
            self.offered.get_or_insert_with(|| listing(&self.app.reloaded()));
        }
        self.notify("notifications/subscriptions/acknowledged", id, json!({"notifications": honoured}))
    }

    fn announce_tools(&mut self) -> Result<()> {
        if self.listeners.is_empty() || self.offered.is_none() {
            return Ok(());
        }
        let tools = Some(listing(&self.app.reloaded()));
        if tools != self.offered {
            self.offered = tools;
            for listener in self.listeners.clone() {
                self.notify("notifications/tools/list_changed", &listener, json!({}))?;
            }
        }
        Ok(())
    }
}

fn listing(app: &App) -> Vec<Value> {
    let described = |tool: kibitzer_core::chat::ToolSpec| {
        let name: &str = &tool.name;
        let mut listed = json!({"name": name, "description": tool.description, "inputSchema": tool.parameters});
        if name.starts_with("memory_") {
            listed["annotations"] = json!({
                "readOnlyHint": name == specs::SEARCH || name == specs::READ,
                "destructiveHint": name == specs::EDIT || name == specs::DELETE,
                "openWorldHint": false,
            });
        }
        listed
    };
    super::tools(app).into_iter().map(described).collect()
}
