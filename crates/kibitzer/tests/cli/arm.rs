//! `kibitzer arm`, and arming in the background, against a scripted model.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::common::model::{Answer, Model, last_message};
use crate::common::{Home, bash, eventually, files_in, json_lines, secret, write};

type Script = fn() -> Answer;

const HINT: &str = "A reseed wiped the staging accounts; `make preview` gives a clean database.";

fn armed_with(triggers: Value) -> Answer {
    Answer::text(json!({"hint": HINT, "hold": true, "triggers": triggers}))
}

fn sound() -> Answer {
    armed_with(json!([{"example": "make reseed", "command": "make\\s+reseed"}]))
}

/// A home with hand-written notes, in which only a command arms.
fn home_with(model: &Model, notes: &[(&str, &str)]) -> (Home, PathBuf) {
    let home = Home::new();
    home.set("memory.auto_arm", "false");
    home.set("memory.recall.judge", "false");
    model.serve(&home);
    let store = home.store();
    notes
        .iter()
        .for_each(|(path, text)| write(&store.join(path), text));
    (home, store)
}

fn read(file: PathBuf) -> String {
    fs::read_to_string(file).unwrap()
}

fn nudges(home: &Home, flags: &[&str]) -> Vec<Value> {
    let transcript = home.transcript(&[bash("make reseed")]);
    home.json(&[&["replay", &transcript], flags].concat())
}

fn chores(home: &Home) {
    home.run(&["config", "set", "memory.auto_arm", "true"]);
    home.run(&["chores"]);
}

#[test]
fn own_notes_are_armed_in_one_commit_with_their_other_keys_untouched() {
    let model = Model::start(
        |_, request| match last_message(request).contains("Who owns") {
            true => Answer::text("Here:\n```json\n{\"triggers\": []}\n```"),
            false => sound(),
        },
    );
    let header = "---\r\n# mine\r\nodd:  [\r\ndescription: Staging\r\n";
    let staging = format!("{header}---\r\nNever reseed.\r\n");
    let notes = [
        ("staging.md", &*staging),
        ("teams.md", "Who owns what."),
        ("system/me.md", "Be brief."),
    ];
    let (home, store) = home_with(&model, &notes);
    write(&home.cwd.join("db/seed.sql"), "");
    write(&home.cwd.join(".gitignore"), "built/");
    write(&home.cwd.join("built/output.o"), "");

    let estimate = home.output(&["arm", "--dry-run"], "");
    assert!(String::from_utf8_lossy(&estimate.stderr).starts_with("Arming 2 notes takes about "));
    assert!(model.requests().is_empty());

    let outcomes: Vec<Value> = home
        .json(&["arm"])
        .iter()
        .map(|row| json!([row["path"], row["outcome"]]))
        .collect();
    assert_eq!(
        outcomes,
        [
            json!(["staging.md", "armed"]),
            json!(["teams.md", "background"])
        ]
    );
    let added =
        format!("hint: {HINT}\r\nhold: true\r\ntriggers:\r\n  - command: make\\s+reseed\r\n");
    assert_eq!(
        read(store.join("staging.md")),
        format!("{header}{added}---\r\nNever reseed.\r\n")
    );
    assert_eq!(
        read(store.join("teams.md")),
        "---\ntriggers: []\n---\nWho owns what."
    );
    assert_eq!(
        home.git(&store, &["log", "--format=%s"]),
        "Arm 2 notes\nKeep edits made by hand\n"
    );
    assert!(home.shell("s", "make reseed", "").contains(HINT));

    let sent = model.requests()[0].to_string();
    assert!(sent.contains("db/  seed.sql") && !sent.contains("output.o"));
    assert_eq!(home.run(&["arm"]), "No note needs arming.\n");
    assert_eq!(model.requests().len(), 2);
}

#[test]
fn read_only_notes_get_an_overlay_and_untrusted_ones_are_never_sent() {
    let model = Model::start(|_, _| sound());
    let locked = "---\nread_only: true\n---\nLocked.";
    let (home, store) = home_with(&model, &[("locked.md", locked)]);
    let vault = home.home.join("vault/staging.md");
    write(&vault, "In the vault.");
    home.set("memory.sources", "~/vault");
    write(&home.cwd.join("docs/adr/1.md"), "From a stranger.");

    assert_eq!(home.json(&["arm"]).len(), 2);
    home.run(&["arm", "docs/adr/1.md", "--again"]);
    assert!(
        model
            .requests()
            .iter()
            .all(|request| !request.to_string().contains("stranger"))
    );
    assert_eq!(
        (read(store.join("locked.md")), read(vault.clone())),
        (locked.into(), "In the vault.".into())
    );
    assert_eq!(nudges(&home, &[]).len(), 2);

    write(&vault, "Something else.");
    assert_eq!(nudges(&home, &[]).len(), 1);
    assert_eq!(home.json(&["arm"])[0]["path"], "staging.md");
}

#[test]
fn a_given_folder_is_not_changed_and_replay_uses_its_triggers() {
    let model = Model::start(|_, _| sound());
    let (home, _) = home_with(&model, &[]);
    let folder = home.home.join("given");
    write(&folder.join("a.md"), "Never reseed.");
    let flags = ["--memory", folder.to_str().unwrap()];
    home.run(&[&["arm"], &flags[..]].concat());
    assert_eq!(
        (files_in(&folder).len(), read(folder.join("a.md"))),
        (1, "Never reseed.".into())
    );
    assert_eq!(nudges(&home, &flags)[0]["hint"], HINT);
    assert_eq!(
        home.run(&[&["arm"], &flags[..]].concat()),
        "No note needs arming.\n"
    );
}

#[test]
fn faults_go_back_once_and_only_sound_parts_are_kept() {
    let triggers = json!([
        {"command": "(?!x)"}, {"command": ".*"}, {"command": "make reseed", "unless": "test"}, {"command": "make lint"},
        {"command": "a", "output": "b"}, {"example": "make seed", "command": "make\\s+reseed"},
    ]);
    let model = Model::start(move |_, _| {
        Answer::text(json!({"hint": "Do not reseed.", "triggers": triggers}))
    });
    let (home, store) = home_with(&model, &[("a.md", "Never reseed.")]);
    // No event has been recorded yet, so the back-test draws on a session that pi has saved.
    let call = json!({"type": "toolCall", "name": "bash", "arguments": {"command": "make lint"}});
    let turn = json!({"type": "message", "message": {"role": "assistant", "content": [call], "stopReason": "toolUse"}});
    let session = json!({"type": "session", "id": "old", "cwd": home.cwd});
    write(
        &home.home.join(".pi/agent/sessions/p/old.jsonl"),
        format!("{session}\n{}", format!("{turn}\n").repeat(6)),
    );

    home.run(&["arm"]);
    let requests = model.requests();
    assert!(
        last_message(&requests[2]).contains("It fired in 1 of 1 sessions"),
        "a frequent match is for calibration to judge"
    );
    for fault in [
        "trigger 1: `command`: look-around",
        "trigger 2: it matches empty text",
        "trigger 3: it has an `unless` that is not specific",
        "trigger 5: `command` and `output` never hold",
        "trigger 6: it does not match its own example",
        "the hint gives an order",
    ] {
        assert!(
            last_message(&requests[1]).contains(fault),
            "{fault}: {}",
            last_message(&requests[1])
        );
    }
    assert_eq!(
        read(store.join("a.md")),
        "---\ntriggers:\n  - command: make lint\n  - command: make\\s+reseed\n---\nNever reseed."
    );
}

#[test]
fn a_model_that_is_down_or_talks_nonsense_damages_nothing() {
    let answers: [(Script, usize, &str); 4] = [
        (|| Answer::Status(401), 1, "Check the key"),
        (|| Answer::Status(429), 4, "rate limit"),
        (
            || Answer::text("{\"triggers\": \"none\""),
            4,
            "not a JSON object",
        ),
        (
            || armed_with(json!([{"prompt": ".?"}])),
            4,
            "matches empty text",
        ),
    ];
    for (answer, calls, cause) in answers {
        let model = Model::start(move |_, _| answer());
        let (home, store) = home_with(&model, &[("a.md", "One."), ("b.md", "Two.")]);
        let output = home.output(&["arm"], "");
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(
            printed.contains(cause) && printed.contains("2 notes not armed"),
            "{printed}"
        );
        assert_eq!(
            (output.status.code(), model.requests().len()),
            (Some(1), calls)
        );
        assert_eq!(
            [read(store.join("a.md")), read(store.join("b.md"))],
            ["One.", "Two."]
        );
    }
}

#[test]
fn a_note_that_changes_meanwhile_is_not_overwritten() {
    let file = Arc::new(std::sync::OnceLock::<PathBuf>::new());
    let edited = file.clone();
    let model = Model::start(move |_, _| {
        write(edited.get().unwrap(), "Edited.");
        sound()
    });
    let (home, store) = home_with(&model, &[("a.md", "Never reseed.")]);
    file.set(store.join("a.md")).unwrap();
    let rows = json_lines(&String::from_utf8(home.output(&["arm", "--json"], "").stdout).unwrap());
    assert!(
        rows[0]["reason"]
            .as_str()
            .unwrap()
            .contains("was changed meanwhile")
    );
    assert_eq!(read(store.join("a.md")), "Edited.");
}

#[test]
fn a_killed_run_resumes_without_paying_twice() {
    let hangs = Arc::new(AtomicBool::new(true));
    let gate = hangs.clone();
    let model = Model::start(move |number, _| {
        eventually("the kill", || number == 0 || !gate.load(Ordering::SeqCst));
        sound()
    });
    let (home, _) = home_with(&model, &[("a.md", "First."), ("b.md", "Second.")]);
    let mut child = home.command(&["arm"]).spawn().unwrap();
    eventually("the second request", || model.requests().len() == 2);
    child.kill().unwrap();
    child.wait().unwrap();
    hangs.store(false, Ordering::SeqCst);

    assert_eq!(home.json(&["arm"]).len(), 2);
    assert_eq!(
        model
            .requests()
            .iter()
            .filter(|request| last_message(request).contains("First."))
            .count(),
        1
    );
    assert_eq!(nudges(&home, &[]).len(), 2);
}

#[test]
fn a_secret_reaches_neither_the_model_nor_git() {
    let model = Model::start(|_, _| sound());
    let text = format!(
        "Reseeding needs {}. <private>the code word</private>",
        secret()
    );
    let (home, store) = home_with(&model, &[("a.md", &text), ("b.md", "Plain.")]);
    home.run(&["arm"]);
    let sent = json!(model.requests()).to_string();
    assert!(!sent.contains(&secret()) && !sent.contains("code word"));
    assert!(read(store.join("a.md")).ends_with(&format!("reseed\n---\n{text}")));
    assert!(!home.git(&store, &["log", "-p"]).contains(&secret()));
}

#[test]
fn a_changed_note_is_armed_again_unless_its_triggers_are_a_persons() {
    let model = Model::start(|number, _| match number {
        0 | 1 => sound(),
        _ => {
            Answer::text(json!({"hint": "Wiping is slow.", "triggers": [{"command": "make wipe"}]}))
        }
    });
    let (home, store) = home_with(&model, &[("a.md", "Reseed."), ("b.md", "Reseed.")]);
    write(
        &store.join("broken.md"),
        "---\ntriggers:\n  - command: '('\n---\n",
    );
    chores(&home);
    write(
        &store.join("a.md"),
        read(store.join("a.md")).replace("Reseed.", "Wipe."),
    );
    write(
        &store.join("b.md"),
        read(store.join("b.md"))
            .replace("Reseed.", "Wipe.")
            .replace("make\\s+", "my "),
    );
    chores(&home);
    assert_eq!(
        read(store.join("a.md")),
        "---\nhint: Wiping is slow.\ntriggers:\n  - command: make wipe\n---\nWipe."
    );
    assert_eq!(model.requests().len(), 3);

    home.run(&["arm", "b"]);
    assert_eq!(model.requests().len(), 3);
    assert_eq!(
        home.json(&["arm", "b", "--again"])[0]["triggers"],
        json!([{"command": "make wipe"}])
    );
}

#[test]
fn a_new_note_is_armed_in_the_background() {
    let model = Model::start(|_, _| sound());
    let (home, store) = home_with(&model, &[]);
    home.set("memory.auto_arm", "true");
    home.add("a.md", "Never reseed.");
    eventually("the note is armed", || {
        read(store.join("a.md")).contains("triggers")
    });
    assert_eq!(home.run(&["arm"]), "No note needs arming.\n");
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn the_background_backs_off_and_keeps_to_the_daily_limit() {
    let notes = [("a.md", "One."), ("b.md", "Two."), ("c.md", "Three.")];
    let cases: [(Script, &str, usize, bool); 3] = [
        (|| Answer::Status(500), "500000", 1, true),
        (|| Answer::text("?"), "500000", 6, false),
        (sound, "2000", 2, false),
    ];
    for (answer, limit, calls, is_fault) in cases {
        let model = Model::start(move |_, _| answer());
        let (home, _) = home_with(&model, &notes);
        home.set("memory.daily_token_limit", limit);
        home.run(&["chores"]);
        assert!(model.requests().is_empty());
        (0..3).for_each(|_| chores(&home));
        assert_eq!(
            (
                model.requests().len(),
                home.faults().contains("arming has paused")
            ),
            (calls, is_fault)
        );
    }
}

#[test]
fn without_a_model_the_error_says_what_to_do() {
    let home = Home::new();
    write(&home.store().join("a.md"), "One.");
    let error = home.error(&["arm"], "");
    assert!(
        error.contains("categories.quick.provider") && error.contains("ask your agent"),
        "{error}"
    );
    assert!(
        home.error(&["arm", "b.md"], "")
            .contains("did you mean a.md?")
    );
}

#[test]
fn the_examples_in_the_instructions_pass_the_checks() {
    let instructions = include_str!("../../../../assets/prompts/arm.md");
    let examples: Vec<&str> = instructions
        .split("\n\n")
        .filter(|part| part.starts_with('{'))
        .collect();
    let model = Model::start(move |number, _| Answer::text(examples[number]));
    let (home, _) = home_with(
        &model,
        &[("a.md", "One."), ("b.md", "Two."), ("c.md", "Three.")],
    );
    let mut counts: Vec<usize> = home
        .json(&["arm"])
        .iter()
        .map(|row| row["triggers"].as_array().map_or(0, Vec::len))
        .collect();
    counts.sort();
    assert_eq!((counts, model.requests().len()), (vec![0, 2, 3], 3));
}

#[test]
fn a_models_hint_in_a_users_note_is_marked_as_such() {
    let (home, store) = home_with(
        &Model::start(|_, _| sound()),
        &[("a.md", "---\nsource: user\n---\nNever reseed.\n")],
    );
    home.run(&["arm"]);
    assert!(read(store.join("a.md")).contains("hint_source: agent\n"));
}
