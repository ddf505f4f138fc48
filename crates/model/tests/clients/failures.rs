//! Each way that a call fails.

use std::time::Duration;

use kibitzer_core::chat::Usage;
use kibitzer_model::{Fault, ModelError, Provider, Remote, Request};
use serde_json::json;

use crate::server::{response, serve};
use crate::{KEY, QUESTION, anthropic, openai, remote};

/// The error of each client, after checking that it made one request and keeps the key to itself.
fn errors(answer: &str) -> [ModelError; 2] {
    [anthropic, openai].map(|client| {
        let server = serve(vec![answer.to_owned(); 2]).unwrap();
        let error = client(&server.url).complete(&QUESTION).unwrap_err();
        assert_eq!(server.seen.try_iter().count(), 1, "{error}");
        assert!(!format!("{error} {error:?}").contains(KEY), "{error}");
        error
    })
}

#[test]
fn an_error_response_names_its_cause() {
    let cases = [
        (401, "invalid key", Fault::Denied),
        (403, "not allowed", Fault::Denied),
        (402, "pay up", Fault::Billing),
        (404, "no such model", Fault::Config),
        (429, "insufficient_quota", Fault::Billing),
        (
            400,
            "You have reached your specified API usage limits",
            Fault::Billing,
        ),
        (
            400,
            "You have reached your specified workspace API usage limits",
            Fault::Billing,
        ),
        (429, "project_spend_limit_exceeded", Fault::Billing),
        (400, "Your credit balance is too low", Fault::Billing),
        (
            429,
            "too many tokens for this context window per minute",
            Fault::RateLimit,
        ),
        (
            400,
            "prompt is too long: 9 tokens > 8 maximum",
            Fault::ContextOverflow,
        ),
        (400, "context_length_exceeded", Fault::ContextOverflow),
        (413, "too large", Fault::ContextOverflow),
        (400, "bad field", Fault::Rejected),
        (408, "took too long", Fault::Server),
        (529, "Overloaded", Fault::Server),
        (200, "upstream failed", Fault::Server),
    ];
    for (status, message, fault) in cases {
        for error in errors(&response(
            status,
            "",
            json!({"error": {"message": format!("{message}\n{KEY}")}}),
        )) {
            assert_eq!(error.fault, fault, "{error}");
            assert!(
                error
                    .to_string()
                    .contains(&format!("answered {status}: {message} [key]. ")),
                "{error}"
            );
        }
    }
}

#[test]
fn the_servers_wait_is_passed_on() {
    for error in errors(&response(429, "Retry-After: 7\r\n", "")) {
        assert_eq!(
            (error.retry_after, error.usage),
            (Some(Duration::from_secs(7)), Usage::default())
        );
    }
}

#[test]
fn no_redirect_is_followed() {
    let target = serve(vec![response(200, "", "{}")]).unwrap();
    for status in [301, 302, 307, 308] {
        for error in errors(&response(
            status,
            &format!("location: {}\r\n", target.url),
            "",
        )) {
            assert!(
                error.fault == Fault::Config && error.to_string().contains("redirect"),
                "{error}"
            );
        }
    }
    assert!(target.seen.try_recv().is_err());
}

#[test]
fn nonsense_is_never_a_quiet_turn() {
    let huge = json!({"content": [], "choices": [{"message": {}}], "padding": "x".repeat(5 << 20)})
        .to_string();
    for body in [
        "",
        "<html>\u{1b}[2J",
        "{}",
        "[]",
        "null",
        r#"{"choices": [], "content": 1}"#,
        KEY,
        &huge,
    ] {
        for error in errors(&response(200, "", body)) {
            let shown = error.to_string();
            assert!(
                error.fault == Fault::Malformed && shown.len() < 500 && !shown.contains('\u{1b}'),
                "{shown}"
            );
        }
    }
    for broken in [
        "",
        "not http\r\n\r\n",
        "HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n{",
    ] {
        assert_eq!(
            errors(broken).map(|error| error.fault),
            [Fault::Unreachable; 2],
            "{broken}"
        );
    }
}

#[test]
fn an_answer_that_stops_early_fails_and_is_still_paid_for() {
    for (stop, finish, fault) in [
        ("max_tokens", "length", Fault::CutOff),
        ("refusal", "content_filter", Fault::Refusal),
    ] {
        let answer = json!({
            "content": [{"type": "tool_use", "id": "c", "name": "read", "input": {}}],
            "stop_reason": stop,
            "choices": [{"finish_reason": finish, "message": {"content": "{\"hi"}}],
            "usage": {"input_tokens": 9, "output_tokens": 64, "prompt_tokens": 9, "completion_tokens": 64},
        });
        for error in errors(&response(200, "", answer)) {
            assert_eq!((error.fault, error.usage.billed()), (fault, 73));
        }
    }
}

#[test]
fn a_server_that_hangs_times_out() {
    for start in ["…", "HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n{…"] {
        let server = serve(vec![start.to_owned()]).unwrap();
        let error = openai(&server.url)
            .complete(&Request {
                timeout: Duration::from_secs(1),
                ..QUESTION
            })
            .unwrap_err();
        assert!(error.is_timeout() && error.usage.input > 0, "{error}");
    }
}

#[test]
fn unusable_settings_fail_before_any_request() {
    let server = serve(vec![response(200, "", "{}")]).unwrap();
    for (base_url, key, words) in [
        ("no url", KEY, "base_url is not"),
        (&server.url, "two\nlines", "API key holds"),
    ] {
        let provider = Provider::OpenAi(
            Remote {
                api_key: Some(key.into()),
                ..remote(base_url)
            },
            None,
        );
        let error = provider.connect().complete(&QUESTION).unwrap_err();
        assert!(
            matches!(error.fault, Fault::Config | Fault::Denied),
            "{error}"
        );
        assert!(error.to_string().contains(words), "{error}");
    }
    assert!(server.seen.try_recv().is_err());
}
