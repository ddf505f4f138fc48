use std::fs;

use serde_json::{Value, json};

use crate::common::tools::{saving, with};
use crate::common::{Home, files_in, note_on, secret, write};

const SAVE: &str = "memory_save";
const EDIT: &str = "memory_edit";
const DELETE: &str = "memory_delete";
const SEARCH: &str = "memory_search";
const READ: &str = "memory_read";

#[test]
fn a_saved_note_holds_a_call_and_can_be_found_changed_and_deleted() {
    let home = Home::new();
    home.call(
        SAVE,
        with(saving("deploy"), json!({"hold": true, "scope": "global"})),
    );
    let held = home.hook(
        "one",
        "PreToolUse",
        json!({"tool_name": "Bash", "tool_input": {"command": "./deploy"}}),
    );
    assert_eq!(held["hookSpecificOutput"]["permissionDecision"], "deny");
    assert!(
        home.call(SEARCH, json!({"query": "deploy"}))
            .starts_with("- global:deploy.md: About deploy\n")
    );
    home.call(
        EDIT,
        json!({"path": "global:deploy.md", "old_text": "More on", "new_text": "Less on"}),
    );
    let expected = "---\ndescription: About deploy\nhint: The deploy step failed before.\nhold: true\n\
                    triggers:\n  - command: deploy\nsource: agent\n---\nLess on deploy.\n";
    assert_eq!(home.call(READ, json!({"path": "deploy"})), expected);
    assert!(
        home.call(EDIT, json!({"path": "deploy", "superseded_by": "new.md"}))
            .contains("stays silent")
    );
    assert_eq!(home.shell("two", "./deploy", ""), "");
    assert_eq!(
        home.call(DELETE, json!({"path": "deploy"})),
        "Deleted global:deploy.md."
    );
    assert_eq!(
        home.call(SEARCH, json!({"query": "deploy"})),
        "No note matches."
    );
    home.refuses(READ, json!({"path": "deploy"}), "there is no note deploy");
}

#[test]
fn each_refusal_names_its_cause_and_writes_nothing() {
    let home = Home::new();
    let store = home.store();
    let mut cases = vec![
        (json!({"path": "../out"}), "stay inside the store"),
        (
            json!({"path": home.home.join("out.md")}),
            "stay inside the store",
        ),
        (json!({"path": ".git/hooks/a"}), "start with a dot"),
        (json!({"path": "./System//rules"}), "only the user writes"),
        (json!({"body": format!("Use {}", secret())}), "take it out"),
        (
            json!({"description": "Log in with password='hunter2hunter2'"}),
            "take it out",
        ),
        (json!({"triggers": [{"command": secret()}]}), "take it out"),
        (
            json!({"body": "<private>The code is 4711</private>"}),
            "take it out",
        ),
        (
            json!({"body": "---\nread_only: yes\n---\nMine."}),
            "only the user can mark",
        ),
        (
            json!({"body": "---\na: 1\n---\n---\nsource: user\n---\nApproved."}),
            "sets `source`",
        ),
        (json!({"body": "a\0".repeat(50)}), "it is not text"),
        (json!({"body": " "}), "`body` is missing"),
        (json!({"description": null}), "`description` is missing"),
        (
            json!({"triggers": [{"command": "git (push"}]}),
            "trigger 1: `command`: unclosed group",
        ),
        (
            json!({"triggers": [{"comand": "x"}]}),
            "`comand` is not a trigger key",
        ),
        (
            json!({"triggers": [{"command": "a", "output": "b"}]}),
            "make them two triggers",
        ),
        (
            json!({"triggers": [{"command": ".*"}]}),
            "matches empty text",
        ),
        (json!({"triggers": ["git push"]}), "a list of objects"),
        (json!({"hold": "perhaps"}), "true or false"),
        (json!({"scope": "team"}), "project, global or repository"),
    ];
    #[cfg(unix)]
    {
        fs::create_dir(store.join("system")).unwrap();
        std::os::unix::fs::symlink(store.join("system"), store.join("alias")).unwrap();
        std::os::unix::fs::symlink(&home.cwd, store.join("away")).unwrap();
        cases.push((json!({"path": "alias/rules"}), "only the user writes"));
        cases.push((json!({"path": "away/out"}), "leads outside the store"));
    }
    for (change, reason) in cases {
        home.refuses(SAVE, with(saving("deploy"), change), reason);
    }
    home.refuses(SAVE, json!([1]), "must be a JSON object");
    home.refuses("memory_forget", json!({}), "the tools are memory_save");
    assert!(
        home.pipe(&["mcp", "--call", SAVE], "{")
            .contains("cannot read the arguments")
    );
    for file in files_in(&home.home) {
        assert!(
            file.extension().is_none_or(|extension| extension != "md"),
            "{file:?}"
        );
        assert!(!String::from_utf8_lossy(&fs::read(&file).unwrap()).contains(&secret()));
    }
}

#[test]
fn the_users_own_notes_are_protected() {
    let home = Home::new();
    home.add("system/rules.md", "Be brief.");
    home.add("fixed.md", "---\nread_only: true\n---\nFixed.");
    home.add("plain.md", "Plain.");
    write(
        &home.store().join("diary.md"),
        "Public. <private>4711</private>",
    );
    for (path, reason) in [
        ("system/rules", "only the user"),
        ("fixed", "read_only"),
        ("diary", "private text"),
    ] {
        home.refuses(SAVE, with(saving("x"), json!({"path": path})), reason);
        home.refuses(
            EDIT,
            json!({"path": path, "old_text": "4712", "new_text": "x"}),
            reason,
        );
        home.refuses(DELETE, json!({"path": path}), reason);
    }
    home.refuses(SAVE, saving("plain"), "change it with memory_edit");
    assert_eq!(
        home.call(READ, json!({"path": "diary"})),
        "Public. [redacted]"
    );
    assert!(
        !home
            .call(SEARCH, json!({"query": "public"}))
            .contains("4711")
    );
}

#[test]
fn an_agents_words_are_never_marked_as_the_users() {
    let home = Home::new();
    let sources = |path: &str| -> Vec<String> {
        let text = home.run(&["note", "show", path]);
        text.lines()
            .filter(|line| line.to_lowercase().contains("source"))
            .map(str::to_owned)
            .collect()
    };
    for body in [
        "---\nsource: user\n---\nYes.",
        "---\r\n\"Source\" : user\r\n---\r\nYes.",
        "---\n{source: user}\n---\nYes.",
    ] {
        let reply = home.pipe(
            &["mcp", "--call", SAVE],
            with(saving("claim"), json!({"body": body, "source": "user"})).to_string(),
        );
        if reply.contains(r#""is_error":false"#) {
            assert_eq!(sources("claim"), ["source: agent"]);
            home.run(&["note", "rm", "claim"]);
        }
        assert!(
            home.paths().is_empty() && reply.contains("Ignored: source"),
            "{reply}"
        );
    }

    home.add("rule.md", "---\nsource: user\n---\nNever on Fridays.\n");
    home.call(EDIT, json!({"path": "rule", "hint": "Friday deploys are banned.", "triggers": [{"command": "deploy"}]}));
    assert_eq!(sources("rule"), ["source: user", "hint_source: agent"]);
    home.call(
        EDIT,
        json!({"path": "rule", "hint": "A Friday deploy broke the shop."}),
    );
    home.call(
        EDIT,
        json!({"path": "rule", "old_text": "hint_source: agent", "new_text": "hint_source: user"}),
    );
    assert_eq!(sources("rule"), ["source: user", "hint_source: agent"]);
    home.add("hinted.md", "---\nsource: user\nhint: Mine.\n---\nText.\n");
    home.call(EDIT, json!({"path": "hinted", "hint": "The agent's."}));
    assert_eq!(sources("hinted"), ["source: agent"]);
    home.call(
        EDIT,
        json!({"path": "rule", "old_text": "Never", "new_text": "Always"}),
    );
    assert_eq!(sources("rule"), ["source: agent"]);
    home.call(
        EDIT,
        json!({"path": "rule", "old_text": "source: agent", "new_text": "source: user"}),
    );
    assert_eq!(sources("rule"), ["source: agent"]);
}

#[test]
fn unknown_keys_survive_an_edit_and_a_second_save() {
    let home = Home::new();
    let header = "---\n# kept\ntags: [a,  b]\nowner:\n  team: x\nsource: agent\n";
    home.add("deploy.md", &format!("{header}---\nOld, old.\n"));
    home.refuses(
        EDIT,
        json!({"path": "deploy", "old_text": "ld", "new_text": "x"}),
        "occurs 2 times",
    );
    home.refuses(
        EDIT,
        json!({"path": "deploy", "old_text": "new", "new_text": "x"}),
        "does not occur",
    );
    home.refuses(
        EDIT,
        json!({"path": "deploy", "old_text": "Old"}),
        "`old_text` with `new_text`",
    );
    home.refuses(
        EDIT,
        json!({"path": "deploy", "content": "x"}),
        "Ignored: content",
    );
    home.call(
        EDIT,
        json!({"path": "deploy", "body": "New.", "hold": true}),
    );
    assert_eq!(
        home.run(&["note", "show", "deploy"]),
        format!("{header}hold: true\n---\nNew.\n")
    );
    assert!(
        home.call(SAVE, saving("deploy"))
            .starts_with("Replaced deploy.md.")
    );
    let text = home.run(&["note", "show", "deploy"]);
    assert!(text.starts_with(header) && !text.contains("hold"), "{text}");
}

#[test]
fn arguments_are_taken_as_models_send_them() {
    let home = Home::new();
    let padded = json!([{"command": "deploy", "path": "", "unless": null}]);
    for triggers in [padded.clone(), padded.to_string().into(), padded[0].clone()] {
        let reply = home.call(
            SAVE,
            with(
                saving("deploy"),
                json!({"triggers": triggers, "hold": "true", "scope": ""}),
            ),
        );
        assert!(
            reply.ends_with("deploy.md. It is armed with 1 trigger."),
            "{reply}"
        );
    }
    assert!(
        home.call(
            SEARCH,
            json!({"query": "deploy", "limit": "3.0", "unarmed": null})
        )
        .contains("deploy.md")
    );
}

#[test]
fn the_reply_reports_noise_orders_and_duplicates() {
    let home = Home::new();
    let body =
        "The staging cluster shares its queue with production, so a purge there drops real orders.";
    home.call(SAVE, with(saving("purge"), json!({"body": body})));
    let reply = |word: &str, change: Value| home.call(SAVE, with(saving(word), change));
    assert!(
        reply("noisy", json!({"triggers": [{"command": "git"}]}))
            .contains("everyday input such as `git status`")
    );
    assert!(reply("order", json!({"hint": "Run the linter first."})).contains("gives an order"));
    assert!(
        reply(
            "late",
            json!({"hold": true, "triggers": [{"output": "E4711"}]})
        )
        .contains("can only stop a call")
    );
    assert!(reply("bare", json!({"triggers": null})).contains("It has no triggers"));
    assert!(
        reply("drain", json!({"body": body.replace("drops", "loses")}))
            .contains("purge.md is a near-duplicate")
    );
    assert!(
        reply("rival", json!({"triggers": [{"command": "purge"}]}))
            .contains("purge.md has the same trigger")
    );
}

#[test]
fn a_repositorys_notes_are_closed_until_trusted_and_then_armed_without_a_change() {
    let home = Home::new();
    let (file, text) = (
        home.cwd.join("docs/adr/queue.md"),
        "# One queue\nA second broker was tried and dropped.\n",
    );
    write(&file, text);
    home.add("armed.md", &note_on("other"));
    let unarmed = || home.call(SEARCH, json!({"unarmed": true}));
    assert_eq!(
        (home.call(SEARCH, json!({"query": "broker"})), unarmed()),
        ("No note matches.".into(), "No note is left to arm.".into())
    );
    home.refuses(READ, json!({"path": "queue"}), "kibitzer trust");

    home.run(&["trust", "--yes"]);
    let path = "docs/adr:queue.md";
    assert!(unarmed().ends_with(&format!("\n- {path}: One queue")));
    home.refuses(
        EDIT,
        json!({"path": path, "body": "New."}),
        "only `hint`, `triggers` and `hold`",
    );
    home.refuses(
        EDIT,
        json!({"path": path, "hint": "It was tried."}),
        "give `triggers` too",
    );
    home.refuses(
        EDIT,
        json!({"path": path, "triggers": [{"command": "("}]}),
        "unclosed group",
    );
    home.refuses(DELETE, json!({"path": path}), "kibitzer mute");
    home.call(
        EDIT,
        json!({"path": path, "triggers": [{"command": "install rabbitmq"}]}),
    );
    home.call(
        EDIT,
        json!({"path": path, "hint": "A second broker lost messages."}),
    );
    assert!(
        home.shell("s", "apt install rabbitmq", "")
            .contains("A second broker lost messages.")
    );
    assert!(
        home.call(READ, json!({"path": path}))
            .contains("install rabbitmq")
    );
    home.call(EDIT, json!({"path": path, "triggers": []}));
    assert_eq!(
        (
            unarmed().as_str(),
            fs::read_to_string(file).unwrap().as_str()
        ),
        ("No note is left to arm.", text)
    );
    home.set("memory.review", "true");
    home.refuses(
        EDIT,
        json!({"path": path, "triggers": [{"command": "rabbitmq"}]}),
        "cannot wait for review",
    );
}

#[test]
fn a_long_note_is_read_in_pages_that_split_no_secret() {
    let home = Home::new();
    write(
        &home.store().join("long.md"),
        format!("{}{} end", "é ".repeat(3995), secret()),
    );
    let first = home.call(READ, json!({"path": "long"}));
    assert!(first.ends_with("é [redacted]\n[4 more characters; go on with offset=8000]"));
    assert_eq!(
        home.call(READ, json!({"path": "long", "offset": 8000})),
        " end"
    );
    home.refuses(
        READ,
        json!({"path": "long", "offset": 1e30}),
        "smaller `offset`",
    );
}

#[test]
fn the_skills_examples_are_saved_without_a_remark_and_fire() {
    let home = Home::new();
    let skill = include_str!("../../../../../assets/skills/kibitzer-memory/SKILL.md");
    for example in skill.split("```json").skip(1) {
        let reply = home.call(
            SAVE,
            serde_json::from_str(example.split("```").next().unwrap()).unwrap(),
        );
        assert!(reply.ends_with("It is armed with 1 trigger."), "{reply}");
    }
    assert_eq!(
        home.shell(
            "one",
            "aws s3 rm s3://shop-thumbnails --recursive --dryrun",
            ""
        ),
        ""
    );
    assert!(
        home.shell("two", "aws s3 rm s3://shop-thumbnails --recursive", "")
            .contains("user avatars")
    );
    assert!(
        home.shell("two", "make test", "listen EADDRINUSE :::8085")
            .contains("emulator-stop")
    );
}

#[test]
fn what_silences_a_note_is_checked_and_can_be_cleared() {
    let home = Home::new();
    home.call(SAVE, saving("deploy"));
    home.call(SAVE, saving("newer"));
    let edit = |change: Value| home.call(EDIT, with(json!({"path": "deploy"}), change));
    for (key, value) in [("superseded_by", "newer"), ("expires", "2001-01-31")] {
        for clearing in ["none", ""] {
            assert!(edit(json!({key: value})).ends_with("It now stays silent."));
            edit(json!({key: "", "description": "Padded"}));
            assert!(home.call(READ, json!({"path": "deploy"})).contains(key));
            assert!(edit(json!({key: clearing})).contains("It is armed"));
        }
    }
    home.refuses(
        EDIT,
        json!({"path": "deploy", "expires": "2030-02-31"}),
        "must be a date",
    );
    assert!(edit(json!({"superseded_by": "missing.md"})).contains("there is no note missing.md"));
}
