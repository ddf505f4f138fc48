//! Whatever is refused, cut or kept out of the history says so.

use std::fs;
use std::time::{Duration, SystemTime};

use crate::common::{Home, note_on, write};

/// What a command says on both of its outputs.
fn said(home: &Home, args: &[&str], stdin: &str) -> String {
    let output = home.output(args, stdin);
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[test]
fn a_note_may_be_24_folders_deep_and_no_deeper() {
    let (home, path) = (Home::new(), "d/".repeat(24) + "a.md");
    home.add(&path, "A note.");
    assert_eq!(home.paths(), [path.as_str()]);
    let error = home.error(&["note", "add", &format!("d/{path}")], "A note.");
    assert!(error.contains("more than 24 folders deep"), "{error}");
}

#[test]
fn the_user_can_say_that_a_text_is_no_secret_and_that_covers_no_other() {
    let home = Home::new();
    let body = "The fixture logs in with `mysql -uroot -pfixture4ci`.";
    let error = home.error(&["note", "add", "a.md"], body);
    assert!(
        error.contains("`argument`") && error.contains("not_secret"),
        "{error}"
    );
    let listed = format!("---\nnot_secret: [fixture4ci]\n---\n{body}");
    home.add("a.md", &listed);
    assert!(
        home.git(&home.store(), &["show", "HEAD:a.md"])
            .contains("-pfixture4ci")
    );
    let error = home.error(&["note", "add", "a.md"], listed + "\nDB_PASSWORD=other4pw");
    assert!(error.contains("line 5"), "{error}");
}

#[test]
fn standing_notes_that_do_not_fit_are_named_when_saved_and_by_doctor() {
    let home = Home::new();
    let save = |path, text: &str| said(&home, &["note", "add", path], text);
    assert!(!save("system/a.md", &"A rule. ".repeat(800)).contains("cut"));
    let warning = "cut from system/z.md on";
    assert!(save("system/z.md", &"Another. ".repeat(100)).contains(warning));
    assert!(said(&home, &["doctor"], "").contains(warning));
}

#[test]
fn a_damaged_git_index_is_mended_and_other_damage_is_reported() {
    let home = Home::new();
    home.add("a.md", "One note.");
    let (store, broken) = (home.store(), "do not reach the notes' history");
    write(&store.join(".git/index"), "");
    home.add("b.md", "Another text entirely.");
    assert_eq!(
        home.git(&store, &["show", "--name-only", "--format="]),
        "b.md\n"
    );
    assert!(!said(&home, &["doctor"], "").contains(broken));
    write(&store.join(".git/HEAD"), "nonsense");
    assert!(said(&home, &["doctor"], "").contains(broken));
}

#[cfg(target_os = "linux")]
#[test]
fn a_git_lock_stays_while_its_owner_lives() {
    let home = Home::new();
    home.add("a.md", "One note.");
    let store = home.store();
    let lock = store.join(".git/index.lock");
    let owner = fs::File::create(&lock).unwrap();
    assert!(said(&home, &["note", "add", "b.md"], "Second.").contains("is using git"));
    assert!(lock.exists() && store.join("b.md").exists());
    drop(owner);
    home.add("c.md", "Third.");
    assert_eq!(home.git(&store, &["ls-files"]), "a.md\nb.md\nc.md\n");
}

#[test]
fn status_counts_a_session_again_once_it_has_changed() {
    let home = Home::new();
    for (count, word) in [(1, "alpha"), (2, "beta")] {
        home.add(&format!("{word}.md"), &note_on(word));
        home.shell("s", word, "ok");
        let file = fs::File::options()
            .write(true)
            .open(home.own.join("state/sessions/claude-s.db"));
        let earlier = SystemTime::now() - Duration::from_secs(10);
        file.unwrap().set_modified(earlier).unwrap();
        // The second answer comes from the cache.
        for _ in 0..2 {
            let week = &home.json(&["status"])[0]["week"];
            assert_eq!(
                (&week["sessions"], &week["nudges"]),
                (&1.into(), &count.into())
            );
        }
    }
}
