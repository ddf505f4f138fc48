//! The language of rules, through whole sessions.
#![cfg(test)]

use kibitzer_core::{
    Action, Card, Effects, Event, Hold, Patterns, Policy, Signal, Simulation, Site, Trigger,
    examples,
};
use serde_json::{Value, json};

fn card(trigger: Value, hold: Hold) -> Card {
    let triggers = vec![Trigger::parse(&trigger).unwrap().0];
    Card {
        id: "a.md#b".into(),
        hint: "Use `a && b => <c>`.".into(),
        hold,
        triggers,
        ..Card::default()
    }
}

/// Each line is a trigger, the examples on which it fires, and those on which it keeps quiet.
const CASES: &str = r##"
[{"run": "git push", "with": "-f", "without": "--dry-run"}, ["git -C a push -fu", "x; git push -f"], ["git push -f --dry-run", "git pushy -f", "Git push -f", "echo git push -f", "git push && tail -f"]]
[{"run": "rm", "except": "dist"}, ["rm dist src", "ls | xargs rm dist", "rm dist/../src"], ["rm -r ./dist/"]]
[{"run": "pytest", "direct": true}, ["sudo pytest"], ["uv run pytest", "python -m pytest"]]
[{"run": "tool", "with": "x"}, ["tool --out=x"], ["tool xx"]]
[{"command": "^make\\s+x"}, ["a && make \\\n x"], ["a make x"]]
[{"edit": ["src/**", "!**/*.md"]}, [{"edit": "src/a/b.c"}, "cd src && echo > a", "rm -r src", {"edit": ".worktrees/w/src/a"}], [{"edit": "src/a.md"}, {"edit": "/tmp/src/a"}, "cat src/a"]]
[{"edit": "*", "added": "x", "lacks": "y"}, [{"edit": "a", "added": "x"}, "echo x > a"], [{"edit": "a", "added": "x\nz", "removed": "x"}, {"edit": "a", "added": "xy"}, "sed -i s/x/z/ a"]]
[{"edit": "*", "removed": "x"}, [{"edit": "a", "removed": "x"}], [{"edit": "a", "added": "x", "removed": "x"}]]
[{"edit": "*", "new": true}, [{"edit": "a", "new": true}], [{"edit": "a"}, {"edit": "a", "new": true, "after": {"read": "a"}}]]
[{"read": "**/.env"}, [{"read": "a/.env"}, "head -n 3 .env"], [{"search": ".env"}]]
[{"search": "needle"}, ["rg -n needle src"], ["echo needle"]]
[{"tool": "mcp__.*__send", "with": "\"to\": \"all\""}, [{"tool": "mcp__a__send", "with": {"to": "all"}}], [{"tool": "mcp__a__send_later", "with": {"to": "all"}}]]
[{"error": "locked", "of": {"run": "pytest"}}, [{"output": "locked", "of": "pytest | tail"}], [{"error": "locked", "of": "make"}]]
[{"error": "locked"}, [{"error": "locked", "of": {"read": "a"}}], [{"output": "locked", "of": {"read": "a"}}, {"output": "locked", "of": "git diff | head"}]]
[{"says": "flaky"}, [{"says": "It is flaky"}], [{"prompt": "flaky"}]]
[{"stop": "done", "after": {"edit": "*"}}, [{"stop": "Done.", "after": {"edit": "a"}}], [{"stop": "Done."}, {"says": "done", "after": {"edit": "a"}}]]
[{"run": "git commit", "branch": "main"}, [{"run": "git commit", "branch": "main"}, "git switch main && git commit"], ["git commit", {"run": "git checkout -b x && git commit", "branch": "main"}, {"run": "git -C ../x commit", "branch": "main"}]]
[{"run": "x", "branch": "!main"}, [{"run": "x", "branch": "main2"}], ["x", {"run": "x", "branch": "main"}]]
[{"run": "x", "cwd": "web/**"}, ["cd web && x", {"run": "x", "cwd": "web/a"}], ["x", "(cd web); x"]]
[{"run": "x", "cwd": "**"}, ["x"], ["cd /tmp && x", "cd .. && x", "cd $T && x"]]
[{"run": "x", "after": {"edit": "*"}, "missing": {"run": "lint"}}, ["lint; touch a; x", {"run": "x && lint", "after": ["lint", {"edit": "a"}]}], ["x", "touch a; lint && x", {"run": "x", "after": [{"edit": "a"}, "lint"]}]]
[{"run": "x", "after": {"edit": "*"}, "never": {"run": "lint"}}, ["touch a; echo lint; x"], ["lint; touch a; x"]]
[{"run": "x", "missing": {"run": "lint"}}, [{"run": "x", "after": {"error": "no", "of": "lint"}}], [{"run": "x", "after": "lint"}]]
[{"run": "x", "after": {"run": "y"}}, [{"run": "x", "after": {"error": "Exit code 1", "of": "y"}}], [{"run": "x", "after": {"error": "The user doesn't want to proceed with this tool use", "of": "y"}}]]
[{"run": "x", "unless_asked": "do x"}, [{"run": "x", "after": [{"prompt": "do x"}, {"prompt": "a"}, {"prompt": "b"}, {"prompt": "c"}]}], [{"run": "x", "prompt": "do x"}, {"run": "x", "after": [{"prompt": "a"}, {"tool": "ExitPlanMode", "with": "do x"}]}]]
"##;

#[test]
fn each_key_fires_and_keeps_quiet_where_it_should() {
    let check = |line: &str| {
        let case: Value = serde_json::from_str(line).unwrap();
        let checked = examples::check(
            &card(case[0].clone(), Hold::No).triggers,
            &json!({"fires": case[1], "quiet": case[2]}),
        );
        checked.err().map(|fault| format!("{}: {fault}", case[0]))
    };
    assert_eq!(
        CASES.trim().lines().filter_map(check).collect::<Vec<_>>(),
        [""; 0]
    );
}

fn play(card: Card, policy: Policy, steps: &[&str]) -> Vec<Effects> {
    let (notes, mut patterns) = (vec![card], Patterns::default());
    let mut simulation = Simulation::new(0, policy, &notes, &mut patterns);
    simulation.play(Signal::At(Site::default()));
    let signal = |step: &str| match step {
        "STOP" => Signal::Answered,
        "PROMPT" => Signal::Event(Event::Prompt { text: "go".into() }),
        command => Signal::Event(Event::call(
            "",
            "bash",
            Action::Shell {
                command: command.into(),
            },
        )),
    };
    steps
        .iter()
        .map(|step| simulation.play(signal(step)))
        .collect()
}

fn refused(effects: &[Effects]) -> Vec<bool> {
    effects
        .iter()
        .map(|it| it.reply.refusal.is_some())
        .collect()
}

#[test]
fn each_different_call_is_held_until_the_agent_has_gone_through_twice() {
    let steps = ["x 1", "x 2", "x 1", "x 1", "x 3", "x 3", "x 4", "PROMPT"];
    let effects = play(
        card(json!({"run": "x"}), Hold::Once),
        Policy::default(),
        &steps,
    );
    assert_eq!(
        refused(&effects),
        [true, true, false, false, true, false, false, false]
    );
    assert!(
        effects[0]
            .reply
            .refusal
            .as_ref()
            .unwrap()
            .contains("Use `a && b => <c>`.")
    );
    assert!(
        effects[0]
            .reply
            .notice_text()
            .unwrap()
            .contains("held the call once: ")
    );
    assert!(
        effects[7]
            .reply
            .notice_text()
            .unwrap()
            .contains("gone through the hold of a.md#b twice")
    );
}

#[test]
fn a_held_call_is_no_step() {
    let trigger = json!({"run": "x", "missing": {"run": "lint"}});
    let effects = play(
        card(trigger, Hold::Always),
        Policy::default(),
        &["x; lint", "x", "x", "lint", "x"],
    );
    assert_eq!(refused(&effects), [true, true, true, false, false]);
    assert!(
        !effects[1]
            .reply
            .refusal
            .as_ref()
            .unwrap()
            .contains("repeat it and it will run")
    );
}

#[test]
fn ask_is_always_where_nobody_can_be_asked() {
    for can_ask in [true, false] {
        let effects = play(
            card(json!({"run": "x"}), Hold::Ask),
            Policy {
                can_ask,
                ..Policy::default()
            },
            &["x", "x"],
        );
        assert_eq!(refused(&effects), [true, true]);
        assert_eq!(effects[1].reply.question.is_some(), can_ask);
    }
}

#[test]
fn a_stop_is_sent_back_once_a_turn_and_twice_a_session() {
    let steps = ["STOP", "STOP", "PROMPT", "STOP", "PROMPT", "STOP"];
    let effects = play(
        card(json!({"stop": true}), Hold::Always),
        Policy::default(),
        &steps,
    );
    let sent: Vec<bool> = effects
        .iter()
        .map(|it| it.reply.send_back.is_some())
        .collect();
    assert_eq!(sent, [true, false, false, true, false, false]);
}

#[test]
fn a_check_never_holds_and_is_silent_without_a_model() {
    let effects = play(
        card(json!({"run": "x", "check": "Is it?"}), Hold::Once),
        Policy::default(),
        &["x", "PROMPT"],
    );
    assert!(effects.iter().all(|it| it.reply.is_empty()));
}
