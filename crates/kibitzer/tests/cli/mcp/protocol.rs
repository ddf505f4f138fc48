use std::io::{BufRead, BufReader, Write};
use std::process::Child;
use std::sync::mpsc;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use serde_json::{Value, json};

use crate::common::tools::saving;
use crate::common::{Home, json_lines};

struct Client {
    server: Child,
    lines: Receiver<String>,
}

fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "method": method, "params": params})
}

fn stateless(revision: &str) -> Value {
    json!({"_meta": {"io.modelcontextprotocol/protocolVersion": revision, "io.modelcontextprotocol/clientCapabilities": {}}})
}

impl Client {
    fn start(home: &Home) -> Self {
        let mut server = home.command(&["mcp"]).spawn().unwrap();
        let (output, (sender, lines)) = (
            BufReader::new(server.stdout.take().unwrap()),
            mpsc::channel(),
        );
        std::thread::spawn(move || {
            output
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
        Self { server, lines }
    }

    fn send(&mut self, message: &Value) {
        writeln!(self.server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn next(&mut self) -> Value {
        // The limit only ends a test that has failed.
        serde_json::from_str(&self.lines.recv_timeout(Duration::from_secs(120)).unwrap()).unwrap()
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(&request(1, method, params));
        self.next()["result"].take()
    }

    fn shake_hands(&mut self, capabilities: Value) {
        self.ask(
            "initialize",
            json!({"protocolVersion": "2025-06-18", "capabilities": capabilities}),
        );
        self.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.server.wait();
    }
}

#[test]
fn both_kinds_of_client_agree_on_a_revision() {
    let home = Home::new();
    let mut client = Client::start(&home);
    let found = client.ask("server/discover", stateless("2026-07-28"));
    assert_eq!(
        (&found["supportedVersions"][0], &found["resultType"]),
        (&json!("2026-07-28"), &json!("complete"))
    );
    let listed = client.ask("tools/list", stateless("2026-07-28"));
    assert_eq!(
        (&listed["ttlMs"], &listed["cacheScope"]),
        (&json!(0), &json!("private"))
    );
    client.send(&request("x", "tools/list", stateless("2099-01-01")));
    let error = client.next()["error"].take();
    assert_eq!(
        (&error["code"], &error["data"]["supported"]),
        (&json!(-32022), &found["supportedVersions"])
    );
    for (asked, agreed) in [("2024-11-05", "2024-11-05"), ("2099-01-01", "2025-11-25")] {
        assert_eq!(
            client.ask("initialize", json!({"protocolVersion": asked}))["protocolVersion"],
            agreed
        );
    }
    assert_eq!(client.ask("ping", json!({})), json!({}));
}

#[test]
fn a_bad_line_costs_only_itself() {
    let lines = [
        "{oops",
        "",
        "[]",
        "7",
        r#"{"id":null,"method":"ping"}"#,
        r#"{"method":"notifications/unheard-of"}"#,
        r#"{"id":9,"result":{}}"#,
        r#"{"id":1,"method":"resources/list"}"#,
        r#"{"id":2,"method":"tools/call","params":[]}"#,
        r#"{"id":3,"method":"tools/call","params":{"name":"nothing"}}"#,
        r#"{"id":4,"method":"tools/call","params":{"name":"memory_read","arguments":{"path":"\ud83d"}}}"#,
        &"x".repeat(33 << 20),
        r#"[{"id":"a","method":"ping"},{"method":"notifications/cancelled"}]"#,
    ];
    let mut replies = json_lines(&Home::new().pipe(&["mcp"], lines.join("\r\n")));
    assert_eq!(
        replies.pop(),
        Some(json!([{"jsonrpc": "2.0", "id": "a", "result": {}}]))
    );
    let outcomes: Value = replies
        .iter()
        .map(|reply| json!([reply["id"], reply["error"]["code"]]))
        .collect();
    let expected = json!([
        [null, -32700],
        [null, -32600],
        [null, -32600],
        [null, -32600],
        [1, -32601],
        [2, -32602],
        [3, -32602],
        [4, null],
        [null, -32700],
    ]);
    assert_eq!(
        (outcomes, &replies[7]["result"]["isError"]),
        (expected, &json!(true))
    );
}

#[test]
fn a_change_of_settings_reaches_a_running_server() {
    let home = Home::new();
    let (mut old, mut new) = (Client::start(&home), Client::start(&home));
    old.shake_hands(json!({}));
    let count = |client: &mut Client| {
        client.ask("tools/list", json!({}))["tools"]
            .as_array()
            .unwrap()
            .len()
    };
    assert_eq!(count(&mut old), 5);
    new.send(&request(
        "feed",
        "subscriptions/listen",
        json!({"notifications": {"toolsListChanged": true}}),
    ));
    assert_eq!(
        new.next()["params"]["notifications"],
        json!({"toolsListChanged": true})
    );

    home.set("memory.backend", "hindsight");
    assert_eq!(old.next()["method"], "notifications/tools/list_changed");
    assert_eq!(
        new.next()["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"],
        "feed"
    );
    assert_eq!(count(&mut old), 8);
    new.send(&json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "feed"}}));
    new.ask("ping", json!({}));

    home.set("memory.backend", "off");
    home.set("memory.review", "true");
    assert_eq!(old.next()["method"], "notifications/tools/list_changed");
    assert_eq!((count(&mut new), count(&mut new)), (5, 5));
    let reply = old.ask(
        "tools/call",
        json!({"name": "memory_save", "arguments": saving("deploy")}),
    );
    assert!(
        reply["content"][0]["text"]
            .as_str()
            .unwrap()
            .contains("waits for the user")
    );
}

#[test]
fn a_server_started_in_the_home_folder_learns_its_project() {
    let mut home = Home::new();
    let project = home.repository("my project");
    home.cwd = home.home.clone();
    let save = |word| {
        request(
            2,
            "tools/call",
            json!({"name": "memory_save", "arguments": saving(word)}),
        )
    };
    let mut client = Client::start(&home);
    client.shake_hands(json!({"roots": {}}));
    client.send(&save("listed"));
    let question = client.next();
    let uri = format!("file://{}", project.display()).replace(' ', "%20");
    client.send(
        &json!({"jsonrpc": "2.0", "id": question["id"], "result": {"roots": [{"uri": uri}]}}),
    );
    assert_eq!(
        (&question["method"], &client.next()["id"]),
        (&json!("roots/list"), &json!(2))
    );

    home.pipe(
        &["mcp", "--project", "my project"],
        save("given").to_string(),
    );
    home.variables
        .push(("CLAUDE_PROJECT_DIR".into(), project.display().to_string()));
    home.pipe(&["mcp"], save("hinted").to_string());
    home.cwd = home.repository("another");
    home.pipe(&["mcp"], save("elsewhere").to_string());
    home.cwd = project;
    assert_eq!(home.paths(), ["given.md", "hinted.md", "listed.md"]);
}

#[test]
fn schemas_keep_to_what_every_provider_accepts() {
    fn check(schema: &Value) {
        let allowed = [
            "type",
            "description",
            "properties",
            "required",
            "items",
            "enum",
        ];
        assert!(
            schema
                .as_object()
                .unwrap()
                .keys()
                .all(|key| allowed.contains(&key.as_str())),
            "{schema}"
        );
        match schema["type"].as_str().unwrap() {
            "object" => {
                let properties = schema["properties"]
                    .as_object()
                    .filter(|each| !each.is_empty())
                    .unwrap();
                properties.values().for_each(check);
                let mut required = schema["required"].as_array().into_iter().flatten();
                assert!(required.all(|name| properties.contains_key(name.as_str().unwrap())));
            }
            "array" => check(&schema["items"]),
            kind => assert!(kind == "string" || schema["enum"].is_null()),
        }
    }
    let home = Home::new();
    home.set("memory.backend", "hindsight");
    let tools: Vec<Value> = serde_json::from_str(&home.run(&["mcp", "--list"])).unwrap();
    assert!(tools.len() >= 5);
    for tool in tools {
        assert!(tool["description"].as_str().unwrap().len() <= 1024);
        check(&tool["parameters"]);
    }
}

#[test]
fn a_ping_is_answered_while_a_tool_is_at_work() {
    use std::io::{BufRead, BufReader, Write};
    let home = crate::common::Home::new();
    let lock = std::fs::File::create(home.store().with_extension("lock")).unwrap();
    lock.lock().unwrap();
    let mut server = home.command(&["mcp"]).spawn().unwrap();
    let mut input = server.stdin.take().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let params = json!({"name": "memory_save", "arguments": crate::common::tools::saving("a")});
    writeln!(
        input,
        "{}",
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    )
    .unwrap();
    let pinging = std::thread::spawn(move || {
        while writeln!(
            input,
            "{}",
            json!({"jsonrpc": "2.0", "id": 2, "method": "ping"})
        )
        .is_ok()
        {
            std::thread::sleep(std::time::Duration::from_millis(500));
        }
    });
    assert_eq!(
        lines.next().unwrap().unwrap(),
        r#"{"jsonrpc":"2.0","id":2,"result":{}}"#
    );
    drop(lock);
    assert!(lines.any(|line| line.unwrap().contains("Saved a.md")));
    server.kill().unwrap();
    server.wait().unwrap();
    pinging.join().unwrap();
}
