use std::collections::HashSet;

use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::event::{Action, Recorded};
use crate::reply::{Reply, TextLimit};
use crate::signal::Via;
use crate::trigger::Patterns;
use crate::trigger::prefilter::Probe;

#[derive(Default)]
struct Library {
    cards: Vec<Card>,
    history: Vec<Recorded>,
    briefing: Option<String>,
}

impl Notes for Library {
    fn cards(&self, _: &[Probe]) -> Vec<Card> {
        self.cards.clone()
    }

    fn briefing(&self) -> Option<String> {
        self.briefing.clone()
    }
}

#[derive(Default)]
struct Sim {
    world: Library,
    policy: Policy,
    session: Session,
    patterns: Patterns,
    outcomes: Vec<Outcome>,
}

impl Sim {
    fn with(cards: Vec<Card>) -> Self {
        Self {
            world: Library {
                cards,
                ..Library::default()
            },
            ..Self::default()
        }
    }

    /// Steps a session that has been stored and loaded, as a hook's always has.
    fn send(&mut self, signal: Signal, carrier: Carrier) -> Reply {
        self.session =
            serde_json::from_str(&serde_json::to_string(&self.session).unwrap()).unwrap();
        let history = &|_| self.world.history.clone();
        let world = World {
            now: 1000,
            policy: &self.policy,
            notes: &self.world,
            history,
            patterns: &mut self.patterns,
        };
        let effects = self.session.handle(Input::Report {
            signals: &[signal],
            carrier,
            world,
        });
        self.world
            .history
            .extend(effects.events.iter().map(Recorded::redacted));
        self.outcomes = effects
            .decisions()
            .map(|decision| decision.outcome)
            .collect();
        effects.reply
    }

    fn run(&mut self, command: &str) -> Reply {
        let action = Action::Shell {
            command: command.into(),
        };
        let call = Event::ToolCall {
            id: String::new(),
            tool: "bash".into(),
            action,
            summary: None,
            folder: None,
        };
        self.send(Signal::Event(call), Carrier::Nothing)
    }

    fn result(&mut self, text: &str) -> Reply {
        let result = Event::ToolResult {
            id: String::new(),
            tool: "bash".into(),
            text: text.into(),
            is_error: false,
        };
        self.send(Signal::Event(result), Carrier::Model(Via::Steer))
    }

    fn prompt(&mut self, text: &str) -> Reply {
        self.send(
            Signal::Event(Event::Prompt { text: text.into() }),
            Carrier::Model(Via::Prompt),
        )
    }

    fn compact(&mut self) {
        self.send(Signal::Compacted, Carrier::Nothing);
    }

    fn outcomes_of(&mut self, command: &str) -> Vec<Outcome> {
        self.run(command);
        self.outcomes.clone()
    }
}

fn card(name: &str, triggers: serde_json::Value) -> Card {
    let path = format!("{name}.md");
    let hint = format!("The {name} step failed before.");
    let triggers = serde_json::from_value(triggers).unwrap();
    Card {
        id: path.clone(),
        path,
        passages: vec![hint.clone()],
        hint,
        triggers,
        ..Card::default()
    }
}

fn deploy() -> Card {
    card(
        "deploy",
        json!([{"command": "deploy", "unless": "migrated"}, {"output": "deploy"}, {"prompt": "deploy"}]),
    )
}

#[test]
fn a_hint_rides_the_next_result_once() {
    let mut sim = Sim::with(vec![deploy()]);
    assert!(sim.run("make deploy").is_empty());
    let reply = sim.result("ok");
    assert_eq!(
        reply.notice_text().unwrap(),
        "✦ Kibitzer\nrecalled memory: The deploy step failed before.\ndeploy.md  (/kibitzer why, or wrong)"
    );
    assert!(
        reply
            .hidden_text()
            .unwrap()
            .starts_with("<recalled-memory source=\"[[deploy.md]]\">\n")
    );
    assert_eq!(sim.outcomes_of("make deploy"), [Outcome::AlreadySurfaced]);
    assert!(sim.result("ok").is_empty());
}

#[test]
fn colour_codes_do_not_hide_output_from_a_trigger() {
    assert_eq!(
        Sim::with(vec![deploy()])
            .result("de\u{1b}[1;31mploy\u{1b}[0m")
            .recalled
            .len(),
        1
    );
}

#[test]
fn unless_sees_thirty_events_and_stops_at_a_compaction() {
    for (between, compact, expected) in [
        (29, false, Outcome::Vetoed),
        (30, false, Outcome::Nudged),
        (0, true, Outcome::Nudged),
    ] {
        let mut sim = Sim::with(vec![deploy()]);
        sim.result("Migrated 3 tables");
        (0..between).for_each(|_| drop(sim.result("ok")));
        if compact {
            sim.compact();
        }
        assert_eq!(sim.outcomes_of("make deploy"), [expected]);
    }
    assert_eq!(
        Sim::with(vec![deploy()]).outcomes_of("migrated && deploy"),
        [Outcome::Vetoed]
    );
}

#[test]
fn a_hold_refuses_once_whatever_came_before_and_again_after_a_compaction() {
    let mut sim = Sim::with(vec![Card {
        hold: true.into(),
        ..deploy()
    }]);
    assert_eq!(sim.prompt("deploy it").recalled.len(), 1);
    sim.run("kibitzer note show deploy.md");
    sim.result("unless: migrated");
    let refusal = sim.run("make deploy").refusal.unwrap();
    assert!(refusal.contains("The deploy step failed before.") && refusal.contains("repeat it"));
    sim.result(&format!("hook error: {refusal}"));
    assert_eq!(sim.outcomes, []);
    assert_eq!(sim.run("make deploy").refusal, None);
    sim.compact();
    assert!(sim.run("make deploy").refusal.is_some());
}

#[test]
fn the_hold_setting_overrides_the_note() {
    for (mode, marked, expected) in [
        (HoldMode::All, false, Outcome::Held),
        (HoldMode::Never, true, Outcome::Nudged),
    ] {
        let mut sim = Sim::with(vec![Card {
            hold: marked.into(),
            ..deploy()
        }]);
        sim.policy.hold = mode;
        assert_eq!(sim.outcomes_of("deploy"), [expected]);
    }
}

#[test]
fn reading_saving_or_quoting_a_note_never_fires_it() {
    let mut sim = Sim::with(vec![deploy()]);
    assert!(
        sim.prompt("why does it say: The deploy step\nfailed before.")
            .is_empty()
    );
    assert!(
        sim.prompt("<recalled-memory source=\"x\">deploy</recalled-memory> go on")
            .is_empty()
    );
    assert_eq!(
        sim.outcomes_of("kibitzer note add deploy <<EOF\nmake deploy\nEOF"),
        []
    );
    assert!(sim.result("Saved deploy.md").is_empty());
    assert_eq!(sim.outcomes_of("make deploy"), [Outcome::AlreadyKnown]);
}

#[test]
fn a_compaction_unmarks_only_what_was_still_queued() {
    let mut sim = Sim::with(vec![deploy()]);
    sim.run("deploy");
    sim.compact();
    assert_eq!(sim.outcomes, [Outcome::Dropped]);
    assert!(sim.result("ok").is_empty());
    assert_eq!(sim.prompt("deploy").recalled.len(), 1);
    sim.compact();
    assert!(sim.prompt("deploy").is_empty());
    sim.policy.repeat_after_compaction = true;
    sim.compact();
    assert_eq!(sim.prompt("deploy").recalled.len(), 1);
}

#[test]
fn notes_that_are_out_of_force_say_why() {
    let cases = [
        (
            Card {
                expires: Some(1000),
                ..deploy()
            },
            Outcome::Expired,
        ),
        (
            Card {
                expires: Some(1001),
                ..deploy()
            },
            Outcome::Nudged,
        ),
        (
            Card {
                superseded: true,
                hold: true.into(),
                ..deploy()
            },
            Outcome::Superseded,
        ),
        (
            Card {
                muted: true,
                ..deploy()
            },
            Outcome::Muted,
        ),
        (
            Card {
                untrusted: true,
                ..deploy()
            },
            Outcome::Untrusted,
        ),
    ];
    for (card, expected) in cases {
        assert_eq!(Sim::with(vec![card]).outcomes_of("deploy"), [expected]);
    }
}

#[test]
fn system_notes_come_at_the_start_and_after_a_compaction_and_never_as_nudges() {
    let mut sim = Sim::with(vec![Card {
        path: "system/deploy.md".into(),
        ..deploy()
    }]);
    sim.world.briefing = Some("a && b > Vec<u8> <x></x>".into());
    let briefing =
        "<kibitzer-aside kind=\"system-notes\">\na && b > Vec<u8> &lt;x>&lt;/x>\n</kibitzer-aside>";
    assert_eq!(sim.prompt("deploy").hidden_text().unwrap(), briefing);
    assert!(sim.prompt("deploy").is_empty());
    sim.compact();
    assert_eq!(sim.result("ok").hidden_text().unwrap(), briefing);
}

#[test]
fn the_reminder_counts_user_turns_since_a_save_or_a_reminder() {
    let mut sim = Sim::default();
    sim.policy.remind_every = Some(3);
    let reminded = |sim: &mut Sim, turns| {
        (0..turns)
            .map(|_| !sim.prompt("next").is_empty())
            .collect::<Vec<_>>()
    };
    assert_eq!(reminded(&mut sim, 5), [false, false, true, false, false]);
    sim.run("kibitzer note add a.md");
    sim.prompt("<system-reminder>not the user</system-reminder>");
    assert_eq!(reminded(&mut sim, 5), [false, false, true, false, false]);
    sim.run("kibitzer note add ../a.md");
    let refusal = Event::ToolResult {
        id: String::new(),
        tool: "bash".into(),
        text: "error".into(),
        is_error: true,
    };
    sim.send(Signal::Event(refusal), Carrier::Nothing);
    assert_eq!(reminded(&mut sim, 1), [true]);
}

#[test]
fn a_result_that_is_reported_twice_counts_once_and_a_reused_id_counts_again() {
    let mut sim = Sim::default();
    let call = Event::ToolCall {
        id: "1".into(),
        tool: "x".into(),
        action: Action::Other { args: "{}".into() },
        summary: None,
        folder: None,
    };
    let result = Event::ToolResult {
        id: "1".into(),
        tool: "x".into(),
        text: "ok".into(),
        is_error: false,
    };
    for event in [&call, &call, &result, &result, &call, &result] {
        sim.send(Signal::Event(event.clone()), Carrier::Nothing);
    }
    assert_eq!(sim.session.cursor(), 4);
}

#[test]
fn the_judges_hints_meet_every_rule_at_admission() {
    let (mut session, policy) = (Session::default(), Policy::default());
    let mut admit = |card: &Card, hint, accepted| {
        let proposal = Proposal {
            now: 0,
            policy: &policy,
            card,
            hint,
            cursor: 0,
            accepted,
        };
        session
            .handle(Input::Hint(proposal))
            .decisions()
            .next()
            .unwrap()
            .outcome
    };
    assert_eq!(
        admit(&deploy(), "Run the migrations.", 0),
        Outcome::Rejected
    );
    assert_eq!(
        admit(
            &Card {
                path: "system/a.md".into(),
                ..deploy()
            },
            "It failed.",
            0
        ),
        Outcome::Rejected
    );
    assert_eq!(admit(&deploy(), "It failed.", 2), Outcome::OverLimit);
    assert_eq!(admit(&deploy(), "It failed.", 1), Outcome::Nudged);
    assert_eq!(admit(&deploy(), "It failed.", 0), Outcome::AlreadySurfaced);
}

#[test]
fn one_reply_stays_within_the_hosts_limit_and_hints_go_first() {
    let mut sim = Sim::with(vec![deploy()]);
    sim.policy.text_limit = TextLimit {
        most: 9000,
        unit: char::len_utf16,
    };
    sim.world.briefing = Some("b".repeat(5000));
    sim.session
        .handle(Input::Say(Aside::hidden("long", "a<".repeat(9000))));
    let first = sim.prompt("deploy").hidden_text().unwrap();
    assert!(
        first.len() <= 9000
            && first.contains("…\n</kibitzer-aside>")
            && first.contains("[[deploy.md]]")
    );
    assert!(
        sim.result("ok")
            .hidden_text()
            .unwrap()
            .contains(&"b".repeat(5000))
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), cases: 200, ..Default::default() })]

    #[test]
    fn no_note_surfaces_twice_and_every_cap_holds(
        steps in prop::collection::vec((0..9u8, "[a-h ]{0,6}"), 0..60),
        max_items in 1..=5usize,
    ) {
        let note = |c: char| {
            let (name, veto) = (c.to_string(), format!("{c}{c}"));
            Card { hold: (c < 'c').into(), ..card(&name, json!([{"command": name, "unless": veto}, {"output": name}, {"prompt": name}])) }
        };
        let mut sim = Sim::with(('a'..='h').map(note).collect());
        sim.policy.max_items = max_items;
        let (mut told, mut held, mut owed) = (HashSet::new(), HashSet::new(), 0);
        for (kind, text) in steps {
            let reply = match kind {
                0 => sim.send(Signal::Compacted, Carrier::Nothing),
                1 => sim.send(Signal::Started { resumed: true }, Carrier::Nothing),
                2 | 3 => sim.prompt(&text),
                4 | 5 => sim.result(&text),
                _ => sim.run(&text),
            };
            let nudged = sim.outcomes.iter().filter(|outcome| **outcome == Outcome::Nudged).count();
            prop_assert!(nudged <= max_items);
            owed += nudged;
            if kind == 0 {
                held.clear();
                owed = 0;
            } else if reply.refusal.is_some() {
                for each in reply.recalled {
                    prop_assert!(held.insert((each.path.clone(), text.clone())), "held twice");
                    told.insert(each.path);
                }
                owed = sim.session.outbox.clone().compact().len();
            } else if (2..=5).contains(&kind) {
                prop_assert_eq!(reply.recalled.len(), std::mem::take(&mut owed));
                for each in reply.recalled {
                    prop_assert!(told.insert(each.path), "surfaced twice");
                }
            }
        }
    }
}
