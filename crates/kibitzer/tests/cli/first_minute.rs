//! What `install` finds, offers and shows, off a terminal.

use std::fs;

use serde_json::json;

use crate::common::model::{Answer, Model, last_message};
use crate::common::{Home, write};

const HINT: &str = "A reseed wiped the staging accounts.";

/// An unarmed note, an untrusted one, and a past session with the mistake in it.
fn used_home() -> Home {
    let home = Home::new();
    write(&home.store().join("staging.md"), "Never reseed.");
    write(&home.cwd.join("docs/adr/1.md"), "From a stranger.");
    let call = json!({"type": "toolCall", "name": "bash", "arguments": {"command": "make reseed"}});
    let lines = [
        json!({"type": "session", "id": "old", "cwd": home.cwd}),
        json!({"type": "message", "message": {"role": "user", "content": "Start clean"}}),
        json!({"type": "message", "message": {"role": "assistant", "content": [call], "stopReason": "toolUse"}}),
    ];
    write(
        &home.home.join(".pi/agent/sessions/p/old.jsonl"),
        lines.map(|line| format!("{line}\n")).concat(),
    );
    home
}

fn model() -> Model {
    Model::start(
        |_, request| match last_message(request).contains("<transcript>") {
            true => Answer::text(json!({"summary": "", "lessons": []})),
            false => Answer::text(json!({"hint": HINT, "triggers": [{"command": "reseed"}]})),
        },
    )
}

fn settings(home: &Home) -> String {
    fs::read_to_string(home.own.join("config.toml")).unwrap()
}

#[test]
fn without_flags_it_reports_and_spends_nothing() {
    let (home, model) = (used_home(), model());
    model.serve(&home);
    let before = settings(&home);
    assert!(
        !home
            .run(&["install", "pi", "--dry-run", "--yes"])
            .contains("Found")
    );
    let printed = home.pipe(&["install", "pi"], "y\ny\ny\n");
    for line in [
        "1 note (project: 1), 1 unarmed",
        "1 more note (docs/adr: 1) that `kibitzer trust` would admit",
        "1 past session (pi: 1) to learn from",
        "Unarmed: 1 note; they are armed in the background, or now by `kibitzer arm`.",
        "made-up one:\n\n  ✦ Kibitzer\n  recalled memory: ",
    ] {
        assert!(printed.contains(line), "{line}: {printed}");
    }
    assert_eq!((settings(&home), model.requests().len()), (before, 0));
}

#[test]
fn flags_accept_the_offers_and_the_nudge_comes_from_the_users_history() {
    let (home, model) = (used_home(), model());
    model.serve(&home);
    let printed = home.run(&["install", "pi", "--yes", "--no-judge"]);
    let nudge = format!(
        "at “make reseed”, Kibitzer would have said:\n\n  ✦ Kibitzer\n  recalled memory: {HINT}\n  staging.md\n"
    );
    assert!(
        printed.ends_with(&nudge) && !printed.contains("Unarmed"),
        "{printed}"
    );
    assert_eq!(
        (
            model.requests().len(),
            home.run(&["config", "get", "memory.recall.judge"])
        ),
        (4, "false\n".into())
    );
}

#[test]
fn a_login_is_set_only_for_an_agent_that_is_there() {
    let mut home = used_home();
    let folder = home.home.join("bin");
    home.variables
        .push(("PATH".into(), folder.to_str().unwrap().into()));
    let before = settings(&home);
    assert!(
        home.error(&["install", "pi", "--login", "claude"], "")
            .contains("`claude` is not on PATH")
    );
    assert!(
        home.error(&["install", "pi", "--arm"], "")
            .contains("no model is set")
    );
    assert_eq!(settings(&home), before);

    std::fs::create_dir_all(&folder).unwrap();
    std::fs::copy(
        crate::common::BINARY,
        folder.join(format!("claude{}", std::env::consts::EXE_SUFFIX)),
    )
    .unwrap();
    home.variables
        .push(("ANTHROPIC_API_KEY".into(), "key".into()));
    home.variables
        .push(("CLAUDE_CODE_OAUTH_TOKEN".into(), "token".into()));
    let said = home.run(&["install", "pi", "--yes", "--no-arm", "--no-learn"]);
    for words in [
        "billed to",
        "only when there is no login",
        "from hooks",
        "legal-and-compliance",
    ] {
        assert!(said.contains(words), "{said}");
    }
    let get = |key| home.run(&["config", "get", key]);
    let keys = [
        "categories.quick.provider",
        "categories.quick.host",
        "categories.quick.model",
        "memory.auto_arm",
    ];
    assert_eq!(keys.map(get).concat(), "host\nclaude\nhaiku\nfalse\n");
}

#[test]
fn a_failing_model_leaves_the_agent_connected() {
    let (home, model) = (used_home(), Model::start(|_, _| Answer::Status(401)));
    model.serve(&home);
    assert!(
        home.error(&["install", "pi", "--arm", "--learn"], "")
            .contains("Check the key")
    );
    assert!(
        model.requests().len() == 1 && home.run(&["install", "pi"]).contains("already connected")
    );
}
