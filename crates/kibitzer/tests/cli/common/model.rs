//! A scripted model behind real HTTP, in the OpenAI-compatible form.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::Home;

pub enum Answer {
    Text(String),
    /// Each tool's name and arguments.
    Calls(Vec<(&'static str, Value)>),
    Status(u16),
    /// An answer with this `reasoning_content`.
    Reasoned(&'static str, Box<Answer>),
}

impl Answer {
    pub fn text(text: impl ToString) -> Self {
        Self::Text(text.to_string())
    }

    pub fn call(tool: &'static str, args: Value) -> Self {
        Self::Calls(vec![(tool, args)])
    }
}

/// Every answer reports this many input tokens.
pub const INPUT_TOKENS: u64 = 1000;

pub struct Model {
    pub url: String,
    requests: Arc<Mutex<Vec<Value>>>,
}

impl Model {
    /// `script` gets each request's number, from 0, and its body. Requests are served at the same
    /// time, so it may block.
    pub fn start(script: impl Fn(usize, &Value) -> Answer + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model = Self {
            url: format!("http://{}/v1", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let (requests, script) = (model.requests.clone(), Arc::new(script));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (requests, script) = (requests.clone(), script.clone());
                std::thread::spawn(move || {
                    let Some(body) = read_request(&stream) else {
                        return;
                    };
                    let mut all = requests.lock().unwrap();
                    all.push(body.clone());
                    let number = all.len() - 1;
                    drop(all);
                    respond(stream, number, script(number, &body));
                });
            }
        });
        model
    }

    /// Makes this the `quick` category's model.
    pub fn serve(&self, home: &Home) {
        home.set("categories.quick.base_url", &self.url);
        // A checked hint comes some time after its call, and only the tests of that wait for it.
        home.set("memory.recall.confirm", "never");
        home.set("categories.quick.model", "scripted");
        home.set("categories.quick.provider", "openai");
    }

    pub fn requests(&self) -> Vec<Value> {
        self.requests.lock().unwrap().clone()
    }
}

/// The text of a request's last message.
pub fn last_message(request: &Value) -> &str {
    request["messages"].as_array().unwrap().last().unwrap()["content"]
        .as_str()
        .unwrap_or_default()
}

fn read_request(stream: &TcpStream) -> Option<Value> {
    let mut reader = BufReader::new(stream);
    let headers: Vec<String> = reader
        .by_ref()
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let length = headers.iter().find_map(|line| {
        line.to_lowercase()
            .strip_prefix("content-length:")?
            .trim()
            .parse()
            .ok()
    })?;
    serde_json::from_reader(reader.take(length)).ok()
}

fn status_and_body(number: usize, answer: Answer) -> (u16, Value) {
    let completion = |message: Value, reason: &str| {
        let usage = json!({"prompt_tokens": INPUT_TOKENS, "completion_tokens": 0});
        (
            200,
            json!({"choices": [{"message": message, "finish_reason": reason}], "usage": usage}),
        )
    };
    match answer {
        Answer::Text(text) => completion(json!({"role": "assistant", "content": text}), "stop"),
        Answer::Calls(calls) => {
            let call = |(place, (name, args)): (usize, &(&str, Value))| json!({"id": format!("c{number}-{place}"), "type": "function", "function": {"name": name, "arguments": args.to_string()}});
            let calls: Value = calls.iter().enumerate().map(call).collect();
            completion(
                json!({"role": "assistant", "tool_calls": calls}),
                "tool_calls",
            )
        }
        Answer::Status(status) => (status, json!({"error": {"message": "scripted failure"}})),
        Answer::Reasoned(thought, answer) => {
            let (status, mut body) = status_and_body(number, *answer);
            body["choices"][0]["message"]["reasoning_content"] = thought.into();
            (status, body)
        }
    }
}

fn respond(mut stream: TcpStream, number: usize, answer: Answer) {
    let (status, body) = status_and_body(number, answer);
    let body = body.to_string();
    let length = body.len();
    let _ = write!(
        stream,
        "HTTP/1.1 {status} X\r\nContent-Type: application/json\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{body}"
    );
}
