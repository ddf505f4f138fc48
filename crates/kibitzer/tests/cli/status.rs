//! `status`.

use serde_json::{Value, json};

use crate::common::{Home, files_in, note_on, secret, write};

fn status(home: &Home) -> Value {
    home.json(&["status"]).remove(0)
}

#[test]
fn with_nothing_recorded_it_says_what_to_do_and_writes_nothing_in_the_project() {
    let home = Home::new();
    let before = files_in(&home.cwd);
    let text = home.run(&["status"]);
    assert!(
        text.contains("kibitzer note add") && text.contains("kibitzer install"),
        "{text}"
    );
    assert_eq!(files_in(&home.cwd), before);
    assert_eq!(status(&home)["store"], json!(home.store()));

    home.run(&["install", "pi"]);
    for command in ["status", "why", "timeline"] {
        let output = home.output(&[command], "");
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(
            said.contains("such as pi") && !said.contains("kibitzer install"),
            "{said}"
        );
    }
}

#[test]
fn notes_are_counted_by_source_and_by_what_they_wait_for() {
    let home = Home::new();
    home.add("armed.md", &note_on("deploy"));
    home.add("muted.md", &note_on("lint"));
    home.run(&["mute", "muted"]);
    home.pipe(&["note", "add", "--global", "plain.md"], "Plain.");
    write(&home.cwd.join("docs/adr/1.md"), note_on("theirs"));
    home.set("memory.review", "true");
    let save = json!({"name": "memory_save", "arguments": {"path": "new.md", "description": "New", "body": "A new fact."}});
    let client = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
    let requests = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": save}),
    ];
    let saved = home.pipe(
        &["mcp"],
        requests.map(|request| format!("{request}\n")).concat(),
    );

    let row = status(&home);
    let counts = ["notes", "armed", "unarmed", "untrusted", "muted", "inbox"]
        .map(|name| row[name].as_u64().unwrap());
    assert_eq!(counts, [4, 3, 1, 1, 1, 1], "{saved}");
    let text = home.run(&["status"]);
    for words in [
        "(project 2, global 1, docs/adr 1)",
        "kibitzer arm",
        "kibitzer trust",
        "kibitzer note review",
    ] {
        assert!(text.contains(words), "{text}");
    }
}

#[test]
fn activity_is_split_into_today_and_the_week() {
    let home = Home::new();
    home.add("nudge.md", &note_on("deploy"));
    home.add(
        "hold.md",
        &note_on("wipe").replace("triggers:", "hold: true\ntriggers:"),
    );
    for (session, days_ago) in [("today", 0), ("week", 3), ("old", 20)] {
        ["deploy", "wipe", "wipe"]
            .iter()
            .for_each(|command| drop(home.shell(session, command, "ok")));
        let journal = rusqlite::Connection::open(
            home.own.join(format!("state/sessions/claude-{session}.db")),
        )
        .unwrap();
        let shift = days_ago * 86_400_000_i64;
        journal
            .execute_batch(&format!(
                "UPDATE events SET at = at - {shift}; UPDATE marks SET at = at - {shift}"
            ))
            .unwrap();
    }
    let day =
        |back: i64| (jiff::ZonedDateTime::now().date() - jiff::Span::new().days(back)).to_string();
    let days = json!({"days": {day(0): 600, day(6): 30, day(7): 4}});
    write(&home.own.join("state/tokens.json"), days.to_string());
    home.set("memory.daily_token_limit", "500");

    let row = status(&home);
    let counts = |period: &str| {
        ["sessions", "nudges", "holds", "silences", "tokens"].map(|it| row[period][it].clone())
    };
    assert_eq!(counts("today"), [1, 1, 1, 1, 600]);
    assert_eq!(counts("week"), [2, 2, 2, 2, 630]);
    assert!(row["today"]["hook_median_ms"].as_f64().unwrap() > 0.0);
    assert!(
        home.run(&["status"])
            .contains("the limit is 500 a day, and it is used up")
    );
}

#[test]
fn faults_show_and_a_providers_error_stays_until_a_turn_succeeds() {
    let home = Home::new();
    (0..2).for_each(|_| drop(home.pipe(&["hook", "claude"], "not json")));
    let hook =
        |event: &str, fields: Value| home.pipe(&["hook", "pi"], home.payload("s", event, fields));
    hook("before_agent_start", json!({"prompt": "Hello"}));
    let error = format!("413 too large for {}", secret());
    hook(
        "turn_end",
        json!({"message": {"role": "assistant", "stopReason": "error", "errorMessage": error}}),
    );

    let text = home.run(&["status"]);
    assert!(
        text.contains("hook claude (2 times") && text.contains("413 too large for [redacted]"),
        "{text}"
    );
    let reply = json!({"role": "assistant", "stopReason": "stop", "content": [{"type": "text", "text": "Hi"}]});
    hook("turn_end", json!({"message": reply}));
    assert_eq!(status(&home)["latest"]["provider_error"], Value::Null);
}

#[test]
fn a_second_clone_is_told_how_to_share_the_first_ones_notes() {
    let mut home = Home::new();
    let first = home.cwd.to_str().unwrap().to_owned();
    home.add("a.md", "Text");
    home.git(&home.home, &["clone", "-q", "project", "clone"]);
    home.cwd = home.home.join("clone");
    assert!(
        home.run(&["status"])
            .contains(&format!("`kibitzer link {first}`"))
    );
    home.run(&["link", &first]);
    assert_eq!(
        (&status(&home)["other_clone"], &status(&home)["notes"]),
        (&Value::Null, &json!(1))
    );
}

#[test]
fn a_damaged_session_hides_no_other() {
    let home = Home::new();
    home.add("a.md", &note_on("deploy"));
    ["good", "bad"]
        .iter()
        .for_each(|session| drop(home.shell(session, "deploy", "ok")));
    write(
        &home.own.join("state/sessions/claude-bad.db"),
        "no database".repeat(500),
    );
    assert_eq!(status(&home)["week"]["nudges"], 1);
    assert!(home.run(&["why"]).contains("claude session good"));
    assert_eq!(home.paths(), ["a.md"]);
}
