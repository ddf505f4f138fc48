//! Named rules, their context and their firmness, through the hook.

use serde_json::{Value, json};

use crate::common::{Home, json_lines, write};

fn rules(rules: Value) -> String {
    format!("---\nrules: {rules}\n---\nThe body.\n")
}

fn with_rule(hold: Value, trigger: Value) -> Home {
    let home = Home::new();
    home.add(
        "a.md",
        &rules(json!([{"name": "b", "hint": "It failed.", "hold": hold, "triggers": [trigger]}])),
    );
    home
}

/// The decision on a call, which is then given its result. `more` adds to the payload.
fn call(home: &Home, command: &str, result: &str, more: Value) -> String {
    let id = format!("{:?}", std::time::Instant::now());
    let mut call =
        json!({"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": id});
    call.as_object_mut()
        .unwrap()
        .extend(more.as_object().cloned().unwrap_or_default());
    let reply = home.hook("s", "PreToolUse", call.clone());
    let decision = reply["hookSpecificOutput"]["permissionDecision"]
        .as_str()
        .unwrap_or("run");
    call["tool_response"] = result.into();
    call["tool_calls"] = json!([call]);
    home.hook("s", "PostToolBatch", call);
    decision.into()
}

fn run(home: &Home, command: &str) -> String {
    call(home, command, "ok", Value::Null)
}

#[test]
fn a_commit_waits_for_the_lint_across_a_compaction_and_a_subagent() {
    let trigger =
        json!({"run": "git commit", "after": {"edit": "*.go"}, "missing": {"run": "make lint"}});
    let home = with_rule(json!("always"), trigger);
    assert_eq!(run(&home, "git commit"), "run");
    call(&home, "echo x > a.go", "", json!({"agent_id": "child"}));
    home.hook("s", "SessionStart", json!({"source": "compact"}));
    call(&home, "make lint", "Exit code 2", Value::Null);
    assert_eq!(run(&home, "git commit"), "deny");
    assert!(
        home.run(&["why", "b"])
            .contains("edit `*.go` came at event 1, and run `make lint` has not succeeded since")
    );
    call(&home, "make lint", "ok", json!({"agent_id": "child"}));
    assert_eq!(run(&home, "git commit"), "run");
}

#[test]
fn a_live_session_and_its_recording_decide_alike() {
    let home = with_rule(json!(true), json!({"run": "git commit", "branch": "main"}));
    assert_eq!(run(&home, "git commit -m 1"), "deny");
    home.git(&home.cwd, &["checkout", "-q", "-b", "topic"]);
    assert_eq!(run(&home, "git commit -m 2"), "run");
    let brief = |rows: Vec<Value>| -> Vec<Value> {
        rows.iter()
            .map(|row| json!([row["cursor"], row["rule"], row["outcome"]]))
            .collect()
    };
    let live = brief(home.json(&["why"]));
    assert_eq!(live, [json!([1, "b", "held"]), json!([3, "b", "vetoed"])]);
    assert_eq!(brief(home.json(&["note", "test", "a.md#b"])), live);
}

#[test]
fn one_rule_is_muted_and_the_others_speak() {
    let home = Home::new();
    let rule = |name: &str| json!({"name": name, "hint": name, "hold": "ask", "triggers": [{"run": name}]});
    home.add("a.md", &rules(json!([rule("one"), rule("two")])));
    home.run(&["mute", "a#one"]);
    assert_eq!([run(&home, "one"), run(&home, "two")], ["run", "ask"]);
    home.run(&["mute", "a"]);
    assert_eq!(run(&home, "two"), "run");
}

#[test]
fn a_bad_rule_is_refused_when_saving_and_costs_only_itself_in_a_file() {
    let good = json!({"name": "good", "hold": "always", "triggers": [{"run": "x"}]});
    for (bad, cause) in [
        (
            json!({"name": "n", "hold": "twice", "triggers": [{"run": "y"}]}),
            "false, true, ask or always",
        ),
        (
            json!({"name": "n", "triggers": [{"run": "y"}], "examples": {"fires": ["z"]}}),
            "does not fire on its example",
        ),
        (
            json!({"name": "n", "trigger": []}),
            "`trigger` is not a key",
        ),
        (good.clone(), "another rule has that name"),
    ] {
        let (home, text) = (Home::new(), rules(json!([good, bad])));
        assert!(
            home.error(&["note", "add", "a.md"], &text).contains(cause),
            "{cause}"
        );
        write(&home.store().join("a.md"), text);
        assert!(
            String::from_utf8(home.output(&["index"], "").stderr)
                .unwrap()
                .contains(cause)
        );
        assert_eq!(run(&home, "x"), "deny");
    }
}

#[test]
fn an_agent_cannot_weaken_a_hold_even_in_two_steps() {
    let home = Home::new();
    home.add(
        "a.md",
        "---\nhint: It failed.\nhold: true\ntriggers: [{run: x}]\n---\nOld.\n",
    );
    let tool = |name: &str, arguments: Value| {
        json_lines(&home.pipe(&["mcp", "--call", name], arguments.to_string()))[0]["text"]
            .to_string()
    };
    assert!(tool("memory_edit", json!({"path": "a", "body": "New."})).contains("Changed"));
    for change in [
        json!({"path": "a", "hold": false}),
        json!({"path": "a", "triggers": [{"run": "y"}]}),
        json!({"path": "a", "expires": "2001-01-01"}),
    ] {
        assert!(tool("memory_edit", change).contains("would weaken"));
    }
    let reply = tool("memory_delete", json!({"path": "a"}));
    let call = json!({"tool_name": "mcp__kibitzer__memory_delete", "tool_use_id": "1", "tool_response": reply});
    assert!(
        home.hook("s", "PostToolBatch", json!({"tool_calls": [call]}))["systemMessage"]
            .to_string()
            .contains("note review")
    );
    assert_eq!(run(&home, "x"), "deny");
    let firm = json!([{"name": "n", "hold": "always", "triggers": [{"run": "z"}]}]);
    assert!(
        tool(
            "memory_save",
            json!({"path": "c", "description": "C", "body": "C", "rules": firm})
        )
        .contains("only the user")
    );
}

#[test]
fn no_hold_is_lost_to_a_note_folder_another_checkout_or_a_broken_store() {
    let home = with_rule(json!("always"), json!({"run": "rm"}));
    assert_eq!(
        run(&home, &format!("rm -r {}", home.store().display())),
        "deny"
    );
    assert_eq!(
        call(&home, "rm a", "", json!({"cwd": home.repository("other")})),
        "deny"
    );
    for folder in ["cache", "state/sessions"] {
        std::fs::remove_dir_all(home.own.join(folder)).unwrap();
        write(&home.own.join(folder), "no folder");
        assert_eq!(run(&home, "rm a"), "deny", "{folder}");
    }
}

/// The catalog's prefilter must never turn away what the matcher alone would fire on.
#[test]
fn the_catalog_lets_through_whatever_any_key_matches() {
    use kibitzer_core::{Card, Patterns, Policy, Simulation, Trigger};
    let mut random = fastrand::Rng::with_seed(1);
    let mut pick = |list: &str| {
        random
            .choice(list.split(' ').collect::<Vec<_>>())
            .unwrap()
            .to_owned()
    };
    const WORDS: &str = "alpha Alpha beta gamma -f -fu --out=beta café";
    const PATTERNS: &str = r"alpha beta|gamma (alpha)?beta \w+ [ab]lpha -f -u --out beta$ café";
    const PATHS: &str = "a.rs src/a.rs SRC/b.md café/a.md";
    const GLOBS: &str = "*.rs **/*.{rs,md} src/** café/* ** !*.md";
    let step = |pick: &mut dyn FnMut(&str) -> String| -> Value {
        let key = pick(
            "run run edit read tool error says stop command path content search output prompt",
        );
        let mut step =
            json!({&key: pick(if key == "edit" || key == "read" { GLOBS } else { PATTERNS })});
        match (
            key.as_str(),
            pick("with without except added removed lacks").as_str(),
        ) {
            ("run", key @ ("with" | "without" | "except"))
            | ("tool", key @ ("with" | "without"))
            | ("edit", key @ ("added" | "removed" | "lacks")) => step[key] = pick(PATTERNS).into(),
            ("run", "added") => step["direct"] = true.into(),
            ("edit", "with") => step["new"] = true.into(),
            _ => {}
        }
        step
    };
    let mut triggers = Vec::new();
    for _ in 0..300 {
        let mut trigger = step(&mut pick);
        match pick("- - after missing never of branch cwd unless_asked unless").as_str() {
            "of" if trigger.get("error").is_none() => {}
            key @ ("after" | "missing" | "never" | "of") => trigger[key] = step(&mut pick),
            "cwd" => trigger["cwd"] = pick(GLOBS).into(),
            "-" => {}
            key => trigger[key] = pick(PATTERNS).into(),
        }
        triggers.push(trigger);
    }
    let home = Home::new();
    let rule = |(name, trigger): (usize, &Value)| json!({"name": name, "hint": name, "triggers": [trigger]});
    write(
        &home.cwd.join("notes/a.md"),
        rules(triggers.iter().enumerate().map(rule).collect()),
    );
    let card = |(name, trigger): (usize, &Value)| Card {
        id: format!("a.md#{name}"),
        hint: name.to_string(),
        triggers: vec![Trigger::parse(trigger).unwrap().0],
        ..Card::default()
    };
    let cards: Vec<Card> = triggers.iter().enumerate().map(card).collect();
    let mut events = Vec::new();
    for _ in 0..60 {
        let (text, path) = (
            format!(
                "{} {} {}",
                pick("alpha beta npx cat rg"),
                pick(WORDS),
                pick(WORDS)
            ),
            pick(PATHS),
        );
        let args = json!({"command": format!("{text} {} {path}", pick("; > #")), "path": path, "pattern": text, "old": pick(WORDS), "new": text});
        events.push(match pick("bash bash bash edit write read grep alpha prompt assistant tool_result tool_result").as_str() {
kind @ ("prompt" | "assistant" | "tool_result") => json!({"kind": kind, "text": text}),
tool => json!({"kind": "tool_call", "tool": tool, "args": args, "branch": pick(WORDS)}), });
    }
    let file = home.transcript(&events);
    let rows = home.json(&["replay", &file, "--memory", "notes", "--why"]);
    let through_catalog: Vec<Value> = rows
        .iter()
        .filter(|row| !row["by"].is_null())
        .map(|row| json!([row["cursor"], row["id"], row["outcome"]]))
        .collect();
    let (mut patterns, mut directly) = (Patterns::default(), Vec::new());
    let mut simulation = Simulation::new(0, Policy::default(), &cards, &mut patterns);
    let transcript = kibitzer_hosts::Transcript::open(file.as_ref()).unwrap();
    transcript
        .read(&mut |signal| {
            directly.extend(
                simulation
                    .play(signal)
                    .decisions()
                    .map(|it| json!([it.cursor, it.id, it.outcome])),
            )
        })
        .unwrap();
    assert!(directly.len() > 500, "{}", directly.len());
    assert_eq!(through_catalog, directly);
}

#[test]
fn a_pattern_in_marks_that_it_would_have_to_match_gets_a_warning() {
    for (pattern, warns) in [
        ("‘git push’", true),
        ("`git push`", true),
        ("/git push/i", true),
        ("/etc/", false),
    ] {
        let output = Home::new().output(
            &["note", "add", "a"],
            format!("---\ntriggers:\n  - command: {pattern}\n---\n"),
        );
        assert_eq!(
            String::from_utf8(output.stderr)
                .unwrap()
                .contains("marks around"),
            warns,
            "{pattern}"
        );
    }
}
