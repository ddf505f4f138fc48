//! Saving notes, the project that they belong to, and the other places that they are read from.

use std::fs;

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::common::{Home, bash, files_in, note_on, secret, write};

#[test]
fn a_note_is_saved_shown_edited_and_removed_with_one_commit_each() {
    let mut home = Home::new();
    assert_eq!(
        home.pipe(&["note", "add", "ops/deploy"], note_on("deploy")),
        "Saved ops/deploy.md. It is armed with 1 trigger.\n"
    );
    assert_eq!(
        home.run(&["note", "show", "ops/deploy.md"]),
        note_on("deploy")
    );
    assert_eq!(
        home.json(&["note", "list"])[0]["description"],
        "About deploy"
    );
    home.variables
        .push(("EDITOR".into(), "printf 'Added.\\n' >>".into()));
    home.run(&["note", "edit", "ops/deploy.md"]);
    assert_eq!(
        home.run(&["note", "show", "ops/deploy"]),
        note_on("deploy") + "Added.\n"
    );
    assert!(
        home.run(&["note", "rm", "ops/deploy.md"])
            .contains("Git history keeps its text")
    );
    assert_eq!(
        home.git(&home.store(), &["log", "--format=%s"]),
        "Remove ops/deploy.md\nChange ops/deploy.md\nAdd ops/deploy.md\n"
    );
    assert_eq!(
        home.git(&home.cwd, &["status", "--ignored", "--porcelain"]),
        ""
    );
}

#[test]
fn a_refused_note_names_the_cause_and_changes_nothing() {
    let home = Home::new();
    home.add("a.md", "Kept.");
    let cases = [
        ("../b.md", "Text".into(), "stay inside the store"),
        ("/b.md", "Text".into(), "must be relative"),
        (".git/config", "Text".into(), "hidden"),
        ("a.md", " \n".into(), "would be empty"),
        ("a.md", "\0\0\u{1}".into(), "not text"),
        ("a.md", "x".repeat(5 << 20), "larger than the limit"),
        (
            "a.md",
            format!("One\n{}", secret()),
            "a.md, line 2, holds what looks like a GitHub token",
        ),
        (
            "a.md",
            note_on("git (push"),
            "trigger 1: `command`: unclosed group",
        ),
        ("a.md", note_on("x*"), "matches empty text"),
    ];
    for (path, text, cause) in cases {
        let error = home.error(&["note", "add", path], text);
        assert!(
            error.contains(cause) && !error.contains(&secret()),
            "{error}"
        );
    }
    assert_eq!(
        (home.paths(), home.run(&["note", "show", "a.md"])),
        (vec!["a.md".into()], "Kept.\n".into())
    );
    assert!(
        home.error(&["note", "show", "aa.md"], "")
            .contains("did you mean a.md?")
    );
}

#[test]
fn a_refused_edit_keeps_the_note_and_the_draft() {
    let mut home = Home::new();
    home.add("a.md", "Kept.");
    home.variables.push((
        "EDITOR".into(),
        "printf -- '---\\ntriggers: [{command: (}]\\n---\\n' >".into(),
    ));
    let error = home.error(&["note", "edit", "a.md"], "");
    assert!(
        fs::read_to_string(error.trim().rsplit_once(" is in ").unwrap().1)
            .unwrap()
            .contains("triggers")
    );
    assert_eq!(home.run(&["note", "show", "a.md"]), "Kept.\n");
}

#[test]
fn a_write_counts_at_once_and_a_hand_edit_from_the_next_prompt() {
    let home = Home::new();
    let store = home.store();
    home.prompt("s", "hello");
    home.add("one.md", &note_on("alpha"));
    write(&store.join("two.md"), note_on("beta"));
    assert!(home.shell("s", "alpha", "ok").contains("The alpha step"));
    home.prompt("s", "go on");
    assert!(home.shell("s", "beta", "ok").contains("The beta step"));

    write(&store.join("leak.md"), secret());
    home.add("three.md", "Text");
    assert_eq!(
        home.git(&store, &["ls-files"]),
        "one.md\nthree.md\ntwo.md\n"
    );
    fs::remove_file(store.join("one.md")).unwrap();
    home.prompt("t", "hello");
    assert_eq!(home.shell("t", "alpha", "ok"), "");
}

#[test]
fn a_global_note_reaches_every_project_at_once() {
    let mut home = Home::new();
    let (first, second) = (home.cwd.clone(), home.repository("other"));
    home.prompt("s", "hello");
    home.cwd = second;
    home.pipe(&["note", "add", "--global", "a.md"], note_on("alpha"));
    assert_eq!(home.json(&["note", "list", "--global"])[0]["path"], "a.md");
    home.cwd = first;
    assert!(
        home.shell("s", "alpha", "ok")
            .contains("source=\"[[a.md]]\"")
    );
}

#[cfg(unix)]
#[test]
fn worktrees_subfolders_and_links_are_one_project_and_namesakes_are_two() {
    let mut home = Home::new();
    let main = home.cwd.clone();
    home.add("a.md", "Text");
    home.git(&main, &["worktree", "add", "-q", "../tree"]);
    fs::create_dir_all(main.join("web/src")).unwrap();
    std::os::unix::fs::symlink(main.join("web"), home.home.join("link")).unwrap();
    for folder in ["tree", "project/web/src", "link"] {
        home.cwd = home.home.join(folder);
        assert_eq!(home.paths(), ["a.md"], "{folder}");
    }
    home.cwd = home.repository("elsewhere/project");
    assert!(home.paths().is_empty());

    home.cwd = home.home.join("unpacked");
    write(
        &home.cwd.join(".git"),
        fs::read(home.home.join("tree/.git")).unwrap(),
    );
    assert!(home.paths().is_empty(), "a copied pointer claims nothing");
}

#[test]
fn a_moved_checkout_keeps_its_notes_and_a_second_clone_can_be_linked() {
    let mut home = Home::new();
    home.add("a.md", "First");
    let moved = home.home.join("renamed");
    fs::rename(&home.cwd, &moved).unwrap();
    home.cwd = moved.clone();
    assert_eq!(home.paths(), ["a.md"]);
    home.add("b.md", "Same");

    home.git(&home.home, &["clone", "-q", "renamed", "clone"]);
    home.cwd = home.home.join("clone");
    assert!(home.paths().is_empty());
    home.add("a.md", "Second");
    home.add("b.md", "Same");
    home.run(&["link", moved.to_str().unwrap()]);
    let texts: Vec<String> = home
        .paths()
        .iter()
        .map(|path| home.run(&["note", "show", path]))
        .collect();
    assert_eq!(texts, ["Second\n", "First\n", "Same\n"]);
}

#[test]
fn a_folder_outside_git_is_a_project_with_its_subfolders() {
    let mut home = Home::new();
    fs::create_dir_all(home.home.join("plain/deep")).unwrap();
    home.cwd = home.home.clone();
    home.add("home.md", "Text");
    home.cwd = home.home.join("plain");
    home.add("a.md", "Text");
    home.cwd = home.home.join("plain/deep");
    assert_eq!(home.paths(), ["a.md"]);
}

#[test]
fn notes_as_people_save_them_all_fire_and_a_bad_one_is_reported() {
    let home = Home::new();
    let folder = home.home.join("notes");
    write(
        &folder.join("bom.md"),
        format!("\u{feff}{}", note_on("alpha").replace('\n', "\r\n")),
    );
    write(
        &folder.join("wide.MD"),
        format!("\u{feff}{}", note_on("beta"))
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    write(
        &folder.join("規則/colon.md"),
        note_on("gamma")
            .replace("About", "About: this:")
            .replace("triggers:", "triggers:\n  - output: '['"),
    );
    write(
        &folder.join("expired.md"),
        note_on("alpha").replacen("---", "---\nexpires: 2001-01-01", 1),
    );
    write(
        &folder.join("old.md"),
        note_on("alpha").replacen("---", "---\nsuperseded_by: bom.md", 1),
    );
    write(&folder.join(".trash/gone.md"), note_on("alpha"));
    write(&folder.join("image.md"), b"\x89PNG\0\0\x01");
    let transcript = home.transcript(&[bash("alpha"), bash("beta"), bash("gamma")]);
    let args = ["replay", &transcript, "--memory", folder.to_str().unwrap()];
    let said: Vec<_> = home
        .json(&args)
        .iter()
        .map(|row| json!([row["cursor"], row["path"]]))
        .collect();
    assert_eq!(
        said,
        [
            json!([1, "bom.md"]),
            json!([2, "wide.MD"]),
            json!([3, "規則/colon.md"])
        ]
    );
    let warnings = String::from_utf8(home.output(&args, "").stderr).unwrap();
    assert!(
        warnings.contains("colon.md: trigger 1: `output`")
            && warnings.contains("image.md: it is not text"),
        "{warnings}"
    );
}

#[test]
fn other_tools_notes_are_read_in_place_and_never_changed() {
    let home = Home::new();
    let project = home.cwd.to_str().unwrap();
    let claude = home.home.join(format!(
        ".claude/projects/{}/memory",
        project.replace(|c: char| !c.is_ascii_alphanumeric(), "-")
    ));
    let omo = home.home.join(format!(
        ".omo/memory/agents/project-{}/repo",
        &format!("{:x}", Sha256::digest(project))[..8]
    ));
    write(&claude.join("a.md"), note_on("alpha"));
    write(&claude.join("MEMORY.md"), note_on("index"));
    write(&omo.join("b.md"), note_on("beta"));
    write(&omo.join("system/persona.md"), "Written by an agent.");
    write(&home.home.join("vault/c.md"), note_on("gamma"));
    home.set("memory.sources", "~/vault");
    assert_eq!(home.prompt("s", "hello"), "");
    for word in ["alpha", "beta", "gamma"] {
        assert!(
            home.shell("s", word, "ok")
                .contains(&format!("The {word} step"))
        );
    }
    assert_eq!(home.shell("s", "index", "ok"), "");
    assert!(
        home.error(&["note", "rm", "c.md"], "")
            .contains("only reads")
    );
    assert_eq!(files_in(&home.home.join("vault")).len(), 1);
}

#[test]
fn a_repositorys_notes_wait_for_trust_and_wait_again_when_they_change() {
    let home = Home::new();
    let file = home.cwd.join("docs/adr/1.md");
    write(&file, note_on("alpha"));
    write(
        &home.cwd.join(".kibitzer/notes/system/rules.md"),
        "Standing rule.",
    );
    let heard = |session| home.prompt(session, "hello") + &home.shell(session, "alpha", "ok");
    assert_eq!(heard("a"), "");
    assert!(home.json(&["search", "alpha"]).is_empty());
    assert!(
        home.run(&["trust", "--dry-run"])
            .contains("The alpha step failed before.")
    );
    assert_eq!(heard("b"), "");
    home.run(&["trust"]);
    assert_eq!(
        home.shell("g", "grep -r alpha docs/adr", "ok")
            .matches("The alpha step")
            .count(),
        0
    );
    let after = heard("c");
    assert!(after.contains("The alpha step") && after.contains("Standing rule."));
    assert_eq!(home.json(&["search", "alpha"])[0]["path"], "1.md");
    write(&file, note_on("omega"));
    assert!(heard("d").contains("The alpha step"));
    assert!(home.json(&["search", "omega"]).is_empty());
}

#[test]
fn search_follows_the_notes_and_never_shows_a_secret() {
    let home = Home::new();
    home.add("a.md", "Rebasing breaks the generated stubs.");
    write(
        &home.store().join("b.md"),
        format!("部署之前需要迁移数据库 {}", secret()),
    );
    assert_eq!(home.json(&["search", "rebase"])[0]["path"], "a.md");
    assert_eq!(
        home.json(&["search", "迁移"])[0]["excerpt"],
        "部署之前需要迁移数据库 [redacted]"
    );
    home.run(&["note", "rm", "a.md"]);
    assert!(home.json(&["search", "rebase"]).is_empty());
}

#[test]
fn another_repository_at_a_used_path_starts_empty_and_a_fresh_clone_there_does_not() {
    let mut home = Home::new();
    home.add("a.md", "Text");
    let (path, moved) = (home.cwd.clone(), home.home.join("moved"));
    fs::rename(&path, &moved).unwrap();
    home.git(&home.home, &["clone", "-q", "moved", "project"]);
    assert_eq!(home.paths(), ["a.md"]);

    fs::remove_dir_all(&path).unwrap();
    fs::rename(home.repository("unrelated"), &path).unwrap();
    home.add("b.md", "Text");
    assert_eq!(home.paths(), ["b.md"]);
    home.cwd = moved;
    assert_eq!(home.paths(), ["a.md"]);
}
