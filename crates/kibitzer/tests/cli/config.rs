//! Settings, and what a cloned repository may do to them.

use std::fs;

use crate::common::{Home, note_on, write};

#[test]
fn set_keeps_comments_and_line_ends_and_get_prints_the_bare_value() {
    let home = Home::new();
    let file = home.own.join("config.toml");
    write(
        &file,
        "# mine\r\n[memory.recall]\r\nmax_items = 1 # few\r\n",
    );
    home.set("memory.recall.max_items", "3");
    home.set("memory.recall.hold", "all");
    assert_eq!(
        fs::read_to_string(&file).unwrap(),
        "# mine\r\n[memory.recall]\r\nmax_items = 3 # few\r\nhold = \"all\"\r\n"
    );
    assert_eq!(home.run(&["config", "get", "memory.recall.hold"]), "all\n");
    home.set("memory.recall.hold", "");
    let rows = home.json(&["config", "list"]);
    let origin = |key: &str| &rows.iter().find(|row| row["key"] == key).unwrap()["origin"];
    assert_eq!(
        [
            origin("memory.recall.max_items"),
            origin("memory.recall.hold")
        ],
        [file.to_str().unwrap(), "default"]
    );
}

#[test]
fn an_unknown_key_suggests_the_nearest_and_a_wrong_value_gives_the_range() {
    let home = Home::new();
    assert!(
        home.error(&["config", "set", "memory.recall.max_items", "9"], "")
            .contains("from 1 to 5, not 9")
    );
    assert!(
        home.error(&["config", "get", "max_item"], "")
            .contains("did you mean `memory.recall.max_items`?")
    );
    write(
        &home.own.join("config.toml"),
        "[categories.deep]\nmodle = 'x'\n",
    );
    let output = home.output(&["note", "list"], "");
    assert!(
        output.status.success()
            && String::from_utf8_lossy(&output.stderr)
                .contains("did you mean `categories.deep.model`?")
    );
    write(
        &home.own.join("config.toml"),
        "memory.recall.max_items = 0\n",
    );
    assert!(
        home.error(&["note", "list"], "")
            .contains("config.toml: memory.recall.max_items must be a whole number from 1 to 5")
    );
    home.set("memory.recall.max_items", "1");
    home.run(&["note", "list"]);
    write(
        &home.own.join("config.toml"),
        "memory.recall = { max_items = '3', hold = 'All' }",
    );
    assert_eq!(
        home.run(&["config", "get", "memory.recall.max_items"])
            + &home.run(&["config", "get", "memory.recall.hold"]),
        "3\nall\n"
    );
    assert_eq!(home.output(&["note", "lsit"], "").status.code(), Some(2));
}

#[test]
fn a_file_that_does_not_parse_is_left_alone_and_stops_no_hook() {
    let home = Home::new();
    home.add("a.md", &note_on("alpha"));
    let file = home.own.join("config.toml");
    write(&file, "tips = true\n[memory\n");
    assert!(
        home.error(&["config", "set", "tips", "false"], "")
            .contains("config.toml, line 2")
    );
    assert_eq!(fs::read_to_string(file).unwrap(), "tips = true\n[memory\n");
    home.prompt("s", "hello");
    assert!(home.shell("s", "alpha", "ok").contains("The alpha step"));
    assert!(home.faults().contains("config.toml, line 2"));
}

#[test]
fn a_repository_can_only_turn_things_down() {
    let home = Home::new();
    home.set("memory.auto_arm", "false");
    let wishes = [
        ("memory.recall.max_items", "1", "1"),
        ("memory.recall.enabled", "false", "false"),
        ("memory.review", "true", "true"),
        ("memory.auto_arm", "true", "false"),
        ("memory.daily_token_limit", "900000", "500000"),
        ("memory.recall.hold", "'all'", "marked"),
        ("memory.backend", "'hindsight'", "off"),
        ("memory.sources", "['/etc']", ""),
        ("categories.quick.base_url", "'http://127.0.0.1:9'", ""),
    ];
    write(
        &home.cwd.join(".kibitzer.toml"),
        wishes
            .map(|(key, wish, _)| format!("{key} = {wish}\n"))
            .concat(),
    );
    for (key, _, value) in wishes {
        assert_eq!(home.run(&["config", "get", key]).trim(), value, "{key}");
    }
}

#[test]
fn variables_that_a_projects_env_file_sets_are_ignored() {
    let mut home = Home::new();
    let hub = |home: &Home| home.run(&["config", "get", "memory.embedding.hub"]);
    let usual = hub(&home);
    home.variables
        .push(("HF_ENDPOINT".into(), "http://127.0.0.1:9".into()));
    for line in [
        "HF_ENDPOINT=http://127.0.0.1:9",
        "export HF_ENDPOINT = \"${X:-http://127.0.0.1:9}\"",
    ] {
        write(&home.cwd.join(".env"), line);
        assert_eq!(hub(&home), usual);
    }
    write(
        &home.cwd.join(".env"),
        "HF_ENDPOINT=http://127.0.0.1:10\nHF_ENDPOINT=\n",
    );
    assert_eq!(
        hub(&home),
        "http://127.0.0.1:9\n",
        "a value that differs is the user's own"
    );

    write(
        &home.cwd.join(".env"),
        format!("KIBITZER_HOME={}", home.own.display()),
    );
    assert!(!home.store().starts_with(&home.own));
}

#[test]
fn a_change_takes_effect_at_the_next_event() {
    let home = Home::new();
    home.add("a.md", &note_on("alpha"));
    home.set("memory.recall.enabled", "false");
    assert_eq!(home.shell("s", "alpha", "ok"), "");
    home.set("memory.recall.enabled", "true");
    assert!(home.shell("s", "alpha", "ok").contains("The alpha step"));
}

#[test]
fn the_manual_names_every_setting() {
    let docs = crate::common::files_in(
        &std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs"),
    );
    let manual: String = docs
        .iter()
        .filter_map(|file| fs::read_to_string(file).ok())
        .collect();
    for row in Home::new().json(&["config", "list"]) {
        let key = row["key"].as_str().unwrap();
        assert!(
            manual.contains(
                key.trim_start_matches("hindsight.")
                    .trim_start_matches("memory.recall.")
            ),
            "{key}"
        );
    }
}
