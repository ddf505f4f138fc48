use proptest::prelude::*;
use serde_json::json;

use super::prefilter::{Filter, Probe, Sieve};
use super::*;
use crate::event::{Action, Change, Event};

fn trigger(keys: serde_json::Value) -> Trigger {
    serde_json::from_value(keys).unwrap()
}

fn call(action: Action<&str>) -> Event<&str> {
    Event::ToolCall {
        id: String::new(),
        tool: String::new(),
        action,
        summary: None,
        folder: None,
    }
}

fn fires(keys: serde_json::Value, event: &Event<&str>) -> bool {
    trigger(keys)
        .find(event, &mut Patterns::default())
        .is_some()
}

fn gets_through(trigger: &Trigger, event: &Event<&str>) -> bool {
    let filter = Filter::of(trigger).unwrap();
    let filed = filter.keys(|key| key as u64 % 3);
    let passes = |probe: &Probe| {
        probe
            .keys(&Sieve::of(&filed))
            .iter()
            .any(|key| filed.contains(key))
            && probe.passes(&filter.to_bytes())
    };
    Probe::all(&crate::step::Step::all(
        event,
        &Default::default(),
        &Default::default(),
    ))
    .iter()
    .any(passes)
}

#[test]
fn each_key_sees_only_its_own_kind_of_event() {
    let events = [
        (
            "command",
            call(Action::Shell {
                command: "a NEEDLE",
            }),
        ),
        (
            "search",
            call(Action::Grep {
                pattern: "needle",
                path: "",
            }),
        ),
        ("search", call(Action::Read { path: "needle.rs" })),
        (
            "path",
            call(Action::Edit {
                changes: vec![Change {
                    path: "needle.rs",
                    old: "needle",
                    new: "",
                }],
            }),
        ),
        (
            "content",
            call(Action::Edit {
                changes: vec![Change {
                    path: "a.rs",
                    old: "",
                    new: "needle",
                }],
            }),
        ),
        (
            "output",
            Event::ToolResult {
                id: String::new(),
                tool: String::new(),
                text: "needle",
                is_error: true,
            },
        ),
        ("prompt", Event::Prompt { text: "needle" }),
        ("none", Event::Assistant { text: "needle" }),
    ];
    for (seen_by, event) in &events {
        for key in ["command", "path", "content", "search", "output", "prompt"] {
            assert_eq!(
                fires(json!({key: "needle"}), event),
                key == *seen_by,
                "{key} on {event:?}"
            );
        }
    }
}

#[test]
fn path_and_content_must_hold_for_the_same_file_of_a_patch() {
    let changes = vec![
        Change {
            path: "a.sql",
            old: "",
            new: "select",
        },
        Change {
            path: "b.md",
            old: "",
            new: "drop",
        },
    ];
    let patch = call(Action::Edit { changes });
    assert!(!fires(
        json!({"path": r"\.sql$", "content": "drop"}),
        &patch
    ));
    assert!(fires(json!({"path": r"\.md$", "content": "drop"}), &patch));
}

#[test]
fn a_trigger_sees_64_kb() {
    let text = format!("{}near{}far", "é".repeat(32_000), " ".repeat(2000));
    assert!(fires(
        json!({"prompt": "near"}),
        &Event::Prompt { text: &text }
    ));
    assert!(!fires(
        json!({"prompt": "far"}),
        &Event::Prompt { text: &text }
    ));
}

#[test]
fn faults_name_the_key_and_the_cause() {
    let cases = [
        (json!({"unless": "a"}), "it needs one of the keys"),
        (
            json!({"command": "a", "output": "b"}),
            "`command` and `output` never hold",
        ),
        (
            json!({"command": "git (push"}),
            "`command`: unclosed group at character 5",
        ),
        (
            json!({"command": "a", "unless": "(?!b)"}),
            "`unless`: look-around",
        ),
        (
            json!({"prompt": r"(\w{100}){100}"}),
            "`prompt`: the pattern is too large",
        ),
        (json!({"path": " "}), "`path`: the pattern is empty"),
        (json!({"edit": r"\.rs$"}), "`edit`: this takes a glob"),
        (
            json!({"run": "git add", "with": "src/**/a"}),
            "`with`: this takes a regular expression",
        ),
        (
            json!({"run": "a", "branch": "release/*"}),
            "`branch`: this takes a regular expression",
        ),
        (
            json!({"run": "a", "added": "b"}),
            "`added` only narrows `edit`",
        ),
        (json!({"run": "a", "after": "b"}), "`after` must be a step"),
        (
            json!({"run": "a", "missing": [{"rnu": "b"}]}),
            "`rnu` is not a trigger key",
        ),
        (
            json!({"run": "a", "never": {"run": "("}}),
            "`run`: unclosed group",
        ),
    ];
    for (keys, message) in cases {
        let fault = Trigger::parse(&keys).unwrap_err().to_string();
        assert!(fault.starts_with(message), "{fault}");
    }
}

#[test]
fn a_description_never_quotes_part_of_a_secret() {
    let (trigger, mut patterns) = (trigger(json!({"command": r"hunt\w+"})), Patterns::default());
    let event = call(Action::Shell {
        command: "DB_PASSWORD=hunter2 run",
    });
    let said = describe(&trigger.find(&event, &mut patterns).unwrap(), &mut patterns);
    assert_eq!(said, r"command `hunt\w+` matched text that holds a secret");
}

#[test]
fn the_prefilter_turns_away_text_that_lacks_a_required_string() {
    let rebase = trigger(json!({"command": r"git\s+(rebase|pull\s+--rebase)"}));
    assert!(gets_through(
        &rebase,
        &call(Action::Shell {
            command: "GIT  Rebase main"
        })
    ));
    assert!(!gets_through(
        &rebase,
        &call(Action::Shell {
            command: "git status"
        })
    ));
    assert!(!gets_through(
        &rebase,
        &call(Action::Shell {
            command: "echo rebase"
        })
    ));
}

fn pattern() -> impl Strategy<Value = String> {
    let atom = r"[abks]{1,9}|[ABKSſKİıßẞΣσςé鍵 ]|\\[wsdbW]|\.|\^|\$|\[ab\]|\[\^a\]|\[a-k\]|\[ab&&Ab\]|\(\?-i:A\)|\(\?-u:k\)";
    atom.prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            3 => prop::collection::vec(inner.clone(), 2..5).prop_map(|parts| parts.concat()),
            2 => prop::collection::vec(inner.clone(), 2..4).prop_map(|parts| format!("({})", parts.join("|"))),
            1 => (inner, r"[?*+]|\{2\}|\{0,2\}").prop_map(|(part, count)| format!("(?:{part}){count}")),
        ]
    })
}

/// A pattern with a text that is likely to match it.
fn pattern_and_text() -> impl Strategy<Value = (String, String)> {
    pattern().prop_flat_map(|pattern| {
        let plain = pattern
            .replace(r"\b", "")
            .replace("[^", "[")
            .replace(['^', '$'], "");
        let near =
            prop::string::string_regex(&format!("[ab é]{{0,3}}(?i:{plain})[ab ]{{0,3}}")).unwrap();
        (
            Just(pattern),
            prop_oneof![4 => near, 1 => "[abksABKS 1]{0,12}"],
        )
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), cases: 600, ..Default::default() })]

    #[test]
    fn neither_the_prefilter_nor_the_ascii_mode_changes_the_answer((pattern, text) in pattern_and_text()) {
        let has_latin_edge = pattern.contains(r"\b") && text.contains('鍵');
        prop_assume!(!pattern.trim().is_empty() && !has_latin_edge);
        let expected = regex::RegexBuilder::new(&pattern).case_insensitive(true).multi_line(true).crlf(true).build().unwrap().is_match(&text);
        let (trigger, event) = (trigger(json!({"prompt": pattern})), Event::Prompt { text: text.as_str() });
        let found = gets_through(&trigger, &event) && trigger.find(&event, &mut Patterns::default()).is_some();
        prop_assert_eq!(found, expected);
    }
}

#[test]
fn lines_have_anchors_and_latin_words_have_edges_in_any_script() {
    for (pattern, text, expected) in [
        ("^b$", "a\r\nb\r\nc", true),
        (r"\bnpm\b", "请用npm安装", true),
        (r"\bnpm\b.\w", "请用npm安装", true),
        (r"\<npm\>", "请用npm安装", true),
        (r"\<npm\>.\w", "请用npm安装", true),
        (r"\b{start-half}npm\b{end-half}.\w", "请用npm安装", true),
        (r"\bcaf\b", "café", false),
        (r"\bслово\b", "это слово", true),
        ("a.b", "a—b", true),
        ("^x", "<ide_selection>\nx</ide_selection> y", false),
    ] {
        assert_eq!(
            fires(json!({"prompt": pattern}), &Event::Prompt { text }),
            expected,
            "{pattern}"
        );
    }
}
