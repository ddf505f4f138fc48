use super::*;
use crate::signal::{Carrier, Ending, Stop, Via};

fn ended(stop: Stop, details: Option<&str>) -> Signal {
    Signal::Companion(Companion::Ending(Ending {
        stop,
        details: details.map(String::from),
        ..Ending::default()
    }))
}

/// One word for each signal: `a>b` is a fallback, `=a` the model in use.
fn signal(word: &str) -> Signal {
    match (word, word.split_once('>')) {
        ("refusal", _) => ended(Stop::Error, Some("refusal")),
        ("stale", _) => ended(Stop::Normal, Some("refusal")),
        ("abort", _) => ended(Stop::Aborted, Some("refusal")),
        ("error", _) => ended(Stop::Error, None),
        ("reply", _) => ended(Stop::Normal, None),
        ("prompt", _) => Signal::Event(Event::Prompt {
            text: "go on".into(),
        }),
        (_, Some((from, to))) => Signal::Companion(Companion::Fallback {
            from: from.into(),
            to: to.into(),
        }),
        _ => Signal::Companion(Companion::Model(word.trim_start_matches('=').into())),
    }
}

fn policy(model: &str) -> Policy {
    Policy {
        models: vec![model.into()],
        architect: Some(Architect::Subagent("planner".into())),
    }
}

/// What is said, when a carrier comes at each `|` and at the end.
fn said(policy: &Policy, script: &str) -> Vec<crate::reply::Text> {
    let (mut state, mut outbox, mut said) = (Fallback::default(), Outbox::default(), Vec::new());
    for report in script.split('|') {
        for word in report.split_whitespace() {
            state.step(policy, &signal(word), &mut outbox);
        }
        let reply = outbox.take(Carrier::Model(Via::Prompt));
        said.extend(reply.hidden.into_iter().chain(reply.lines));
    }
    said
}

#[test]
fn every_transition() {
    let none = &[][..];
    let once = &[DIRECTIVE, TIP][..];
    let reminded = &[DIRECTIVE, TIP, REMINDER][..];
    for (script, expected) in [
        ("refusal a>b", once),
        ("refusal vendor/A:high>vendor/b", once),
        ("a>b", none),
        ("error a>b", none),
        ("stale a>b", none),
        ("abort a>b", none),
        ("refusal reply a>b", none),
        ("refusal error a>b", none),
        ("refusal =b", none),
        ("refusal c>b", none),
        ("refusal c>a a>b", none),
        ("refusal a>a", none),
        ("refusal a>b =a", none),
        ("refusal a>b prompt", once),
        ("refusal a>b | refusal a>b", once),
        ("refusal a>b | reply =vendor/b prompt prompt", reminded),
        ("refusal a>b | b>c =c prompt", reminded),
        ("refusal a>b | =a prompt", once),
        ("refusal a>b | =c prompt", once),
        ("refusal a>b | b>a prompt", once),
        (
            "refusal a>b | =a refusal a>b",
            &[DIRECTIVE, TIP, DIRECTIVE, TIP],
        ),
    ] {
        let kinds: Vec<String> = said(&policy("a"), script)
            .into_iter()
            .map(|text| text.kind)
            .collect();
        assert_eq!(kinds, expected, "{script}");
    }
}

#[test]
fn nothing_is_said_without_an_architect() {
    assert_eq!(
        said(
            &Policy {
                architect: None,
                ..policy("*")
            },
            "refusal a>b | prompt"
        ),
        []
    );
}

#[test]
fn the_texts_name_the_model_the_architect_and_the_limit() {
    let texts = said(&policy("*"), "refusal first>second");
    assert!(
        texts[0].text.contains("`planner`")
            && texts[0]
                .text
                .contains("is not for getting refused content past")
    );
    assert!(texts[1].text.starts_with("Tip: second "));
    let texts = said(
        &Policy {
            architect: Some(Architect::Category),
            ..policy("*")
        },
        "refusal first>second",
    );
    assert!(texts[0].text.contains("task(category: \"architect\")"));
}
