//! No acknowledged note is lost: not to other writers, the user's git settings, a kill, or a
//! missing git.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::Instant;

use serde_json::json;

use crate::common::tools::{kills, saving};
use crate::common::{Home, files_in, note_on, write};

#[test]
fn twenty_parallel_writers_give_twenty_commits_whatever_the_users_git_says() {
    let mut home = Home::new();
    let (hooks, ran) = (home.home.join("hooks"), home.home.join("a-hook-ran"));
    for name in [
        "pre-commit",
        "commit-msg",
        "post-commit",
        "reference-transaction",
        "post-index-change",
    ] {
        write(
            &hooks.join(name),
            format!("#!/bin/sh\ntouch '{}'\nexit 1\n", ran.display()),
        );
        fs::set_permissions(hooks.join(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    let settings =
        "[commit]\ngpgSign = true\n[gpg]\nprogram = false\n[user]\nuseConfigOnly = true\n";
    write(
        &home.home.join(".gitconfig"),
        format!("{settings}[core]\nhooksPath = {}\n", hooks.display()),
    );
    write(&home.home.join(".config/git/ignore"), "*.md\n");
    for (name, value) in [
        ("GIT_DIR", ".git"),
        ("GIT_INDEX_FILE", ".git/index"),
        ("GIT_AUTHOR_DATE", "nonsense"),
    ] {
        home.variables
            .push((name.into(), home.cwd.join(value).display().to_string()));
    }

    let home = &home;
    std::thread::scope(|scope| {
        for number in 0..20 {
            scope.spawn(move || match format!("step{number:02}") {
                word if number % 2 == 0 => home.add(&word, &note_on(&word)),
                word => assert!(!home.call("memory_save", saving(&word)).contains("history")),
            });
        }
    });
    let store = home.store();
    let mut subjects: Vec<_> = home
        .git(&store, &["log", "--format=%s"])
        .lines()
        .map(str::to_owned)
        .collect();
    subjects.sort();
    assert_eq!(
        subjects,
        (0..20)
            .map(|number| format!("Add step{number:02}.md"))
            .collect::<Vec<_>>()
    );
    assert_eq!(
        home.git(&store, &["ls-tree", "--name-only", "HEAD"])
            .lines()
            .collect::<Vec<_>>(),
        home.paths()
    );
    assert!(!ran.exists());
    assert_eq!(home.git(&home.cwd, &["rev-list", "--count", "HEAD"]), "1\n");
}

#[test]
fn parallel_edits_of_one_note_are_made_or_refused_but_never_lost() {
    let home = &Home::new();
    home.add("list.md", "a0 a1 a2 a3 a4 a5\n");
    let edit = |number: usize| {
        let arguments = json!({"path": "list", "old_text": format!("a{number}"), "new_text": format!("b{number}")});
        home.pipe(&["mcp", "--call", "memory_edit"], arguments.to_string())
    };
    let replies = std::thread::scope(|scope| {
        let threads = [0, 1, 2, 3, 4, 5].map(|number| scope.spawn(move || edit(number)));
        threads.map(|thread| thread.join().unwrap())
    });
    let text = home.run(&["note", "show", "list"]);
    assert!(replies.iter().any(|reply| reply.contains("Changed")));
    for (number, reply) in replies.iter().enumerate() {
        assert!(
            reply.contains(if text.contains(&format!("b{number}")) {
                "Changed"
            } else {
                "try again"
            }),
            "{reply}"
        );
    }
}

#[test]
fn writers_killed_at_any_point_lose_no_acknowledged_note() {
    let home = Home::new();
    let start = Instant::now();
    home.call("memory_save", saving("first"));
    let (mut span, mut random) = (start.elapsed(), fastrand::Rng::with_seed(1));
    let mut acknowledged = vec!["first".to_owned()];
    let mut interrupted = 0;
    for number in 0..kills(36) {
        // A note that is replaced must be whole, in one version or the other.
        let word = if number % 3 == 0 {
            "first".into()
        } else {
            format!("step{number}x")
        };
        let mut arguments = saving(&word);
        arguments["body"] = format!("Version {number}.\nMore on {word}.").into();
        if number % 12 == 11 {
            // Kills also meet the making of the repository. An orphaned git may still be writing in
            // it.
            crate::common::eventually("removing .git", || {
                fs::remove_dir_all(home.store().join(".git")).is_ok()
            });
        }
        let call = ["mcp", "--call", "memory_save"];
        let printed = home.killed(
            &call,
            &arguments.to_string(),
            span.mul_f64(random.f64()),
            random.bool(),
        );
        if printed.contains(r#""is_error":false"#) {
            acknowledged.push(word);
            span = span.mul_f64(0.8);
        } else {
            assert_eq!(printed, "");
            interrupted += 1;
            span = span.mul_f64(1.1);
        }
    }
    assert!(interrupted > 0);
    assert!(!home.call("memory_save", saving("last")).contains("history"));
    let store = home.store();
    for path in home.paths() {
        let text = home.git(&store, &["show", &format!("HEAD:{path}")]);
        assert!(
            text.ends_with(&format!("More on {}.\n", path.trim_end_matches(".md"))),
            "{text}"
        );
    }
    assert!(
        acknowledged
            .iter()
            .all(|word| store.join(format!("{word}.md")).exists())
    );
    assert_eq!(home.git(&store, &["status", "--porcelain"]), "");
    home.git(&store, &["fsck", "--no-dangling"]);
    assert!(
        home.shell("s", "run first", "")
            .contains("The first step failed before.")
    );
}

#[test]
fn notes_work_without_git_and_are_committed_once_it_is_there() {
    let mut home = Home::new();
    home.variables
        .push(("PATH".into(), home.home.join("empty").display().to_string()));
    assert!(
        home.call("memory_save", saving("deploy"))
            .contains("not in the notes' history yet: git is not installed")
    );
    home.add("gone.md", "Soon gone.");
    home.call("memory_delete", json!({"path": "gone"}));
    assert!(
        home.shell("s", "deploy now", "")
            .contains("The deploy step failed before.")
    );
    for command in [
        &["note", "history"][..],
        &["note", "undo"],
        &["sync", "somewhere"],
    ] {
        assert!(home.error(command, "").contains("git is not installed"));
    }
    assert_eq!(files_in(&home.store()).len(), 1);

    home.variables.clear();
    assert_eq!(
        home.json(&["note", "history"])[0]["notes"],
        json!([{"path": "deploy.md", "change": "add"}])
    );
}
