//! `doctor` names each cause with its fix, and is content again once the cause is gone.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::common::{Home, files_in, json_lines, note_on, write};

fn healthy() -> Home {
    let home = Home::new();
    home.add("a.md", &note_on("deploy"));
    home.run(&["install", "claude", "pi"]);
    assert_eq!(problems(&home), "");
    home
}

/// Every problem as `topic: text → fix`, after checking that the exit status agrees.
fn problems_with(home: &Home, flags: &[&str]) -> String {
    let output = home.output(&[&["doctor", "--json"], flags].concat(), "");
    let rows = json_lines(&String::from_utf8(output.stdout).unwrap());
    let text =
        |row: &Value| ["topic", "text", "fix"].map(|key| row[key].as_str().unwrap().to_owned());
    let found = rows
        .iter()
        .filter(|row| row["level"] == "problem")
        .map(text);
    let found: Vec<String> = found
        .map(|[topic, text, fix]| format!("{topic}: {text} → {fix}"))
        .collect();
    assert_eq!(output.status.code(), Some(i32::from(!found.is_empty())));
    found.join("\n")
}

fn problems(home: &Home) -> String {
    problems_with(home, &[])
}

#[track_caller]
fn assert_problem(home: &Home, parts: &[&str]) {
    let found = problems(home);
    assert!(
        found
            .lines()
            .any(|line| parts.iter().all(|part| line.contains(part))),
        "{parts:?} not in:\n{found}"
    );
}

#[test]
fn a_healthy_host_shows_its_last_event_and_its_limits() {
    assert_problem(&Home::new(), &["no agent is connected", "kibitzer install"]);
    let home = healthy();
    home.prompt("s", "hello");
    let said = home.run(&["doctor", "--limits"]);
    for part in [
        "claude    connected; last event just now",
        "pi        connected; no event yet",
        "session repair",
        "lexical",
    ] {
        assert!(said.contains(part), "{part} not in:\n{said}");
    }
}

#[test]
fn a_connection_that_has_gone_stale_is_named() {
    let home = healthy();
    let file = home.home.join(".claude/settings.json");
    let good = fs::read_to_string(&file).unwrap();
    let cases = [
        (
            good.replace(crate::common::BINARY, "/gone/kibitzer"),
            "no longer exists",
        ),
        (good.replace("\"PreToolUse\"", "\"Retired\""), "out of date"),
        (
            good.replacen('{', "{\"disableAllHooks\": true,", 1),
            "turns the hooks off",
        ),
        (good.replacen('{', "", 1), "not JSON"),
    ];
    for (text, cause) in cases {
        write(&file, text);
        assert_problem(&home, &["claude: ", cause]);
    }
    write(&file, good);
    assert_eq!(problems(&home), "");
    home.run(&["install", "codex"]);
    assert_problem(&home, &["codex: ", "review", "/hooks"]);
}

#[test]
fn bad_notes_and_settings_are_named() {
    let home = healthy();
    let note = home.store().join("bad.md");
    write(&note, note_on("(unclosed"));
    assert_problem(&home, &["bad.md", "command"]);
    fs::remove_file(note).unwrap();

    let config = home.own.join("config.toml");
    write(
        &config,
        "[memory]\nsources = ['nowhere']\nrecall.max_items = 9\nembedding.folder = 'empty'\n",
    );
    assert_problem(&home, &["max_items", "1 to 5"]);
    assert_problem(&home, &["nowhere", "memory.sources"]);
    assert_problem(&home, &["lexical", "memory.embedding.folder"]);
    write(&config, "");
    assert_eq!(problems(&home), "");
}

#[test]
fn variables_from_a_projects_dotenv_are_mentioned_without_their_values() {
    let mut home = healthy();
    write(
        &home.cwd.join(".env"),
        "LOADED=value-1\nexport HTTPS_PROXY=value-2\n# NO_PROXY=x\nOTHER=x\n",
    );
    home.variables.push(("LOADED".into(), "value-1".into()));
    let said = home.run(&["doctor"]);
    assert!(
        said.contains("LOADED is ignored") && said.contains("HTTPS_PROXY is ignored"),
        "{said}"
    );
    assert!(
        !said.contains("value-") && said.matches("is ignored").count() == 2,
        "{said}"
    );
}

#[test]
fn damaged_databases_a_blocked_folder_and_a_missing_git_are_named() {
    let mut home = healthy();
    home.prompt("s", "hello");
    home.run(&["index"]);
    assert_eq!(problems(&home), "");
    let databases = files_in(&home.own)
        .into_iter()
        .filter(|file| file.extension().is_some_and(|end| end == "db"));
    let databases: Vec<_> = databases.collect();
    assert_eq!(databases.len(), 3);
    for file in databases {
        write(&file, "no database ".repeat(500));
        assert_problem(&home, &[file.to_str().unwrap(), "damaged"]);
        home.prompt("s", "again");
        home.run(&["index"]);
        assert_eq!(problems(&home), "");
    }

    let sessions = home.own.join("state/sessions");
    fs::remove_dir_all(&sessions).unwrap();
    write(&sessions, "a file in the way");
    assert_problem(&home, &["cannot write in", "sessions"]);
    fs::remove_file(sessions).unwrap();
    home.variables.push(("PATH".into(), "/nowhere".into()));
    assert_problem(&home, &["git is not installed"]);
}

#[test]
fn a_hook_fault_is_a_problem_until_an_event_gets_through() {
    let home = healthy();
    home.pipe(&["hook", "claude"], "garbage");
    home.pipe(&["hook", "claude"], "garbage");
    assert_problem(&home, &["hook claude (2 times", "payload"]);
    home.prompt("s", "hello");
    assert!(home.run(&["doctor"]).contains("hook claude (2 times"));
}

/// Answers one request for each status.
fn serve(statuses: [u16; 4]) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    let choices =
        json!([{"message": {"role": "assistant", "content": "ready"}, "finish_reason": "stop"}]);
    let body = json!({"choices": choices, "usage": {"prompt_tokens": 20, "completion_tokens": 1}})
        .to_string();
    std::thread::spawn(move || {
        for status in statuses {
            let mut stream = BufReader::new(listener.accept().unwrap().0);
            let headers: Vec<_> = stream
                .by_ref()
                .lines()
                .map(Result::unwrap)
                .take_while(|line| !line.is_empty())
                .collect();
            let length = headers.iter().find_map(|line| {
                line.to_lowercase()
                    .strip_prefix("content-length: ")?
                    .parse()
                    .ok()
            });
            stream.read_exact(&mut vec![0; length.unwrap()]).unwrap();
            let head = format!(
                "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}",
                body.len()
            );
            write!(stream.get_mut(), "{head}\r\n\r\n{body}").unwrap();
        }
    });
    url
}

#[test]
fn a_model_that_is_incomplete_failing_or_over_budget_is_named() {
    let home = healthy();
    assert!(home.run(&["doctor"]).contains("none is set"));
    home.set("categories.quick.provider", "openai");
    assert_problem(&home, &["categories.quick.model is not set"]);
    home.set("categories.quick.model", "small");
    assert_problem(&home, &["OPENAI_API_KEY"]);

    home.set("categories.quick.base_url", &serve([401, 401, 200, 200]));
    assert!(problems_with(&home, &["--try-model"]).contains("401"));
    assert_problem(&home, &["last call failed", "401"]);
    assert_eq!(problems_with(&home, &["--try-model"]), "");
    home.set("memory.daily_token_limit", "21");
    assert_problem(&home, &["used up", "memory.daily_token_limit"]);
}

#[test]
fn what_to_do_comes_first_and_standing_limits_only_when_asked() {
    let home = healthy();
    let lines = |flags: &[&str]| -> Vec<String> {
        let output = home.output(&[&["doctor"], flags].concat(), "");
        let text = String::from_utf8(output.stdout).unwrap();
        text.lines().map(str::to_owned).collect()
    };
    let limit = kibitzer_hosts::Host::Claude
        .spec()
        .explanations()
        .next()
        .unwrap()
        .to_string();
    assert!(!lines(&[]).concat().contains(&limit));
    assert!(lines(&["--limits"]).concat().contains(&limit));

    home.set("memory.sources", "/no/such/folder");
    let lines = lines(&[]);
    assert_eq!(lines[0], "1 problem found.");
    assert!(lines[2].ends_with("→ Correct memory.sources"), "{lines:?}");
}
