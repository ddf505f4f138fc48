use super::*;
use crate::reply::Reply;
use crate::signal::Via;

const STEER: Carrier = Carrier::Model(Via::Steer);
const PROMPT: Carrier = Carrier::Model(Via::Prompt);

#[derive(Default)]
struct Session {
    policy: Policy,
    state: HeadsUp,
    outbox: Outbox,
}

impl Session {
    fn new() -> Self {
        let mut session = Self::default();
        session.report(&[Signal::Started { resumed: false }], Carrier::Screen);
        session
    }

    fn report(&mut self, signals: &[Signal], carrier: Carrier) -> Reply {
        for signal in signals {
            if *signal == Signal::Compacted {
                self.outbox.compact();
            }
            self.state
                .step(&self.policy, signal, carrier, &mut self.outbox);
        }
        self.outbox.take(carrier)
    }

    /// The percentages that the hidden text names in reply to these signals.
    fn figures(&mut self, signals: &[Signal], carrier: Carrier) -> Vec<u8> {
        let text = self
            .report(signals, carrier)
            .hidden_text()
            .unwrap_or_default();
        text.split_whitespace()
            .filter_map(|word| word.strip_suffix('%')?.parse().ok())
            .collect()
    }
}

fn usage(tokens: u64, window: Option<u64>) -> Signal {
    Signal::Companion(Companion::Usage { tokens, window })
}

fn at(percent: u64) -> Signal {
    usage(percent * 1000, Some(100_000))
}

#[test]
fn each_crossing_fires_its_largest_threshold_once() {
    for (readings, expected) in [
        (&[10, 49][..], &[][..]),
        (&[50, 50, 60, 74], &[50]),
        (&[55, 76, 91, 99], &[50, 75, 90]),
        (&[10, 95, 96], &[90]),
        (&[80, 20, 55], &[75, 50]),
        (&[80, 60, 70, 75], &[75, 75]),
        (&[60, 0, 61], &[50]),
        (&[40, 900, 55], &[50]),
    ] {
        let mut session = Session::new();
        let fired: Vec<u8> = readings
            .iter()
            .flat_map(|&each| session.figures(&[at(each)], STEER))
            .collect();
        assert_eq!(fired, expected, "{readings:?}");
    }
}

#[test]
fn the_window_is_the_hosts_or_the_settings_and_never_a_guess() {
    for (reported, setting, expected) in [
        (None, None, &[][..]),
        (None, Some(100_000), &[75]),
        (Some(150_000), Some(100_000), &[50]),
        (Some(0), None, &[]),
        (Some(u64::MAX), None, &[]),
    ] {
        let mut session = Session::new();
        session.policy.window = setting;
        assert_eq!(
            session.figures(&[usage(80_000, reported)], STEER),
            expected,
            "{reported:?} {setting:?}"
        );
    }
    let mut session = Session::new();
    assert_eq!(
        session.figures(
            &[usage(u64::MAX, Some(100_000)), at(10), usage(60_000, None)],
            STEER
        ),
        [50]
    );
}

#[test]
fn a_resume_fires_nothing_for_the_past() {
    let resumed = Signal::Started { resumed: true };
    let mut unknown = Session::default();
    assert!(
        unknown
            .figures(&[resumed.clone(), at(80)], STEER)
            .is_empty()
    );
    assert_eq!(unknown.figures(&[at(92)], STEER), [90]);

    let mut known = Session::new();
    let baseline = Signal::Companion(Companion::Baseline { tokens: 70_000 });
    assert!(
        known
            .figures(&[at(10), resumed, baseline, at(72)], STEER)
            .is_empty()
    );
    assert_eq!(known.figures(&[at(77)], STEER), [75]);
}

#[test]
fn a_waiting_heads_up_yields_to_a_compaction_a_fall_or_a_higher_one() {
    for (next, expected) in [
        (Signal::Compacted, &[][..]),
        (at(20), &[]),
        (at(80), &[75]),
        (at(56), &[50]),
    ] {
        let mut session = Session::new();
        session.report(&[at(55)], Carrier::Nothing);
        assert_eq!(
            session.figures(std::slice::from_ref(&next), STEER),
            expected,
            "{next:?}"
        );
    }
}

#[test]
fn a_crossing_on_the_final_answer_goes_at_once_or_with_the_next_prompt() {
    assert_eq!(
        Session::new().figures(&[at(55), Signal::Answered], Carrier::Model(Via::Wake)),
        [50]
    );
    for (carrier, lines_now) in [(Carrier::Nothing, 0), (Carrier::Screen, 1)] {
        let mut session = Session::new();
        let now = session.report(&[at(80), Signal::Answered], carrier);
        assert_eq!((now.hidden.len(), now.lines.len()), (0, lines_now));
        assert!(
            session
                .report(
                    &[Signal::Started { resumed: true }, Signal::Compacted, at(5)],
                    STEER
                )
                .is_empty()
        );
        let later = session.report(&[], PROMPT);
        assert_eq!((later.hidden.len(), later.lines.len()), (1, 1 - lines_now));
        assert!(later.hidden[0].text.contains("Earlier") && later.hidden[0].text.contains("75%"));
        assert!(session.report(&[Signal::Answered], PROMPT).is_empty());
    }
}

#[test]
fn what_was_delivered_is_not_said_again_after_the_answer() {
    let mut session = Session::new();
    assert_eq!(session.figures(&[at(55)], STEER), [50]);
    session.report(&[at(56), Signal::Answered], Carrier::Nothing);
    assert!(session.report(&[], PROMPT).is_empty());
}

#[test]
fn only_the_last_heads_up_suggests_saving_and_only_with_tools() {
    for (percent, memory_tools, suggests) in
        [(95, true, true), (95, false, false), (80, true, false)]
    {
        let mut session = Session::new();
        session.policy.memory_tools = memory_tools;
        assert_eq!(
            session.report(&[at(percent)], STEER).hidden[0]
                .text
                .contains("memory tools"),
            suggests
        );
    }
}
