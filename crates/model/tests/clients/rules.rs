//! Servers that each enforce one provider's documented rule, against a client that reads, is given
//! the result, and is woken once more.

use kibitzer_base::config::OpenAiApi;
use kibitzer_core::chat::{Message, ToolResult, ToolSpec, Usage};
use kibitzer_model::{Fault, Model, ModelError, Provider, Remote, Reply, Request};
use serde_json::{Value, json};

use crate::server::{Seen, response, serve, serve_with};
use crate::{QUESTION, anthropic, openai, remote};

const USE_RESPONSES: &str = "Function tools with reasoning_effort are not supported for m in \
    /v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'.";

fn ask(model: &dyn Model, messages: &[Message]) -> Result<Reply, ModelError> {
    let tools = [ToolSpec {
        name: "read".into(),
        description: "Reads.".into(),
        parameters: json!({"type": "object"}),
    }];
    model.complete(&Request {
        messages,
        tools: &tools,
        ..QUESTION
    })
}

fn user(text: &str) -> Message {
    Message::User { text: text.into() }
}

/// Three requests, with the history stored and read back between them. Returns the history.
fn converse(model: &dyn Model) -> Vec<Message> {
    let mut history = vec![user("one")];
    for _ in 0..3 {
        let Reply {
            text,
            calls,
            reasoning,
            ..
        } = ask(model, &history).unwrap();
        let result = calls.first().map(|call| ToolResult {
            id: call.id.clone(),
            text: "found".into(),
            is_error: false,
        });
        history.push(Message::Assistant {
            text,
            calls,
            reasoning,
        });
        history.push(result.map_or(user("two"), |result| Message::ToolResults {
            results: vec![result],
        }));
        history = serde_json::from_value(json!(history)).unwrap();
    }
    assert!(
        matches!(history[2], Message::ToolResults { .. }),
        "nothing was read"
    );
    history
}

fn refusal(status: u16, message: &str) -> String {
    response(status, "", json!({"error": {"message": message}}))
}

fn chat(message: Value) -> String {
    response(
        200,
        "",
        json!({"choices": [{"message": message, "finish_reason": "stop"}]}),
    )
}

fn chat_call() -> Value {
    json!({"id": "c", "type": "function", "function": {"name": "read", "arguments": "{\"n\":1}"}})
}

fn turns_of(body: &Value) -> Vec<&Value> {
    let messages = body["messages"].as_array().unwrap().iter();
    messages
        .filter(|message| message["role"] == "assistant")
        .collect()
}

fn reads_first(body: &Value) -> Value {
    match turns_of(body).len() {
        0 => json!({"role": "assistant", "content": null, "tool_calls": [chat_call()]}),
        _ => json!({"role": "assistant", "content": "Nothing."}),
    }
}

/// Takes tools on Chat Completions only without reasoning, and wants each output item back in
/// order.
fn current_openai(seen: &Seen, has_responses: bool) -> String {
    let body = &seen.body;
    if seen.head.starts_with("post /v1/chat/completions ") {
        let is_allowed = body["reasoning_effort"] == "none";
        return if is_allowed {
            chat(reads_first(body))
        } else {
            refusal(400, USE_RESPONSES)
        };
    }
    if !has_responses {
        return refusal(404, "Not found");
    }
    let first = [
        json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "gAAAAABo9Zk3+q=="}),
        json!({"type": "function_call", "id": "fc_1", "call_id": "c", "name": "read", "arguments": "{\"n\":1}"}),
    ];
    let second = [
        json!({"type": "reasoning", "id": "rs_2", "summary": [], "encrypted_content": "gAAAAABp71xQ=="}),
        json!({"type": "message", "id": "msg_2", "role": "assistant", "phase": "final_answer",
               "content": [{"type": "output_text", "text": "Nothing."}]}),
    ];
    let result = json!({"type": "function_call_output", "call_id": "c", "output": "found"});
    let expected = [&first[..], &[result], &second].concat();
    let input = body["input"].as_array().unwrap();
    let earlier: Vec<Value> = input
        .iter()
        .filter(|item| item["role"] != "user")
        .cloned()
        .collect();
    if !expected.starts_with(&earlier)
        || body["store"] != false
        || body["tools"][0]["name"] != "read"
    {
        return refusal(
            400,
            "Item 'fc_1' was provided without its required 'reasoning' item",
        );
    }
    let usage = json!({"input_tokens": 30, "input_tokens_details": {"cached_tokens": 20}, "output_tokens": 7});
    let output = if earlier.is_empty() { first } else { second };
    response(
        200,
        "",
        json!({"status": "completed", "error": null, "output": output, "usage": usage}),
    )
}

#[test]
fn a_model_that_refuses_tools_on_chat_completions_gets_the_responses_api() {
    let server = serve_with(|seen| Some(current_openai(seen, true))).unwrap();
    let model = openai(&server.url);
    converse(&*model);
    assert_eq!(server.seen.try_iter().count(), 4, "one refusal is enough");
    let usage = Usage {
        input: 10,
        cache_read: 20,
        output: 7,
    };
    assert_eq!(ask(&*model, &[user("one")]).unwrap().usage, usage);
}

#[test]
fn a_gateway_without_the_responses_api_gets_reasoning_off_unless_an_effort_is_set() {
    let server = serve_with(|seen| Some(current_openai(seen, false))).unwrap();
    converse(&*openai(&server.url));
    let high = Remote {
        effort: Some("high".into()),
        ..remote(&format!("{}/v1", server.url))
    };
    let error = ask(&*Provider::OpenAi(high, None).connect(), &[user("one")]).unwrap_err();
    assert!(
        error.to_string().contains("set reasoning_effort to 'none'"),
        "{error}"
    );
}

#[test]
fn the_responses_api_never_passes_a_failure_for_a_quiet_turn() {
    let incomplete = |reason| json!({"status": "incomplete", "incomplete_details": {"reason": reason}, "output": []});
    let refused = json!([{"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}]);
    for (answer, fault) in [
        (incomplete("max_output_tokens"), Fault::CutOff),
        (incomplete("content_filter"), Fault::Refusal),
        (
            json!({"status": "completed", "output": refused}),
            Fault::Refusal,
        ),
        (
            json!({"status": "failed", "error": {"code": "server_error"}, "output": []}),
            Fault::Server,
        ),
        (json!({"status": "queued", "output": []}), Fault::Malformed),
        (json!({}), Fault::Malformed),
    ] {
        let no_reasoning = refusal(400, "Encrypted content is not supported with this model.");
        let server = serve(vec![no_reasoning, response(200, "", &answer)]).unwrap();
        let model = Provider::OpenAi(remote(&server.url), Some(OpenAiApi::Responses)).connect();
        assert_eq!(
            model.complete(&QUESTION).unwrap_err().fault,
            fault,
            "{answer}"
        );
        assert!(server.seen.try_iter().last().unwrap().body["include"].is_null());
    }
}

#[test]
fn deepseek_gets_the_reasoning_of_every_turn_back_and_another_model_none() {
    let thoughts = ["", "It is fine.", "Still fine."];
    let server = serve_with(move |seen| {
        let turns = turns_of(&seen.body);
        if turns
            .iter()
            .zip(thoughts)
            .any(|(turn, thought)| turn["reasoning_content"] != thought)
        {
            return Some(refusal(
                400,
                "The `reasoning_content` in the thinking mode must be passed back",
            ));
        }
        let mut message = reads_first(&seen.body);
        message["reasoning_content"] = thoughts[turns.len()].into();
        Some(chat(message))
    })
    .unwrap();
    let history = converse(&*openai(&server.url));

    let other = serve(vec![chat(json!({"content": ""}))]).unwrap();
    ask(&*openai(&other.url), &history).unwrap();
    assert!(
        !other
            .seen
            .recv()
            .unwrap()
            .body
            .to_string()
            .contains("reasoning")
    );
}

#[test]
fn gemini_gets_its_thought_signature_back_and_its_thinking_is_counted() {
    let server = serve_with(|seen| {
        let signature = json!({"google": {"thought_signature": "CvcQAdHtim/pKv/c0ClPFkYA=="}});
        let turns = turns_of(&seen.body);
        let mut message = reads_first(&seen.body);
        match turns.first() {
            None => message["tool_calls"][0]["extra_content"] = signature,
            Some(turn) if turn["tool_calls"][0]["extra_content"] == signature => {}
            Some(_) => return Some(refusal(400, "Function call is missing a thought_signature")),
        }
        let usage = json!({"prompt_tokens": 20, "completion_tokens": 5, "total_tokens": 425});
        Some(response(
            200,
            "",
            json!({"choices": [{"message": message}], "usage": usage}),
        ))
    })
    .unwrap();
    let model = openai(&server.url);
    converse(&*model);
    assert_eq!(ask(&*model, &[user("one")]).unwrap().usage.output, 405);
}

#[test]
fn anthropic_gets_its_thinking_blocks_back_in_their_places() {
    let server = serve_with(|seen| {
        let thinking =
            |signature| json!({"type": "thinking", "thinking": "", "signature": signature});
        let first = json!([
            thinking("EqQBCgIYAhIM1gbcDa9GJwZA2b3h"),
            {"type": "text", "text": "Looking."},
            {"type": "redacted_thinking", "data": "EmwKAhgBEgy3va3pzix"},
            {"type": "tool_use", "id": "c", "name": "read", "input": {"n": 1}},
        ]);
        let content = match turns_of(&seen.body)[..] {
            [] => first,
            [turn, ..] if turn["content"] != first => {
                return Some(refusal(400, "`thinking` blocks cannot be modified"));
            }
            [_, quiet]
                if quiet["content"][0] != thinking("Ep")
                    || quiet["content"][1]["text"]
                        .as_str()
                        .is_none_or(str::is_empty) =>
            {
                return Some(refusal(
                    400,
                    "The final block in an assistant message cannot be `thinking`",
                ));
            }
            _ => json!([thinking("Ep"), {"type": "text", "text": ""}]),
        };
        Some(response(200, "", json!({"content": content})))
    })
    .unwrap();
    converse(&*anthropic(&server.url));
}

#[test]
fn each_api_gets_the_effort_in_its_own_field() {
    let chat: fn(Remote) -> Provider = |remote| Provider::OpenAi(remote, None);
    let responses: fn(Remote) -> Provider =
        |remote| Provider::OpenAi(remote, Some(OpenAiApi::Responses));
    for (provider, effort, field, expected) in [
        (chat, "low", "/reasoning_effort", "low"),
        (responses, "none", "/reasoning/effort", "none"),
        (
            Provider::Anthropic,
            "minimal",
            "/output_config/effort",
            "low",
        ),
        (Provider::Anthropic, "none", "/thinking/type", "disabled"),
    ] {
        let server = serve(vec![refusal(500, "")]).unwrap();
        let remote = Remote {
            effort: Some(effort.into()),
            ..remote(&server.url)
        };
        provider(remote).connect().complete(&QUESTION).unwrap_err();
        assert_eq!(
            server.seen.recv().unwrap().body.pointer(field).unwrap(),
            expected
        );
    }
}

#[test]
fn a_request_that_is_cut_in_silence_fails() {
    // Ollama drops old messages until the rest fits, and halves a prompt that still does not.
    for kept in [4096, 2050] {
        let server = serve_with(move |seen| {
            let sent = seen.body["messages"].to_string().chars().count() / 4;
            let usage = json!({"prompt_tokens": if sent > 4096 { kept } else { sent }});
            Some(response(
                200,
                "",
                json!({"choices": [{"message": {"content": ""}}], "usage": usage}),
            ))
        })
        .unwrap();
        let say = |line: &str, times| ask(&*openai(&server.url), &[user(&line.repeat(times))]);
        for line in [
            "The tests ran, and two failed.\n",
            "Тесты прошли, кроме двух из них.\n",
        ] {
            say(line, 450).unwrap();
            let error = say(line, 1000).unwrap_err();
            assert!(error.fault == Fault::ContextOverflow && error.usage.input == kept as u64);
            assert!(
                error.to_string().contains("OLLAMA_CONTEXT_LENGTH"),
                "{error}"
            );
        }
    }
}

#[test]
fn a_call_returned_as_text_is_run_or_fails() {
    let answer = |text: &str| {
        let server = serve(vec![chat(json!({"content": text}))]).unwrap();
        ask(&*openai(&server.url), &[user("one")])
    };
    let reply =
        answer("<tool_call>\n{\"name\": \"read\", \"arguments\": {\"n\": 1}}\n</tool_call>")
            .unwrap();
    assert_eq!(
        (&reply.calls[0].args, reply.text.as_str()),
        (&json!({"n": 1}), "")
    );
    let error = answer("<function=read>\n<parameter=n>1</parameter>\n</function>").unwrap_err();
    assert!(
        error.to_string().contains("parser for tool calls"),
        "{error}"
    );
}
