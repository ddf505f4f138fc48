use serde_json::json;

use super::connected;
use super::server::Server;
use crate::common::{files_in, write};

#[test]
fn the_environment_beats_the_settings() {
    let (mut home, unused) = connected();
    let server = Server::start();
    for (key, value) in [
        ("api_token", "file"),
        ("bankId", "file"),
        ("recallBudget", "high"),
        ("autoRecall", "false"),
    ] {
        home.set(&format!("hindsight.{key}"), value);
    }
    let variables = [
        ("API_URL", &*format!("{}/", server.url)),
        ("API_TOKEN", "t0ken"),
        ("BANK_ID", "our team/é"),
        ("AGENT_NAME", "unused"),
        ("BANK_MISSION", "Keep decisions"),
        ("AUTO_RECALL", "1"),
        ("RECALL_BUDGET", "low"),
        ("RECALL_MAX_TOKENS", "77"),
    ];
    home.variables = variables
        .map(|(name, value)| (format!("HINDSIGHT_{name}"), value.into()))
        .into();
    home.remember(&server, "a", "fact");
    assert!(home.recalled("b", "deploy").contains("fact"));

    let requests = server.state().requests.clone();
    assert!(requests.iter().all(|each| each.bank == "our%20team-%C3%A9"
        && each.authorization.as_deref() == Some("Bearer t0ken")));
    assert_eq!(
        (&*requests[0].method, &requests[0].body),
        ("PUT", &json!({"reflect_mission": "Keep decisions"}))
    );
    assert_eq!(server.requests("").len(), 1);
    let recall = &server.requests("/memories/recall")[0].body;
    assert_eq!(
        (&recall["budget"], &recall["max_tokens"]),
        (&json!("low"), &json!(77))
    );
    assert!(unused.state().requests.is_empty());
}

#[test]
fn the_agents_name_is_the_bank_unless_one_is_named() {
    let (home, server) = connected();
    home.set("hindsight.agentName", "ada");
    home.turn("s", "said before");
    home.set("hindsight.bankId", "team");
    home.turn("s", "said after");
    home.run(&["memory", "learn"]);
    let state = server.state();
    let held = state.documents.iter().map(|((bank, _), item)| {
        (
            &**bank,
            item["content"].as_str().unwrap().contains("before"),
        )
    });
    assert_eq!(held.collect::<Vec<_>>(), [("ada", true), ("team", false)]);
}

#[test]
fn a_repository_cannot_name_a_server_or_a_bank() {
    let (mut home, server) = connected();
    let other = Server::start();
    write(
        &home.cwd.join(".kibitzer.toml"),
        format!("[hindsight]\napiUrl = '{}'\nbankId = 'theirs'\n", other.url),
    );
    write(
        &home.cwd.join(".env"),
        format!("HINDSIGHT_API_URL={}\n", other.url),
    );
    home.variables
        .push(("HINDSIGHT_API_URL".into(), other.url.clone()));
    home.remember(&server, "s", "fact");
    assert!(
        other.state().requests.is_empty()
            && server
                .state()
                .requests
                .iter()
                .all(|each| each.bank == "kibitzer")
    );
}

#[test]
fn the_token_reaches_no_proxy_no_redirect_and_no_file() {
    let (mut home, server) = connected();
    let other = Server::start();
    home.variables = ["ALL_PROXY", "HTTP_PROXY", "http_proxy"]
        .map(|name| (name.into(), other.url.clone()))
        .into();
    home.variables.extend([
        ("HINDSIGHT_API_TOKEN".into(), "sesame".into()),
        ("HINDSIGHT_DEBUG".into(), "1".into()),
    ]);
    home.remember(&server, "a", "fact");
    server.state().location = Some(other.url.clone());
    home.turn("b", "more");
    for (status, shown) in [
        (307, "never followed"),
        (302, "never followed"),
        (401, "[redacted] is wrong"),
    ] {
        server.state().broken = Some((status, "sesame is wrong".into()));
        assert!(home.error(&["memory", "learn"], "").contains(shown));
    }
    assert!(other.state().requests.is_empty());
    for file in files_in(&home.own) {
        assert!(
            !String::from_utf8_lossy(&std::fs::read(&file).unwrap_or_default()).contains("sesame"),
            "{file:?}"
        );
    }
}

#[test]
fn nothing_is_captured_while_a_setting_is_wrong_or_hidden() {
    for (variable, value, is_hidden) in [
        ("HINDSIGHT_DYNAMIC_BANK_ID", "perhaps", false),
        ("HINDSIGHT_AUTO_RETAIN", "false", true),
    ] {
        let (mut home, server) = connected();
        home.variables.push((variable.into(), value.into()));
        if is_hidden {
            write(&home.cwd.join(".env"), format!("{variable}={value}\n"));
        }
        home.turn("s", "held");
        assert!(
            home.tool("retain", json!({"content": "held"}))
                .contains(variable)
        );
        assert!(
            home.health()[0]["text"]
                .as_str()
                .unwrap()
                .contains(variable)
        );
        assert!(home.faults().contains(variable) && server.state().requests.is_empty());
        home.variables.clear();
        home.remember(&server, "s", "mended");
        home.run(&["memory", "learn"]);
        assert!(!server.holds("held"));
    }
}

#[test]
fn a_projects_variables_for_a_server_of_its_own_stop_nothing() {
    let (mut home, server) = connected();
    write(&home.cwd.join(".env"), "HINDSIGHT_API_LLM_MODEL=small\n");
    home.variables
        .push(("HINDSIGHT_API_LLM_MODEL".into(), "small".into()));
    home.remember(&server, "s", "fact");
    assert_eq!(home.faults(), "");
}
