//! `why` and `replay --why`.

use serde_json::{Value, json};

use crate::common::{Home, bash, note_on, secret, write};

fn note(header: &str) -> String {
    format!("---\nhint: This went wrong before.\n{header}\n---\nMore.\n")
}

fn row<'a>(rows: &'a [Value], path: &str) -> &'a Value {
    rows.iter()
        .find(|row| row["path"] == path)
        .unwrap_or_else(|| panic!("no {path} in {rows:#?}"))
}

#[track_caller]
fn expect(rows: &[Value], path: &str, outcome: &str, words: &str) {
    let row = row(rows, path);
    assert_eq!(row["outcome"], outcome, "{row}");
    assert!(row["reason"].as_str().unwrap().contains(words), "{row}");
}

#[test]
fn every_note_of_a_live_session_is_accounted_for() {
    let home = Home::new();
    let on_deploy = "triggers: [{command: deploy}]";
    let notes = [
        ("spoke.md", on_deploy.to_owned()),
        (
            "vetoed.md",
            "triggers: [{command: deploy, unless: 'dry.run'}]".into(),
        ),
        ("expired.md", format!("{on_deploy}\nexpires: 2001-01-01")),
        ("superseded.md", "superseded_by: spoke.md".into()),
        ("muted.md", on_deploy.into()),
        ("unarmed.md", String::new()),
        ("background.md", "triggers: []".into()),
        ("broken.md", "triggers: [{command: '('}]".into()),
        ("close.md", r"triggers: [{command: 'make\s+clean'}]".into()),
        ("elsewhere.md", "triggers: [{command: please}]".into()),
        ("no-edit.md", "triggers: [{path: schema}]".into()),
        ("system/rules.md", String::new()),
    ];
    let store = home.store();
    notes
        .iter()
        .for_each(|(path, header)| write(&store.join(path), note(header)));
    write(&home.cwd.join("docs/adr/theirs.md"), note(on_deploy));
    home.run(&["mute", "muted"]);
    home.prompt("s", "Do a dry run, please");
    home.shell("s", "make deploy", "ok");
    home.shell("s", "make deploy", "ok");
    home.add("late.md", &note_on("deploy"));

    let rows = home.json(&["why"]);
    expect(
        &rows,
        "spoke.md",
        "nudged",
        "command `deploy` matched “deploy”",
    );
    assert_eq!(
        (
            &row(&rows, "spoke.md")["cursor"],
            &row(&rows, "spoke.md")["delivered"]
        ),
        (&json!(2), &json!(3))
    );
    expect(
        &rows,
        "vetoed.md",
        "vetoed",
        "unless `dry.run` matched “dry run” at event 1",
    );
    expect(&rows, "expired.md", "expired", "has expired");
    expect(&rows, "superseded.md", "superseded", "superseded");
    expect(&rows, "muted.md", "muted", "is muted");
    expect(
        &rows,
        "theirs.md",
        "untrusted",
        "a trigger matched at event 2, but the note came from someone else",
    );
    expect(&rows, "unarmed.md", "unarmed", "the judge is off");
    expect(&rows, "background.md", "background_only", "triggers: []");
    expect(&rows, "broken.md", "bad_trigger", "unclosed group");
    expect(
        &rows,
        "close.md",
        "no_match",
        "was “make deploy” at event 2",
    );
    expect(
        &rows,
        "elsewhere.md",
        "no_match",
        "fits the prompt at event 1",
    );
    expect(&rows, "no-edit.md", "no_match", "there was no edit");
    expect(&rows, "system/rules.md", "system", "start of a session");
    expect(
        &rows,
        "late.md",
        "not_checked",
        "saved or changed after that event",
    );

    let outcomes: Vec<Value> = home
        .json(&["why", "spoke"])
        .iter()
        .map(|row| row["outcome"].clone())
        .collect();
    assert_eq!(outcomes, ["nudged", "already_surfaced"]);
    assert!(
        home.run(&["why", "vetoed.md"])
            .contains("(again at event 4)")
    );
    home.run(&["note", "rm", "spoke.md"]);
    assert_eq!(home.json(&["why", "spoke"]).len(), 2);
    assert!(
        home.error(&["why", "spoek"], "")
            .contains("there is no note spoek.md")
    );
}

#[test]
fn a_replay_names_the_half_that_matched_and_prints_only_nudges_unless_asked() {
    let home = Home::new();
    home.add(
        "half.md",
        &note(r"triggers: [{path: '\.sql$', content: 'drop table'}]"),
    );
    home.add("reading.md", &note("triggers: [{command: 'note show'}]"));
    home.add("spoke.md", &note_on("deploy"));
    let edit = json!({"kind": "tool_call", "tool": "write", "args": {"path": "a.sql", "content": "select 1"}});
    let file = home.transcript(&[
        bash("kibitzer note show x"),
        edit,
        bash("deploy"),
        bash("ls"),
    ]);

    let rows = home.json(&["replay", &file, "--why"]);
    expect(
        &rows,
        "half.md",
        "no_match",
        "matched “.sql” at event 2, but content `drop table` did not",
    );
    assert_eq!(
        (
            &row(&rows, "half.md")["cursor"],
            &row(&rows, "half.md")["file"]
        ),
        (&json!(2), &json!(file))
    );
    expect(&rows, "reading.md", "not_checked", "never fires a trigger");
    expect(&rows, "spoke.md", "nudged", "`deploy`");
    assert_eq!(rows.len(), 3);
    assert_eq!(home.json(&["replay", &file]).len(), 1);

    home.set("memory.recall.enabled", "false");
    expect(
        &home.json(&["replay", &file, "--why"]),
        "spoke.md",
        "recall_off",
        "memory.recall.enabled",
    );
}

#[test]
fn a_session_is_chosen_by_the_start_of_its_id() {
    let home = Home::new();
    let nothing = home.output(&["why"], "");
    assert!(
        nothing.status.success()
            && String::from_utf8_lossy(&nothing.stderr).contains("kibitzer install")
    );
    home.add("a.md", &note_on("deploy"));
    home.shell("abc-1", "deploy", "ok");
    home.shell("abd-2", "ls", "ok");
    home.hook("empty", "SessionStart", json!({"source": "startup"}));

    assert_eq!(home.json(&["why"])[0]["outcome"], "no_match");
    assert_eq!(
        home.json(&["why", "--session", "abc"])[0]["outcome"],
        "nudged"
    );
    assert!(
        home.error(&["why", "--session", "ab"], "")
            .contains("several sessions")
    );
    assert!(
        home.error(&["why", "--session", "../x"], "")
            .contains("abd-2, abc-1")
    );
}

#[test]
fn many_silent_notes_are_counted_for_a_person_and_listed_for_a_script() {
    let home = Home::new();
    let store = home.store();
    (0..300).for_each(|number| {
        write(
            &store.join(format!("{number}.md")),
            format!("Fact {number}."),
        )
    });
    home.add("a.md", &note_on("deploy"));
    home.shell("s", "deploy", "ok");

    let text = home.run(&["why"]);
    assert!(
        text.lines().count() < 20 && text.contains("✦ nudged") && text.contains("295 unarmed"),
        "{text}"
    );
    assert_eq!(home.json(&["why"]).len(), 301);
    assert!(home.run(&["why", "--all"]).lines().count() > 600);
}

#[test]
fn a_near_miss_shows_no_secret_and_no_escape_code() {
    let home = Home::new();
    home.add("a.md", &note("triggers: [{command: 'curl.*--insecure'}]"));
    let file = home.transcript(&[bash(&format!("curl \u{1b}]0;title\u{7} {}", secret()))]);
    let text = home.run(&["replay", &file, "--why"]);
    assert!(text.contains("curl ]0;title [redacted]"), "{text}");
}
