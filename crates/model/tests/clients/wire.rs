//! What is sent, and how a good answer is read.

use kibitzer_core::chat::{Message, ToolCall, ToolResult, ToolSpec, Usage};
use kibitzer_model::{Provider, Remote, Reply, Request};
use serde_json::{Value, json};

use crate::server::{response, serve};
use crate::{KEY, QUESTION, anthropic, openai, remote};

fn call(id: &str, args: Value) -> ToolCall {
    ToolCall {
        id: id.into(),
        name: "read".into(),
        args,
    }
}

/// Has a quiet turn, arguments that are not JSON, a call without a result, and user messages in a
/// row.
fn awkward_history() -> Vec<Message> {
    let user = |text: &str| Message::User { text: text.into() };
    vec![
        user("one"),
        Message::assistant(" "),
        user("two"),
        user(""),
        user("three"),
        Message::Assistant {
            text: String::new(),
            calls: vec![call("a", json!({"n": 1})), call("b", json!("{oops"))],
            reasoning: None,
        },
        Message::ToolResults {
            results: vec![ToolResult {
                id: "a".into(),
                text: "found".into(),
                is_error: false,
            }],
        },
        user("four"),
    ]
}

fn tools() -> [ToolSpec; 1] {
    [ToolSpec {
        name: "read".into(),
        description: "Reads.".into(),
        parameters: json!({"type": "object"}),
    }]
}

fn chat_answer(message: Value) -> String {
    response(
        200,
        "",
        json!({"choices": [{"message": message, "finish_reason": "stop"}]}),
    )
}

#[test]
fn anthropic_gets_a_valid_history_with_cache_breakpoints() {
    let answer = json!({
        "content": [
            {"type": "text", "text": "Looking."},
            {"type": "tool_use", "id": "c", "name": "read", "input": {"n": 2}},
        ],
        "stop_reason": "tool_use",
        "usage": {"input_tokens": 5, "cache_creation_input_tokens": 20, "cache_read_input_tokens": 300, "output_tokens": 7},
    });
    let server = serve(vec![response(200, "", &answer); 2]).unwrap();
    let model = anthropic(&server.url);
    let reply = model
        .complete(&Request {
            messages: &awkward_history(),
            tools: &tools(),
            ..QUESTION
        })
        .unwrap();
    let usage = Usage {
        input: 25,
        cache_read: 300,
        output: 7,
    };
    assert_eq!(
        reply,
        Reply {
            text: "Looking.".into(),
            calls: vec![call("c", json!({"n": 2}))],
            reasoning: None,
            usage
        }
    );

    let seen = server.seen.recv().unwrap();
    for line in [
        "post /v1/messages ",
        &format!("x-api-key: {KEY}\r"),
        "anthropic-version: 2023-06-01",
    ] {
        assert!(seen.head.contains(line), "{line} in {}", seen.head);
    }
    let text = |text| json!({"type": "text", "text": text});
    let cached =
        |text| json!({"type": "text", "text": text, "cache_control": {"type": "ephemeral"}});
    let expected = json!({
        "model": "m",
        "max_tokens": 64,
        "system": [cached("Be brief.")],
        "tools": [{"name": "read", "description": "Reads.", "input_schema": {"type": "object"}}],
        "messages": [
            {"role": "user", "content": [text("one")]},
            {"role": "assistant", "content": [text("(nothing to say)")]},
            {"role": "user", "content": [text("two"), cached("three")]},
            {"role": "assistant", "content": [
                {"type": "tool_use", "id": "a", "name": "read", "input": {"n": 1}},
                {"type": "tool_use", "id": "b", "name": "read", "input": {}},
            ]},
            {"role": "user", "content": [
                {"type": "tool_result", "tool_use_id": "a", "content": "found", "is_error": false},
                {"type": "tool_result", "tool_use_id": "b", "content": "This call was not run.", "is_error": true},
                cached("four"),
            ]},
        ],
    });
    assert_eq!(seen.body, expected);

    model
        .complete(&Request {
            system: "",
            messages: &awkward_history()[..1],
            ..QUESTION
        })
        .unwrap();
    let lone = json!({"model": "m", "max_tokens": 64, "messages": [{"role": "user", "content": [text("one")]}]});
    assert_eq!(server.seen.recv().unwrap().body, lone);
}

#[test]
fn openai_gets_a_valid_history_and_cached_tokens_count_once() {
    let answer = json!({
        "choices": [{"finish_reason": "tool_calls", "message": {"content": null, "refusal": null, "tool_calls": [
            {"id": "c", "type": "function", "function": {"name": "read", "arguments": "{\"n\": 2}"}},
        ]}}],
        "usage": {"prompt_tokens": 325, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 300}},
    });
    let server = serve(vec![response(200, "", answer)]).unwrap();
    let reply = openai(&server.url).complete(&Request {
        messages: &awkward_history(),
        tools: &tools(),
        ..QUESTION
    });
    let usage = Usage {
        input: 25,
        cache_read: 300,
        output: 7,
    };
    assert_eq!(
        reply.unwrap(),
        Reply {
            text: String::new(),
            calls: vec![call("c", json!({"n": 2}))],
            reasoning: None,
            usage
        }
    );

    let seen = server.seen.recv().unwrap();
    assert!(
        seen.head.starts_with("post /v1/chat/completions ")
            && seen.head.contains(&format!("bearer {KEY}\r"))
    );
    let function =
        json!({"name": "read", "description": "Reads.", "parameters": {"type": "object"}});
    let expected = json!({
        "model": "m",
        "max_tokens": 64,
        "tools": [{"type": "function", "function": function}],
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "one"},
            {"role": "assistant", "content": "(nothing to say)"},
            {"role": "user", "content": "two\n\nthree"},
            {"role": "assistant", "content": null, "tool_calls": [
                {"id": "a", "type": "function", "function": {"name": "read", "arguments": "{\"n\":1}"}},
                {"id": "b", "type": "function", "function": {"name": "read", "arguments": "{}"}},
            ]},
            {"role": "tool", "tool_call_id": "a", "content": "found"},
            {"role": "tool", "tool_call_id": "b", "content": "Error: This call was not run."},
            {"role": "user", "content": "four"},
        ],
    });
    assert_eq!(seen.body, expected);
}

#[test]
fn a_loose_server_without_a_key_ids_or_usage_still_works() {
    let sent =
        |id, arguments| json!({"id": id, "function": {"name": "read", "arguments": arguments}});
    let calls = [
        sent(json!(null), json!("{oops")),
        sent(json!("a"), json!({"n": 1})),
        sent(json!("a"), json!("")),
    ];
    let server = serve(vec![chat_answer(json!({"tool_calls": calls}))]).unwrap();
    let model = Provider::OpenAi(
        Remote {
            api_key: None,
            ..remote(&server.url)
        },
        None,
    )
    .connect();
    let reply = model
        .complete(&Request {
            messages: &awkward_history(),
            ..QUESTION
        })
        .unwrap();
    let expected = [
        call("call00003", json!("{oops")),
        call("call00004", json!({"n": 1})),
        call("call00005", json!({})),
    ];
    assert_eq!(reply.calls, expected);
    assert!(reply.usage.input > 0 && reply.usage.output > 0);
    assert!(!server.seen.recv().unwrap().head.contains("authorization"));
}

#[test]
fn a_server_that_asks_for_max_completion_tokens_gets_it_from_then_on() {
    let complaint = json!({"error": {"message": "'max_tokens' is not supported. Use 'max_completion_tokens'."}});
    let fine = chat_answer(json!({"content": "ok"}));
    let server = serve(vec![response(400, "", complaint), fine.clone(), fine]).unwrap();
    let model = openai(&server.url);
    for _ in 0..2 {
        assert_eq!(model.complete(&QUESTION).unwrap().text, "ok");
    }
    let limits = |body: Value| {
        (
            body["max_tokens"].as_u64(),
            body["max_completion_tokens"].as_u64(),
        )
    };
    let sent: Vec<_> = server
        .seen
        .try_iter()
        .map(|seen| limits(seen.body))
        .collect();
    assert_eq!(sent, [(Some(64), None), (None, Some(64)), (None, Some(64))]);
}

#[test]
fn whole_calls_survive_a_cut_off() {
    let sent = |arguments| json!({"id": "c", "function": {"name": "read", "arguments": arguments}});
    let choice =
        json!({"finish_reason": "length", "message": {"tool_calls": [sent("{}"), sent("{\"n")]}});
    let server = serve(vec![response(200, "", json!({"choices": [choice]}))]).unwrap();
    assert_eq!(
        openai(&server.url).complete(&QUESTION).unwrap().calls,
        [call("c", json!({}))]
    );
}

#[test]
fn a_loopback_server_is_not_reached_through_a_proxy() {
    // The proxy comes from the environment, which a test can set only for another process.
    let proxy = serve(vec![response(502, "", "")]).unwrap();
    let mut test = std::process::Command::new(std::env::current_exe().unwrap());
    test.arg("whole_calls_survive_a_cut_off")
        .env("ALL_PROXY", &proxy.url)
        .env_remove("NO_PROXY")
        .env_remove("no_proxy");
    assert!(String::from_utf8_lossy(&test.output().unwrap().stdout).contains(" 1 passed"));
    assert!(proxy.seen.try_recv().is_err());
}
