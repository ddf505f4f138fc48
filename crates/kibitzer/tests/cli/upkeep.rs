//! `note list`, `note test` and the upkeep checks of `doctor`.

use serde_json::{Value, json};

use crate::common::model::{Answer, Model};
use crate::common::{Home, json_lines, note_on, write};

/// The remarks of one kind, each after its note's path.
fn remarks(home: &Home, concern: &str) -> Vec<String> {
    let rows = home.json(&["note", "list"]);
    let all = rows.iter().flat_map(|row| {
        row["upkeep"]
            .as_array()
            .unwrap()
            .iter()
            .map(move |remark| (row, remark))
    });
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let chosen = all.filter(|(_, remark)| remark["concern"] == concern);
    chosen
        .map(|(row, remark)| format!("{} {}", text(&row["path"]), text(&remark["text"])))
        .collect()
}

fn doctor(home: &Home) -> Vec<Value> {
    let findings =
        json_lines(&String::from_utf8(home.output(&["doctor", "--json"], "").stdout).unwrap());
    findings
        .into_iter()
        .filter(|finding| finding["topic"] == "upkeep")
        .collect()
}

#[test]
fn a_note_is_flagged_once_a_file_that_it_cites_is_gone() {
    let home = Home::new();
    ["src/db.rs", "web/app/view.ts", "deploy.sh"]
        .iter()
        .for_each(|file| write(&home.cwd.join(file), ""));
    write(&home.cwd.join(".gitignore"), "dist\n");
    home.git(&home.cwd, &["add", "."]);
    home.git(&home.cwd, &["commit", "-qm", "Add"]);
    home.add("topics/other.md", "Other");
    let text = "See src/db.rs, `app/view.ts`, deploy.sh, `dist/main.js`, [this](topics/other.md), React/Next.js and Vue.js.";
    home.add("a.md", text);
    home.pipe(
        &["note", "add", "--global", "g.md"],
        "Every project has a `src/main.c`.",
    );
    assert_eq!(remarks(&home, "missing_file"), [""; 0]);
    assert_eq!(doctor(&home)[0]["level"], "ok");

    home.git(&home.cwd, &["rm", "-q", "deploy.sh", "src/db.rs"]);
    home.git(&home.cwd, &["commit", "-qm", "Remove"]);
    assert_eq!(
        remarks(&home, "missing_file"),
        ["a.md cites deploy.sh, src/db.rs, which are gone"]
    );
    assert!(
        doctor(&home)[0]["fix"]
            .as_str()
            .unwrap()
            .contains("`kibitzer note edit a.md`")
    );
}

#[test]
fn the_list_marks_each_note_and_includes_other_tools_folders() {
    let home = Home::new();
    assert!(
        String::from_utf8_lossy(&home.output(&["note", "list"], "").stderr)
            .contains("kibitzer note add")
    );
    let text = "The nightly export locks the orders table for ten minutes, so migrations must wait for it.";
    home.add("a.md", text);
    write(&home.home.join("vault/b.md"), text.replace("ten", "twelve"));
    home.set("memory.sources", "~/vault");
    home.add("expired.md", "---\nexpires: 2001-01-01\n---\nOld.");
    home.add(
        "fine.md",
        &note_on("wipe").replace("triggers:", "hold: true\ntriggers:"),
    );
    home.run(&["mute", "fine"]);

    let marks: Vec<Value> = home
        .json(&["note", "list"])
        .iter()
        .map(|row| json!([row["path"], row["marks"]]))
        .collect();
    let expected = json!([
        ["a.md", ["unarmed"]],
        ["expired.md", ["expired"]],
        ["fine.md", ["muted", "hold"]],
        ["b.md", ["unarmed"]]
    ]);
    assert_eq!(json!(marks), expected);
    assert_eq!(
        remarks(&home, "duplicate")[1],
        "b.md says nearly the same as a.md"
    );
    assert_eq!(remarks(&home, "expired"), ["expired.md has expired"]);
    assert_eq!(remarks(&home, "unarmed").len(), 2);
    assert_eq!(home.json(&["note", "list", "--stale"]).len(), 3);
    assert!(
        doctor(&home)
            .iter()
            .all(|finding| finding["level"] == "note")
    );
}

#[test]
fn noisy_notes_are_put_up_for_rearming_and_the_command_clears_them() {
    let home = Home::new();
    let held = |word| note_on(word).replace("triggers:", "hold: true\ntriggers:");
    home.add("heeded.md", &held("purge"));
    home.add("ignored.md", &held("wipe"));
    home.add("noisy.md", &note_on("lint"));
    for session in ["a", "b", "c"] {
        assert_eq!(remarks(&home, "rearm"), [""; 0]);
        for command in ["wipe", "wipe", "lint", "purge", "purge --dry-run"] {
            home.shell(session, command, "ok");
        }
    }
    assert_eq!(
        remarks(&home, "rearm"),
        ["ignored.md held 3 calls, and each was repeated unchanged"]
    );
    home.run(&["mute", "noisy"]);
    assert_eq!(
        remarks(&home, "rearm")[1],
        "noisy.md fired 3 times and was muted"
    );

    let arming = json!({"hint": "The lint step failed before.", "hold": false, "triggers": [{"command": "lint --fix"}]});
    let model = Model::start(move |_, _| Answer::text(&arming));
    home.set("memory.auto_arm", "false");
    model.serve(&home);
    let fix = doctor(&home)[1]["fix"].as_str().unwrap().to_owned();
    for command in fix.split('`').skip(1).step_by(2) {
        home.run(&command.split(' ').skip(1).collect::<Vec<_>>());
    }
    home.set("memory.recall.judge", "false");
    assert!(
        home.shell("d", "lint --fix", "ok").contains("noisy.md"),
        "{fix}"
    );
    home.run(&["mute", "noisy"]);
    assert_eq!(remarks(&home, "rearm").len(), 1);
}

#[test]
fn a_note_is_tried_on_each_kind_of_event() {
    let home = Home::new();
    let triggers = r"[{command: 'git push -f', unless: 'backup'}, {path: '^db/', content: 'drop'},
                      {search: secrets}, {output: 'EACCES'}, {prompt: 'ship it'}]";
    home.add(
        "a.md",
        &format!("---\nhint: It failed.\nhold: true\ntriggers: {triggers}\n---\n"),
    );
    let inside = home.cwd.join("db/1.sql");
    let cases: [(&[&str], &str, &str); 8] = [
        (
            &["--command", "git push -f"],
            "held",
            "matched “git push -f”",
        ),
        (
            &["--command", "git push -f", "--after", "Made a backup"],
            "vetoed",
            "unless `backup`",
        ),
        (&["--command", "git push"], "no_match", "the closest"),
        (
            &[
                "--edit",
                inside.to_str().unwrap(),
                "--content",
                "DROP TABLE a",
            ],
            "held",
            "path `^db/`",
        ),
        (
            &["--path", "db/1.sql", "--content", "-- select"],
            "no_match",
            "but content `drop` did not",
        ),
        (&["--search", "secrets.yml"], "held", "search `secrets`"),
        (&["--output", "EACCES: denied"], "nudged", "output `EACCES`"),
        (&["--prompt", "Ship it!"], "nudged", "prompt `ship it`"),
    ];
    for (flags, outcome, words) in cases {
        let row = home
            .json(&[&["note", "test", "a"], flags].concat())
            .remove(0);
        assert!(
            row["outcome"] == outcome && row["reason"].as_str().unwrap().contains(words),
            "{flags:?}: {row}"
        );
    }
    home.add("plain.md", "Text");
    assert!(
        home.error(&["note", "test", "plain"], "")
            .contains("kibitzer arm plain.md")
    );
}

#[test]
fn a_note_is_tried_on_transcripts_and_recorded_sessions_each_once() {
    let home = Home::new();
    home.add("a.md", &note_on("deploy"));
    assert!(
        String::from_utf8_lossy(&home.output(&["note", "test", "a"], "").stderr)
            .contains("--command")
    );
    home.run(&["mute", "a"]);
    home.shell("recorded", "make deploy", "ok");
    home.shell("quiet", "ls", "ok");
    for session in ["both", "saved"] {
        let call = json!({"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": "./deploy"}});
        let line = json!({"type": "assistant", "uuid": "u", "parentUuid": null, "sessionId": session, "cwd": home.cwd,
                          "message": {"role": "assistant", "content": [call]}});
        write(
            &home
                .home
                .join(format!(".claude/projects/p/{session}.jsonl")),
            format!("{line}\n"),
        );
    }
    home.shell("both", "./deploy", "ok");

    let rows = home.json(&["note", "test", "a"]);
    let mut sessions: Vec<&str> = rows
        .iter()
        .map(|row| row["session"].as_str().unwrap())
        .collect();
    sessions.sort_unstable();
    assert_eq!(sessions, ["both", "recorded", "saved"]);
    assert!(
        home.run(&["note", "test", "a"])
            .contains("would have spoken in 3 of 4 sessions")
    );
}
