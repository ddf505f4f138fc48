//! Guests of another host's hooks, and what `doctor` knows of a host's release.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::common::{Home, files_in, json_lines, note_on, write};

const HINT: &str = "The deploy step failed before.";

fn with_a_hold() -> Home {
    let home = Home::new();
    home.add(
        "a.md",
        &note_on("deploy").replacen("hint:", "hold: true\nhint:", 1),
    );
    home
}

/// What the hook of `host` prints before a shell command, given what sets the sender apart.
fn before_deploy(home: &Home, host: &str, mut fields: Value) -> String {
    fields["tool_input"] = json!({"command": "make deploy"});
    home.pipe(&["hook", host], home.payload("s", "PreToolUse", fields))
}

fn sessions(home: &Home) -> Vec<String> {
    let files = files_in(&home.own).into_iter();
    files
        .filter(|file| file.parent().unwrap().ends_with("sessions"))
        .filter_map(|file| Some(file.file_name()?.to_str()?.strip_suffix(".db")?.to_owned()))
        .collect()
}

fn vs_code() -> Value {
    json!({
        "timestamp": "2026-01-02T03:04:05Z",
        "transcript_path": "/storage/GitHub.copilot-chat/transcripts/s.jsonl",
        "tool_name": "run_in_terminal",
    })
}

fn copilot() -> Value {
    json!({"timestamp": "2026-01-02T03:04:05Z", "tool_name": "Bash"})
}

/// The findings about one topic, as `level: text`.
fn findings(home: &Home, topic: &str) -> String {
    let output = home.output(&["doctor", "--json"], "");
    let rows = json_lines(&String::from_utf8(output.stdout).unwrap());
    let rows = rows.iter().filter(|row| row["topic"] == topic);
    rows.map(|row| format!("{}: {}\n", row["level"], row["text"]).replace('"', ""))
        .collect()
}

#[test]
fn a_guest_is_held_once_and_under_its_own_name() {
    for guest in ["grok", "cursor", "vscode", "copilot", "claude"] {
        let home = with_a_hold();
        let fields = match guest {
            "grok" => json!({
                "hookEventName": "pre_tool_use",
                "workspaceRoot": home.cwd,
                "tool_name": "run_terminal_command",
            }),
            "cursor" => json!({
                "hook_event_name": "preToolUse",
                "cursor_version": "3.0.0",
                "conversation_id": "s",
                "cwd": "",
                "workspace_roots": [home.cwd],
                "tool_name": "Shell",
            }),
            "vscode" => vs_code(),
            "copilot" => copilot(),
            // Claude Code would stay itself if it began to tell the time.
            _ => json!({"timestamp": 1, "transcript_path": "/p/s.jsonl", "tool_name": "Bash"}),
        };
        let held = before_deploy(&home, "claude", fields.clone());
        assert!(held.contains(r#""permissionDecision":"deny""#), "{guest}");
        assert!(held.contains(HINT), "{guest}");
        assert_eq!(before_deploy(&home, "claude", fields), "");
        assert_eq!(sessions(&home), [format!("{guest}-s")]);
        assert_eq!(home.faults(), "");
    }
}

#[test]
fn an_agent_that_runs_two_hosts_hooks_is_served_by_one() {
    for (name, fields) in [("vscode-s", vs_code()), ("copilot-s", copilot())] {
        let home = with_a_hold();
        home.run(&["install", "claude", "copilot"]);
        assert_eq!(before_deploy(&home, "claude", fields.clone()), "");
        assert!(sessions(&home).is_empty());
        assert!(before_deploy(&home, "copilot", fields).contains(HINT));
        assert_eq!(sessions(&home), [name]);
    }
}

#[test]
fn doctor_names_a_guest_once_it_has_come() {
    let home = with_a_hold();
    assert_eq!(findings(&home, "vscode"), "");
    before_deploy(&home, "claude", vs_code());
    let said = findings(&home, "vscode");
    assert!(said.starts_with("note: served through another agent's hooks; last event just now"));
}

/// A home in which OpenCode is connected, and runs this script.
fn with_opencode(script: &str) -> Home {
    let mut home = Home::new();
    let program = home.home.join("bin/opencode");
    write(&program, format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    let path = std::env::var("PATH").unwrap();
    let path = format!("{}/bin:{path}", home.home.display());
    home.variables.push(("PATH".into(), path));
    home.run(&["install", "opencode"]);
    home
}

#[test]
fn a_release_that_may_not_load_us_is_not_connected_until_an_event_comes() {
    for (script, start) in [
        (
            "echo 2.2.5",
            "ok: connected; no event yet\nnote: `hold: ask`",
        ),
        ("exit 1", "ok: connected; no event yet\nnote: `hold: ask`"),
        (
            "echo 2.9.0",
            "ok: connected; no event yet\nnote: this is version 2.9.0",
        ),
    ] {
        let said = findings(&with_opencode(script), "opencode");
        assert!(said.starts_with(start), "{said}");
    }
    let home = with_opencode("echo 3.0.0");
    let said = findings(&home, "opencode");
    assert!(said.contains("problem: this is version 3.0.0") && !said.contains("connected"));
    let prompt = home.payload("s", "chat.message", json!({"parts": [{"text": "Hello"}]}));
    home.pipe(&["hook", "opencode"], prompt);
    assert!(findings(&home, "opencode").starts_with("ok: connected; last event just now"));
}

#[test]
fn opencode_2_is_not_connected_by_a_plugin_for_opencode_1() {
    for (version, is_refused) in [("1.19.5", false), ("2.2.5", true)] {
        let home = with_opencode(&format!("echo {version}"));
        // It names another copy of the binary, so its being out of date is no finding.
        let plugin = "const BINARY = \"/bin/sh\";\nexport const Kibitzer = async () => ({});";
        let checksum = kibitzer_base::files::digest(plugin, 12);
        let plugin = format!("{plugin}\n\n// Written by `kibitzer install`; checksum {checksum}\n");
        write(
            &home.home.join(".config/opencode/plugins/kibitzer.ts"),
            plugin,
        );
        fs::remove_file(home.home.join(".config/opencode/opencode.json")).unwrap();
        let said = findings(&home, "opencode");
        assert_eq!(said.contains("refuses"), is_refused, "{said}");
        assert_eq!(said.contains("connected"), !is_refused, "{said}");
    }
}

#[test]
fn gemini_cli_is_not_connected_in_a_folder_that_it_does_not_trust() {
    let home = Home::new();
    assert!(
        home.run(&["install", "gemini"])
            .contains("trust the folder")
    );
    let said = findings(&home, "gemini");
    assert!(said.contains("problem: Gemini CLI runs no hooks in") && !said.contains("connected"));
    let rules = json!({home.cwd.to_str().unwrap(): "TRUST_FOLDER"});
    write(
        &home.home.join(".gemini/trustedFolders.json"),
        rules.to_string(),
    );
    assert!(findings(&home, "gemini").starts_with("ok: connected"));
}

#[test]
fn the_receipt_keeps_later_hosts_out_of_the_first_releases_list() {
    let home = Home::new();
    home.run(&["install", "claude", "qwen"]);
    let mut files = files_in(&home.own).into_iter();
    let receipt = files.find(|file| file.ends_with("install.json")).unwrap();
    let receipt: Value = serde_json::from_slice(&fs::read(receipt).unwrap()).unwrap();
    assert_eq!(
        receipt["hosts"],
        json!([["claude", home.home.join(".claude")]])
    );
    assert_eq!(
        receipt["later_hosts"],
        json!([["qwen", home.home.join(".qwen")]])
    );
}
