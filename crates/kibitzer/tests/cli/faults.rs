//! Kibitzer is never the reason that an agent breaks: bad input, damaged files, kills and crowds.

use std::io::Write;
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::json;

use crate::common::{Home, eventually, files_in, note_on, secret, write};

const HOSTS: [&str; 8] = [
    "pi", "omp", "claude", "codex", "opencode", "gemini", "copilot", "qwen",
];

fn armed() -> Home {
    let home = Home::new();
    home.add("a.md", &note_on("alpha"));
    home
}

fn speaks(home: &Home, session: &str) -> bool {
    home.shell(session, "alpha", "ok")
        .contains("The alpha step")
}

fn files_named(home: &Home, end: &str) -> Vec<std::path::PathBuf> {
    files_in(&home.own)
        .into_iter()
        .filter(|file| file.to_str().unwrap().ends_with(end))
        .collect()
}

#[test]
fn a_hook_exits_0_and_prints_nothing_whatever_it_is_given() {
    let home = armed();
    let inputs: [Vec<u8>; 6] = [
        vec![],
        b"\xff\xfe\0".into(),
        b"[1]".into(),
        b"{\"session_id\": 5".into(),
        "[".repeat(100_000).into(),
        vec![b' '; 65 << 20],
    ];
    let mut runs: Vec<(Vec<&str>, &[u8])> = inputs
        .iter()
        .zip(HOSTS)
        .map(|(input, host)| (vec!["hook", host], &input[..]))
        .collect();
    runs.extend(
        [
            vec!["hook"],
            vec!["hook", "emacs"],
            vec!["hook", "--what"],
            vec!["hook", "claude", "--new-flag"],
        ]
        .map(|args| (args, &b"{}"[..])),
    );
    for (args, input) in runs {
        let output = home.output(&args, input);
        assert_eq!(
            (output.status.code(), &output.stdout[..], &output.stderr[..]),
            (Some(0), &b""[..], &b""[..]),
            "{args:?}"
        );
    }
    assert!(
        home.faults().contains("`emacs` is not a host")
            && home.faults().contains("larger than the limit")
    );
    assert!(
        home.hook("s", "EventOfTheFuture", json!({"extra": [1]}))
            .is_null()
    );
}

#[test]
fn a_hook_gives_up_on_a_host_that_never_closes_stdin() {
    let home = Home::new();
    let mut hook = home.command(&["hook", "claude"]).spawn().unwrap();
    let _open = hook.stdin.take();
    assert!(hook.wait().unwrap().success());
    assert!(home.faults().contains("gave up"));
}

#[test]
fn a_damaged_or_deleted_database_is_replaced() {
    let home = armed();
    // Background chores would repair the catalog too, and race with the next damage.
    let chores =
        fs::File::create(files_named(&home, "catalog.lock")[0].with_file_name("chores.lock"))
            .unwrap();
    chores.lock().unwrap();
    assert!(speaks(&home, "s"));
    type Damage = fn(&[u8]) -> Vec<u8>;
    let damages: [Damage; 3] = [
        |_| b"not a database, and long enough to have a header".repeat(9),
        |whole| whole[..5000].into(),
        |whole| [&whole[..4096], &vec![7; whole.len() - 4096]].concat(),
    ];
    for damage in damages {
        for file in files_named(&home, ".db") {
            fs::write(&file, damage(&fs::read(&file).unwrap())).unwrap();
        }
        assert!(speaks(&home, "s"), "{}", home.faults());
    }
    assert!(home.faults().contains("was started afresh"));
    fs::remove_dir_all(home.own.join("cache")).unwrap();
    assert!(speaks(&home, "t") && !speaks(&home, "s"));
}

#[test]
fn without_a_place_for_the_ledger_nothing_is_said_until_there_is_one() {
    let home = armed();
    write(
        &home.own.join("state/sessions"),
        "a file in the folder's place",
    );
    assert!(!speaks(&home, "s"));
    assert!(home.faults().contains("sessions"));
    fs::remove_file(home.own.join("state/sessions")).unwrap();
    assert!(speaks(&home, "s"));
}

#[test]
fn a_session_of_a_newer_format_is_left_alone() {
    let home = armed();
    home.prompt("s", "hello");
    let file = home.own.join("state/sessions/claude-s.db");
    let mut bytes = fs::read(&file).unwrap();
    // The last byte of SQLite's user version.
    bytes[63] = 99;
    fs::write(&file, &bytes).unwrap();
    assert!(!speaks(&home, "s") && home.faults().contains("from a newer Kibitzer"));
    assert_eq!(fs::read(&file).unwrap(), bytes);
}

#[test]
fn a_planted_secret_is_in_no_file_and_state_is_private() {
    let home = armed();
    home.prompt(
        "s",
        &format!("use {} and <private>my salary</private>", secret()),
    );
    home.shell(
        "s",
        &format!("alpha --key {}", secret()),
        &format!("{}{}", "x ".repeat(32_760), secret()),
    );
    home.output(&["hook", &secret()], secret());
    for file in files_in(&home.own) {
        let text = String::from_utf8_lossy(&fs::read(&file).unwrap_or_default()).into_owned();
        assert!(
            !text.contains(&secret()[..12]) && !text.contains("my salary"),
            "{}",
            file.display()
        );
    }
    #[cfg(unix)]
    for folder in ["data", "state", "cache"] {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(
            fs::metadata(home.own.join(folder))
                .unwrap()
                .permissions()
                .mode()
                & 0o77,
            0
        );
    }
}

#[test]
fn a_subagent_has_its_own_ledger_and_never_takes_its_parents_hint() {
    let home = armed();
    let call = json!({"tool_name": "Bash", "tool_input": {"command": "alpha"}, "tool_use_id": "1", "tool_response": "ok"});
    let from = |agent: Option<&str>, event: &str, mut fields: serde_json::Value| {
        fields["agent_id"] = json!(agent);
        crate::common::hidden(&home.hook("s", event, fields))
    };
    let before = from(None, "PreToolUse", call.clone());
    assert_eq!(
        from(
            Some("x"),
            "PostToolBatch",
            json!({"tool_calls": [{"tool_name": "Glob", "tool_use_id": "0", "tool_response": ""}]})
        ),
        ""
    );
    let own = from(Some("x"), "PreToolUse", call.clone())
        + &from(Some("x"), "PostToolBatch", json!({"tool_calls": [call]}));
    let parents = before + &from(None, "PostToolBatch", json!({"tool_calls": [call]}));
    assert_eq!(
        [
            own.matches("The alpha step").count(),
            parents.matches("The alpha step").count()
        ],
        [1, 1]
    );
}

#[test]
fn hooks_that_race_for_one_note_say_it_once() {
    let home = armed();
    let heard = thread::scope(|scope| {
        let racers: Vec<_> = (0..12)
            .map(|_| scope.spawn(|| speaks(&home, "s")))
            .collect();
        racers
            .into_iter()
            .map(|racer| racer.join().unwrap())
            .filter(|&spoke| spoke)
            .count()
    });
    assert_eq!(heard, 1);
}

#[test]
fn hooks_killed_at_random_points_never_repeat_a_hint_or_damage_a_session() {
    let kills = crate::common::tools::kills(60);
    let home = Home::new();
    let store = home.store();
    for number in 0..kills {
        write(
            &store.join(format!("{number}.md")),
            note_on(&format!("w{number}x")).replace("command", "prompt"),
        );
    }
    home.run(&["index"]);
    let start = Instant::now();
    home.prompt("s", "hello");
    let (lifetime, mut random) = (
        start.elapsed().min(Duration::from_millis(200)),
        fastrand::Rng::with_seed(1),
    );
    let mut lost = 0;
    for number in 0..kills {
        let prompt = format!("w{number}x");
        let mut hook = home.command(&["hook", "claude"]).spawn().unwrap();
        hook.stdin
            .take()
            .unwrap()
            .write_all(
                home.payload("s", "UserPromptSubmit", json!({"prompt": prompt}))
                    .as_bytes(),
            )
            .unwrap();
        thread::sleep(lifetime.mul_f64(1.2 * random.f64()));
        hook.kill().unwrap();
        let killed = crate::common::hidden(
            &serde_json::from_slice(&hook.wait_with_output().unwrap().stdout).unwrap_or_default(),
        );
        let heard = (killed + &home.prompt("s", &prompt))
            .matches(&format!("The {prompt} step"))
            .count();
        assert!(heard <= 1, "{prompt} came twice");
        lost += 1 - heard;
    }
    assert!(
        lost < kills / 2,
        "only a kill between the commit and the reply loses a hint"
    );
    assert_eq!(home.faults(), "");
}

#[test]
fn old_sessions_lose_their_events_but_keep_their_ledger_and_old_audit_trails_go() {
    let home = armed();
    home.prompt("s", "a prompt to forget");
    assert!(speaks(&home, "s"));
    let (journal, trail) = (
        home.own.join("state/sessions/claude-s.db"),
        home.own.join("state/recall/sidecars/claude-s/judge.jsonl"),
    );
    write(&trail, "{}");
    for (file, days) in [(&journal, 31), (&trail, 8)] {
        let then = std::time::SystemTime::now() - Duration::from_secs(days * 86_400);
        fs::File::options()
            .write(true)
            .open(file)
            .unwrap()
            .set_modified(then)
            .unwrap();
    }
    eventually("the chores have run", || {
        home.run(&["chores"]);
        !trail.exists()
    });
    assert!(!String::from_utf8_lossy(&fs::read(&journal).unwrap()).contains("a prompt to forget"));
    assert!(!speaks(&home, "s"));
}

#[test]
fn a_closed_pipe_is_quiet() {
    let home = armed();
    let mut list = home.command(&["config", "list"]).spawn().unwrap();
    drop(list.stdout.take());
    let output = list.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[test]
fn claude_codes_hooks_for_single_results_work_beside_the_batch_hook() {
    let home = Home::new();
    home.add("a.md", &note_on("alpha").replace("command", "output"));
    for (event, field, value) in [
        ("PostToolUse", "tool_response", json!({"stdout": "alpha"})),
        ("PostToolUseFailure", "error", json!("alpha")),
    ] {
        let call = json!({"tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_use_id": "1", field: value});
        assert!(
            crate::common::hidden(&home.hook(event, event, call.clone()))
                .contains("The alpha step")
        );
        assert!(
            home.hook(event, "PostToolBatch", json!({"tool_calls": [call]}))
                .is_null()
        );
    }
}

#[test]
fn an_agent_whose_login_is_borrowed_makes_no_event() {
    let mut home = armed();
    home.variables.push(("KIBITZER_INNER".into(), "1".into()));
    assert!(!speaks(&home, "s") && !home.own.join("state/sessions").exists());
}

#[test]
fn a_hung_worker_holds_up_no_hook() {
    use crate::common::model::{Answer, Model};

    let home = armed();
    home.add("lens.md", "Repainting the lighthouse cracked its lens.");
    home.set("memory.auto_arm", "false");
    let gate = std::sync::Arc::new(std::sync::Mutex::new(()));
    let (servers_gate, closed) = (gate.clone(), gate.lock().unwrap());
    let model = Model::start(move |_, _| {
        drop(servers_gate.lock());
        Answer::text("")
    });
    model.serve(&home);
    home.prompt("s", "Repaint the lighthouse, and polish its lens");
    eventually("the worker waits for the model", || {
        !model.requests().is_empty()
    });
    assert!(speaks(&home, "s"));
    assert_eq!(home.faults(), "");
    home.hook("s", "SessionEnd", json!({}));
    drop(closed);
}
