//! `kibitzer replay`, and the example that the README starts with.

use serde_json::json;

use crate::common::{Home, bash, files_in, note_on, write};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples");

#[test]
fn the_readme_shows_what_the_examples_audit_prints() {
    let examples = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples");
    let (rules, history) = (format!("{examples}/rules"), format!("{examples}/history"));
    let printed = Home::new().run(&["audit", "--memory", &rules, "--history", &history]);
    // The cases' order goes by the files' times, which a checkout does not keep.
    assert!(
        printed
            .lines()
            .all(|line| include_str!("../../../../README.md").contains(line)),
        "{printed}"
    );
}

#[test]
fn the_manual_shows_what_the_example_prints() {
    let mut home = Home::new();
    home.cwd = format!("{EXAMPLES}/..").into();
    let before = files_in(&home.home);
    let printed = home.run(&[
        "replay",
        "examples/session.jsonl",
        "--memory",
        "examples/notes",
    ]);
    assert!(
        include_str!("../../../../docs/transcripts.md").contains(&printed),
        "{printed}"
    );
    assert_eq!(files_in(&home.home), before);
}

#[test]
fn each_file_is_a_session_of_its_own_and_paths_are_relative_to_the_project() {
    let home = Home::new();
    home.add("a.md", &note_on("^db/").replace("command", "path"));
    let edit = json!({"kind": "tool_call", "tool": "write", "args": {"path": home.cwd.join("db/x.sql"), "content": ""}});
    let file = home.transcript(&[bash("ls"), edit.clone(), edit]);
    let rows = home.json(&["replay", &file, &file]);
    let fixed = |row: &serde_json::Value| {
        json!([
            row["file"],
            row["cursor"],
            row["path"],
            row["hint"],
            row["by"]
        ])
    };
    assert_eq!(
        rows.iter().map(fixed).collect::<Vec<_>>(),
        vec![json!([file, 2, "a.md", "The ^db/ step failed before.", "trigger"]); 2]
    );
}

#[test]
fn the_last_of_thousands_of_notes_fires_and_at_most_max_items_go_out() {
    let home = Home::new();
    let folder = home.home.join("notes");
    for number in 0..2500 {
        write(
            &folder.join(format!("{number}.md")),
            note_on(&format!("job{number}x")),
        );
    }
    let file = home.transcript(&[bash("job2499x"), bash("job1x job2x job3x"), bash("job3x")]);
    let rows = home.json(&["replay", &file, "--memory", folder.to_str().unwrap()]);
    assert_eq!(
        rows.iter().map(|row| &row["path"]).collect::<Vec<_>>(),
        ["2499.md", "1.md", "2.md", "3.md"]
    );
    assert_eq!(rows[3]["cursor"], 3);
}

#[test]
fn bad_arguments_are_named_before_anything_is_printed() {
    let home = Home::new();
    home.add("a.md", &note_on("alpha"));
    let good = home.transcript(&[bash("alpha")]);
    write(&home.cwd.join("prose.txt"), "Dear diary");
    let output = home.output(&["replay", &good, "prose.txt"], "");
    assert!(
        output.status.code() == Some(1)
            && output.stdout.is_empty()
            && String::from_utf8_lossy(&output.stderr).contains("prose.txt")
    );
    assert!(
        home.error(&["replay", &good, "--memory", "nowhere"], "")
            .contains("nowhere is not a folder")
    );
}
