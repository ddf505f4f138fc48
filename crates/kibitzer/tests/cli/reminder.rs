//! The moments at which an agent is reminded to save, when Kibitzer has no model.

use serde_json::json;

use crate::common::Home;

const REMINDER: &str = "save-reminder";

#[test]
fn an_objection_brings_the_reminder_three_times_at_most() {
    let home = Home::new();
    assert_eq!(home.prompt("s", "Now add a test"), "");
    let reminded = [
        "No, we use pnpm",
        "不要用 npm",
        "nein, mit pnpm",
        "No, pnpm",
    ]
    .map(|text| home.prompt("s", text).contains(REMINDER));
    assert_eq!(reminded, [true, true, true, false]);

    home.set("memory.nudge.enabled", "false");
    assert_eq!(home.prompt("t", "No, we use pnpm"), "");
}

#[test]
fn an_interruption_brings_it_in_any_language() {
    let home = Home::new();
    let call = json!({"tool_name": "Bash", "tool_input": {"command": "npm i"}, "tool_use_id": "a"});
    for (session, is_answered) in [("s", false), ("t", true)] {
        home.hook(session, "PreToolUse", call.clone());
        if is_answered {
            home.hook(session, "Stop", json!({}));
        }
        let hidden = home.prompt(session, "täällä käytetään pnpm:ää");
        assert_eq!(hidden.contains(REMINDER), !is_answered);
    }
}

#[test]
fn solving_an_error_brings_it_only_if_an_earlier_session_met_that_error() {
    let home = Home::new();
    for (session, is_known) in [("first", false), ("second", true)] {
        let error = "Exit code 127\nsh: pytest: command not found";
        assert_eq!(home.shell(session, "pytest -q", error), "");
        assert_eq!(home.shell(session, "ls", "uv.lock"), "");
        let hidden = home.shell(session, "uv run pytest -q", "3 passed");
        assert_eq!(hidden.contains(REMINDER), is_known);
    }
}
