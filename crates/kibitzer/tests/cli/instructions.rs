//! Instruction files, calibration, the check, `wrong` and `audit`, against a scripted model.

use serde_json::{Value, json};

use crate::common::model::{Answer, Model, last_message};
use crate::common::{Home, bash, eventually, json_lines, write};

const FILE: &str = "# Packages\n\nNever use **npm**\nhere.\n\n# Git\n\nDo not amend commits.\n";

fn rule(name: &str, quote: &str, run: &str) -> Value {
    json!({"name": name, "quote": quote, "hint": format!("About {name}."), "triggers": [{"run": run}], "examples": {"fires": [run]}})
}

fn rules() -> Value {
    json!([
        rule("npm", "Never use npm here.", "npm install"),
        rule("amend", "Do not amend commits.", "git amend"),
        rule("invented", "No such line.", "x")
    ])
}

/// Writes the rules, then keeps the first and parks the second.
fn model() -> Model {
    Model::start(|_, request| {
        let asked = last_message(request);
        Answer::text(if asked.contains("<rule name") {
            json!({"rules": [{"name": "r0", "verdict": "keep"}, {"name": "r1", "verdict": "park", "why": "Nobody minded."}]})
        } else if asked.contains("Write the rules") && asked.contains("# Packages") {
            json!({"rules": rules()})
        } else if asked.starts_with("Rule:") {
            json!({"verdict": if asked.contains("please") { "skip" } else { "say" }, "why": "Asked."})
        } else {
            json!({"rules": []})
        })
    })
}

fn project() -> Home {
    let home = Home::new();
    home.set("memory.recall.judge", "false");
    write(&home.cwd.join("CLAUDE.md"), FILE);
    for name in ["1", "2"] {
        write(
            &home.home.join(format!("past/{name}.jsonl")),
            format!("{}\n{}\n", bash("npm install"), bash("git amend")),
        );
    }
    home
}

fn states(home: &Home) -> Vec<Value> {
    home.json(&["audit", "--history", "../past"])
        .iter()
        .map(|row| json!([row["rule"], row["state"], row["sessions"]]))
        .collect()
}

fn tool(home: &Home, name: &str, arguments: Value) -> String {
    json_lines(&home.pipe(&["mcp", "--call", name], arguments.to_string()))[0]["text"]
        .as_str()
        .unwrap()
        .into()
}

#[test]
fn a_file_is_split_calibrated_and_kept_up_line_by_line() {
    let (home, model) = (project(), model());
    model.serve(&home);
    home.run(&["chores"]);
    assert_eq!(
        model.requests().len(),
        0,
        "a clone costs nothing until it is armed"
    );
    home.run(&["arm", "--history", "../past"]);
    assert!(last_message(model.requests().last().unwrap()).contains("It fired in 2 of 2 sessions"));
    let habits = "Commands: git amend (2), npm install (2)";
    assert!(model.requests()[0].to_string().contains(habits));
    assert!(!home.run(&["note", "list"]).contains("background"));
    assert_eq!(
        states(&home),
        [json!(["npm", "active", 2]), json!(["amend", "parked", 2])]
    );
    home.shell("s", "cat CLAUDE.md", FILE);
    let said = home.shell("s", "npm install", "ok");
    assert!(
        said.contains("own instructions, CLAUDE.md line 3") && !said.contains("out of date"),
        "{said}"
    );
    assert_eq!(home.shell("s", "git amend", "ok"), "");
    home.run(&["unmute", "#amend"]);
    assert!(home.shell("s", "git amend", "ok").contains("About amend."));

    home.set("memory.auto_arm", "false");
    let before = model.requests().len();
    write(
        &home.cwd.join("CLAUDE.md"),
        FILE.replace("Do not amend commits.", "Sign commits."),
    );
    home.prompt("t", "go");
    assert_eq!(home.shell("t", "git amend", "ok"), "");
    assert!(home.shell("t", "npm install", "ok").contains("About npm."));
    let listed = home.run(&["note", "list"]);
    assert!(
        listed.contains("has changed since it was armed") && !listed.contains("[unarmed"),
        "{listed}"
    );
    home.run(&["arm"]);
    let requests = &model.requests()[before..];
    assert!(requests.len() == 1 && !last_message(&requests[0]).contains("npm"));
}

#[test]
fn imports_packages_links_and_copies_each_count_once() {
    let home = project();
    for (path, text) in [
        ("CLAUDE.md", "@docs/a.md"),
        ("AGENTS.md", "@docs/a.md"),
        ("docs/a.md", "@../CLAUDE.md @../../secret.md"),
        ("../secret.md", "Mine."),
        ("web/AGENTS.md", FILE),
        (
            ".claude/rules/sql.md",
            "---\npaths: ['*.sql']\n---\nName constraints.",
        ),
    ] {
        write(&home.cwd.join(path), text);
    }
    #[cfg(unix)]
    std::os::unix::fs::symlink("../secret.md", home.cwd.join("GEMINI.md")).unwrap();
    let paths: Vec<Value> = home
        .json(&["arm", "--dry-run"])
        .iter()
        .map(|row| row["path"].clone())
        .collect();
    assert_eq!(
        paths,
        [
            ".claude/rules/sql.md",
            "CLAUDE.md",
            "docs/a.md",
            "web/AGENTS.md"
        ]
    );
    tool(
        &home,
        "memory_edit",
        json!({"path": "web/AGENTS.md", "rules": rules()}),
    );
    assert_eq!(home.shell("s", "npm install", "ok"), "");
    assert!(
        home.shell("s", "cd web && npm install", "ok")
            .contains("About npm.")
    );
    let edit = home.transcript(&[bash("touch db/a.sql")]);
    assert_eq!(
        home.json(&["replay", &edit])[0]["path"],
        ".claude/rules/sql.md"
    );
    assert_eq!(
        home.shell("s", "touch db/a.sql", "ok"),
        "",
        "Claude Code loads that file itself"
    );
}

#[test]
fn the_agent_arms_with_no_model_and_a_wrong_rule_is_parked() {
    let home = project();
    home.shell("past", "npm install", "ok");
    assert!(
        tool(&home, "memory_search", json!({"unarmed": true})).contains("instructions:CLAUDE.md")
    );
    let reply = tool(
        &home,
        "memory_edit",
        json!({"path": "CLAUDE.md", "rules": rules().to_string()}),
    );
    for part in [
        "Rules kept: 2",
        "`quote` is not in the file",
        "It fired in 1 of 1 sessions",
        "send it again with `parked`",
        "untried: instructions:CLAUDE.md#amend",
    ] {
        assert!(reply.contains(part), "{part}: {reply}");
    }
    assert!(home.shell("s", "npm install", "ok").contains("About npm."));
    assert!(
        home.run(&["wrong", "--session", "s"])
            .contains("It is parked")
    );
    assert!(
        home.hook("t", "UserPromptSubmit", json!({"prompt": "go"}))["systemMessage"]
            .to_string()
            .contains("parked the rule")
    );
    assert_eq!(home.shell("t", "npm install", "ok"), "");
    assert!(home.run(&["audit"]).contains("; parked: "));
    let rows = home.json(&["audit", "--html", "audit.html"]);
    assert!(
        rows.iter()
            .any(|row| row["state"] == "parked" && row["record"]["wrong"] == 1)
    );
    assert!(
        std::fs::read_to_string(home.cwd.join("audit.html"))
            .unwrap()
            .contains("#session=1&amp;event=")
    );
}

#[test]
fn an_untried_rule_is_checked_off_the_hooks_path_and_a_skip_does_not_use_it_up() {
    let (home, model) = (project(), model());
    tool(
        &home,
        "memory_edit",
        json!({"path": "CLAUDE.md", "rules": rules()}),
    );
    model.serve(&home);
    home.set("memory.recall.confirm", "");
    let has = |outcome: &str| {
        home.json(&["why", "npm"])
            .iter()
            .any(|row| row["outcome"] == outcome)
    };
    assert_eq!(home.shell("s", "npm install # please", "ok"), "");
    eventually("the skip", || has("skipped"));
    (0..5).for_each(|_| drop(home.shell("s", "ls", "ok")));
    let mut said = home.shell("s", "npm install", "ok");
    eventually("the nudge", || has("nudged"));
    said += &home.shell("s", "ls", "ok");
    assert!(said.contains("About npm."));
    assert!(
        model
            .requests()
            .iter()
            .all(|request| request.to_string().len() < 8000)
    );
}

#[test]
fn a_rule_that_two_files_give_is_kept_once_and_different_steps_stay_apart() {
    let step = |name: &str, quote: &str, run: &str| {
        json!({"name": name, "quote": quote, "hint": "A step is missing.",
               "triggers": [{"run": "git commit", "missing": {"run": run}}],
               "examples": {"fires": ["git commit"], "quiet": [{"run": "git commit", "after": [run]}]}})
    };
    let model = Model::start(move |_, request| {
        let rules = match last_message(request) {
            asked if asked.contains("Check first.") => json!([
                step("lint", "Check first.", "make lint"),
                step("test", "Check first.", "make test")
            ]),
            _ => json!([step("lint-again", "Lint first.", "make lint")]),
        };
        Answer::text(json!({"rules": rules}))
    });
    let home = project();
    model.serve(&home);
    write(&home.cwd.join("AGENTS.md"), "Check first.");
    for text in ["Lint first.", "Really. Lint first."] {
        write(&home.cwd.join("CLAUDE.md"), text);
        home.run(&["arm"]);
        let names: Vec<Value> = states(&home).iter().map(|row| row[0].clone()).collect();
        assert_eq!(names, ["lint", "test"]);
    }
}
