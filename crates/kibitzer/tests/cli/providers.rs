//! The judge and `doctor` against a server that answers questions, and refuses part of the judge's
//! round trip.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use serde_json::{Value, json};

use crate::common::model::{Answer, Model};
use crate::common::{Home, json_lines};

fn has_results(request: &Value) -> bool {
    request["messages"]
        .as_array()
        .unwrap()
        .iter()
        .any(|message| message["role"] == "tool")
}

fn reads_first(request: &Value) -> Answer {
    if request["tools"].is_null() || has_results(request) {
        Answer::text("ready")
    } else {
        Answer::call("memory", json!({"operation": "read", "path": "staging.md"}))
    }
}

/// What `doctor` says about the models, other than that they are fine.
fn complaints(home: &Home, flags: &[&str]) -> Vec<Value> {
    let output = home.output(&[&["doctor", "--json"], flags].concat(), "");
    let mut rows = json_lines(&String::from_utf8(output.stdout).unwrap());
    rows.retain(|row| row["topic"] == "model" && row["level"] != "ok");
    rows
}

#[test]
fn a_refusal_of_the_round_trip_is_cleared_only_by_a_round_trip() {
    let refuses_tools: fn(&Value) -> bool = |request| !request["tools"].is_null();
    for refuses in [refuses_tools, has_results] {
        let is_mended = Arc::new(AtomicBool::new(false));
        let mended = is_mended.clone();
        let model = Model::start(move |_, request| {
            if refuses(request) && !mended.load(SeqCst) {
                Answer::Status(400)
            } else {
                reads_first(request)
            }
        });
        let home = Home::new();
        model.serve(&home);
        for flags in [&["--try-model"][..], &[]] {
            let found = complaints(&home, flags);
            assert!(
                found.len() == 1 && found[0].to_string().contains("400"),
                "{found:?}"
            );
        }
        // With the judge off only a plain question is asked, and its answer clears nothing.
        home.set("memory.recall.judge", "false");
        complaints(&home, &["--try-model"]);
        home.set("memory.recall.judge", "true");
        assert_eq!(complaints(&home, &[]).len(), 1);

        is_mended.store(true, SeqCst);
        assert_eq!(complaints(&home, &["--try-model"]), [] as [Value; 0]);
        assert!(has_results(model.requests().last().unwrap()));
    }
}

#[test]
fn a_quiet_turn_does_not_clear_a_refusal_of_tool_results() {
    let model = Model::start(|number, request| match number {
        0 | 1 => reads_first(request),
        2 => Answer::Status(400),
        _ => Answer::text(""),
    });
    let home = Home::new();
    model.serve(&home);
    complaints(&home, &["--try-model"]);
    let found = json!(complaints(&home, &["--try-model"])).to_string();
    assert!(
        found.contains("400") && found.contains("called no tool"),
        "{found}"
    );
}

#[test]
fn reasoning_outlives_the_wake_and_stays_out_of_the_audit_trail() {
    let model = Model::start(|_, request| {
        let messages = request["messages"].as_array().unwrap();
        let mut turns = messages
            .iter()
            .filter(|message| message["role"] == "assistant");
        if turns.any(|turn| turn["reasoning_content"] != "a private thought") {
            return Answer::Status(400);
        }
        Answer::Reasoned("a private thought", Box::new(reads_first(request)))
    });
    let home = Home::new();
    home.add(
        "staging.md",
        "Resetting the staging database wipes support cases.",
    );
    home.add("fonts.md", "Fonts are loaded from the design package.");
    home.set("memory.auto_arm", "false");
    model.serve(&home);
    home.prompt(
        "s",
        "Reset the staging database, the support cases are stale",
    );
    crate::common::eventually("the first wake", || model.requests().len() == 2);
    home.prompt("s", "Now load the fonts from the design package");
    let audit = home.own.join("state/recall/sidecars/claude-s/judge.jsonl");
    let trail = || std::fs::read_to_string(&audit).unwrap();
    crate::common::eventually("the second wake", || trail().matches("ready").count() == 2);
    home.hook("s", "SessionEnd", json!({}));
    assert!(!trail().contains("private") && !trail().contains("\"failures\""));
}
