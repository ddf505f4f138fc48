//! Choosing a backend, and what all of them share.

use std::fs;

use serde_json::{Value, json};

use crate::common::{Home, files_in, json_lines, write};

const OFFLINE: &str = "[memory.embedding]\nenabled = false\n";

fn findings(home: &Home) -> Vec<Value> {
    let rows =
        json_lines(&String::from_utf8(home.output(&["doctor", "--json"], "").stdout).unwrap());
    rows.into_iter()
        .filter(|row| row["topic"] == "backend")
        .collect()
}

#[test]
fn the_old_switch_is_rewritten_once_with_its_comments() {
    let cases = [
        (
            format!("# top\n[memories] # table\n# why\nenabled = true # same line\n\n{OFFLINE}"),
            "local",
        ),
        (
            format!("# top\nmemories.enabled = false # why\n{OFFLINE}"),
            "off",
        ),
        (
            format!(
                "# top\nmemories = {{ enabled = true }} # why\n[memory]\nreview = true\n{OFFLINE}"
            ),
            "local",
        ),
        (
            "# top\nmemories.enabled = true # why\nmemory.embedding.enabled = false\n".into(),
            "local",
        ),
        (
            "memory = { embedding = { enabled = false } }\n# why\nmemories.enabled = true\n".into(),
            "local",
        ),
        (
            format!("{OFFLINE}# why\n[memories]\nenabled = true\n").replace('\n', "\r\n"),
            "local",
        ),
    ];
    let home = Home::new();
    let file = home.own.join("config.toml");
    for (before, backend) in cases {
        write(&file, &before);
        home.prompt("s", "hello");
        let after = fs::read_to_string(&file).unwrap();
        assert!(!after.contains("memories"), "{after}");
        for comment in before
            .lines()
            .filter_map(|line| Some(&line[line.find('#')?..]))
        {
            assert_eq!(after.matches(comment).count(), 1, "{after}");
        }
        assert_eq!(
            home.run(&["config", "get", "memory.backend"]).trim(),
            backend
        );
        assert_eq!(
            home.run(&["config", "get", "memory.embedding.enabled"])
                .trim(),
            "false"
        );
        home.prompt("s", "again");
        assert_eq!(fs::read_to_string(&file).unwrap(), after);
    }
}

#[test]
fn a_named_backend_beats_the_old_switch() {
    let home = Home::new();
    let text = format!("memories.enabled = true\n[memory]\nbackend = 'off'\n{OFFLINE}");
    write(&home.own.join("config.toml"), &text);
    home.prompt("s", "hello");
    assert_eq!(home.json(&["memory", "stats"]), [json!({"backend": "off"})]);
    assert_eq!(
        fs::read_to_string(home.own.join("config.toml")).unwrap(),
        text
    );
}

#[test]
fn off_captures_nothing_and_says_so() {
    let home = Home::new();
    home.prompt("s", "hello");
    home.hook("s", "SessionEnd", json!({}));
    assert!(
        files_in(&home.own)
            .iter()
            .all(|file| !file.to_str().unwrap().contains("hindsight"))
    );
    assert!(home.run(&["memory", "view"]).contains("memory.backend"));
    assert_eq!(
        home.json(&["memory", "view"]),
        [json!({"backend": "off", "text": null})]
    );
    assert_eq!(
        home.json(&["memory", "clear"]),
        [json!({"backend": "off", "removed": 0})]
    );
}

#[test]
fn the_local_summary_goes_out_once_from_the_prompt_after_the_switch() {
    let home = Home::new();
    let summary = home
        .store()
        .with_file_name("learned")
        .join("memory_summary.md");
    write(&summary, "Deploys need a migration.\n");
    assert_eq!(home.prompt("s", "hello"), "");
    home.set("memory.backend", "local");
    let given = home.prompt("s", "deploy");
    assert!(
        given.starts_with("<kibitzer-aside") && given.contains("Deploys need"),
        "{given}"
    );
    assert_eq!(home.prompt("s", "again"), "");
    assert!(home.run(&["memory", "view"]).contains("Deploys need"));
    assert_eq!(home.json(&["memory", "stats"])[0]["backend"], "local");
    assert_eq!(
        home.json(&["memory", "clear"]),
        [json!({"backend": "local", "removed": 1})]
    );
    assert_eq!(home.prompt("t", "deploy"), "");
    let kept = files_in(summary.parent().unwrap())
        .into_iter()
        .map(|file| std::fs::read_to_string(file).unwrap());
    assert_eq!(
        kept.collect::<Vec<_>>(),
        ["Deploys need a migration.\n"],
        "what was written by hand is only set aside"
    );
}

#[test]
fn doctor_names_a_missing_model_and_each_backend_that_captures_too() {
    let home = Home::new();
    write(
        &home.home.join(".omp/agent/config.yml"),
        "memory:\n  backend: mnemopi\n",
    );
    write(
        &home.home.join(".omo/omo.json"),
        r#"{"memory": {"backend": "off"}, "memories": {"enabled": true}}"#,
    );
    write(
        &home.home.join(".codex/config.toml"),
        "[features]\nmemories = true\n",
    );
    write(
        &home.home.join(".gemini/settings.json"),
        "// mine\n{\"experimental\": {\"autoMemory\": true}}",
    );
    assert_eq!(findings(&home).len(), 1);
    home.set("memory.backend", "local");
    let findings = findings(&home);
    assert!(
        findings[0]["level"] == "problem"
            && findings[0]["fix"]
                .as_str()
                .unwrap()
                .contains("categories.quick")
    );
    let keys: Vec<&str> = findings[1..]
        .iter()
        .map(|row| row["fix"].as_str().unwrap().split(' ').nth(2).unwrap())
        .collect();
    assert_eq!(
        keys,
        [
            "memory.backend",
            "features.memories",
            "experimental.autoMemory"
        ]
    );
}

#[test]
fn install_takes_over_other_tools_settings_only_when_told_to() {
    let omp = "memories:\n  enabled: true\nmemory:\n  backend: local\nhindsight:\n  apiUrl: http://127.0.0.1:1\n  \
               apiToken: theirs\n  scoping: per-project\n  bankId: omp\n  retainEveryNTurns: -1\n  unknown: 1\n";
    let omo = r#"{"memory": {"recall": {"max_items": 1}}, /* mine */ "hindsight": {"bank_id": "omo"}, "tips": false}"#;
    let keys = "memory.backend hindsight.apiToken hindsight.dynamicBankId hindsight.bankId hindsight.retainEveryNTurns \
                memory.recall.max_items tips";
    for (own_server, token) in [("", "theirs"), ("http://127.0.0.1:2", "")] {
        let home = Home::new();
        home.set("hindsight.apiUrl", own_server);
        write(&home.home.join(".omp/agent/config.yml"), omp);
        write(&home.home.join(".omo/omo.json"), omo);
        let values = || -> Vec<String> {
            keys.split(' ')
                .map(|key| home.run(&["config", "get", key]).trim().into())
                .collect()
        };
        home.run(&["install", "omp"]);
        assert_eq!(values(), ["off", "", "false", "", "3", "2", "true"]);
        assert!(
            !home
                .run(&["install", "omp", "--take-over"])
                .contains("theirs")
        );
        assert_eq!(values(), ["local", token, "true", "omp", "3", "1", "true"]);
    }
}
