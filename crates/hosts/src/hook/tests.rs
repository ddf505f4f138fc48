use kibitzer_core::outbox::Outbox;
use kibitzer_core::reply::Nudge;
use kibitzer_core::{Aside, Companion, Event, TextLimit};
use serde_json::{Value, json};

use super::payload::{WITH_PROMPT, WITH_RESULT};
use super::*;

fn parse(host: Host, payload: &[u8]) -> Result<Option<Report>, PayloadError> {
    super::parse(
        host,
        payload,
        &HostDirs::new("/absent".as_ref(), &Default::default()),
    )
}

/// Parses `fields` as the event `name` of a session whose transcript holds `records`.
fn report(host: Host, name: &str, mut fields: Value, records: &[Value]) -> Report {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(
        &file,
        records
            .iter()
            .map(|record| format!("{record}\n"))
            .collect::<String>(),
    )
    .unwrap();
    for (key, value) in [
        ("hook_event_name", name),
        ("session_id", "s"),
        ("cwd", "/p"),
    ] {
        fields[key] = value.into();
    }
    fields["transcript_path"] = file.path().to_str().into();
    parse(host, fields.to_string().as_bytes()).unwrap().unwrap()
}

/// The signals in short.
fn told(report: &Report) -> Vec<String> {
    let short = |signal: &Signal| match signal {
        Signal::Event(event @ (Event::ToolCall { id, .. } | Event::ToolResult { id, .. })) => {
            format!("{} {id}: {}", event.kind(), event.text())
        }
        Signal::Event(event) => format!("{}: {}", event.kind(), event.text()),
        Signal::Companion(Companion::Usage { tokens, window }) => {
            format!("{tokens} of {}", window.unwrap_or(0))
        }
        Signal::Companion(Companion::Ending(ending)) if ending.is_refusal() => "refused".into(),
        Signal::Companion(Companion::Ending(ending)) => {
            ending.error.clone().unwrap_or(format!("{:?}", ending.stop))
        }
        Signal::Companion(Companion::Fallback { from, to }) => format!("{from} to {to}"),
        Signal::Companion(Companion::Model(model)) => format!("on {model}"),
        Signal::Companion(Companion::Stranded(stranded)) => {
            format!("stranded at {}: {}", stranded.from, stranded.text)
        }
        Signal::Companion(other) => format!("{other:?}"),
        other => format!("{other:?}"),
    };
    report.signals.iter().map(short).collect()
}

fn answer(host: Host, report: &Report, reply: &Reply) -> Value {
    serde_json::from_str(&render(host, report, reply).unwrap()).unwrap()
}

fn nudge(name: &str) -> Nudge {
    Nudge {
        id: name.into(),
        path: format!("{name}.md"),
        hint: format!("The {name} hint."),
        ..Nudge::default()
    }
}

fn queued(carrier: Carrier) -> Reply {
    let mut outbox = Outbox::default();
    outbox.push(Aside::hidden("system", "Standing notes."));
    outbox.push_nudge(nudge("queued"));
    outbox.reply(carrier, Default::default(), TextLimit::USUAL)
}

fn claude_reply(id: &str, text: &str, tokens: u64) -> Value {
    let usage = json!({"input_tokens": tokens, "cache_read_input_tokens": 100});
    json!({"type": "assistant", "message": {"id": id, "model": "m", "content": [{"text": text}], "usage": usage}})
}

#[test]
fn claude_takes_the_context_from_the_last_pass_of_a_reply_that_asked_the_advisor() {
    let pass = |kind, tokens| json!({"type": kind, "input_tokens": tokens});
    let mut reply = claude_reply("new", "", 9000);
    reply["message"]["usage"]["iterations"] = json!([
        pass("message", 400),
        pass("message", 500),
        pass("advisor_message", 700)
    ]);
    let batch = json!({"context_window": {"context_window_size": 9000}});
    let after = report(Host::Claude, "PostToolBatch", batch, &[reply]);
    assert_eq!(told(&after), ["on m", "500 of 9000"]);
}

#[test]
fn claude_takes_the_latest_reply_from_the_transcript() {
    let call = json!({"tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_use_id": "1", "tool_response": "a"});
    let batch = json!({"tool_calls": [call], "context_window": {"context_window_size": 9000}});
    let records = [
        claude_reply("old", "Before.", 1),
        claude_reply("new", "Now.", 500),
        claude_reply("new", "", 500),
    ];
    let after = report(Host::Claude, "PostToolBatch", batch, &records);
    assert_eq!(
        told(&after),
        [
            "on m",
            "assistant: Now.",
            "600 of 9000",
            "tool_call 1: ls",
            "tool_result 1: a"
        ]
    );
    assert_eq!(after.carrier, WITH_RESULT);

    for newer in [
        json!({"type": "user", "message": {"content": "Hi"}}),
        json!({"type": "system", "subtype": "compact_boundary"}),
    ] {
        assert_eq!(
            told(&report(
                Host::Claude,
                "PreToolUse",
                call.clone(),
                &[records[0].clone(), newer]
            )),
            ["tool_call 1: ls"]
        );
    }
}

#[test]
fn claude_tells_of_fallbacks_and_failures_only_in_its_transcript() {
    for (subtype, first) in [
        ("model_refusal_fallback", "refused"),
        ("model_fallback", "Error"),
    ] {
        let record = json!({"type": "system", "subtype": subtype, "originalModel": "a", "fallbackModel": "m"});
        let stop = report(
            Host::Claude,
            "Stop",
            json!({"last_assistant_message": "Done."}),
            &[record, claude_reply("1", "Done.", 1)],
        );
        assert_eq!(
            told(&stop),
            [first, "a to m", "assistant: Done.", "101 of 0", "Answered"]
        );
        assert_eq!(stop.carrier, Carrier::Nothing);
    }
    let error = json!({"type": "assistant", "isApiErrorMessage": true, "message": {"model": "<synthetic>", "content": "413"}});
    assert_eq!(
        told(&report(Host::Claude, "SessionEnd", json!({}), &[error])),
        ["413", "Ended"]
    );
}

#[test]
fn a_task_notification_is_not_the_users_prompt() {
    let notified = report(
        Host::Claude,
        "UserPromptSubmit",
        json!({"prompt": "<task-notification>done"}),
        &[],
    );
    assert_eq!((notified.signals.len(), notified.carrier), (0, WITH_RESULT));
}

#[test]
fn codex_reads_text_usage_and_errors_from_its_transcript() {
    let item = |payload| json!({"type": "response_item", "payload": payload});
    let mut records = vec![
        json!({"type": "event_msg", "payload": {"type": "task_started", "model_context_window": 9000}}),
        item(json!({"role": "assistant", "content": [{"text": "Before."}]})),
        item(json!({"type": "function_call_output"})),
        item(json!({"role": "assistant", "content": [{"text": "Now."}]})),
        json!({"type": "token_usage_record", "payload": {"usage": {"total_tokens": 700}}}),
    ];
    let call = json!({"tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_use_id": "1"});
    let before = report(Host::Codex, "PreToolUse", call, &records);
    assert_eq!(
        told(&before),
        ["assistant: Now.", "tool_call 1: ls", "700 of 9000"]
    );
    let estimate = json!({"info": {"last_token_usage": {"input_tokens": 0, "total_tokens": 50}, "model_context_window": 9000}});
    records.extend([
        json!({"type": "compacted"}),
        json!({"type": "event_msg", "payload": estimate}),
    ]);
    assert_eq!(
        told(&report(Host::Codex, "Stop", json!({}), &records)),
        ["Answered"]
    );
    assert_eq!(
        told(&report(
            Host::Codex,
            "SessionStart",
            json!({"source": "resume"}),
            &records
        ))
        .len(),
        1
    );
    records.push(json!({"type": "event_msg", "payload": {"type": "task_complete", "error": {"message": "413"}}}));
    assert_eq!(
        told(&report(Host::Codex, "SessionEnd", json!({}), &records)),
        ["413", "Ended"]
    );
}

#[test]
fn gemini_tells_of_a_compaction_once_and_carries_nothing_on_a_failed_tool() {
    let call = |id: &str| json!({"id": id, "name": "read_file", "args": {"file_path": id}});
    let records = [
        json!({"id": "1", "type": "gemini", "model": "m", "content": "Before."}),
        json!({"$patch": {"removeIds": ["1"]}}),
        json!({"id": "2", "type": "gemini", "model": "m", "content": "Now.", "toolCalls": [call("a"), call("b")]}),
    ];
    let about = |id: &str| json!({"tool_name": "read_file", "tool_input": {"file_path": id}, "tool_response": {"error": {"message": "gone"}}});
    let hook = |name, id| report(Host::Gemini, name, about(id), &records);
    assert_eq!(
        told(&hook("BeforeTool", "a")),
        ["Compacted", "assistant: Now.", "tool_call a: a"]
    );
    assert_eq!(
        told(&hook("BeforeTool", "b")),
        ["assistant: Now.", "tool_call b: b"]
    );
    assert_eq!(told(&hook("AfterTool", "b")), ["tool_result b: gone"]);
    assert_eq!(hook("AfterTool", "b").carrier, Carrier::Nothing);
    assert_eq!(hook("SessionStart", "").carrier, Carrier::Screen);
}

#[test]
fn the_end_of_a_pi_turn_carries_only_what_costs_no_turn_and_hides_no_answer() {
    let wake = Carrier::Model(kibitzer_core::Via::Wake);
    for (host, mode, stop, results, carrier) in [
        (Host::Pi, "print", "toolUse", 1, WITH_RESULT),
        (Host::Pi, "print", "stop", 0, Carrier::Nothing),
        (Host::Pi, "tui", "stop", 0, wake),
        (Host::Pi, "tui", "aborted", 1, Carrier::Screen),
        (Host::Pi, "tui", "error", 0, Carrier::Screen),
        (Host::Omp, "print", "toolUse", 1, Carrier::Nothing),
        (Host::Omp, "tui", "stop", 0, Carrier::Screen),
    ] {
        let fields = json!({"mode": mode, "message": {"stopReason": stop}, "toolResults": vec![json!({}); results]});
        assert_eq!(
            report(host, "turn_end", fields, &[]).carrier,
            carrier,
            "{host} {mode} {stop}"
        );
    }
}

#[test]
fn a_pi_session_is_stranded_from_just_after_its_last_good_turn() {
    let entry = |id: &str, role: &str, stop: &str, content: Value| json!({"type": "message", "id": id, "message": {"role": role, "stopReason": stop, "content": content}});
    let answer = entry(
        "answer",
        "assistant",
        "stop",
        json!([{"type": "text", "text": "Done."}]),
    );
    let call = entry(
        "call",
        "assistant",
        "toolUse",
        json!([{"type": "toolCall"}]),
    );
    let prompt = entry("prompt", "user", "", json!("big"));
    let result = entry("result", "toolResult", "", json!("log"));
    let failed = entry("failed", "assistant", "error", json!([]));
    let thought = entry(
        "thought",
        "assistant",
        "error",
        json!([{"type": "thinking"}]),
    );
    let aborted = entry("aborted", "assistant", "aborted", json!([]));
    for (tail, expected) in [
        (
            json!([answer, prompt, failed]),
            Some("stranded at prompt: big"),
        ),
        (
            json!([answer, prompt, failed, prompt, failed, {"type": "context_edit"}]),
            Some("stranded at prompt: big\n\nbig"),
        ),
        (json!([prompt, failed]), Some("stranded at prompt: big")),
        (json!([call, result, failed]), Some("stranded at call: log")),
        (
            json!([thought, prompt, failed]),
            Some("stranded at prompt: big"),
        ),
        (json!([answer, prompt, aborted]), None),
        (json!([answer, prompt]), None),
        (json!([thought]), None),
    ] {
        let told = told(&report(
            Host::Pi,
            "session_start",
            json!({"tail": tail}),
            &[],
        ));
        assert_eq!(told.get(1).map(String::as_str), expected, "{tail}");
    }
}

#[test]
fn a_pi_prompt_takes_all_hidden_text_in_one_recall_message() {
    let prompt = report(Host::Pi, "before_agent_start", json!({"prompt": "Hi"}), &[]);
    let reply = queued(WITH_PROMPT);
    assert_eq!(
        answer(Host::Pi, &prompt, &reply)["hidden"],
        json!([{"kind": "recall", "text": reply.hidden_text()}])
    );
}

#[test]
fn a_refusal_takes_waiting_text_along_and_nothing_is_ever_approved() {
    for (host, event, reason, hidden) in [
        (
            Host::Claude,
            "PreToolUse",
            "/hookSpecificOutput/permissionDecisionReason",
            "/hookSpecificOutput/additionalContext",
        ),
        (
            Host::Codex,
            "PreToolUse",
            "/hookSpecificOutput/permissionDecisionReason",
            "/hookSpecificOutput/additionalContext",
        ),
        (
            Host::Gemini,
            "BeforeTool",
            "/reason",
            "/hookSpecificOutput/additionalContext",
        ),
        (Host::OpenCode, "tool.execute.before", "/refusal", "/hidden"),
    ] {
        let (call, mut reply) = (report(host, event, json!({}), &[]), queued(WITH_RESULT));
        assert_eq!(render(host, &call, &Reply::default()), None);
        let plain = answer(host, &call, &reply);
        assert_eq!(
            plain.pointer(hidden).unwrap().as_str(),
            reply.hidden_text().as_deref()
        );
        assert!(
            !plain.to_string().to_lowercase().contains("decision"),
            "{plain}"
        );
        let mut stopping = kibitzer_core::reply::Stopping::default();
        stopping.add(nudge("held"), true.into(), false);
        reply.stop(stopping);
        let held = answer(host, &call, &reply);
        let reason = held.pointer(reason).unwrap().as_str().unwrap();
        assert!(reason.contains("The held hint.") && reason.contains("The queued hint."));
        assert_eq!(held.pointer(hidden), None);
    }
}

#[test]
fn every_subscription_is_understood_and_other_events_are_ignored() {
    for host in Host::ALL {
        for event in host.spec().events {
            report(
                host,
                event,
                json!({"agent_id": "a", "to_model": "m", "index": 0, "final": true, "error": "e", "prompt": "p", "new_field": [1]}),
                &[],
            );
        }
        assert_eq!(
            parse(host, br#"{"hook_event_name": "Teleported"}"#).unwrap(),
            None
        );
        for garbage in [
            "",
            "[]",
            "{}",
            "{\"hook_event_name\":",
            &"[".repeat(100_000),
        ] {
            assert!(parse(host, garbage.as_bytes()).is_err());
        }
    }
    assert!(parse(Host::Claude, br#"{"hook_event_name": "Stop"}"#).is_err());
}

#[test]
fn half_a_character_costs_only_that_character() {
    let payload = br#"{"hook_event_name": "BeforeAgent", "session_id": "s", "prompt": "\ud83d\ude00 \\ud83d \ud83d"}"#;
    assert_eq!(
        told(&parse(Host::Gemini, payload).unwrap().unwrap()),
        ["prompt: 😀 \\ud83d \u{fffd}"]
    );
}

#[test]
fn subagents_are_told_apart_where_payloads_do_not_name_them() {
    let started = json!({"id": "a", "name": "invoke_agent", "args": {}});
    let records = [
        json!({"id": "1", "type": "gemini", "model": "m", "content": "Delegating.", "toolCalls": [started]}),
    ];
    for (tool, subagent) in [("invoke_agent", None), ("read_file", Some("1"))] {
        let call = report(
            Host::Gemini,
            "BeforeTool",
            json!({"tool_name": tool, "tool_input": {}}),
            &records,
        );
        assert_eq!(call.subagent.as_deref(), subagent);
    }
    for (file, session, subagent) in [
        ("/s/2026-01-01T00Z_p/A.jsonl", "p", Some("s")),
        ("/s/-XYZ_app/1Z_s.jsonl", "s", None),
    ] {
        let payload =
            json!({"hook_event_name": "session_start", "session_id": "s", "transcript_path": file});
        let start = parse(Host::Omp, payload.to_string().as_bytes())
            .unwrap()
            .unwrap();
        assert_eq!(
            (start.session.as_str(), start.subagent.as_deref()),
            (session, subagent)
        );
    }
}
