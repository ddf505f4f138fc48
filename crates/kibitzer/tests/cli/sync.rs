//! `kibitzer sync`, between homes, through a bare repository.
#![cfg(unix)]

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::json;

use crate::common::tools::kills;
use crate::common::{Home, note_on, secret, write};

struct Team {
    one: Home,
    two: Home,
    bare: PathBuf,
}

impl Team {
    /// Both homes have synced once with an empty remote.
    fn new() -> Self {
        let (one, two) = (Home::new(), Home::new());
        one.git(
            &one.home,
            &["init", "-q", "--bare", "-b", "main", "shared.git"],
        );
        let bare = one.home.join("shared.git");
        one.run(&["sync", "../shared.git"]);
        two.run(&["sync", bare.to_str().unwrap()]);
        Self { one, two, bare }
    }

    /// Changes the remote with plain git.
    fn push(&self, change: impl FnOnce(&Path)) {
        let folder = tempfile::tempdir().unwrap();
        self.one.git(
            folder.path(),
            &["clone", "-q", self.bare.to_str().unwrap(), "."],
        );
        change(folder.path());
        for command in [
            &["add", "-Af"][..],
            &["commit", "-qm", "By hand"],
            &["push", "-q", "origin", "HEAD:main"],
        ] {
            self.one.git(folder.path(), command);
        }
    }

    fn remote_log(&self) -> String {
        self.one.git(&self.bare, &["log", "--all", "-p"])
    }
}

/// Each outcome of a sync, as "outcome path".
fn sync(home: &Home) -> Vec<String> {
    let line = |row: serde_json::Value| {
        format!(
            "{} {}",
            row["outcome"].as_str().unwrap(),
            row["path"].as_str().unwrap()
        )
    };
    home.json(&["sync"]).into_iter().map(line).collect()
}

fn notes(home: &Home) -> BTreeMap<String, String> {
    let store = home.store();
    let files = crate::common::files_in(&store)
        .into_iter()
        .filter(|file| !file.starts_with(store.join(".git")));
    files
        .map(|file| {
            (
                file.strip_prefix(&store).unwrap().display().to_string(),
                fs::read_to_string(file).unwrap(),
            )
        })
        .collect()
}

fn script(file: &Path, text: &str) {
    write(file, format!("#!/bin/sh\n{text}\n"));
    fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn conflicting_edits_lose_no_text() {
    let team = Team::new();
    let Team { one, two, .. } = &team;
    two.run(&["sync", "--trust"]);
    for path in ["both.md", "kept-by-one.md", "kept-by-two.md", "gone.md"] {
        one.add(path, "Start.");
    }
    two.add("same-name.md", "Unrelated, from two.");
    one.add("same-name.md", "Unrelated, from one.");
    sync(one);
    assert!(
        two.run(&["sync"]).contains(
            "same-name.md: both sides changed it; your version is now same-name.conflict-"
        )
    );

    one.add("both.md", "From one.");
    one.add("kept-by-one.md", "Edited by one.");
    one.run(&["note", "rm", "kept-by-two.md"]);
    one.run(&["note", "rm", "gone.md"]);
    write(&two.store().join("both.md"), "From two.");
    two.add("kept-by-two.md", "Edited by two.");
    two.run(&["note", "rm", "kept-by-one.md"]);
    sync(one);
    let conflicts: Vec<_> = sync(two)
        .into_iter()
        .filter(|line| line.starts_with("conflict"))
        .collect();
    assert_eq!(
        conflicts,
        [
            "conflict kept-by-two.md",
            "conflict both.md",
            "conflict kept-by-one.md"
        ]
    );
    sync(one);

    assert_eq!(notes(one), notes(two));
    let texts = [
        "From two.",
        "From one.",
        "Edited by one.",
        "Edited by two.",
        "Unrelated, from two.",
        "Unrelated, from one.",
    ];
    assert_eq!(notes(one).into_values().collect::<Vec<_>>(), texts);
    let log = team.remote_log();
    assert!(sync(two).is_empty() && sync(one).is_empty() && team.remote_log() == log);
}

#[test]
fn other_peoples_notes_wait_for_trust_each_time_they_change() {
    let Team { one, two, bare } = &Team::new();
    one.add("deploy.md", &note_on("deploy"));
    one.add("system/rules.md", "A standing order.");
    sync(one);
    sync(two);
    assert_eq!(two.prompt("a", "Hello") + &two.shell("a", "deploy", ""), "");
    assert_eq!(
        two.call("memory_search", json!({"query": "deploy"})),
        "No note matches."
    );
    for tool in ["memory_read", "memory_edit", "memory_delete"] {
        two.refuses(tool, json!({"path": "deploy"}), "kibitzer trust");
    }
    two.git(&two.home, &["init", "-q", "--bare", "onward.git"]);
    assert!(
        two.json(&["sync", "../onward.git"])
            .iter()
            .all(|row| row["outcome"] == "not_sent")
    );
    two.run(&["sync", bare.to_str().unwrap()]);
    two.run(&["trust", "--yes"]);
    assert!(two.shell("b", "deploy", "").contains("The deploy step"));

    let speaks = |word: &str, option: &[&str]| {
        one.add("deploy.md", &note_on(word));
        sync(one);
        two.run(&[&["sync"], option].concat());
        two.shell(word, word, "")
            .contains(&format!("The {word} step"))
    };
    assert!(!speaks("alpha", &[]) && speaks("beta", &["--trust"]) && speaks("gamma", &[]));
    assert!(!speaks("delta", &["--no-trust"]));
    let edit = two.output(&["note", "add", "deploy"], note_on("delta") + "And mine.");
    assert!(String::from_utf8_lossy(&edit.stderr).contains("still waits"));
    assert_eq!(sync(two), ["sent deploy.md"]);
    two.run(&["note", "rm", "deploy"]);
    two.run(&["note", "undo"]);
    assert!(!two.shell("c", "delta", "").contains("The delta step"));
    two.run(&["note", "rm", "deploy"]);
    two.add("deploy.md", &note_on("mine"));
    assert!(two.shell("c", "mine", "").contains("The mine step"));
}

#[test]
fn only_plain_notes_come_from_a_remote_and_the_rest_stays_there() {
    let team = Team::new();
    let outside = team.two.home.join("outside");
    write(&outside.join("mine.md"), "Mine.");
    symlink(&outside, team.two.store().join("linked")).unwrap();
    team.push(|clone| {
        symlink(outside.join("mine.md"), clone.join("link.md")).unwrap();
        symlink(&outside, clone.join("folder")).unwrap();
        script(&clone.join("good.md"), "Fine.\r");
        for name in [
            "linked/mine.md",
            ".hidden/a.md",
            "..\\up.md",
            "a\nb.md",
            "global:a.md",
            "run.sh",
            ".gitignore",
        ] {
            write(&clone.join(name), "*");
        }
        write(&clone.join("leak.md"), secret());
        write(&clone.join("binary.md"), b"\x89PNG\0\0\x01");
        write(&clone.join("huge.md"), "a".repeat(5 << 20));
    });
    team.two.add("folder/a.md", "Below their link.");
    let printed = team.two.run(&["sync", "--trust"]);
    assert_eq!(
        (
            printed.matches("not received").count(),
            printed.matches("not sent").count()
        ),
        (9, 1),
        "{printed}"
    );
    assert!(!printed.contains(&secret()));
    assert_eq!(
        notes(&team.two).into_keys().collect::<Vec<_>>(),
        ["folder/a.md", "good.md", "linked/mine.md"]
    );
    assert_eq!(
        fs::read_to_string(outside.join("mine.md")).unwrap(),
        "Mine."
    );
    assert_eq!(
        fs::metadata(team.two.store().join("good.md"))
            .unwrap()
            .permissions()
            .mode()
            & 0o111,
        0
    );

    team.two.add("new.md", "New.");
    sync(&team.two);
    assert_eq!(
        team.one
            .git(&team.bare, &["diff", "--name-status", "main~", "main"]),
        "A\tnew.md\n"
    );
}

#[test]
fn a_tree_that_git_would_not_make_reaches_nothing() {
    let Team { one, two, bare } = &Team::new();
    let note =
        "printf '100644 blob %s\\ta.md\\n' $(echo Text | git hash-object -w --stdin) | git mktree";
    let tree =
        format!("t=$({note}); printf '040000 tree %s\\t%s\\n' $t .. $t .git $t fine | git mktree");
    one.git(
        bare,
        &[
            "-c",
            &format!(
                "alias.plant=!git update-ref refs/heads/main $(git commit-tree -m Odd $({tree}))"
            ),
            "plant",
        ],
    );
    assert_eq!(
        sync(two),
        [
            "not_received ../a.md",
            "not_received .git/a.md",
            "received fine/a.md"
        ]
    );
    assert_eq!(
        crate::common::files_in(&two.home)
            .iter()
            .filter(|file| file.ends_with("a.md"))
            .count(),
        1
    );
    two.add("b.md", "Mine.");
    assert!(two.error(&["sync"], "").contains("remove it there"));
}

#[test]
fn a_secret_is_neither_pushed_nor_overwritten() {
    let team = Team::new();
    let Team { one, two, .. } = &team;
    let store = one.store();
    for name in ["past.md", "committed.md"] {
        write(&store.join(name), secret());
    }
    one.git(&store, &["add", "-A"]);
    one.git(&store, &["commit", "-qm", &secret()]);
    one.add("past.md", "Clean now.");
    write(&store.join("draft.md"), secret());
    two.add("draft.md", "Theirs.");
    sync(two);
    assert_eq!(
        sync(one),
        [
            "conflict draft.md",
            "received draft.md",
            "not_sent committed.md",
            "sent past.md"
        ]
    );
    assert_eq!(
        notes(one)
            .values()
            .filter(|text| **text == secret())
            .count(),
        2
    );
    assert!(!team.remote_log().contains(&secret()));
    let error = one.error(&["sync", &format!("file://me:{}@/nowhere", secret())], "");
    assert!(error.contains("credential helper") && !error.contains(&secret()));
}

#[test]
fn the_users_ssh_and_url_settings_apply_but_not_their_hooks_or_signing() {
    let Team { one, mut two, bare } = Team::new();
    let (ssh, hooks) = (two.home.join("ssh"), two.home.join("hooks"));
    // Stands in for ssh, and runs the remote's side here.
    script(
        &ssh,
        r#"for last; do :; done; HOME=/nonexistent exec sh -c "$last""#,
    );
    script(&hooks.join("pre-push"), "exit 1");
    script(&hooks.join("reference-transaction"), "exit 1");
    let config = format!(
        "[url \"ssh://notes.invalid{}\"]\ninsteadOf = team:notes\n[core]\nhooksPath = {}\n[push]\ngpgSign = true\n",
        bare.display(),
        hooks.display()
    );
    write(&two.home.join(".gitconfig"), config);
    two.variables
        .push(("GIT_SSH_COMMAND".into(), ssh.display().to_string()));
    two.variables
        .push(("GIT_OBJECT_DIRECTORY".into(), "/nonexistent".into()));
    one.add("a.md", "From one.");
    sync(&one);
    two.pipe(&["note", "add", "--global", "b.md"], "From two.");
    assert_eq!(
        two.run(&["sync", "team:notes", "--global"]).lines().last(),
        Some("Synced with team:notes: 1 change received, 1 sent.")
    );
    assert_eq!(
        (sync(&one), notes(&two).len()),
        (vec!["received b.md".to_owned()], 0)
    );
    assert_eq!(two.json(&["trust", "--dry-run"])[0]["store"], "global");
}

#[test]
fn a_failed_push_is_made_up_for_and_a_lost_race_is_run_again() {
    let team = Team::new();
    let Team { one, two, bare } = &team;
    one.add("a.md", "From one.");
    sync(one);
    let first = one.git(bare, &["rev-parse", "main"]);
    one.add("rival.md", "Pushed meanwhile.");
    sync(one);
    let second = one.git(bare, &["rev-parse", "main"]);
    write(&bare.join("refs/heads/main"), first);

    two.add("b.md", "From two.");
    let hook = bare.join("hooks/pre-receive");
    script(&hook, "echo closed today >&2; exit 1");
    let error = two.error(&["sync"], "");
    assert!(
        error.contains("closed today") && error.contains("the next sync will send them"),
        "{error}"
    );
    script(
        &hook,
        &format!(
            "echo {} > refs/heads/main; rm hooks/pre-receive; exit 1",
            second.trim()
        ),
    );
    assert_eq!(sync(two), ["received rival.md", "sent b.md"]);
}

#[test]
fn a_remote_or_a_store_that_starts_afresh_deletes_nothing() {
    let Team { one, two, bare } = &Team::new();
    one.add("a.md", "Kept.");
    sync(one);
    one.git(bare, &["update-ref", "-d", "refs/heads/main"]);
    two.add("b.md", "Also kept.");
    sync(two);
    assert_eq!(sync(one), ["received b.md", "sent a.md"]);
    fs::remove_dir_all(one.store()).unwrap();
    one.run(&["sync", "../shared.git"]);
    assert_eq!(notes(one).len(), 2);
}

#[test]
fn a_wrong_remote_is_explained_and_not_remembered() {
    let home = Home::new();
    home.add("a.md", "A note.");
    assert!(
        home.error(&["sync", "/nonexistent/notes.git"], "")
            .contains("cannot reach /nonexistent/notes.git")
    );
    assert!(
        home.error(&["sync", "--", "--upload-pack=false"], "")
            .contains("not a git URL")
    );
    home.git(
        &home.home,
        &["clone", "-q", "--bare", "project", "code.git"],
    );
    assert!(
        home.error(&["sync", "../code.git"], "")
            .contains("holds this project's code")
    );
    assert!(
        home.error(&["sync", "../code.git", "--branch", "a:b"], "")
            .contains("name of a branch")
    );
    assert!(home.error(&["sync"], "").contains("no remote is known yet"));
    home.run(&["sync", "../code.git", "--branch", "notes"]);
    home.add("b.md", "Another.");
    sync(&home);
    assert_eq!(
        home.git(
            &home.home.join("code.git"),
            &["ls-tree", "--name-only", "notes"]
        ),
        "a.md\nb.md\n"
    );
}

#[test]
fn a_killed_sync_loses_nothing_and_trusts_nothing() {
    let Team { one, two, .. } = &Team::new();
    let mut random = fastrand::Rng::with_seed(1);
    let rounds = kills(12);
    for round in 0..rounds {
        write(&one.store().join("contested.md"), format!("one {round}."));
        write(&two.store().join("contested.md"), format!("two {round}."));
        let start = Instant::now();
        sync(one);
        // Its children live on, since the server of a real remote would.
        two.killed(
            &["sync"],
            "",
            start.elapsed().mul_f64(1.5 * random.f64()),
            false,
        );
        let speaking: Vec<_> = two
            .json(&["note", "list"])
            .iter()
            .map(|row| row["description"].to_string())
            .collect();
        assert!(
            speaking.iter().all(|text| !text.contains("one")),
            "{speaking:?}"
        );
        sync(two);
    }
    sync(one);
    assert_eq!(notes(one), notes(two));
    let kept = notes(one).into_values().collect::<String>();
    assert!(
        (0..rounds).all(|round| kept.contains(&format!("two {round}."))),
        "{kept}"
    );
}

#[test]
fn no_undo_takes_a_teammates_change_away() {
    let Team { one, two, .. } = &Team::new();
    one.add("theirs.md", "First.");
    sync(one);
    sync(two);
    assert!(two.error(&["note", "undo"], "").contains("nothing to undo"));
    let id = two.json(&["note", "history"]).remove(0);
    assert!(
        two.error(&["note", "undo", id["id"].as_str().unwrap()], "")
            .contains("kibitzer mute")
    );

    two.add("mine.md", "Mine.");
    one.add("theirs.md", "Second.");
    sync(one);
    sync(two);
    sync(one);
    one.add("mine.md", "Improved.");
    sync(one);
    sync(two);
    assert!(
        two.error(&["note", "undo"], "")
            .contains("a sync has changed mine.md")
    );
    assert!(sync(two).is_empty());
    assert_eq!(
        notes(two).into_values().collect::<Vec<_>>(),
        ["Improved.", "Second."]
    );
}
