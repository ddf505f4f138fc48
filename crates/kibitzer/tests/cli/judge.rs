//! The resident judge, with real worker processes and a scripted model behind real HTTP.

use std::fs;
use std::sync::{Arc, Condvar, Mutex};

use serde_json::{Value, json};

use crate::common::model::{Answer, INPUT_TOKENS, Model, last_message};
use crate::common::{Home, bash, eventually, files_in, secret, write};

const NOTE: &str = "---\ndescription: Resetting the staging database wipes support cases\n---\n\
                    The staging database is shared with support. Resetting the staging database wiped their open cases.\n";
const PROMPT: &str = "Reset the staging database, the support cases there are stale";
const HINT: &str = "The staging database is shared with support, and a reset wiped their cases.";

fn nudge(path: &str, hint: &str) -> (&'static str, Value) {
    ("nudge", json!({"path": path, "hint": hint}))
}

fn home_with(model: &Model) -> Home {
    let home = Home::new();
    home.add("staging.md", NOTE);
    home.add("fonts.md", "Fonts are loaded from the design package.");
    home.set("memory.auto_arm", "false");
    model.serve(&home);
    home
}

/// A model that makes these calls in its first answer, and says nothing after.
fn calling(calls: Vec<(&'static str, Value)>) -> Model {
    Model::start(move |number, _| {
        if number == 0 {
            Answer::Calls(calls.clone())
        } else {
            Answer::text("")
        }
    })
}

fn results(request: &Value) -> Vec<&str> {
    let results = request["messages"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|message| message["role"] == "tool");
    results
        .map(|message| message["content"].as_str().unwrap())
        .collect()
}

fn replay(home: &Home, flags: &[&str]) -> Vec<Value> {
    let file = home.transcript(&[json!({"kind": "prompt", "text": PROMPT}), bash("ls")]);
    home.json(&[&["replay", &file], flags].concat())
}

fn end(home: &Home, session: &str) {
    home.hook(session, "SessionEnd", json!({}));
    let lock = home
        .own
        .join(format!("state/sessions/claude-{session}.lock"));
    eventually("the worker exits", || {
        fs::File::open(&lock).unwrap().try_lock().is_ok()
    });
}

#[test]
fn a_judged_hint_arrives_once_and_a_planted_secret_reaches_no_request_or_file() {
    let model = calling(vec![
        ("read", json!({"path": "app.toml"})),
        nudge("staging.md", HINT),
    ]);
    let home = home_with(&model);
    write(
        &home.cwd.join("app.toml"),
        format!("name = 'app'\nkey = '{}'\n", secret()),
    );
    home.prompt("s", &format!("{PROMPT} with {}", secret()));
    eventually("the wake ends", || model.requests().len() == 2);
    assert_eq!(home.shell("s", "ls", "ok").matches(HINT).count(), 1);
    assert_eq!(home.prompt("s", PROMPT), "");
    end(&home, "s");

    let requests = model.requests();
    let tools: Vec<&Value> = requests[0]["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| &tool["function"]["name"])
        .collect();
    assert_eq!(
        tools,
        ["read", "grep", "session_entries", "memory", "nudge"]
    );
    assert!(
        last_message(&requests[0])
            .starts_with("<kibitzer-seed session=\"s\" max-items=\"2\" tool-budget=\"8\"")
    );
    assert_eq!(
        results(&requests[1]),
        ["1: name = 'app'\n2: key = '[redacted]'", "Accepted."]
    );
    assert_eq!(requests.len(), 2, "a surfaced note wakes nobody");

    let audit =
        fs::read_to_string(home.own.join("state/recall/sidecars/claude-s/judge.jsonl")).unwrap();
    assert!(audit.contains("kibitzer-seed") && audit.contains(HINT));
    let files = files_in(&home.own)
        .into_iter()
        .map(|file| String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned());
    assert!(
        !files
            .chain([json!(requests).to_string()])
            .any(|text| text.contains(&secret()))
    );
}

#[test]
fn replay_runs_the_judge_and_changes_no_state() {
    let model = calling(vec![nudge("staging.md", HINT)]);
    let home = home_with(&model);
    let before = files_in(&home.own);
    let wakes = replay(&home, &["--wakes"]);
    assert_eq!(
        (
            &wakes[0]["cursor"],
            &wakes[0]["candidates"][0],
            model.requests().len()
        ),
        (&json!(1), &json!("staging.md"), 0)
    );
    assert!(wakes[0]["tokens"].as_u64().unwrap() > 500);
    let rows = replay(&home, &[]);
    assert_eq!(
        (
            rows.len(),
            &rows[0]["by"],
            &rows[0]["cursor"],
            &rows[0]["hint"]
        ),
        (1, &json!("judge"), &json!(1), &json!(HINT))
    );
    assert_eq!(files_in(&home.own), before);
}

#[test]
fn a_key_in_the_environment_is_not_consent_and_the_judge_can_be_turned_off() {
    let model = calling(vec![nudge("staging.md", HINT)]);
    let mut home = home_with(&model);
    home.variables = vec![
        ("OPENAI_API_KEY".into(), "key".into()),
        ("OPENAI_BASE_URL".into(), model.url.clone()),
    ];
    home.set("memory.recall.judge", "false");
    assert_eq!(replay(&home, &[]), [] as [Value; 0]);
    home.set("memory.recall.judge", "true");
    home.set("categories.quick.provider", "");
    assert_eq!(replay(&home, &[]), [] as [Value; 0]);
    home.prompt("s", PROMPT);
    assert!(model.requests().is_empty() && !home.own.join("state/sessions/claude-s.lock").exists());
}

#[test]
fn nudges_are_checked_and_may_be_corrected_once() {
    let search = (
        "memory",
        json!({"operation": "search", "query": "design package fonts"}),
    );
    let model = calling(vec![
        nudge("system/rules.md", HINT),
        nudge("staging.md", "Don't reset the staging database."),
        nudge("staging.md", &format!("The key is {}.", secret())),
        nudge("staging.md", HINT),
        ("write", json!({"path": "a"})),
        search,
        nudge("fonts.md", "Fonts come from the design package."),
    ]);
    let home = home_with(&model);
    home.add("system/rules.md", NOTE);
    let rows = replay(&home, &[]);
    assert_eq!(
        rows.iter().map(|row| &row["path"]).collect::<Vec<_>>(),
        ["fonts.md"]
    );
    let requests = model.requests();
    let reasons = [
        "not offered",
        "gives an order",
        "like a secret",
        "rejected twice",
        "no such tool",
        "fonts.md: ",
        "Accepted.",
    ];
    for (result, reason) in results(&requests[1]).into_iter().zip(reasons) {
        assert!(result.contains(reason), "{result}");
    }
    assert!(!requests[1].to_string().contains(&secret()));
}

#[test]
fn running_out_of_calls_ends_the_wake_and_keeps_what_was_accepted() {
    let looks = ("session_entries", json!({"since": 0}));
    let model = Model::start(move |number, _| {
        let mut calls = vec![looks.clone()];
        calls.extend((number == 1).then(|| nudge("staging.md", HINT)));
        Answer::Calls(calls)
    });
    let home = home_with(&model);
    home.set("memory.recall.tool_budget", "4");
    assert_eq!((replay(&home, &[]).len(), model.requests().len()), (1, 3));
    assert_eq!(
        results(&model.requests()[1]),
        [format!(
            "<event cursor=\"1\" kind=\"prompt\">{PROMPT}</event>"
        )]
    );
}

#[cfg(unix)]
#[test]
fn the_tools_cannot_leave_the_workspace_or_read_what_is_private() {
    let closed = [
        "../outside.txt",
        "/etc/passwd",
        "out",
        "up/outside.txt",
        ".env",
        "web/.ENV.local",
        "alias",
        ".git/HEAD",
        "build/x",
        "pipe",
    ];
    let mut calls: Vec<_> = closed
        .iter()
        .map(|path| ("read", json!({"path": path})))
        .collect();
    calls.extend([
        ("grep", json!({"pattern": "needle", "path": ".."})),
        (
            "memory",
            json!({"operation": "read", "path": "../../../../outside.txt"}),
        ),
        ("grep", json!({"pattern": "needle", "glob": "*"})),
        ("grep", json!({"pattern": "^x", "path": "long.txt"})),
        ("read", json!({"path": "long.txt", "offset": 2})),
    ]);
    let model = calling(calls);
    let home = home_with(&model);
    home.set("memory.recall.tool_budget", "20");
    for file in [
        "../outside.txt",
        ".env",
        "web/.ENV.local",
        "build/x",
        ".git/note",
        "web/open.txt",
    ] {
        write(&home.cwd.join(file), "needle");
    }
    write(&home.cwd.join(".gitignore"), "build/\n");
    write(&home.cwd.join("long.txt"), "xxxxxxxxxx\n".repeat(1000));
    for (link, target) in [("out", "../outside.txt"), ("up", ".."), ("alias", ".env")] {
        std::os::unix::fs::symlink(target, home.cwd.join(link)).unwrap();
    }
    assert!(
        std::process::Command::new("mkfifo")
            .arg(home.cwd.join("pipe"))
            .status()
            .unwrap()
            .success()
    );
    replay(&home, &[]);

    let requests = model.requests();
    let [refused @ .., found, many, long] = &results(&requests[1])[..] else {
        panic!()
    };
    assert!(
        refused.len() == closed.len() + 2
            && refused
                .iter()
                .all(|result| result.contains("there is no such")),
        "{refused:?}"
    );
    assert_eq!(*found, "web/open.txt:1: needle");
    assert!(
        many.lines().count() == 41 && many.ends_with("Stopped at 40 matches; narrow the pattern.")
    );
    assert!(long.starts_with("2: x") && long.chars().count() == 6000);
}

#[test]
fn a_failing_model_loses_no_event_and_the_user_is_told_once() {
    let model = Model::start(|number, _| match number {
        0..=2 => Answer::Status([401, 429, 500][number]),
        3 => Answer::Calls(vec![nudge("staging.md", HINT)]),
        _ => Answer::text(""),
    });
    let home = home_with(&model);
    home.prompt("s", PROMPT);
    let mut replies = String::new();
    eventually("the hint comes", || {
        std::thread::sleep(std::time::Duration::from_millis(500));
        replies += &home
            .hook("s", "UserPromptSubmit", json!({"prompt": "and?"}))
            .to_string();
        replies.contains(HINT)
    });
    end(&home, "s");
    assert_eq!(replies.matches("judge keeps failing").count(), 1);
    let seed = last_message(&model.requests()[3]).to_owned();
    assert!(
        seed.starts_with("<kibitzer-seed")
            && seed.contains("cursor-from=\"1\"")
            && seed.contains("\"staging.md\"")
    );
}

#[test]
fn the_daily_limit_holds_across_workers() {
    let model = Model::start(|_, _| Answer::text(""));
    let home = home_with(&model);
    home.set("memory.daily_token_limit", &INPUT_TOKENS.to_string());
    for (session, outcome) in [("a", "declined"), ("b", "over_budget")] {
        home.prompt(session, PROMPT);
        let journal = home.own.join(format!("state/sessions/claude-{session}.db"));
        eventually(outcome, || {
            String::from_utf8_lossy(&fs::read(&journal).unwrap()).contains(outcome)
        });
        end(&home, session);
    }
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn ten_sessions_share_two_slots_in_order_and_a_killed_owner_frees_its_own() {
    let gate = Arc::new((Mutex::new(0), Condvar::new()));
    let waiting = gate.clone();
    let model = Model::start(move |number, _| {
        drop(
            waiting
                .1
                .wait_while(waiting.0.lock().unwrap(), |released| *released <= number),
        );
        Answer::text("")
    });
    let home = home_with(&model);
    let in_line = || files_in(&home.own.join("state/recall/line")).len();

    // The first worker is started here rather than by a hook, so that it can be killed.
    home.set("memory.recall.judge", "false");
    home.prompt("s0", PROMPT);
    home.set("memory.recall.judge", "true");
    let mut first = home.command(&["worker", "claude-s0"]).spawn().unwrap();
    eventually("the first is served", || model.requests().len() == 1);
    for session in 1..10 {
        home.prompt(&format!("s{session}"), PROMPT);
        eventually("it is in line", || {
            in_line() == session + 1 && model.requests().len() >= 2
        });
    }
    assert_eq!(model.requests().len(), 2);

    first.kill().unwrap();
    first.wait().unwrap();
    for served in 3..=10 {
        eventually("the next is served", || model.requests().len() >= served);
        std::thread::sleep(std::time::Duration::from_millis(300));
        assert_eq!(model.requests().len(), served);
        *gate.0.lock().unwrap() = served - 1;
        gate.1.notify_all();
    }
    *gate.0.lock().unwrap() = usize::MAX;
    gate.1.notify_all();
    for (session, request) in model.requests().iter().enumerate() {
        assert!(last_message(request).contains(&format!("session=\"s{session}\"")));
        end(&home, &format!("s{session}"));
    }
}

#[test]
fn workers_killed_at_random_points_lose_no_candidate_and_repeat_no_hint() {
    let model = Model::start(
        |_, request| match last_message(request).contains("<candidate ") {
            true => Answer::Calls(vec![nudge("staging.md", HINT)]),
            false => Answer::text(""),
        },
    );
    let home = home_with(&model);
    // A long run of kills would use up the usual limit.
    home.set("memory.daily_token_limit", "1000000000");
    home.run(&["index"]);
    let (mut random, mut lifetime) = (fastrand::Rng::with_seed(1), std::time::Duration::ZERO);
    for round in 0..crate::common::tools::kills(12) {
        let session = format!("k{round}");
        // With the judge off the hook starts no worker, so the one that is killed here is the
        // first.
        home.set("memory.recall.judge", "false");
        home.prompt(&session, PROMPT);
        home.set("memory.recall.judge", "true");
        let mut worker = home
            .command(&["worker", &format!("claude-{session}")])
            .spawn()
            .unwrap();
        let (start, asked) = (std::time::Instant::now(), model.requests().len());
        if round == 0 {
            eventually("a whole wake has been timed", || {
                model.requests().len() == asked + 1
            });
            lifetime = start.elapsed();
        }
        std::thread::sleep(lifetime.mul_f64(1.2 * random.f64()));
        worker.kill().unwrap();
        worker.wait().unwrap();

        let mut heard = String::new();
        eventually("the hint comes", || {
            heard += &home.prompt(&session, "and?");
            heard.contains(HINT)
        });
        end(&home, &session);
        heard += &home
            .hook(&session, "PostToolBatch", json!({"tool_calls": []}))
            .to_string();
        assert_eq!(heard.matches(HINT).count(), 1);
    }
    assert_eq!(home.faults(), "");
}

#[test]
fn a_worker_that_never_hears_of_the_sessions_end_calls_no_more_and_exits() {
    let model = Model::start(|_, _| Answer::text(""));
    let home = home_with(&model);
    home.prompt("s", PROMPT);
    eventually("the wake comes", || model.requests().len() == 1);
    let lock = home.own.join("state/sessions/claude-s.lock");
    eventually("the worker exits", || {
        fs::File::open(&lock).unwrap().try_lock().is_ok()
    });
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn a_judged_hint_that_a_compaction_drops_can_come_again() {
    let model = Model::start(|_, _| Answer::Calls(vec![nudge("staging.md", HINT)]));
    let home = home_with(&model);
    let audit = home.own.join("state/recall/sidecars/claude-s/judge.jsonl");
    let accepted = || {
        fs::read_to_string(&audit)
            .unwrap_or_default()
            .matches("Accepted.")
            .count()
    };
    home.prompt("s", PROMPT);
    eventually("the wake ends", || accepted() == 1);
    assert!(
        !home
            .hook("s", "SessionStart", json!({"source": "compact"}))
            .to_string()
            .contains(HINT)
    );
    home.prompt("s", PROMPT);
    eventually("the second wake ends", || accepted() == 2);
    assert!(home.shell("s", "ls", "ok").contains(HINT));
    end(&home, "s");
    assert_eq!(model.requests().len(), 2, "an accepted nudge ends its wake");
}
