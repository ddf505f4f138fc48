//! The main outputs, whole, as a person sees them. `cargo insta review` shows and accepts changes.

use regex::Regex;

use crate::common::{Home, note_on};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples");

/// A home with the example notes, and one session in which a note has held a call.
fn used_home() -> Home {
    let home = Home::new();
    for file in crate::common::files_in(format!("{EXAMPLES}/notes").as_ref()) {
        home.add(
            file.file_name().unwrap().to_str().unwrap(),
            &std::fs::read_to_string(&file).unwrap(),
        );
    }
    home.prompt("s", "Reset the data");
    home.shell("s", "make db-reset ENV=staging", "");
    home.shell("s", "pytest", "database is locked");
    home
}

/// The command with all that it prints, without what differs from run to run.
fn shown(home: &Home, args: &[&str], stdin: &str) -> String {
    let output = home.output(args, stdin);
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    let mut text = text
        .replace(home.home.to_str().unwrap(), "~")
        .replace(EXAMPLES, "examples");
    for (varying, fixed) in [
        (r"project-[0-9a-f]{10}", "project-ID"),
        (r" +[0-9.]+ ms", " N ms"),
        (r"just now|\d+ min ago", "WHEN"),
    ] {
        text = Regex::new(varying)
            .unwrap()
            .replace_all(&text, fixed)
            .into();
    }
    format!(
        "$ kibitzer {}\n{text}",
        args.join(" ").replace(EXAMPLES, "examples")
    )
}

#[test]
fn reports() {
    let home = used_home();
    let session = format!("{EXAMPLES}/session.jsonl");
    let commands: [(&str, &[&str]); 8] = [
        ("help", &["--help"]),
        ("status", &["status"]),
        ("why", &["why"]),
        ("replay_why", &["replay", &session, "--why"]),
        ("note_list", &["note", "list"]),
        ("note_test", &["note", "test", "staging-reset"]),
        ("search", &["search", "database", "--limit", "2"]),
        ("config_list", &["config", "list"]),
    ];
    for (name, args) in commands {
        insta::assert_snapshot!(name, shown(&home, args, ""));
    }
}

#[test]
fn saving_and_its_refusals() {
    let home = Home::new();
    let notes = [
        note_on("deploy"),
        note_on("git"),
        note_on("(x"),
        note_on("x").replace("command", "comand"),
    ];
    insta::assert_snapshot!(
        notes
            .map(|note| shown(&home, &["note", "add", "a"], &note))
            .join("\n")
    );
}
