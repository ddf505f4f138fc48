use std::io::Write;
use std::time::Duration;

use serde_json::json;

use super::server::content;
use super::{connected, dialogue};
use crate::common::{eventually, files_in, secret};

#[test]
fn every_third_turn_and_the_end_are_retained_as_one_growing_document() {
    let (home, server) = connected();
    for text in ["one", "two", "three"] {
        home.turn("s", text);
    }
    eventually("the third turn", || server.holds("three"));
    home.hook("s", "SessionStart", json!({"source": "compact"}));
    home.shell("s", "cat file", "tool output");
    home.turn("s", "four");
    home.end("s");
    eventually("the end", || server.holds("four"));
    let stored: Vec<String> = server.state().stored.iter().map(content).collect();
    assert_eq!(
        stored,
        [
            dialogue(&["one", "two", "three"]),
            dialogue(&["one", "two", "three", "four"])
        ]
    );
    assert_eq!(server.texts().len(), 1);
    assert_eq!(home.faults(), "");
}

#[test]
fn last_turn_sends_the_new_turns_and_two_before() {
    let (mut home, server) = connected();
    home.set("hindsight.retain_mode", "last-turn");
    home.variables
        .push(("HINDSIGHT_RETAIN_EVERY_N_TURNS".into(), "1".into()));
    for text in ["a1", "b2", "c3", "d4"] {
        home.turn("s", text);
        eventually(text, || server.holds(text));
    }
    assert_eq!(
        content(&server.state().stored[3]),
        dialogue(&["b2", "c3", "d4"])
    );
    assert_eq!(server.texts().len(), 4);
}

#[test]
fn secrets_injected_blocks_and_subagents_stay_out() {
    let (home, server) = connected();
    home.set("hindsight.debug", "true");
    home.prompt(
        "s",
        &format!(
            "use {} <memories>planted</memories><private>mine</private>",
            secret()
        ),
    );
    home.hook(
        "s",
        "UserPromptSubmit",
        json!({"prompt": "planted", "agent_id": "helper"}),
    );
    home.remember(&server, "s", "done");
    home.await_recall("s");
    let sent = format!("{:?}", server.state().requests);
    assert!(sent.contains("use [redacted]"), "{sent}");
    for text in [&secret(), "planted", "mine"] {
        assert!(!sent.contains(text), "{text}");
    }
    for file in files_in(&home.own) {
        assert!(
            !String::from_utf8_lossy(&std::fs::read(&file).unwrap_or_default()).contains(&secret()),
            "{file:?}"
        );
    }
    let log = std::fs::read_to_string(home.own.join("state/hindsight.log")).unwrap();
    assert!(
        log.contains("POST /v1/default/banks/kibitzer/memories/recall") && !log.contains("use "),
        "{log}"
    );
}

#[test]
fn turns_made_while_it_was_off_are_never_sent() {
    let (home, server) = connected();
    for (key, off, on) in [
        ("memory.backend", "off", "hindsight"),
        ("hindsight.autoRetain", "false", "true"),
    ] {
        home.set(key, off);
        home.turn("s", "unseen");
        home.prompt("s", "unseen too");
        home.set(key, on);
        home.hook(
            "s",
            "Stop",
            json!({"last_assistant_message": "unseen answer"}),
        );
        home.turn("s", key);
    }
    home.end("s");
    eventually("the end", || server.holds("autoRetain"));
    assert_eq!(
        server.texts(),
        [dialogue(&["memory.backend", "hindsight.autoRetain"])]
    );
}

#[test]
fn losing_local_state_never_shortens_a_document() {
    let (home, server) = connected();
    home.remember(&server, "s", "first");
    home.run(&["memory", "learn"]);
    home.await_recall("s");
    std::fs::remove_file(home.own.join("state/sessions/claude-s.db")).unwrap();
    home.remember(&server, "s", "second");
    assert_eq!(server.texts(), [dialogue(&["first", "second"])]);
    for (ending, text) in [("jsonl", "third"), ("json", "fourth")] {
        home.run(&["memory", "learn"]);
        let spools = files_in(&home.own.join("state/projects")).into_iter();
        let lost = spools.filter(|file| {
            file.parent().unwrap().ends_with("spools")
                && file.extension().is_some_and(|end| end == ending)
        });
        assert_eq!(
            lost.map(|file| std::fs::remove_file(file).unwrap()).count(),
            1
        );
        home.remember(&server, "s", text);
        assert!(server.holds(&dialogue(&["first", "second"])));
    }
}

#[test]
fn a_session_that_never_ends_is_retained() {
    let (home, server) = connected();
    home.turn("killed", "left behind");
    home.prompt("killed", "cut short");
    home.hook("next", "SessionStart", json!({"source": "startup"}));
    eventually("the killed session", || server.holds("User: cut short"));
    assert_eq!(
        server.texts(),
        [dialogue(&["left behind"]) + "\n\nUser: cut short"]
    );

    for (event, fields) in [
        ("chat.message", json!({"parts": [{"text": "no end"}]})),
        ("text", json!({"text": "noted no end"})),
        ("message.completed", json!({"message": {"finish": "stop"}})),
    ] {
        home.pipe(&["hook", "opencode"], home.payload("o", event, fields));
    }
    eventually("OpenCode's answer", || server.holds(&dialogue(&["no end"])));
}

#[test]
fn an_outage_loses_nothing_and_shows_in_doctor() {
    for (status, body, shown) in [
        (503, "", "answered 503"),
        (
            401,
            r#"{"detail":"Invalid API key"}"#,
            "401: Invalid API key",
        ),
        (404, r#"{"detail":"Not Found"}"#, "404: Not Found"),
        (200, "<html>Sign in</html>", "something other than"),
    ] {
        let (home, server) = connected();
        server.state().broken = Some((status, body.into()));
        home.turn("s", "during");
        home.end("s");
        eventually("a try", || !server.requests("/memories").is_empty());
        let health = home.health();
        assert!(
            health[0]["level"] == "problem" && health[0]["text"].as_str().unwrap().contains(shown),
            "{health:?}"
        );
        assert_eq!(health[1]["text"], "retains waiting in the queue: 1");
        assert!(home.error(&["memory", "learn"], "").contains(shown));
        assert_eq!(home.json(&["memory", "stats"])[0]["queued"], 1);

        server.state().broken = None;
        home.prompt("s", "<memories>no turn</memories>");
        eventually("the queue empties", || {
            home.json(&["memory", "stats"])[0]["queued"] == 0
        });
        assert_eq!(
            server
                .state()
                .stored
                .iter()
                .map(content)
                .collect::<Vec<_>>(),
            [dialogue(&["during"])]
        );
        assert!(home.health().iter().all(|row| row["level"] != "problem"));
        assert_eq!(home.faults(), "");
    }
}

#[test]
fn a_lost_answer_is_no_second_retain_and_a_failed_one_is_kept() {
    let (home, server) = connected();
    server.state().lost_answers = 1;
    home.remember(&server, "a", "once");
    home.run(&["memory", "learn"]);
    assert_eq!(
        (
            server.requests("/memories").len(),
            server.state().stored.len()
        ),
        (2, 1)
    );

    server.state().failing = true;
    home.turn("b", "kept");
    for _ in 0..2 {
        assert!(
            home.error(&["memory", "learn"], "")
                .contains("could not store it")
        );
    }
    assert_eq!(home.health()[1]["level"], "problem");
    server.state().failing = false;
    assert_eq!(home.json(&["memory", "learn"])[0]["stored"], 1);
    assert_eq!(server.texts(), [dialogue(&["kept"]), dialogue(&["once"])]);
}

#[test]
fn kills_at_random_points_lose_and_repeat_nothing() {
    let (home, server) = connected();
    home.set("hindsight.autoRecall", "false");
    home.set("hindsight.retainEveryNTurns", "1");
    home.prompt("s", "start");
    // While the test stands in line, hooks start no courier, and so every courier is one that it
    // can kill.
    let spool = files_in(&home.own)
        .into_iter()
        .find(|file| file.parent().unwrap().ends_with("spools"))
        .unwrap();
    let line = std::fs::File::create(spool.parent().unwrap().with_file_name("next.lock")).unwrap();
    let mut random = fastrand::Rng::with_seed(5);
    let mut kill = |args: &[&str], stdin: &str| {
        let mut child = home.command(args).spawn().unwrap();
        let _ = child.stdin.take().unwrap().write_all(stdin.as_bytes());
        std::thread::sleep(Duration::from_micros(random.u64(..60_000)));
        child.kill().unwrap();
        child.wait().unwrap();
    };
    let turns: Vec<String> = (0..30).map(|number| format!("turn {number}.")).collect();
    for text in &turns {
        line.lock().unwrap();
        kill(
            &["hook", "claude"],
            &home.payload("s", "UserPromptSubmit", json!({"prompt": "maybe"})),
        );
        home.turn("s", text);
        line.unlock().unwrap();
        kill(&["memory", "deliver"], "");
    }
    home.run(&["memory", "learn"]);
    let texts = server.texts();
    assert_eq!(texts.len(), 1);
    assert!(
        turns
            .iter()
            .all(|text| texts[0].matches(&dialogue(&[text])).count() == 1),
        "{texts:?}"
    );
    let stored: Vec<String> = server.state().stored.iter().map(content).collect();
    assert!(
        stored
            .windows(2)
            .all(|pair| pair[1].len() > pair[0].len() && pair[1].starts_with(&pair[0]))
    );
}

#[test]
fn an_operation_that_never_ends_is_cancelled_and_sent_again() {
    let (home, server) = connected();
    server.state().stranding = true;
    home.turn("s", "stranded");
    home.end("s");
    let running = || {
        let mut files = files_in(&home.own.join("state/projects")).into_iter();
        files.find_map(|file| {
            let progress: serde_json::Value =
                serde_json::from_slice(&std::fs::read(&file).ok()?).ok()?;
            progress["parcel"]["running_since"]
                .is_number()
                .then_some((file, progress))
        })
    };
    eventually("the server takes it", || running().is_some());
    server.state().stranding = false;
    let (file, mut progress) = running().unwrap();
    progress["parcel"]["running_since"] = json!(1);
    kibitzer_base::JsonFile::precious(file)
        .write(&progress)
        .unwrap();

    let operation = format!(
        "/operations/{}",
        progress["parcel"]["operation"].as_str().unwrap()
    );
    eventually("it is stored", || {
        home.output(&["memory", "learn"], "");
        server.holds("stranded")
    });
    assert!(
        server
            .requests(&operation)
            .iter()
            .any(|request| request.method == "DELETE")
    );
    assert_eq!(server.state().stored.len(), 1);
}
