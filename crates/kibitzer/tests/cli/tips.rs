//! The catalog is true of the code, and tips come rarely, in turn, and only where they apply.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};
use std::{fs, thread};

use regex::Regex;
use serde_json::{Map, Value, json};

use crate::common::{Home, write};

fn catalog(home: &Home) -> Vec<Value> {
    serde_json::from_str(&home.run(&["--list-tips"])).unwrap()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// The tip that pi shows as a session starts.
fn start(home: &Home, session: &str, mode: &str) -> Option<String> {
    let reply = home.pipe(
        &["hook", "pi"],
        home.payload(session, "session_start", json!({"mode": mode})),
    );
    let reply: Value = serde_json::from_str(&reply).unwrap_or_default();
    fn tip_in(value: &Value) -> Option<String> {
        match value {
            Value::String(text) => text.strip_prefix("Tip: ").map(str::to_owned),
            Value::Array(items) => items.iter().find_map(tip_in),
            _ => value.as_object()?.values().find_map(tip_in),
        }
    }
    tip_in(&reply)
}

/// Sets how many days ago each tip was shown, by its place in the catalog.
fn set_history(home: &Home, days_ago: impl Fn(usize) -> Option<i64>) {
    let now = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap()
        .as_millis() as i64;
    let entry = |(place, tip): (usize, &Value)| {
        Some((
            text(&tip["id"]).into(),
            json!(now - days_ago(place)? * 86_400_000),
        ))
    };
    let shown: Map<String, Value> = catalog(home).iter().enumerate().filter_map(entry).collect();
    write(
        &home.own.join("state/tips.json"),
        json!({"tipsHistory": shown}).to_string(),
    );
}

#[test]
fn every_file_symbol_command_and_setting_that_a_tip_names_exists() {
    let home = Home::new();
    let tips = catalog(&home);
    assert!(tips.len() >= 20 && !home.own.join("state").exists());
    assert_eq!(
        tips.iter()
            .map(|tip| text(&tip["id"]))
            .collect::<BTreeSet<_>>()
            .len(),
        tips.len()
    );

    let (mut prose, mut faults) = (String::new(), Vec::new());
    for tip in &tips {
        assert!(
            !text(&tip["text"]).contains('\n') && text(&tip["text"]).chars().count() <= 140,
            "{tip}"
        );
        let pasted = format!("Tip: {}", text(&tip["text"]));
        let explained = home.json(&["tips", "explain", &pasted]).remove(0);
        assert_eq!(explained["id"], tip["id"]);
        prose += &format!(
            "{pasted} {}",
            text(&explained["explanation"]).replace('\n', " ")
        );
        for (path, symbols) in explained["sources"].as_object().unwrap() {
            let code = fs::read_to_string(
                Path::new(env!("CARGO_MANIFEST_DIR"))
                    .join("../..")
                    .join(path),
            );
            let code = code.unwrap_or_else(|_| panic!("{} cites {path}, which is gone", tip["id"]));
            assert_eq!(home.run(&["tips", "source", path]), code);
            let kinds = ["fn", "struct", "enum", "const", "function", "class"];
            let defined = |name: &str| {
                let ends = ["(", "<", ":", " ", ";"];
                kinds.iter().any(|kind| {
                    ends.iter()
                        .any(|end| code.contains(&format!("{kind} {name}{end}")))
                })
            };
            let gone = symbols
                .as_array()
                .unwrap()
                .iter()
                .map(text)
                .filter(|name| !defined(name));
            faults.extend(
                gone.map(|name| {
                    format!("{} cites {name}, which {path} does not define", tip["id"])
                }),
            );
        }
    }

    let named = |pattern: &str| -> BTreeSet<String> {
        Regex::new(pattern)
            .unwrap()
            .captures_iter(&prose)
            .map(|found| found[1].into())
            .collect()
    };
    for command in named("`kibitzer ([^`]+)`") {
        let words: Vec<&str> = command.split(' ').chain(["--help"]).collect();
        faults.extend(
            (!home.output(&words, "").status.success()).then(|| format!("no command `{command}`")),
        );
    }
    for key in named(r"[` ]((?:memory|hindsight|heads_up|fallback|categories)\.[a-zA-Z_.]+)[` ]") {
        faults.extend(
            (!home.output(&["config", "get", &key], "").status.success())
                .then(|| format!("no key {key}")),
        );
    }
    assert_eq!(faults, [""; 0], "correct assets/tips.yaml");
}

#[test]
fn explain_knows_our_other_lines_and_shows_the_users_settings() {
    let home = Home::new();
    home.set("memory.nudge.every_user_turns", "4");
    assert!(
        home.run(&["tips", "explain", "save-reminder"])
            .contains("memory.nudge.every_user_turns = 4")
    );
    let id = |words: &str| home.json(&["tips", "explain", words]).remove(0)["id"].clone();
    assert_eq!(
        id("✦ Kibitzer\nrecalled memory: The deploy step failed before."),
        "recall-notice"
    );
    assert_eq!(
        id("Tip: x is answering after a refusal. Your question was kept"),
        "fallback-tip"
    );
    assert_eq!(id("HOLD: true"), "hold");
    assert!(
        home.error(&["tips", "explain", "note"], "")
            .contains("several tips")
    );
    assert!(
        home.error(&["tips", "explain", "xyzzy"], "")
            .contains("no tip")
    );
    assert!(
        home.error(&["tips", "source", "/etc/hostname"], "")
            .contains("no tip cites")
    );
}

#[test]
fn one_tip_a_day_shows_and_none_in_print_mode_or_when_turned_off() {
    let home = Home::new();
    assert_eq!(start(&home, "a", "print"), None);
    home.set("tips", "false");
    assert_eq!(start(&home, "b", "tui"), None);
    assert!(
        home.json(&["tips"])
            .iter()
            .all(|row| row["reason"] == "tips is false")
    );

    home.set("tips", "true");
    let shown: Vec<String> = thread::scope(|scope| {
        let home = &home;
        let sessions =
            ["c", "d", "e", "f"].map(|session| scope.spawn(move || start(home, session, "tui")));
        sessions
            .into_iter()
            .filter_map(|session| session.join().unwrap())
            .collect()
    });
    assert_eq!(shown, [text(&catalog(&home)[0]["text"])]);
    assert_eq!(start(&home, "g", "tui"), None);
}

#[test]
fn the_never_shown_come_first_then_the_longest_ago_and_none_within_the_cooldown() {
    let home = Home::new();
    let tips = catalog(&home);
    let nth = |place: usize| Some(text(&tips[place]["text"]).to_owned());
    set_history(&home, |place| {
        (place != 2).then_some(if place == 1 { 90 } else { 40 })
    });
    assert_eq!(start(&home, "a", "tui"), nth(2));
    set_history(&home, |place| Some(if place == 1 { 90 } else { 40 }));
    assert_eq!(start(&home, "b", "tui"), nth(1));
    set_history(&home, |_| Some(29));
    assert_eq!(start(&home, "c", "tui"), None);
    home.set("tips_cooldown", "7");
    assert_eq!(start(&home, "d", "tui"), nth(0));

    set_history(&home, |place| (place == 0).then_some(-3000));
    assert_eq!(
        start(&home, "e", "tui"),
        nth(1),
        "a date from a wrong clock"
    );
    write(&home.own.join("state/tips.json"), "{ damaged");
    assert_eq!(start(&home, "f", "tui"), nth(0));
}

#[test]
fn a_tip_needs_its_command_its_key_and_its_settings() {
    let home = Home::new();
    let row = |id: &str| {
        home.json(&["tips"])
            .into_iter()
            .find(|row| row["id"] == id)
            .unwrap()
    };
    home.run(&["install", "codex"]);
    assert_eq!(
        row("kibitzer-command")["reason"],
        "Kibitzer has no /kibitzer in Codex"
    );
    home.run(&["install", "claude", "pi"]);
    assert!(
        row("kibitzer-command")["available"] == true
            && row("memory-command")["requiresCommand"] == "/memory"
    );

    let bindings = home.home.join(".pi/agent/keybindings.json");
    write(&bindings, r#"{"app.tools.expand": ["alt+e"]}"#);
    assert!(text(&row("expand")["text"]).contains("alt+e"));
    write(&bindings, r#"{"app.tools.expand": []}"#);
    assert!(text(&row("expand")["reason"]).contains("no key is bound"));

    home.set("memory.recall.enabled", "false");
    assert_eq!(
        row("hold")["reason"],
        "it needs memory.recall.enabled = true"
    );
    assert!(
        home.json(&["tips", "--host", "gemini"])
            .iter()
            .all(|row| row["available"] == false)
    );
}
