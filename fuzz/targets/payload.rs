//! Any payload can be parsed, stepped and answered, and an answer is JSON.
#![no_main]

use kibitzer_core::card::Card;
use kibitzer_core::event::Cursor;
use kibitzer_core::session::{Lookup, Policy, Session};
use kibitzer_core::trigger::Patterns;
use kibitzer_core::trigger::prefilter::Probe;
use kibitzer_hosts::{Host, hook};

struct Briefing;

impl Lookup for Briefing {
    fn cards(&self, _: &Probe) -> Vec<Card> {
        Vec::new()
    }

    fn texts_after(&self, _: Cursor) -> Vec<(Cursor, String)> {
        Vec::new()
    }

    fn briefing(&self) -> Option<String> {
        Some("A standing note".into())
    }
}

libfuzzer_sys::fuzz_target!(|payload: &[u8]| {
    for host in Host::ALL {
        let Ok(Some(report)) = hook::parse(host, payload) else { continue };
        let mut session = Session::default();
        for signal in &report.signals {
            let step = session.step(0, &Policy::default(), signal, report.carrier, &Briefing, &mut Patterns::default());
            step.recorded.map(|recorded| recorded.redacted());
        }
        let answer = hook::render(host, &report, &session.outbox.take(report.carrier));
        assert!(answer.is_none_or(|text| serde_json::from_str::<serde_json::Value>(&text).is_ok()));
    }
});
