//! The companions' settings and files, through the payloads of the pi extension.

use serde_json::{Value, json};

use crate::common::{Home, files_in, json_lines, secret, write};

fn hook(home: &Home, event: &str, fields: Value) -> Value {
    json_lines(&home.pipe(&["hook", "pi"], home.payload("s", event, fields)))
        .pop()
        .unwrap_or_default()
}

#[test]
fn heads_ups_follow_their_settings() {
    for (setting, line) in [
        (
            ("heads_up.enabled", "true"),
            json!("Heads-up: context reached 75%"),
        ),
        (
            ("heads_up.thresholds", "10, 60"),
            json!("Heads-up: context reached 60%"),
        ),
        (("heads_up.enabled", "false"), Value::Null),
        (("heads_up.context_window", ""), Value::Null),
    ] {
        let home = Home::new();
        home.set("tips", "false");
        home.set("heads_up.context_window", "10000");
        home.set(setting.0, setting.1);
        hook(&home, "session_start", json!({}));
        let turn = json!({"mode": "tui", "message": {"usage": {"input": 8000}}});
        assert_eq!(
            hook(&home, "turn_end", turn)["lines"][0]["text"],
            line,
            "{setting:?}"
        );
    }
}

#[test]
fn the_architect_comes_from_either_settings_file() {
    let (enabled, disabled) = (
        r#"{"categories": {"architect": {}}} // mine"#,
        r#"{"categories": {"architect": {"disable": true}}}"#,
    );
    for (agent, disable, theirs, named) in [
        ("planner", "", "", Some("`planner`")),
        ("planner", "true", "", None),
        ("", "", enabled, Some("task(category")),
        ("", "", disabled, None),
        ("", "", "{broken", None),
    ] {
        let home = Home::new();
        home.set("categories.architect.agent", agent);
        home.set("categories.architect.disable", disable);
        write(&home.home.join(".omo/omo.json"), theirs);
        let refusal = json!({"stopReason": "error", "rawStopReason": "refusal"});
        let switch = json!({"source": "fallback", "from": "claude-fable-5", "to": "other", "message": refusal});
        let reply = hook(&home, "model_select", switch);
        match named {
            Some(name) => assert!(
                reply["hidden"][0]["text"].as_str().unwrap().contains(name),
                "{reply}"
            ),
            None => assert_eq!(reply, Value::Null),
        }
    }
}

#[test]
fn rejected_text_is_saved_without_secrets_or_nothing_is_rewound() {
    let failed = json!({"role": "assistant", "stopReason": "error", "errorMessage": format!("413 for {}", secret())});
    let start = json!({"tail": [
        {"type": "message", "id": "a", "message": {"role": "user", "content": format!("A log with {}", secret())}},
        {"type": "message", "id": "b", "message": failed},
    ]});
    let home = Home::new();
    let folder = home.own.join("state/rejected");
    write(&folder, "a file in the folder's place");
    assert_eq!(hook(&home, "session_start", start.clone()), Value::Null);
    std::fs::remove_file(&folder).unwrap();

    let pinned = hook(&home, "turn_end", json!({"mode": "tui", "message": failed}));
    assert_eq!(
        pinned["pinned"],
        "The last request failed: 413 for [redacted]"
    );
    assert_eq!(hook(&home, "session_start", start)["rewind"], "a");
    assert_eq!(
        std::fs::read_to_string(folder.join("s-b.md")).unwrap(),
        "A log with [redacted]"
    );
    for file in files_in(&home.own) {
        assert!(
            !String::from_utf8_lossy(&std::fs::read(&file).unwrap_or_default()).contains(&secret()),
            "{file:?}"
        );
    }
    assert_eq!(
        hook(
            &home,
            "turn_end",
            json!({"mode": "tui", "message": {"stopReason": "stop"}})
        )["pinned"],
        ""
    );
}
