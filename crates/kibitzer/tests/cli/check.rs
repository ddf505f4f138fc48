//! `kibitzer check`, and the files that are published for it: schemas, recipes and starter rules.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::common::{Home, files_in, json_lines, note_on, secret, write};

fn published(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .join(path)
}

/// Each fault as `FILE:LINE LEVEL`, after checking that the exit status agrees.
fn faults(home: &Home) -> Vec<String> {
    let output = home.output(&["check", "--json"], "");
    let rows = json_lines(&String::from_utf8(output.stdout).unwrap());
    let fails = rows.iter().any(|row| row["level"] == "error");
    assert_eq!(output.status.code(), Some(i32::from(fails)));
    let place = |row: &Value| format!("{}:{} {}", row["file"], row["line"], row["level"]);
    let short = |row| place(row).replace('"', "").replace(".kibitzer/notes/", "");
    rows.iter().map(short).collect()
}

#[test]
fn each_fault_has_its_file_and_line_and_the_rest_is_still_checked() {
    let home = Home::new();
    let rules = "---\nrules:\n- name: fine\n  triggers: [{run: make}]\n- name: pattern\n  triggers:\n    \
        - run: make\n    - run: git push\n      with: '('\n- name: example\n  triggers: [{run: make}]\n  \
        examples: {fires: [cargo build]}\n- triggers: [{run: make}]\n---\n";
    let notes = [
        ("a.md", rules.into()),
        (
            "b.md",
            "---\nhint: Hm.\ntrigers: [{run: make}]\n---\n".into(),
        ),
        ("c.md", "---\nhint: Hm.\nhold: sometimes\n---\n".into()),
        ("d.md", format!("One.\nTwo {}\n", secret())),
        ("e.md", "\0\0\u{1}".into()),
        ("good.md", note_on("alpha")),
    ];
    for (name, text) in notes {
        write(&home.cwd.join(".kibitzer/notes").join(name), text);
    }
    write(&home.cwd.join("api/.kibitzer/notes/f.md"), note_on("("));
    let settings = "tips = false\n[memory]\nbackend = \"local\"\nrevew = true\n";
    write(&home.cwd.join(".kibitzer.toml"), settings);
    let places = "a.md:9 a.md:12 a.md:13 b.md:3 c.md:3 d.md:2 e.md:1 .kibitzer.toml:3 .kibitzer.toml:4 api/f.md:5";
    let wanted: Vec<String> = places.split(' ').map(|it| format!("{it} error")).collect();
    assert_eq!(faults(&home), wanted);
    assert!(
        !String::from_utf8(home.output(&["check"], "").stdout)
            .unwrap()
            .contains(&secret())
    );
    assert!(
        home.run(&["check", ".kibitzer/notes/good.md"])
            .contains("1 working rule")
    );
    assert!(
        home.error(&["check", "nowhere"], "")
            .contains("there is no")
    );
}

#[test]
fn a_quote_or_a_path_that_is_gone_fails_and_no_home_is_needed() {
    let home = Home::new();
    let rule = "---\nrules:\n  - name: generated\n    quote: Never edit generated code.\n    triggers:\n      \
        - edit: gen/**\n      - edit: .env\n---\n";
    write(&home.cwd.join(".kibitzer/notes/a.md"), rule);
    write(
        &home.cwd.join("CLAUDE.md"),
        "- Never edit\n  generated code.\n",
    );
    assert_eq!(faults(&home), ["a.md:6 warning"]);
    home.error(&["check", "--strict"], "");
    write(&home.cwd.join("gen/a.go"), "");
    home.git(&home.cwd, &["add", "."]);
    home.git(&home.cwd, &["commit", "-qm", "Add"]);
    let mut bare = home.command(&["check", "--strict"]);
    let status = bare
        .env_remove("HOME")
        .env("KIBITZER_HOME", "/dev/null/none")
        .status();
    assert!(status.unwrap().success());

    home.git(&home.cwd, &["mv", "gen", "generated"]);
    home.git(&home.cwd, &["commit", "-qm", "Rename"]);
    write(&home.cwd.join("CLAUDE.md"), "Edit what you like.\n");
    assert_eq!(faults(&home), ["a.md:4 error", "a.md:6 error"]);
    assert_eq!(files_in(&home.own), [home.own.join("config.toml")]);
}

#[test]
fn the_published_schemas_are_current() {
    let home = Home::new();
    for name in ["note", "config"] {
        let file = fs::read_to_string(published(&format!("schemas/{name}.json"))).unwrap();
        assert!(
            home.json(&["schema", name]) == [serde_json::from_str::<Value>(&file).unwrap()],
            "run `kibitzer schema {name} > schemas/{name}.json`"
        );
    }
    let note = &home.json(&["schema", "note"])[0];
    for part in [note, &note["definitions"]["rule"]] {
        for (key, schema) in part["properties"].as_object().unwrap() {
            assert!(schema["description"].is_string(), "{key} is not described");
        }
    }
}

#[test]
fn every_recipe_fires_and_keeps_quiet_on_its_examples() {
    let home = Home::new();
    write(&home.cwd.join("src/pay.ts"), "");
    let page = fs::read_to_string(published("docs/recipes.md")).unwrap();
    let recipes: Vec<&str> = page.split("```yaml\n").skip(1).collect();
    assert_eq!(recipes.len(), page.matches("\n## ").count());
    for (number, recipe) in recipes.iter().enumerate() {
        let note = recipe.split_once("```").unwrap().0;
        assert!(
            note.contains("  fires: [{") && note.contains("  quiet: [{"),
            "{note}"
        );
        home.pipe(&["note", "add", "--repo", &number.to_string()], note);
    }
    assert_eq!(faults(&home), [""; 0]);
}

#[test]
fn the_starter_rules_come_only_when_wanted_and_never_replace_a_note() {
    let home = Home::new();
    home.run(&[
        "check",
        "--strict",
        published("assets/starter.md").to_str().unwrap(),
    ]);
    home.run(&["install", "claude"]);
    assert_eq!(home.shell("a", "git reset --hard", "ok"), "");
    home.run(&["install", "claude", "--starter"]);
    assert!(
        home.shell("b", "git reset --hard", "ok")
            .contains("destroys uncommitted")
    );

    home.pipe(&["note", "add", "--global", "starter.md"], "Mine.");
    home.run(&["install", "claude", "--starter"]);
    assert_eq!(home.run(&["note", "show", "starter.md"]), "Mine.\n");
}
