//! The call that writes a lesson with its rule: the check on its own event, repeats, and decisions
//! about code.

use serde_json::{Value, json};

use crate::common::model::{Answer, Model, last_message};
use crate::common::{Home, hidden, write};
use crate::episodes::{past, prompt, works};
use crate::learn::{YARN, between, home_with, teacher};

const HINT: &str = "This project installs with yarn.";

/// `writer` answers the second stage, given the last message.
fn model(writer: impl Fn(&str) -> Value + Send + Sync + 'static) -> Model {
    Model::start(
        move |_, request| match between(last_message(request), "transcript") {
            Some(_) => teacher(request),
            None if last_message(request).starts_with("<rule name=") => {
                let verdict = if last_message(request).contains("Nobody minds") {
                    "park"
                } else {
                    "keep"
                };
                Answer::text(json!({"rules": [{"name": "r0", "verdict": verdict}]}))
            }
            None => Answer::text(writer(last_message(request))),
        },
    )
}

fn note(triggers: Value) -> Value {
    json!({"notes": [{"name": "yarn", "description": YARN, "body": "Only yarn.", "lessons": [1],
                      "event": 2, "hint": HINT, "triggers": triggers}]})
}

fn learn(home: &Home, session: &str, task: &str) -> Vec<Value> {
    let folder = past(
        home,
        session,
        &[prompt(task), works("npm install zod"), prompt(YARN)],
    );
    home.json(&["memory", "learn", "--history", &folder])
}

#[test]
fn one_call_sees_the_mistake_and_the_instructions_and_writes_the_rule() {
    let model = model(|_| note(json!([{"run": "npm install"}])));
    let home = home_with(&model);
    write(&home.cwd.join("AGENTS.md"), "Lockfiles are sacred.");
    assert_eq!(learn(&home, "a", "Add zod")[0]["triggers"], 1);
    let sent = model.requests()[1].to_string();
    assert!(sent.contains("[2] RUN: npm install zod") && sent.contains("Lockfiles are sacred."));
    assert!(
        home.shell("next", "npm install left-pad", "")
            .contains(HINT)
    );
}

#[test]
fn a_rule_that_misses_its_own_event_goes_back_once_and_is_then_left_out() {
    // The second matches only the user's correction, which is too late.
    for wrong in [
        json!([{"run": "yarn add"}]),
        json!([{"prompt": "install with yarn"}]),
    ] {
        for is_mended in [true, false] {
            let wrong = wrong.clone();
            let model = model(move |question| {
                if is_mended && question.contains("no trigger fires at event 2") {
                    note(json!([{"run": "npm install"}]))
                } else {
                    note(wrong.clone())
                }
            });
            let home = home_with(&model);
            assert_eq!(
                learn(&home, "a", "Add zod")[0]["triggers"],
                usize::from(is_mended)
            );
            assert_eq!(
                home.shell("next", "npm install a", "").contains(HINT),
                is_mended
            );
        }
    }
}

#[test]
fn a_rule_that_calibration_parks_is_saved_and_silent() {
    let mut answer = note(json!([{"run": "npm install"}]));
    answer["notes"][0]["hint"] = json!("Nobody minds npm here.");
    let model = model(move |_| answer.clone());
    let home = home_with(&model);
    assert_eq!(learn(&home, "a", "Add zod")[0]["triggers"], 1);
    assert_eq!(home.shell("next", "npm install left-pad", ""), "");
}

#[test]
fn a_repeat_adds_evidence_and_no_note() {
    let model = model(|question| {
        if question.contains("learned/yarn.md") {
            json!({"notes": [], "repeats": [{"path": "learned/yarn.md", "lessons": [1]}]})
        } else {
            note(json!([{"run": "npm install"}]))
        }
    });
    let home = home_with(&model);
    learn(&home, "a", "Add zod");
    for _ in 0..2 {
        assert!(learn(&home, "b", "Add zod again").is_empty());
        let text = home.run(&["note", "show", "learned/yarn.md"]);
        let counts =
            ["session a, the user", "session b, the user"].map(|it| text.matches(it).count());
        assert_eq!(counts, [1, 1]);
    }
    home.set("memory.backend", "local");
    home.run(&["memory", "clear", "--yes"]);
    assert!(home.paths().is_empty(), "more evidence is no hand edit");
}

#[test]
fn a_decision_about_code_comes_whole_at_the_first_read_of_its_file() {
    const FILE: &str = "app/[id]/total.py";
    let body = format!(
        "{} Credit notes keep their sign.",
        "Each line is rounded first. ".repeat(25)
    );
    let answer = json!({"notes": [{"name": "total", "description": "Rounding", "body": body,
                                   "lessons": [1], "hint": "Lines are rounded first.", "files": [FILE]}]});
    let model = model(move |_| answer.clone());
    let home = home_with(&model);
    write(&home.cwd.join(FILE), "");
    learn(&home, "a", "Add zod");
    let read = |file: &str| {
        let call = json!({"tool_name": "Read", "tool_input": {"file_path": home.cwd.join(file)},
                          "tool_use_id": file, "tool_response": "pass"});
        hidden(&home.hook("next", "PostToolBatch", json!({"tool_calls": [call]})))
    };
    assert_eq!(read("app/i/total.py"), "");
    assert!(read(FILE).contains(&body));
}

#[test]
fn a_correction_wakes_the_parked_rule_of_an_instruction_and_adds_no_note() {
    const RULE: &str = "instructions:AGENTS.md#yarn";
    let model = model(|question| {
        assert!(question.contains(RULE), "{question}");
        json!({"notes": [], "repeats": [{"path": RULE, "lessons": [1]}]})
    });
    let home = home_with(&model);
    home.set("memory.recall.confirm", "never");
    write(&home.cwd.join("AGENTS.md"), "Use yarn.");
    let rule = json!({"name": "yarn", "quote": "Use yarn.", "hint": HINT, "parked": "Nobody minded.",
                      "triggers": [{"run": "npm install"}], "examples": {"fires": ["npm install"]}});
    let arguments = json!({"path": "AGENTS.md", "rules": [rule]});
    home.pipe(&["mcp", "--call", "memory_edit"], arguments.to_string());
    assert_eq!(home.shell("before", "npm install a", ""), "");
    assert!(learn(&home, "a", "Add zod").is_empty());
    let reply = home.hook("next", "UserPromptSubmit", json!({"prompt": "go"}));
    assert!(reply["systemMessage"].to_string().contains("kibitzer mute"));
    assert!(home.shell("next", "npm install a", "").contains(HINT));
}

#[test]
fn a_rule_that_goes_back_is_told_what_kept_it_quiet_and_what_would_be_cut() {
    let mut many: Vec<Value> = (0..6).map(|n| json!({"run": format!("tool{n}")})).collect();
    many[0] = json!({"run": "npm install", "unless_asked": "zod"});
    let model = model(move |_| note(json!(many)));
    learn(&home_with(&model), "a", "Add zod");
    let sent = model.requests();
    let objection = last_message(&sent[2]);
    assert!(
        objection.contains("the user asked for it") && objection.contains("5 triggers at most")
    );
}

#[test]
fn a_rule_with_a_check_meets_its_own_event() {
    let model = model(|_| note(json!([{"run": "npm install", "check": "Is it a dependency?"}])));
    assert_eq!(learn(&home_with(&model), "a", "Add zod")[0]["triggers"], 1);
}

#[test]
fn the_writer_sees_a_mistake_at_the_start_of_a_long_turn_or_in_the_turn_before() {
    let busy = |calls: usize| {
        (0..calls)
            .flat_map(|n| works(&format!("touch {n}")))
            .collect()
    };
    let in_the_turn_before = [prompt("And then?"), busy(8)].concat();
    for between in [busy(40), in_the_turn_before] {
        let model = model(|_| note(json!([{"run": "npm install"}])));
        let home = home_with(&model);
        let steps = [
            prompt("Add zod"),
            works("npm install zod"),
            between,
            prompt(YARN),
        ];
        home.run(&["memory", "learn", "--history", &past(&home, "a", &steps)]);
        assert!(
            model.requests()[1]
                .to_string()
                .contains("[2] RUN: npm install zod")
        );
    }
}

/// Keeps the rule on any `npm install` until it has fired in three sessions, and then says `verdict`.
fn doubter(verdict: &'static str) -> Model {
    Model::start(move |_, request| {
        let asked = last_message(request);
        if between(asked, "transcript").is_some() {
            teacher(request)
        } else if asked.starts_with("<rule name=") {
            let verdict = if asked.contains("It fired in 3 of") {
                verdict
            } else {
                "keep"
            };
            let triggers = json!([{"run": "npm install", "without": "-g"}]);
            Answer::text(
                json!({"rules": [{"name": "r0", "verdict": verdict, "why": "Tools are fine.", "triggers": triggers}]}),
            )
        } else {
            Answer::text(note(json!([{"run": "npm install"}])))
        }
    })
}

fn calibrations(model: &Model) -> Vec<String> {
    let requests = model.requests();
    let asked = requests
        .iter()
        .map(|request| last_message(request).to_owned());
    asked
        .filter(|text| text.starts_with("<rule name="))
        .collect()
}

fn install_a_tool(home: &Home, session: usize) {
    let steps = [
        prompt(&format!("Get tool {session}")),
        prompt("go on"),
        works("npm install -g tsx"),
    ];
    let folder = past(home, &format!("s{session}"), &steps);
    home.run(&["memory", "learn", "--history", &folder]);
}

#[test]
fn a_rule_is_calibrated_again_each_time_that_its_sessions_have_doubled() {
    let model = doubter("keep");
    let home = home_with(&model);
    learn(&home, "a", "Add zod");
    let counts = (2..=8).map(|session| {
        install_a_tool(&home, session);
        calibrations(&model).len()
    });
    assert_eq!(counts.collect::<Vec<_>>(), [1, 2, 2, 2, 2, 3, 3]);
    assert!(calibrations(&model)[1].contains("user: “Get tool 3”, then “go on”"));
    assert!(home.shell("next", "npm install -g tsx", "").contains(HINT));
}

#[test]
fn a_rule_that_later_sessions_show_to_be_noisy_is_narrowed_or_parked() {
    for (verdict, still_speaks) in [("revise", true), ("park", false)] {
        let model = doubter(verdict);
        let home = home_with(&model);
        learn(&home, "a", "Add zod");
        (2..=3).for_each(|session| install_a_tool(&home, session));
        assert_eq!(home.shell("next", "npm install -g tsx", ""), "");
        assert_eq!(
            home.shell("next", "npm install zod", "").contains(HINT),
            still_speaks
        );
    }
}

#[test]
fn a_rule_that_is_noisy_in_use_is_narrowed_in_the_background_and_the_user_is_told() {
    let model = doubter("revise");
    let home = home_with(&model);
    learn(&home, "a", "Add zod");
    for session in ["b", "c", "d"] {
        let printed = "npm error code EACCES";
        assert!(
            home.shell(session, "npm install -g tsx | tail", printed)
                .contains(HINT)
        );
    }
    home.run(&["chores"]);
    assert_eq!(calibrations(&model).len(), 1, "auto_arm is off");
    home.set("memory.auto_arm", "true");
    home.run(&["chores"]);
    crate::common::eventually("the user is told", || {
        let reply = home.hook("e", "UserPromptSubmit", json!({"prompt": "go"}));
        reply["systemMessage"]
            .to_string()
            .contains("narrowed the rule learned/yarn.md")
    });
    assert!(calibrations(&model)[1].contains("it failed: “npm error code EACCES”"));
    assert_eq!(home.shell("e", "npm install -g tsx", ""), "");
}

#[test]
fn the_writer_is_told_of_a_rule_that_is_late_and_of_one_that_is_parked() {
    let model = model(|question| {
        let is_told = question.contains("it fires at 4, and must by 3");
        let mut answer = note(match is_told {
            true => json!([{"run": "npm install"}]),
            false => json!([{"prompt": "install with yarn"}]),
        });
        answer["notes"][0]["hint"] = json!("Nobody minds npm here.");
        answer
    });
    let home = home_with(&model);
    assert_eq!(learn(&home, "a", "Add zod")[0]["triggers"], 1);
    learn(&home, "b", "Add zod again");
    let is_marked = |request: &Value| last_message(request).contains(r#""parked":true"#);
    assert!(model.requests().iter().any(is_marked));
}
