//! `note history`, `note undo` and `note review`.

use std::fs;

use serde_json::{Value, json};

use crate::common::tools::{saving, with};
use crate::common::{Home, note_on, secret, write};

fn column(rows: &[Value], name: &str) -> Value {
    rows.iter().map(|row| row[name].clone()).collect()
}

#[test]
fn history_lists_each_change_with_its_writer() {
    let home = Home::new();
    assert_eq!(home.run(&["note", "history"]), "");
    home.add("a \"é\".md", "One.\n");
    home.call("memory_save", saving("deploy"));
    write(&home.store().join("a \"é\".md"), "Two.\n");
    home.pipe(&["note", "add", "mine", "--global"], "Everywhere.");

    let all = home.json(&["note", "history"]);
    assert_eq!(
        column(&all, "message"),
        json!(["Keep edits made by hand", "Add deploy.md", "Add a \"é\".md"])
    );
    assert_eq!(column(&all, "source"), json!([null, "agent", null]));
    let latest = home.json(&["note", "history", "a \"é\"", "--diff", "--limit", "1"]);
    let notes = json!([[{"path": "a \"é\".md", "change": "change", "diff": "@@ -1 +1 @@\n-One.\n+Two.\n"}]]);
    assert_eq!(column(&latest, "notes"), notes);
    assert_eq!(
        column(&home.json(&["note", "history", "--global"]), "message"),
        json!(["Add mine.md"])
    );
}

#[test]
fn undo_steps_back_counts_at_once_and_leaves_hand_edits() {
    let home = Home::new();
    assert!(
        home.error(&["note", "undo"], "")
            .contains("nothing to undo")
    );
    home.add("a.md", &note_on("alpha"));
    home.add("a.md", &note_on("beta"));
    home.run(&["note", "rm", "a.md"]);
    write(&home.store().join("hand.md"), "By hand.");

    assert_eq!(home.run(&["note", "undo"]), "Took back “Remove a.md”.\n");
    assert!(home.shell("one", "beta", "").contains("The beta step"));
    home.run(&["note", "undo"]);
    assert!(home.shell("two", "alpha", "").contains("The alpha step"));
    home.run(&["note", "undo"]);
    assert_eq!(home.paths(), ["hand.md"]);
    assert!(
        home.error(&["note", "undo"], "")
            .contains("nothing to undo")
    );

    let last_undo = home.json(&["note", "history"]).remove(0);
    home.run(&["note", "undo", last_undo["id"].as_str().unwrap()]);
    assert_eq!(home.run(&["note", "show", "a"]), note_on("alpha"));
    assert_eq!(home.run(&["note", "undo"]), "Took back “Add a.md”.\n");
    for id in ["abcdef12", "HEAD", ""] {
        assert!(
            home.error(&["note", "undo", id], "")
                .contains("there is no change")
        );
    }
}

#[test]
fn undo_never_overwrites_later_text() {
    let home = Home::new();
    home.add("a.md", "First.\n");
    let file = home.store().join("a.md");
    write(&file, format!("First.\n{}\n", secret()));
    assert!(
        home.error(&["note", "undo"], "")
            .contains("not in the history")
    );
    write(&file, "First.\nBy hand.\n");
    let error = home.error(&["note", "undo"], "");
    assert_eq!(fs::read_to_string(&file).unwrap(), "First.\nBy hand.\n");

    let id = error
        .split("note undo ")
        .nth(1)
        .unwrap()
        .split('`')
        .next()
        .unwrap();
    home.run(&["note", "undo", id]);
    assert_eq!(fs::read_to_string(&file).unwrap(), "First.\n");
}

#[test]
fn under_review_nothing_of_an_agents_counts_until_it_is_accepted() {
    let home = Home::new();
    home.set("memory.review", "true");
    home.add("old.md", &note_on("legacy"));
    for word in ["deploy", "junk", "brief"] {
        assert!(
            home.call("memory_save", saving(word))
                .contains("waits for the user")
        );
    }
    home.call("memory_edit", json!({"path": "deploy", "hold": true}));
    assert!(
        home.call("memory_delete", json!({"path": "old"}))
            .contains("waits for the user")
    );
    assert!(
        home.call("memory_delete", json!({"path": "brief"}))
            .starts_with("Withdrew")
    );
    home.call(
        "memory_save",
        with(saving("everywhere"), json!({"scope": "global"})),
    );
    assert_eq!(home.paths(), ["old.md"]);
    assert_eq!(home.shell("one", "deploy everywhere", ""), "");

    let waiting = home.json(&["note", "review"]);
    assert_eq!(
        column(&waiting, "path"),
        json!(["junk.md", "deploy.md", "old.md"])
    );
    assert_eq!(column(&waiting, "change"), json!(["add", "add", "remove"]));
    assert!(
        home.run(&["note", "review", "deploy"])
            .contains("+hold: true")
    );
    assert_eq!(
        home.output(&["note", "review", "--accept"], "")
            .status
            .code(),
        Some(2)
    );
    assert!(
        home.error(&["note", "review", "--accept", "deploy", "other"], "")
            .contains("no write to other")
    );
    home.run(&["note", "review", "--reject", "junk"]);
    home.run(&["note", "review", "--accept", "--all"]);
    assert_eq!(
        (home.paths(), home.json(&["note", "review"])),
        (vec!["deploy.md".to_owned()], vec![])
    );
    assert_eq!(
        home.json(&["note", "history", "deploy"])[0]["source"],
        "agent"
    );
    assert!(home.shell("two", "deploy", "").contains("The deploy step"));
    home.run(&["note", "review", "--global", "--accept", "everywhere"]);
    assert!(
        home.shell("two", "everywhere", "")
            .contains("The everywhere step")
    );
}

#[test]
fn a_write_to_a_note_that_has_since_changed_needs_force() {
    let home = Home::new();
    home.set("memory.review", "true");
    home.add("a.md", "First.\n");
    home.call("memory_edit", json!({"path": "a", "body": "The agent's."}));
    home.add("a.md", "The user's.\n");
    assert_eq!(home.json(&["note", "review"])[0]["outdated"], true);
    assert!(
        home.error(&["note", "review", "--accept", "a"], "")
            .contains("--force")
    );
    home.run(&["note", "review", "--accept", "--force", "a"]);
    assert_eq!(
        home.run(&["note", "show", "a"]),
        "---\nsource: agent\n---\nThe agent's.\n"
    );
}

#[test]
fn a_damaged_config_does_not_turn_review_off() {
    let home = Home::new();
    write(
        &home.own.join("config.toml"),
        "[memory]\nreview = true\noops",
    );
    assert!(
        home.call("memory_save", saving("deploy"))
            .contains("config.toml, line 3")
    );
    write(&home.own.join("config.toml"), "");
    assert_eq!(
        (home.paths().len(), home.json(&["note", "review"]).len()),
        (0, 1)
    );
}

#[test]
fn text_that_the_history_lacks_is_set_aside_and_no_undo_is_promised() {
    let mut home = Home::new();
    home.add("a.md", "First.");
    assert!(
        !home
            .pipe(&["note", "add", "a"], "First.")
            .contains("note undo")
    );
    let file = home.store().join("a.md");
    for (text, has_git) in [
        (secret(), true),
        ("<private>4711</private>".into(), true),
        ("Plain.".into(), false),
    ] {
        if !has_git {
            home.variables
                .push(("PATH".into(), home.home.join("empty").display().to_string()));
        }
        for verb in ["add", "rm"] {
            let text = format!("Before {verb}: {text}");
            write(&file, &text);
            let said = home.pipe(&["note", verb, "a"], "New.");
            let copy = said
                .split("delete it: ")
                .nth(1)
                .unwrap()
                .lines()
                .next()
                .unwrap();
            assert_eq!(fs::read_to_string(copy).unwrap(), text);
            assert!(
                !said.contains("note undo") && fs::read_to_string(&file).ok() != Some(text),
                "{said}"
            );
        }
    }
    assert!(home.paths().is_empty());
    home.call("memory_save", saving("deploy"));
    assert!(
        home.call("memory_delete", json!({"path": "deploy"}))
            .contains("set-aside")
    );
}

#[test]
fn following_the_purge_advice_leaves_no_trace() {
    let home = Home::new();
    home.add("a.md", &note_on("zanzibar"));
    home.run(&["search", "step"]);
    for line in home
        .run(&["note", "rm", "a"])
        .lines()
        .filter_map(|line| line.strip_prefix("  "))
    {
        fs::remove_dir_all(line.rsplit_once(" (").unwrap().0).unwrap();
    }
    for file in crate::common::files_in(&home.home) {
        assert!(
            !String::from_utf8_lossy(&fs::read(&file).unwrap()).contains("zanzibar"),
            "{file:?}"
        );
    }
}

#[test]
fn a_mute_ends_with_its_note_and_is_mentioned_when_the_note_is_replaced() {
    let home = Home::new();
    let add =
        || String::from_utf8(home.output(&["note", "add", "c"], note_on("deploy")).stderr).unwrap();
    add();
    for session in ["by command", "by hand"] {
        home.run(&["mute", "c"]);
        assert!(add().contains("c.md is muted"));
        if session == "by hand" {
            fs::remove_file(home.store().join("c.md")).unwrap();
        } else {
            home.run(&["note", "rm", "c"]);
            assert!(
                !fs::read_to_string(home.own.join("data/choices.json"))
                    .unwrap()
                    .contains("c.md")
            );
        }
        assert_eq!(add(), "");
        assert!(
            home.shell(session, "deploy", "")
                .contains("The deploy step")
        );
    }
}

#[test]
fn link_brings_mutes_and_the_inbox_along() {
    let mut home = Home::new();
    home.set("memory.review", "true");
    home.add("same.md", &note_on("alpha"));
    home.call("memory_save", saving("rival"));
    let first = home.cwd.display().to_string();
    home.cwd = home.repository("second");
    for (path, word) in [("same.md", "beta"), ("own.md", "gamma")] {
        home.add(path, &note_on(word));
        home.run(&["mute", path]);
    }
    home.call("memory_save", saving("fresh"));
    home.call(
        "memory_save",
        with(saving("rival"), json!({"body": "Another."})),
    );
    let warnings = String::from_utf8(home.output(&["link", &first], "").stderr).unwrap();
    assert!(
        warnings.contains("the unreviewed write to rival.md stays in"),
        "{warnings}"
    );
    assert_eq!(home.shell("one", "beta gamma", ""), "");
    assert!(home.shell("two", "alpha", "").contains("The alpha step"));
    assert_eq!(
        column(&home.json(&["note", "review"]), "path"),
        json!(["rival.md", "fresh.md"])
    );
}

#[test]
fn note_add_explains_private_text_and_a_misspelt_key() {
    let home = Home::new();
    let refusal = home.error(&["note", "add", "a"], "<private>4711</private>");
    assert!(
        refusal.contains("marked private") && !refusal.contains("variable"),
        "{refusal}"
    );
    let added = home.output(
        &["note", "add", "a"],
        "---\ntags: [x]\ntrigger:\n  - command: deploy\n---\nText.",
    );
    let warning = "warning: a.md: the key `trigger` has no effect; did you mean `triggers`?\n";
    assert_eq!(String::from_utf8(added.stderr).unwrap(), warning);
    assert!(
        home.run(&["note", "add", "--help"])
            .contains("description: ")
    );
}
