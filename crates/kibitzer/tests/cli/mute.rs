//! `mute` and `unmute`.

use crate::common::{Home, note_on, write};

#[test]
fn a_muted_note_is_silent_until_it_is_unmuted() {
    let home = Home::new();
    home.add("a.md", &note_on("deploy"));
    assert!(home.run(&["mute", "a"]).contains("Muted a.md for good"));
    assert_eq!(home.shell("s", "deploy", "ok"), "");
    assert_eq!(home.run(&["unmute", "a.md"]), "Unmuted a.md.\n");
    assert!(
        home.shell("s", "deploy", "ok")
            .contains("The deploy step failed before.")
    );
    assert_eq!(home.run(&["unmute", "a.md"]), "a.md was not muted.\n");
}

#[test]
fn a_mute_for_a_time_ends_by_itself() {
    let home = Home::new();
    home.add("long.md", &note_on("deploy"));
    home.add("short.md", &note_on("deploy"));
    let until = home.json(&["mute", "long", "--for", "3d"])[0]["until"].clone();
    let hours = until
        .as_str()
        .unwrap()
        .parse::<jiff::Timestamp>()
        .unwrap()
        .duration_since(jiff::Timestamp::now());
    assert!((70..=73).contains(&hours.as_hours()), "{until}");
    home.run(&["mute", "short", "--for", "1ms"]);
    let said = home.shell("s", "deploy", "ok");
    assert!(
        said.contains("short.md") && !said.contains("long.md"),
        "{said}"
    );
}

#[test]
fn another_tools_note_is_muted_without_being_changed() {
    let home = Home::new();
    let file = home.home.join("vault/a note.md");
    write(&file, note_on("deploy"));
    home.set("memory.sources", "~/vault");
    assert!(home.run(&["mute", "a note"]).contains(":a note.md'`"));
    assert_eq!(home.shell("s", "deploy", "ok"), "");
    assert_eq!(std::fs::read_to_string(file).unwrap(), note_on("deploy"));
}

#[test]
fn a_wrong_name_or_time_changes_nothing() {
    let home = Home::new();
    home.add("deploy.md", &note_on("deploy"));
    assert!(
        home.error(&["mute", "deplyo"], "")
            .contains("did you mean deploy.md?")
    );
    for time in [
        "--for=soon",
        "--for=-2h",
        "--for=0m",
        "--for=5",
        "--for=19000y",
    ] {
        let output = home.output(&["mute", "deploy", time], "");
        assert_eq!(output.status.code(), Some(2), "{time}");
        assert!(String::from_utf8_lossy(&output.stderr).contains("such as 30m"));
    }
    assert!(home.shell("s", "deploy", "ok").contains("deploy.md"));
}
