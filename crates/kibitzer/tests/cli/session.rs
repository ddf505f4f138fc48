//! `kibitzer session`, as a user runs it.

use std::fs;

use serde_json::json;

use crate::common::{Home, secret, write};

#[test]
fn check_names_the_prompt_and_repair_sets_it_aside() {
    let home = Home::new();
    let message = |message| format!("{}\n", json!({"type": "message", "message": message}));
    let good = message(json!({"role": "user", "content": "Hi"}))
        + &message(json!({"role": "assistant", "content": "Yes?"}));
    let error = format!("413 for {}", secret());
    let rejected = message(json!({"role": "user", "content": "x".repeat(4000)}))
        + &message(
            json!({"role": "assistant", "content": [], "stopReason": "error", "errorMessage": error}),
        );
    let file = home.cwd.join("stuck.jsonl");
    write(&file, good.clone() + &rejected);

    let checked = home.output(&["session", "check", "stuck.jsonl"], "");
    let text = String::from_utf8(checked.stdout).unwrap();
    assert_eq!(checked.status.code(), Some(1));
    assert!(
        text.contains("the prompt on line 3, at 3.96 KiB") && !text.contains(&secret()),
        "{text}"
    );

    let copied = home.run(&["session", "repair", "stuck.jsonl", "--output", "copy.jsonl"]);
    assert!(
        copied.contains("Removed 2 lines.") && !copied.contains("Backup"),
        "{copied}"
    );
    assert_eq!(
        fs::read_to_string(home.cwd.join("copy.jsonl")).unwrap(),
        good
    );

    let repaired = &home.json(&["session", "repair", "stuck.jsonl"])[0];
    assert_eq!(
        (&repaired["status"], &repaired["largest"]["line"]),
        (&json!("repaired"), &json!(3))
    );
    for (key, content) in [
        ("backup", good.clone() + &rejected),
        ("prompt", "x".repeat(4000)),
    ] {
        let path = std::path::Path::new(repaired[key].as_str().unwrap());
        assert!(path.starts_with(&home.own), "{path:?}");
        assert_eq!(fs::read_to_string(path).unwrap(), content);
    }
    assert_eq!(
        home.json(&["session", "check", "stuck.jsonl"])[0]["status"],
        "healthy"
    );
    assert!(
        home.run(&["session", "repair", "stuck.jsonl"])
            .ends_with("Nothing was changed.\n")
    );

    write(&file, good + "{\"type\":");
    assert!(
        home.error(&["session", "repair", "stuck.jsonl"], "")
            .contains("stuck.jsonl: line 3 is cut off")
    );
}

#[test]
fn without_a_file_the_projects_stuck_session_is_found_behind_a_healthy_one() {
    let home = Home::new();
    assert!(
        home.error(&["session", "check"], "")
            .contains("has no session")
    );
    let save = |id: &str, last: serde_json::Value| {
        let file = home.home.join(format!("{id}.jsonl"));
        let messages = [json!({"role": "user", "content": "x".repeat(4000)}), last];
        let lines = messages.map(|it| format!("{}\n", json!({"type": "message", "message": it})));
        write(&file, lines.concat());
        let prompt = json!({"prompt": "go", "transcript_path": file});
        home.pipe(
            &["hook", "pi"],
            home.payload(id, "before_agent_start", prompt),
        );
        file
    };
    let failure =
        json!({"role": "assistant", "content": [], "stopReason": "error", "errorMessage": "413"});
    let stuck = save("stuck", failure.clone());
    let end = json!({"message": failure, "transcript_path": stuck});
    home.pipe(&["hook", "pi"], home.payload("stuck", "turn_end", end));
    assert!(home.run(&["status"]).contains("`kibitzer session repair`"));

    save("fine", json!({"role": "assistant", "content": "Done."}));
    assert!(
        home.error(&["session", "check"], "")
            .contains("stuck.jsonl")
    );
    assert_eq!(home.json(&["session", "repair"])[0]["file"], json!(stuck));
    assert_eq!(home.json(&["session", "check"])[0]["status"], "healthy");
}
