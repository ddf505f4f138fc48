//! Notes in the repository: writing them, and trusting what others wrote.

use std::fs;

use serde_json::json;

use crate::common::tools::{saving, with};
use crate::common::{Home, eventually, note_on, write};

const FILE: &str = ".kibitzer/notes/a.md";

/// What the user is shown when they send a prompt.
fn shown(home: &Home, session: &str) -> String {
    let reply = home.hook(session, "UserPromptSubmit", json!({"prompt": "hello"}));
    reply["systemMessage"].as_str().unwrap_or_default().into()
}

/// Whether a new session hears the note on `word`.
fn speaks(home: &Home, word: &str) -> bool {
    let session = format!("s{}", fastrand::u64(..));
    home.prompt(&session, "hello");
    home.shell(&session, word, "ok")
        .contains(&format!("The {word} step"))
}

#[test]
fn a_change_is_announced_once_and_shown_as_a_diff_while_the_trusted_text_works() {
    let home = Home::new();
    write(&home.cwd.join("docs/adr/1.md"), "# A plain record\n");
    assert_eq!(shown(&home, "plain"), "");
    write(&home.cwd.join(FILE), note_on("alpha"));
    assert!(shown(&home, "a").contains("1 new or changed note waits"));
    assert_eq!(shown(&home, "a"), "");
    assert!(home.run(&["trust"]).contains("+More."));
    assert_eq!(shown(&home, "b"), "");

    write(&home.cwd.join(FILE), note_on("beta") + "Hid\u{202e}den.\n");
    assert!(shown(&home, "c").contains("`kibitzer trust`"));
    assert!(speaks(&home, "alpha") && !speaks(&home, "beta"));
    assert!(
        !home
            .call("memory_read", json!({"path": "a.md"}))
            .contains("beta")
    );
    let diff = home.run(&["trust"]);
    for line in [
        "-description: About alpha",
        "+description: About beta",
        r"+Hid\u{202e}den.",
    ] {
        assert!(diff.contains(line), "{diff}");
    }
    assert!(speaks(&home, "beta") && !speaks(&home, "alpha"));

    // As on a switch to an older branch.
    write(&home.cwd.join(FILE), note_on("alpha"));
    assert!(shown(&home, "d").is_empty() && speaks(&home, "alpha"));
}

#[test]
fn always_trusts_one_repository_until_it_is_taken_back() {
    let mut home = Home::new();
    write(&home.cwd.join(FILE), note_on("alpha"));
    home.run(&["trust", "--always", "--dry-run"]);
    assert!(!speaks(&home, "alpha"));
    home.run(&["trust", "--always"]);
    write(&home.cwd.join(FILE), note_on("beta"));
    assert!(speaks(&home, "beta") && shown(&home, "a").is_empty());

    let other = home.repository("other");
    let first = std::mem::replace(&mut home.cwd, other);
    write(&home.cwd.join(FILE), note_on("beta"));
    assert!(!speaks(&home, "beta"));
    home.cwd = first;
    home.run(&["trust", "--ask"]);
    assert!(speaks(&home, "alpha") && !speaks(&home, "beta"));
}

#[test]
fn what_an_earlier_release_admitted_gets_its_copy() {
    let home = Home::new();
    home.pipe(&["note", "add", "--repo", "a.md"], note_on("alpha"));
    let copies = home.own.join("data/trusted");
    fs::remove_dir_all(&copies).unwrap();
    home.run(&["chores"]);
    eventually("a copy", || copies.exists());
    write(&home.cwd.join(FILE), note_on("beta"));
    assert!(speaks(&home, "alpha"));
}

#[test]
fn a_note_moves_between_stores_with_its_mute_and_never_over_another() {
    let home = Home::new();
    home.add("a.md", &note_on("alpha"));
    home.run(&["mute", "a.md"]);
    assert!(home.run(&["note", "mv", "a.md", "--repo"]).contains(FILE));
    assert_eq!(
        fs::read_to_string(home.cwd.join(FILE)).unwrap(),
        note_on("alpha")
    );
    assert!(!home.store().join("a.md").exists() && !speaks(&home, "alpha"));
    home.run(&["unmute", "a.md"]);
    assert!(speaks(&home, "alpha"));
    assert_eq!(
        home.git(&home.cwd, &["status", "-suall"]),
        format!("?? {FILE}\n")
    );

    home.add("b.md", &note_on("beta"));
    assert!(
        home.error(&["note", "mv", "b.md", "a.md", "--repo"], "")
            .contains("exists")
    );
    assert!(
        home.error(&["note", "rm", "a.md"], "")
            .contains("add --repo")
    );
    home.run(&["note", "mv", "a.md", "c.md", "--project"]);
    home.run(&["note", "mv", "c.md", "d.md"]);
    assert_eq!(home.paths(), ["b.md", "d.md"]);

    write(&home.cwd.join(FILE), note_on("gamma"));
    assert!(
        home.error(&["note", "mv", "a.md", "--global"], "")
            .contains("kibitzer trust")
    );
    let removed = &home.json(&["note", "rm", "a.md", "--repo"])[0];
    let copy = fs::read_to_string(removed["copy"].as_str().unwrap()).unwrap();
    assert_eq!(copy, note_on("gamma"));
}

#[cfg(unix)]
#[test]
fn a_write_never_follows_a_link_out_and_says_when_git_ignores_it() {
    let home = Home::new();
    let add = ["note", "add", "--repo", "a.md"];
    std::os::unix::fs::symlink(&home.home, home.cwd.join(".kibitzer")).unwrap();
    assert!(home.error(&add, note_on("alpha")).contains("behind a link"));
    fs::remove_file(home.cwd.join(".kibitzer")).unwrap();
    write(&home.cwd.join(".gitignore"), ".kibitzer\n");
    let warnings = home.output(&add, note_on("alpha")).stderr;
    assert!(
        String::from_utf8(warnings)
            .unwrap()
            .contains("git ignores a.md")
    );
}

#[test]
fn an_agent_writes_there_when_asked_and_its_change_to_a_persons_note_waits() {
    let home = Home::new();
    let shared = json!({"scope": "repository"});
    home.call("memory_save", with(saving("beta"), shared.clone()));
    assert!(home.cwd.join(".kibitzer/notes/beta.md").exists() && speaks(&home, "beta"));

    home.pipe(&["note", "add", "--repo", "a.md"], note_on("alpha"));
    let edit = with(json!({"path": "a.md", "triggers": []}), shared.clone());
    assert!(
        home.call("memory_edit", edit.clone())
            .contains("`kibitzer trust`")
    );
    assert!(speaks(&home, "alpha"));
    home.refuses("memory_edit", edit, "stays closed");
    let delete = with(json!({"path": "beta.md"}), shared);
    home.refuses("memory_delete", delete, "only the user");
}

const NO_NPM: &str = "---\nhint: This project uses pnpm.\nhold: true\ntriggers:\n  - run: npm install\n\
    examples:\n  fires: [npm install left-pad]\n---\n";

#[test]
fn one_person_adds_a_rule_ci_checks_it_and_a_teammate_is_held_by_it() {
    let (author, mut teammate) = (Home::new(), Home::new());
    author.git(
        &author.home,
        &["init", "-q", "--bare", "-b", "main", "remote.git"],
    );
    let remote = author.home.join("remote.git");
    let remote = remote.to_str().unwrap();
    // Pushes the author's work, and says whether `check` passes in a fresh clone and home.
    let push = || {
        author.git(&author.cwd, &["add", "."]);
        author.git(&author.cwd, &["commit", "-qm", "Rules"]);
        author.git(&author.cwd, &["push", "-q", remote, "main"]);
        let mut ci = Home::new();
        ci.git(&ci.home, &["clone", "-q", remote, "clone"]);
        ci.cwd = ci.home.join("clone");
        ci.output(&["check"], "").status.success()
    };
    let is_held = |home: &Home, session: &str, command: &str| {
        let call = json!({"tool_name": "Bash", "tool_input": {"command": command}});
        home.hook(session, "PreToolUse", call)["hookSpecificOutput"]["permissionDecision"] == "deny"
    };
    author.pipe(&["note", "add", "--repo", "a.md"], NO_NPM);
    assert!(is_held(&author, "a", "npm install") && push());

    teammate.git(&teammate.home, &["clone", "-q", remote, "clone"]);
    teammate.cwd = teammate.home.join("clone");
    assert!(shown(&teammate, "a").contains("`kibitzer trust`"));
    assert!(!is_held(&teammate, "a", "npm install"));
    teammate.run(&["trust"]);
    assert!(is_held(&teammate, "a", "cd web && npm install"));

    write(
        &author.cwd.join(FILE),
        NO_NPM.replace("run: npm", "run: nmp"),
    );
    assert!(!push());
    write(
        &author.cwd.join(FILE),
        NO_NPM.replace("run: npm", "run: (npm|yarn)"),
    );
    assert!(push());
    teammate.git(&teammate.cwd, &["pull", "-q"]);
    assert!(shown(&teammate, "b").contains("`kibitzer trust`"));
    assert!(is_held(&teammate, "b", "npm install") && !is_held(&teammate, "b", "yarn install"));
    teammate.run(&["trust"]);
    assert!(is_held(&teammate, "c", "yarn install"));
}

#[test]
fn a_packages_notes_govern_only_that_package() {
    let home = Home::new();
    let note =
        "---\nhint: The schema is frozen.\nhold: true\ntriggers: [{edit: '**/*.sql'}]\n---\n";
    write(&home.cwd.join("web/.kibitzer/notes/a.md"), note);
    fs::create_dir(home.cwd.join("api")).unwrap();
    home.pipe(&["note", "add", "--package", "api", "a.md"], note);
    let is_held = |session, folder| {
        home.shell(session, &format!("echo x > {folder}/a.sql"), "ok")
            .contains("frozen")
    };
    assert!(is_held("a", "api") && !is_held("b", "web"));
    home.run(&["trust"]);
    assert!(is_held("c", "web") && !is_held("d", "tools"));
}

#[test]
fn the_list_filters_rules_and_sorts_them_by_use() {
    let home = Home::new();
    home.add("a.md", &note_on("alpha"));
    let rules = "---\nrules:\n- {name: one, hint: First., triggers: [{run: one}]}\n\
        - {name: two, hint: Second., hold: true, triggers: [{run: two}]}\n---\n";
    home.pipe(&["note", "add", "--repo", "b.md"], rules);
    home.shell("a", "two", "ok");
    home.shell("b", "two", "ok");
    home.run(&["mute", "b.md#one"]);
    let listed = |flags: &[&str]| {
        let notes = home.json(&[&["note", "list"], flags].concat());
        let rules = notes
            .iter()
            .flat_map(|note| note["rules"].as_array().unwrap());
        let shown = rules.map(|rule| format!("{} {}", rule["id"].as_str().unwrap(), rule["fired"]));
        shown
            .collect::<Vec<_>>()
            .join(", ")
            .replace(".kibitzer/notes:", "")
    };
    assert_eq!(listed(&[]), "a.md 0, b.md#one 0, b.md#two 2");
    assert_eq!(listed(&["--sort", "use"]), "b.md#two 2, b.md#one 0, a.md 0");
    assert_eq!(listed(&["--holds"]), "b.md#two 2");
    assert_eq!(listed(&["--muted"]), "b.md#one 0");
    assert_eq!(listed(&["--unused", "--repo"]), "b.md#one 0");
    assert_eq!(listed(&["SECOND"]), "b.md#two 2");
    assert!(home.run(&["note", "list"]).contains("fired 2"));
}

#[test]
fn an_instruction_files_rules_are_copied_for_the_team_and_speak_once() {
    let home = Home::new();
    write(&home.cwd.join("CLAUDE.md"), "- Use pnpm, never npm.\n");
    let share = ["note", "mv", "CLAUDE.md", "--repo"];
    assert!(home.error(&share, "").contains("CLAUDE.md"));
    let rule = json!({
        "name": "pnpm", "quote": "Use pnpm, never npm.", "hint": "This project uses pnpm.",
        "triggers": [{"run": "npm install"}], "examples": {"fires": [{"run": "npm install"}]},
    });
    home.call("memory_edit", json!({"path": "CLAUDE.md", "rules": [rule]}));
    assert!(home.run(&share).contains(".kibitzer/notes/claude-rules.md"));
    assert!(home.run(&["check"]).contains("1 working rule"));
    assert_eq!(
        home.shell("a", "npm install", "ok")
            .matches("uses pnpm")
            .count(),
        1
    );
}
