//! What a release has stored must open, whole, in every later one. `formats/N` holds a home as
//! format N wrote it, without its caches and git history. A sample is never changed: a new format
//! adds its own.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::common::{Home, files_in, write};

/// A home with the sample in it, whose project has been moved to the test's folder.
pub fn restored(version: u32) -> Home {
    let home = Home::new();
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/formats/{version}"));
    for file in files_in(&sample) {
        write(
            &home.own.join(file.strip_prefix(&sample).unwrap()),
            fs::read(&file).unwrap(),
        );
    }
    let checkouts = home.own.join("data/checkouts");
    let mut record: Value =
        serde_json::from_slice(&fs::read(&files_in(&checkouts)[0]).unwrap()).unwrap();
    fs::remove_dir_all(&checkouts).unwrap();
    record["root"] = json!(home.cwd);
    let name = format!("{:x}", Sha256::digest(home.cwd.to_str().unwrap()));
    write(
        &checkouts.join(format!("{}.json", &name[..16])),
        record.to_string(),
    );
    write(&home.cwd.join("docs/adr/1.md"), "# Epsilon is retired\n");
    home
}

#[test]
fn format_1_opens_whole() {
    let home = restored(1);
    assert_eq!(
        home.run(&["config", "get", "memory.recall.max_items"]),
        "3\n"
    );
    assert_eq!(home.json(&["note", "review"])[0]["path"], "waiting.md");
    assert_eq!(home.json(&["memory", "stats"])[0]["queued"], 1);
    let decisions = home.json(&["why"]);
    let recorded = decisions
        .iter()
        .filter(|row| !row["by"].is_null())
        .map(|row| json!([row["path"], row["outcome"]]));
    assert_eq!(
        recorded.collect::<Value>(),
        json!([
            ["beta.md", "held"],
            ["staging.md", "nudged"],
            ["alpha.md", "nudged"]
        ])
    );

    home.set("memory.backend", "off");
    let queued = home.prompt("s", "go on");
    assert!(
        queued.contains("[[staging.md]]") && queued.contains("[[alpha.md]]"),
        "{queued}"
    );
    // Surfaced, held and muted; then a global note, and a trusted one that an overlay has armed.
    for (word, speaks) in [
        ("alpha", false),
        ("beta", false),
        ("gamma", false),
        ("delta", true),
        ("epsilon", true),
    ] {
        assert_eq!(home.shell("s", word, "ok").contains(word), speaks, "{word}");
    }
    assert_eq!(home.faults(), "");
}

#[test]
fn what_a_later_release_adds_survives_this_one_and_a_later_format_is_left_alone() {
    let home = restored(1);
    let choices = home.own.join("data/choices.json");
    write(
        &choices,
        fs::read_to_string(&choices)
            .unwrap()
            .replacen('{', "{\"pinned\": [1],", 1),
    );
    write(&home.own.join("config.toml"), "future_key = 1\n");
    home.run(&["unmute", "gamma.md"]);
    home.set("tips", "false");
    assert!(fs::read_to_string(&choices).unwrap().contains("pinned"));
    assert!(
        fs::read_to_string(home.own.join("config.toml"))
            .unwrap()
            .contains("future_key")
    );

    write(&home.own.join("data/format"), "2\n");
    assert!(
        home.error(&["note", "add", "new.md"], "Text")
            .contains("format 2, from a newer Kibitzer")
    );
    assert_eq!(home.shell("t", "alpha", "ok"), "");
}
