//! A small stand-in for Hindsight, on a loopback port of its own. It recalls every document that
//! the tags allow.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use serde_json::{Value, json};

#[derive(Debug, Clone)]
pub struct Request {
    pub method: String,
    pub bank: String,
    /// What follows the bank.
    pub path: String,
    pub authorization: Option<String>,
    pub body: Value,
}

#[derive(Debug, Default)]
pub struct State {
    pub requests: Vec<Request>,
    /// By bank and id.
    pub documents: BTreeMap<(String, String), Value>,
    /// The items that were stored, in order.
    pub stored: Vec<Value>,
    operations: BTreeMap<String, &'static str>,
    /// Answer everything with this status and body.
    pub broken: Option<(u16, String)>,
    pub location: Option<String>,
    /// Hold every request.
    pub stalled: bool,
    /// Hang up on this many retains after doing them.
    pub lost_answers: usize,
    /// Accept retains, and then fail to store them.
    pub failing: bool,
    /// Accept retains, and never finish them.
    pub stranding: bool,
    /// Recall observations, which name no document, in place of facts.
    pub observing: bool,
    pub ignores_tags: bool,
    pub longest_query: Option<usize>,
}

pub struct Server {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            state: Arc::default(),
        };
        let state = server.state.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = state.clone();
                std::thread::spawn(move || serve(&stream, &state));
            }
        });
        server
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn requests(&self, path: &str) -> Vec<Request> {
        self.state()
            .requests
            .iter()
            .filter(|request| request.path == path)
            .cloned()
            .collect()
    }

    /// The text of each document, sorted.
    pub fn texts(&self) -> Vec<String> {
        let mut texts: Vec<String> = self.state().documents.values().map(content).collect();
        texts.sort();
        texts
    }

    pub fn holds(&self, text: &str) -> bool {
        self.texts().iter().any(|each| each.contains(text))
    }
}

pub fn content(item: &Value) -> String {
    item["content"].as_str().unwrap().into()
}

/// One observation for each fact. The facts come along only if they are asked for.
fn observations(facts: Vec<Value>, with_sources: bool) -> Value {
    let mut answer = json!({"results": facts});
    for (place, fact) in facts.into_iter().enumerate() {
        answer["results"][place]["document_id"].take();
        if with_sources {
            answer["results"][place]["source_fact_ids"] = json!([place.to_string()]);
            answer["source_facts"][place.to_string()] = fact;
        }
    }
    answer
}

/// `None` if the client went away.
fn serve(mut stream: &TcpStream, state: &Mutex<State>) -> Option<()> {
    let request = read(stream)?;
    state.lock().ok()?.requests.push(request.clone());
    while state.lock().ok()?.stalled {
        std::thread::sleep(Duration::from_millis(10));
    }
    let mut state = state.lock().ok()?;
    let (status, body) = match state.broken.clone() {
        Some(answer) => answer,
        None => state
            .answer(&request)
            .map(|(status, body)| (status, body.to_string()))?,
    };
    let location = state
        .location
        .as_ref()
        .map(|url| format!("location: {url}\r\n"))
        .unwrap_or_default();
    write!(
        stream,
        "HTTP/1.1 {status} X\r\n{location}content-length: {}\r\n\r\n{body}",
        body.len()
    )
    .ok()
}

fn read(stream: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> = reader
        .by_ref()
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let header = |name: &str| {
        head.iter()
            .find_map(|line| line.strip_prefix(name))
            .map(str::to_owned)
    };
    let mut body =
        vec![0; header("content-length: ").map_or(Some(0), |length| length.parse().ok())?];
    reader.read_exact(&mut body).ok()?;
    let mut words = head.first()?.split(' ');
    let (method, target) = (words.next()?.into(), words.next()?);
    let target = target.strip_prefix("/v1/default/banks/").unwrap_or(target);
    let (bank, path) = target.split_at(target.find('/').unwrap_or(target.len()));
    let body = serde_json::from_slice(&body).unwrap_or_default();
    Some(Request {
        method,
        bank: bank.into(),
        path: path.into(),
        authorization: header("authorization: "),
        body,
    })
}

impl State {
    fn answer(
        &mut self,
        Request {
            method,
            bank,
            path,
            body,
            ..
        }: &Request,
    ) -> Option<(u16, Value)> {
        let in_bank = || {
            self.documents
                .iter()
                .filter(|((own, _), _)| own == bank)
                .map(|(_, item)| item)
        };
        let answer = match (method.as_str(), path.as_str()) {
            ("PUT", "") => json!({"bank_id": bank}),
            ("POST", "/reflect") => json!({"text": "Migrate first."}),
            ("POST", "/memories") => return self.retain(bank, body),
            ("POST", "/memories/recall") => {
                if self
                    .longest_query
                    .is_some_and(|most| body["query"].as_str().unwrap().len() > most)
                {
                    return Some((400, json!({"detail": "Query too long"})));
                }
                if in_bank().next().is_none() {
                    return Some((404, json!({"detail": format!("Bank '{bank}' not found")})));
                }
                let tags = body["tags"].as_array().filter(|_| !self.ignores_tags);
                let allowed = in_bank()
                    .filter(|item| tags.is_none_or(|tags| tags.contains(&item["tags"][0])));
                let result = |item: &Value| json!({"text": item["content"], "tags": item["tags"], "document_id": item["document_id"]});
                let facts: Vec<Value> = allowed.map(result).collect();
                if self.observing {
                    return Some((
                        200,
                        observations(facts, !body["include"]["source_facts"].is_null()),
                    ));
                }
                json!({"results": facts})
            }
            ("GET", path) if path.starts_with("/documents?") => {
                let items: Vec<_> = in_bank()
                    .map(|item| json!({"id": item["document_id"], "tags": item["tags"]}))
                    .collect();
                json!({"total": items.len(), "items": items})
            }
            ("GET", path) => {
                json!({"status": self.operations.get(path.strip_prefix("/operations/")?).unwrap_or(&"not_found")})
            }
            (_, path) if let Some(id) = path.strip_prefix("/operations/") => {
                json!({"success": self.operations.insert(id.into(), "cancelled").is_some()})
            }
            (_, path) => {
                let id = path.strip_prefix("/documents/")?.replace("%3A", ":");
                json!({"success": self.documents.remove(&(bank.clone(), id)).is_some()})
            }
        };
        Some((200, answer))
    }

    fn retain(&mut self, bank: &str, body: &Value) -> Option<(u16, Value)> {
        let (operation, item) = (body["operation_id"].as_str()?, &body["items"][0]);
        if self.stranding {
            self.operations
                .entry(operation.into())
                .or_insert("processing");
        }
        if !self.operations.contains_key(operation) {
            self.operations.insert(
                operation.into(),
                if self.failing { "failed" } else { "completed" },
            );
            if !self.failing {
                self.documents.insert(
                    (bank.into(), item["document_id"].as_str()?.into()),
                    item.clone(),
                );
                self.stored.push(item.clone());
            }
        }
        let is_lost = self.lost_answers > 0;
        self.lost_answers -= usize::from(is_lost);
        (!is_lost).then(|| (200, json!({"success": true, "operation_id": operation})))
    }
}
