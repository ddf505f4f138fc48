//! The hindsight backend, through the real binary and against a stand-in server.

mod recall;
mod retain;
mod server;
mod settings;

use serde_json::{Value, json};

use self::server::Server;
use crate::common::{Home, eventually};

fn connected() -> (Home, Server) {
    let (home, server) = (Home::new(), Server::start());
    home.set("hindsight.apiUrl", &server.url);
    home.set("memory.backend", "hindsight");
    (home, server)
}

impl Home {
    /// A prompt, and an answer that repeats it.
    fn turn(&self, session: &str, text: &str) -> String {
        let hidden = self.prompt(session, text);
        self.hook(
            session,
            "Stop",
            json!({"last_assistant_message": format!("noted {text}")}),
        );
        hidden
    }

    fn end(&self, session: &str) {
        self.hook(session, "SessionEnd", json!({}));
    }

    /// A session of one turn, which the server then holds.
    fn remember(&self, server: &Server, session: &str, text: &str) {
        self.turn(session, text);
        self.end(session);
        eventually(text, || server.holds(text));
    }

    /// What a new session is given, be it with its prompt or, on a busy machine, with a tool
    /// result.
    fn recalled(&self, session: &str, prompt: &str) -> String {
        let given = self.prompt(session, prompt);
        self.await_recall(session);
        given + &self.shell(session, "true", "")
    }

    fn await_recall(&self, session: &str) {
        let lock = format!("asking/claude-{session}");
        eventually("the recall ends", || {
            !crate::common::files_in(&self.own)
                .iter()
                .any(|file| file.ends_with(&lock))
        });
    }

    /// Doctor's lines about the server and the queue.
    fn health(&self) -> Vec<Value> {
        let rows = crate::common::json_lines(
            &String::from_utf8(self.output(&["doctor", "--json"], "").stdout).unwrap(),
        );
        rows.into_iter()
            .filter(|row| row["topic"] == "hindsight")
            .collect()
    }

    fn tool(&self, name: &str, args: Value) -> String {
        let reply = self
            .output(&["mcp", "--call", name], args.to_string())
            .stdout;
        serde_json::from_slice::<Value>(&reply).unwrap()["text"]
            .as_str()
            .unwrap()
            .into()
    }
}

fn dialogue(turns: &[&str]) -> String {
    turns
        .iter()
        .map(|text| format!("User: {text}\n\nAssistant: noted {text}"))
        .collect::<Vec<_>>()
        .join("\n\n")
}
