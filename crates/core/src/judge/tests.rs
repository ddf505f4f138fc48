use proptest::prelude::*;

use super::*;
use crate::chat::Message;
use crate::event::{Action, Event, Recorded};
use crate::redact::Redacted;

const LIMITS: Limits = Limits {
    prompt: 30,
    assistant: 20,
    tool_args: 10,
    result_head: 12,
    max_items: 2,
    tool_budget: 3,
    max_tokens: 1000,
};
const MINUTE: Millis = 60_000;

fn offer(path: &str) -> Offer {
    Offer {
        id: path.into(),
        path: path.into(),
        text: Redacted::new("About it"),
    }
}

fn observe(resident: &mut Resident, event: Event<&str>, offers: &[&str]) {
    let recorded = Recorded {
        cursor: resident.cursor() + 1,
        event: event.map(Redacted::new),
        about_memory: false,
    };
    resident.observe(
        &recorded,
        &offers.iter().map(|path| offer(path)).collect::<Vec<_>>(),
        &LIMITS,
    );
}

fn prompt(resident: &mut Resident, text: &str, offers: &[&str]) {
    observe(resident, Event::Prompt { text }, offers);
}

fn shell<'a>(command: &'a str, summary: Option<&'a str>) -> Event<&'a str> {
    Event::ToolCall {
        folder: None,
        id: String::new(),
        tool: "bash".into(),
        action: Action::Shell { command },
        summary,
    }
}

fn envelopes(resident: &Resident) -> Vec<&str> {
    let messages = resident.messages().iter();
    messages
        .filter_map(|message| {
            if let Message::User { text } = message {
                Some(text.as_str())
            } else {
                None
            }
        })
        .collect()
}

fn last(resident: &Resident) -> &str {
    envelopes(resident).pop().unwrap()
}

fn speak(resident: &mut Resident, now: Millis, path: &str) {
    prompt(resident, "go", &[path]);
    let mut wake = resident.begin(now, "s", &LIMITS);
    resident.accept(&mut wake, now, path, path);
    resident.finish(&wake);
}

#[test]
fn a_seed_is_redacted_then_cut_then_escaped() {
    let mut resident = Resident::default();
    prompt(&mut resident, "Fix <b> & go", &[]);
    observe(&mut resident, shell("<<<<<<<<<<<<", None), &[]);
    observe(&mut resident, shell("code", Some("Sums")), &[]);
    let failure = Event::ToolResult {
        id: String::new(),
        tool: "bash".into(),
        text: "TOKEN=abcdef123456",
        is_error: true,
    };
    observe(&mut resident, failure, &["a\".md"]);
    resident.begin(0, "s", &LIMITS);
    let lines: Vec<&str> = last(&resident)
        .lines()
        .filter(|line| !line.starts_with("<contract>"))
        .collect();
    let expected = [
        r#"<kibitzer-seed session="s" max-items="2" tool-budget="3" cursor-from="1" cursor-to="4">"#,
        "<task>Fix &lt;b&gt; &amp; go</task>",
        r#"<events omitted="0">"#,
        r#"<event cursor="1" kind="prompt">Fix &lt;b&gt; &amp; go</event>"#,
        r#"<event cursor="2" kind="tool_call" tool="bash">&lt;&lt;&lt;&lt;&lt;&lt;&lt;&lt;&lt;…</event>"#,
        r#"<event cursor="3" kind="tool_call" tool="bash">Sums</event>"#,
        r#"<event cursor="4" kind="tool_result" tool="bash" error="true">TOKEN=[reda…</event>"#,
        "</events>",
        "<candidates>",
        r#"<candidate path="a&quot;.md">About it</candidate>"#,
        "</candidates>",
        "</kibitzer-seed>",
    ];
    assert_eq!(lines, expected);
}

#[test]
fn an_envelope_carries_the_latest_twelve_events_and_a_digest_of_the_rest() {
    let mut resident = Resident::default();
    prompt(&mut resident, "first", &["a.md"]);
    (0..16).for_each(|_| observe(&mut resident, shell("ls", None), &[]));
    resident.begin(0, "s", &LIMITS);
    let digest = r#"<digest folded="5" cursor-from="1" cursor-to="5">bash ×4, prompt ×1; the last prompt among them: first</digest>"#;
    assert!(last(&resident).contains(&format!(
        "{digest}\n<events omitted=\"5\">\n<event cursor=\"6\""
    )));
    assert_eq!(last(&resident).matches("<event ").count(), 12);
}

#[test]
fn only_prompts_the_latest_events_and_the_best_candidates_get_their_full_length() {
    let limits = Limits {
        prompt: 500,
        assistant: 500,
        ..LIMITS
    };
    let text = Redacted::new(&"word ".repeat(60));
    let offers: Vec<Offer> = (0..6)
        .map(|n| Offer {
            text: text.clone(),
            ..offer(&n.to_string())
        })
        .collect();
    let mut resident = Resident::default();
    for cursor in 1..=7 {
        let text = text.clone();
        let event = if cursor == 1 {
            Event::Prompt { text }
        } else {
            Event::Assistant { text }
        };
        resident.observe(
            &Recorded {
                cursor,
                event,
                about_memory: false,
            },
            &offers,
            &limits,
        );
    }
    resident.begin(0, "s", &limits);
    let are_cut = |tag| -> Vec<bool> {
        let rows = last(&resident).lines().filter(|line| line.starts_with(tag));
        rows.map(|row| row.contains('…')).collect()
    };
    assert_eq!(
        are_cut("<event "),
        [false, true, true, false, false, false, false]
    );
    assert_eq!(
        are_cut("<candidate "),
        [false, false, false, false, true, true]
    );
}

#[test]
fn what_arrives_during_a_wake_is_steered_into_it() {
    let mut resident = Resident::default();
    prompt(&mut resident, "one", &["a.md"]);
    let mut wake = resident.begin(0, "s", &LIMITS);
    resident.steer(&mut wake, "s", &LIMITS);
    assert_eq!(envelopes(&resident).len(), 1);
    prompt(&mut resident, "two", &["b.md"]);
    resident.steer(&mut wake, "s", &LIMITS);
    assert!(
        last(&resident).starts_with("<kibitzer-wake ") && !last(&resident).contains("cursor=\"1\"")
    );
    assert_eq!((wake.offers.len(), resident.offers().len()), (2, 0));
}

#[test]
fn a_wake_ends_with_its_tool_budget_or_after_ninety_seconds() {
    let mut wake = Resident::default().begin(1000, "s", &LIMITS);
    assert_eq!(
        [
            wake.time_left(90_999),
            wake.time_left(91_000),
            wake.time_left(-5000)
        ],
        [Some(1), None, Some(90_000)]
    );
    assert_eq!(
        [
            wake.take_call(),
            wake.take_call(),
            wake.take_call(),
            wake.take_call()
        ],
        [true, true, true, false]
    );
    assert_eq!(wake.time_left(1000), None);
}

#[test]
fn a_rejection_may_be_corrected_once() {
    let mut wake = Resident::default().begin(0, "s", &LIMITS);
    wake.reject("a.md");
    assert!(wake.may_try("a.md"));
    wake.reject("a.md");
    assert!(!wake.may_try("a.md") && wake.may_try("b.md"));
}

#[test]
fn two_speaking_wakes_cool_the_judge_down_for_ten_minutes_and_quiet_ones_do_not() {
    let mut resident = Resident::default();
    speak(&mut resident, 0, "a.md");
    let quiet = resident.begin(MINUTE, "s", &LIMITS);
    resident.finish(&quiet);
    assert_eq!(resident.pause(MINUTE), None);
    speak(&mut resident, 4 * MINUTE, "b.md");
    assert_eq!(
        [resident.pause(10 * MINUTE - 1), resident.pause(10 * MINUTE)],
        [Some(Pause::CoolingDown), None]
    );
    assert_eq!(resident.pause(-MINUTE), None, "a clock that was set back");
}

#[test]
fn backoff_doubles_from_a_second_to_five_minutes_and_a_success_resets_it() {
    let mut resident = Resident::default();
    let waits = |resident: &Resident, wait| {
        resident.pause(wait - 1) == Some(Pause::BackingOff) && resident.pause(wait).is_none()
    };
    for (failures, seconds) in (1..).zip([1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300]) {
        assert_eq!(resident.fail(0, 0.5, None), failures);
        assert!(waits(&resident, seconds * 1000), "{seconds} s");
    }
    speak(&mut resident, 0, "a.md");
    assert_eq!(resident.fail(0, 1.0, None), 1);
    assert!(waits(&resident, 1250));
    resident.fail(0, 0.0, Some(std::time::Duration::from_secs(45)));
    assert!(waits(&resident, 45_000));
}

#[test]
fn after_a_failure_a_new_judge_gets_the_same_events_and_candidates() {
    let mut resident = Resident::default();
    speak(&mut resident, 0, "old.md");
    prompt(&mut resident, "two", &["a.md"]);
    resident.begin(0, "s", &LIMITS);
    prompt(&mut resident, "three", &[]);
    resident.fail(0, 0.5, None);
    resident.begin(2000, "s", &LIMITS);
    let [seed] = envelopes(&resident)[..] else {
        panic!("the old conversation is still there")
    };
    assert!(
        seed.starts_with("<kibitzer-seed ")
            && seed.contains("cursor-from=\"2\" cursor-to=\"3\"")
            && seed.contains("\"a.md\"")
    );
    assert_eq!(
        (resident.known("a.md"), resident.known("old.md")),
        (Some("a.md"), None)
    );
}

#[test]
fn a_successor_takes_over_at_sixty_percent() {
    for (tokens, first) in [(599, "<kibitzer-seed "), (600, "<kibitzer-reseed ")] {
        let mut resident = Resident::default();
        prompt(&mut resident, "The task", &["no.md"]);
        speak(&mut resident, 0, "yes.md");
        resident.add(Message::assistant(""), Some(tokens));
        prompt(&mut resident, "more", &["c.md"]);
        resident.begin(0, "s", &LIMITS);
        assert!(
            envelopes(&resident)[0].starts_with(first)
                && last(&resident).starts_with("<kibitzer-wake ")
        );
        let handover =
            "<task>The task</task>\n<rejected>no.md</rejected>\n<delivered>yes.md</delivered>";
        assert_eq!(envelopes(&resident)[0].contains(handover), tokens == 600);
    }
}

#[test]
fn notes_of_one_path_in_two_stores_are_told_apart() {
    let mut resident = Resident::default();
    assert_eq!(
        [
            resident.introduce("a.md", "a.md"),
            resident.introduce("global:a.md", "a.md")
        ],
        ["a.md", "global:a.md"]
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), cases: 100, ..Default::default() })]

    #[test]
    fn through_failures_and_restarts_every_event_is_judged_exactly_once(batches in prop::collection::vec((1..45u64, any::<bool>()), 1..8)) {
        let (mut resident, mut judged) = (Resident::default(), 0);
        for (size, fails) in batches {
            (0..size).for_each(|n| prompt(&mut resident, "x", &[&format!("{n}.md")]));
            resident = serde_json::from_str(&serde_json::to_string(&resident).unwrap()).unwrap();
            let wake = resident.begin(0, "s", &LIMITS);
            let (text, cursor) = (last(&resident), resident.cursor());
            let (span, shown) = (format!("cursor-from=\"{}\" cursor-to=\"{cursor}\">", judged + 1), text.matches("<event ").count() as u64);
            let omitted = format!("<events omitted=\"{}\">", cursor - judged - shown);
            prop_assert!(text.contains(&span) && text.contains(&omitted) && shown <= 12 && wake.offers.len() <= 8);
            if fails {
                resident.fail(0, 0.5, None);
            } else {
                resident.finish(&wake);
                judged = cursor;
            }
        }
    }
}
