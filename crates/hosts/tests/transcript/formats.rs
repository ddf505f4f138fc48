use serde_json::{Value, json};

use super::*;

#[test]
fn every_host_tells_the_same_story() {
    let omp = format!(
        "{}\n{PI}",
        json!({"type": "title", "title": "", "pad": " "})
    );
    for (host, fixture) in FIXTURES[1..]
        .iter()
        .copied()
        .chain([(Some(Host::Omp), omp.as_str())])
    {
        let (_folder, path) = saved(fixture);
        let transcript = Transcript::open(&path).unwrap();
        assert_eq!(
            (transcript.host, transcript.session.as_deref()),
            (host, Some("s1"))
        );
        assert_eq!(
            transcript.cwd,
            (host != Some(Host::Gemini)).then(|| "/code/app".into()),
            "{host:?}"
        );
        let expected = Reading {
            story: STORY.map(String::from).into(),
            usage: vec![100],
            warnings: vec![],
        };
        assert_eq!(reading(&transcript).unwrap(), expected, "{host:?}");
    }
}

#[test]
fn the_neutral_format_gives_events_and_the_end_of_a_turn() {
    assert_eq!(
        read(NEUTRAL).unwrap().story,
        [STORY[0], STORY[1], STORY[2], STORY[3], STORY[5], STORY[6]]
    );
}

#[test]
fn results_are_paired_with_their_calls() {
    for (host, fixture) in &FIXTURES[1..] {
        let (_folder, path) = saved(fixture);
        let mut pair = Vec::new();
        let mut visit = |signal| {
            if let Signal::Event(
                Event::ToolCall { id, tool, .. } | Event::ToolResult { id, tool, .. },
            ) = signal
            {
                pair.push((id, tool));
            }
        };
        Transcript::open(&path).unwrap().read(&mut visit).unwrap();
        assert!(
            pair[0] == pair[1] && pair[0].0 == "t" && !pair[0].1.is_empty(),
            "{host:?}: {pair:?}"
        );
    }
}

fn pi_prompts(entries: &[(&str, Option<&str>)]) -> Vec<String> {
    let entry = |(id, parent): &(&str, Option<&str>)| json!({"type": "message", "id": id, "parentId": parent, "message": {"role": "user", "content": id}});
    read(lines(entries.iter().map(entry)))
        .unwrap()
        .story
        .iter()
        .map(|line| line.replace("prompt: ", ""))
        .collect()
}

#[test]
fn a_tree_is_followed_from_its_last_entry() {
    let back_and_forth = [
        ("a", None),
        ("b", Some("a")),
        ("x", Some("a")),
        ("c", Some("b")),
        ("y", Some("x")),
    ];
    assert_eq!(pi_prompts(&back_and_forth), ["a", "x", "y"]);
    assert_eq!(pi_prompts(&back_and_forth[..4]), ["a", "b", "c"]);
    assert_eq!(
        pi_prompts(&[("a", None), ("b", Some("a")), ("c", None)]),
        ["c"]
    );
    assert_eq!(pi_prompts(&[("a", None), ("b", Some("lost"))]), ["a", "b"]);
    assert_eq!(
        pi_prompts(&[("a", Some("b")), ("b", Some("a"))]),
        ["a", "b"]
    );
}

#[test]
fn claude_takes_a_prompt_typed_during_a_turn_but_no_task_notice() {
    let queued = |text: &str| json!({"type": "attachment", "attachment": {"type": "queued_command", "prompt": text}});
    let file = format!(
        "{CLAUDE}{}",
        lines([queued("Also the wine"), queued("<task-notification>done")])
    );
    assert_eq!(
        read(file).unwrap().story[STORY.len()..],
        ["prompt: Also the wine"]
    );
}

fn codex_script(source: &str, items: &[Value], output: &str) -> Vec<String> {
    let item = |payload| json!({"type": "response_item", "payload": payload});
    let mut records = vec![item(
        json!({"type": "custom_tool_call", "name": "exec", "call_id": "c", "input": source}),
    )];
    records.extend(
        items.iter().map(
            |it| json!({"type": "event_msg", "payload": {"type": "item_completed", "item": it}}),
        ),
    );
    records.push(item(
        json!({"type": "custom_tool_call_output", "call_id": "c", "output": output}),
    ));
    read(lines(records)).unwrap().story
}

#[test]
fn codex_scripts_give_the_calls_inside_them() {
    let ran = |command: &str| json!({"type": "CommandExecution", "id": "exec-1", "command": ["sh", "-c", command], "aggregated_output": "ok"});
    let done = "Script completed\nOutput:\nprinted";
    let computed = codex_script(
        "tools.exec_command({cmd: 'make ' + goal})",
        &[ran("make all")],
        done,
    );
    assert_eq!(computed, ["tool_call: make all", "tool_result: ok"]);
    let templated = codex_script(
        "tools.exec_command({cmd: `make ${goal}`})",
        &[ran("make all")],
        done,
    );
    assert_eq!(templated, computed);
    let three = "exec({cmd: 'one'}); exec({cmd: 'two'}); exec({cmd: 'three'})";
    let blocked = codex_script(three, &[ran("one")], "Script failed\nOutput:\nblocked");
    assert_eq!(
        blocked,
        [
            "tool_call: one",
            "tool_result: ok",
            "tool_call: two",
            "failure: blocked"
        ]
    );
    assert_eq!(
        codex_script("exec({cmd: 'one'})", &[], done),
        ["tool_call: one", "tool_result: printed"]
    );
    assert_eq!(
        codex_script("text(1)", &[], done),
        [r#"tool_call: {"script":"text(1)"}"#, "tool_result: printed"]
    );
    let changed = json!({"type": "FileChange", "id": "exec-2", "changes": {"a.txt": {"type": "add", "content": "new\n"}}});
    assert_eq!(
        codex_script("tools.apply_patch(build())", &[changed], done)[0].trim_end(),
        "tool_call: a.txt\nnew"
    );
}

#[test]
fn a_codex_command_that_outlives_its_script_is_called_once_and_gives_its_output() {
    let item = json!({"type": "CommandExecution", "id": "exec-1", "command": ["make"], "aggregated_output": "late"});
    let call = json!({"type": "custom_tool_call", "name": "exec", "call_id": "c", "input": "exec({cmd: 'make'})"});
    let output = json!({"type": "custom_tool_call_output", "call_id": "c", "output": "running"});
    let records = [
        json!({"type": "response_item", "payload": call}),
        json!({"type": "response_item", "payload": output}),
        json!({"type": "event_msg", "payload": {"type": "item_completed", "item": item}}),
    ];
    assert_eq!(
        read(lines(records)).unwrap().story,
        [
            "tool_call: make",
            "tool_result: running",
            "tool_result: late"
        ]
    );
}

#[test]
fn an_opencode_export_is_read_whole_cut_off_or_undone() {
    let wrap = |mut info: Value| json!({"parts": info.as_object_mut().unwrap().remove("parts"), "info": info});
    let messages: Vec<_> = records(OPENCODE).into_iter().map(wrap).collect();
    let mut export = json!({"info": {"id": "s1", "directory": "/code/app"}, "messages": messages});
    let pretty = format!("{export:#}");
    assert_eq!(read(&pretty).unwrap().story, STORY);
    assert_eq!(read(export.to_string()).unwrap().story, STORY);
    assert_eq!(
        read(&pretty[..pretty.len() - 30]).unwrap().story,
        STORY[..5]
    );
    export["info"]["revert"] = json!({"messageID": "m4"});
    assert_eq!(read(export.to_string()).unwrap().story, STORY[..4]);
}

#[test]
fn an_older_gemini_chat_is_one_document() {
    let messages = json!([{"id": "a", "type": "user", "content": "Hi"}, {"id": "b", "type": "gemini", "content": "Hello."}]);
    let chat = json!({"sessionId": "s1", "projectHash": "ab12", "messages": messages});
    assert_eq!(
        read(format!("{chat:#}")).unwrap().story,
        ["prompt: Hi", "assistant: Hello.", "answered"]
    );
}
