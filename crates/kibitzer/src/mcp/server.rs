//! JSON-RPC, one message a line. It speaks both kinds of MCP: the revisions that start with
//! `initialize`, and the later one in which each request names its revision.

use std::collections::VecDeque;
use std::io::{BufRead, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

use super::rpc::{
    INVALID_PARAMS, INVALID_REQUEST, Incoming, METHOD_NOT_FOUND, PARSE_ERROR, UNSUPPORTED_REVISION,
    failure, read_message, response, send,
};
use super::{roots, specs};
use crate::app::App;

const STATELESS_REVISION: &str = "2026-07-28";
const HANDSHAKE_REVISIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const REVISION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
const SERVER_KEY: &str = "io.modelcontextprotocol/serverInfo";
const SUBSCRIPTION_KEY: &str = "io.modelcontextprotocol/subscriptionId";
const ROOTS_REQUEST: &str = "kibitzer-roots";

/// How often an idle server looks for a switch of backend.
const WATCH: Duration = Duration::from_secs(1);
const ROOTS_TIMEOUT: Duration = Duration::from_secs(5);

/// Serves until the input ends.
pub fn serve(
    app: &App,
    input: impl BufRead + Send + 'static,
    output: impl Write + Send + 'static,
) -> Result<()> {
    let output = Arc::new(Mutex::new(output));
    let is_calling = Arc::new(AtomicBool::new(false));
    let (sender, incoming) = mpsc::sync_channel(16);
    let reader = (output.clone(), is_calling.clone());
    std::thread::spawn(move || {
        let (mut input, (output, is_calling)) = (input, reader);
        while let Ok(Some(message)) = read_message(&mut input) {
            match message {
                // A tool can take minutes, and a client whose ping goes unanswered hangs up.
                Ok(ping)
                    if ping["method"] == "ping"
                        && !ping["id"].is_null()
                        && is_calling.load(Ordering::Relaxed) =>
                {
                    let result = completed(json!({}), "ping", &ping["params"]);
                    let _ = send(&output, &response(&ping["id"], Ok(result)));
                }
                message => {
                    if sender.send(message).is_err() {
                        break;
                    }
                }
            }
        }
    });
    let hinted = roots::hinted(app).filter(|_| roots::is_adrift(app));
    let app = hinted.map_or_else(|| app.clone(), |folder| roots::in_folder(app, &folder));
    let (deferred, listeners, offered) = Default::default();
    Server {
        app,
        incoming,
        output,
        is_calling,
        deferred,
        listeners,
        offered,
        follows_roots: false,
    }
    .run()
}

struct Server<W> {
    app: App,
    incoming: Receiver<Incoming>,
    output: Arc<Mutex<W>>,
    is_calling: Arc<AtomicBool>,
    /// What came while we waited for an answer from the client.
    deferred: VecDeque<Incoming>,
    /// Who hears of a change of tools: the id of a subscription, or null after a handshake.
    listeners: Vec<Value>,
    /// The tools as the client last saw them.
    offered: Option<Vec<Value>>,
    follows_roots: bool,
}

impl<W: Write> Server<W> {
    fn run(mut self) -> Result<()> {
        loop {
            let message = self
                .deferred
                .pop_front()
                .map_or_else(|| self.incoming.recv_timeout(WATCH), Ok);
            let reply = match message {
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
                Err(RecvTimeoutError::Timeout) => None,
                Ok(Err(cause)) => Some(response(&Value::Null, Err(failure(PARSE_ERROR, cause)))),
                Ok(Ok(Value::Array(batch))) if !batch.is_empty() => {
                    let replies = batch
                        .iter()
                        .filter_map(|message| self.handle(message).transpose());
                    Some(replies.collect::<Result<Vec<_>>>()?)
                        .filter(|replies| !replies.is_empty())
                        .map(Value::from)
                }
                Ok(Ok(message)) => self.handle(&message)?,
            };
            reply.map(|reply| send(&self.output, &reply)).transpose()?;
            self.announce_tools()?;
        }
    }

    fn notify(&mut self, method: &str, listener: &Value, mut params: Value) -> Result<()> {
        if !listener.is_null() {
            params["_meta"] = json!({SUBSCRIPTION_KEY: listener});
        }
        send(
            &self.output,
            &json!({"jsonrpc": "2.0", "method": method, "params": params}),
        )
    }

    /// The response, if the message calls for one.
    fn handle(&mut self, message: &Value) -> Result<Option<Value>> {
        let (id, params) = (&message["id"], &message["params"]);
        let has_id = id.is_string() || id.is_number();
        let outcome = match message["method"].as_str() {
            Some(method) if message.get("id").is_none() => {
                return self.notified(method, params).map(|()| None);
            }
            Some("subscriptions/listen") if has_id => {
                return self.subscribe(id, params).map(|()| None);
            }
            Some(method) if has_id => self.answer(method, params),
            None if message.get("result").is_some() || message.get("error").is_some() => {
                self.take_roots(message);
                return Ok(None);
            }
            _ => Err(failure(
                INVALID_REQUEST,
                "a request needs a method, and a string or a number as its id",
            )),
        };
        Ok(Some(response(
            if has_id { id } else { &Value::Null },
            outcome,
        )))
    }

    fn answer(&mut self, method: &str, params: &Value) -> Result<Value, Value> {
        let supported = [&[STATELESS_REVISION][..], &HANDSHAKE_REVISIONS].concat();
        let revision = params["_meta"][REVISION_KEY].as_str();
        if let Some(requested) = revision.filter(|revision| !supported.contains(revision)) {
            let mut error = failure(
                UNSUPPORTED_REVISION,
                "this protocol version is not supported",
            );
            error["data"] = json!({"supported": supported, "requested": requested});
            return Err(error);
        }
        let capabilities = json!({"tools": {"listChanged": true}});

        let result = match method {
            "initialize" => {
                self.follows_roots =
                    params["capabilities"]["roots"].is_object() && roots::is_adrift(&self.app);
                let known = HANDSHAKE_REVISIONS
                    .into_iter()
                    .find(|known| params["protocolVersion"] == *known);
                return Ok(json!({
                    "protocolVersion": known.unwrap_or(HANDSHAKE_REVISIONS[0]), "capabilities": capabilities,
                    "serverInfo": about_server(), "instructions": specs::INSTRUCTIONS,
                }));
            }
            "server/discover" => {
                json!({"supportedVersions": supported, "capabilities": capabilities, "instructions": specs::INSTRUCTIONS})
            }
            "ping" => json!({}),
            "tools/list" => json!({"tools": self.offered.insert(listing(&self.app.reloaded()))}),
            "tools/call" => self.call(params)?,
            _ => {
                return Err(failure(
                    METHOD_NOT_FOUND,
                    "this server has tools, and nothing else",
                ));
            }
        };
        Ok(completed(result, method, params))
    }

    fn call(&mut self, params: &Value) -> Result<Value, Value> {
        let name = params["name"]
            .as_str()
            .ok_or_else(|| failure(INVALID_PARAMS, "the tool's `name` is missing"))?;
        // The settings may have changed, and the checkout may have been linked to another.
        self.app = roots::in_folder(&self.app, &self.app.cwd);
        self.is_calling.store(true, Ordering::Relaxed);
        let reply = super::call(&self.app, name, &params["arguments"]);
        self.is_calling.store(false, Ordering::Relaxed);
        let reply = reply.map_err(|error| failure(INVALID_PARAMS, error.to_string()))?;
        Ok(json!({"content": [{"type": "text", "text": reply.text}], "isError": reply.is_error}))
    }

    fn notified(&mut self, method: &str, params: &Value) -> Result<()> {
        match method {
            "notifications/initialized" if !self.listeners.contains(&Value::Null) => {
                self.listeners.push(Value::Null)
            }
            "notifications/roots/list_changed" => {}
            "notifications/cancelled" => {
                self.listeners
                    .retain(|listener| listener.is_null() || *listener != params["requestId"]);
                return Ok(());
            }
            _ => return Ok(()),
        }
        if self.follows_roots {
            self.ask_for_roots()
        } else {
            Ok(())
        }
    }

    /// Requests wait meanwhile, or a note could be saved to the wrong project.
    fn ask_for_roots(&mut self) -> Result<()> {
        send(
            &self.output,
            &json!({"jsonrpc": "2.0", "id": ROOTS_REQUEST, "method": "roots/list"}),
        )?;
        let end = Instant::now() + ROOTS_TIMEOUT;
        while let Ok(message) = self
            .incoming
            .recv_timeout(end.saturating_duration_since(Instant::now()))
        {
            if message
                .as_ref()
                .is_ok_and(|message| self.take_roots(message))
            {
                break;
            }
            self.deferred.push_back(message);
        }
        Ok(())
    }

    /// Whether the message was the answer to `roots/list`.
    fn take_roots(&mut self, message: &Value) -> bool {
        let is_answer =
            self.follows_roots && message["id"] == ROOTS_REQUEST && message.get("method").is_none();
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
            self.offered
                .get_or_insert_with(|| listing(&self.app.reloaded()));
        }
        self.notify(
            "notifications/subscriptions/acknowledged",
            id,
            json!({"notifications": honoured}),
        )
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
        let mut listed =
            json!({"name": name, "description": tool.description, "inputSchema": tool.parameters});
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

fn about_server() -> Value {
    json!({"name": "kibitzer", "version": env!("CARGO_PKG_VERSION")})
}

/// The result with the fields that the stateless revision adds to it.
fn completed(mut result: Value, method: &str, params: &Value) -> Value {
    if params["_meta"][REVISION_KEY] == STATELESS_REVISION || method == "server/discover" {
        result["resultType"] = "complete".into();
        result["_meta"] = json!({SERVER_KEY: about_server()});
        if matches!(method, "server/discover" | "tools/list") {
            result["ttlMs"] = 0.into();
            result["cacheScope"] = "private".into();
        }
    }
    result
}
