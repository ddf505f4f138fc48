//! Any payload can be parsed, handled and answered, and an answer is JSON.
#![no_main]

use kibitzer_core::session::{Input, Policy, Session, World};
use kibitzer_core::trigger::Patterns;
use kibitzer_hosts::{Host, hook};

libfuzzer_sys::fuzz_target!(|payload: &[u8]| {
    for host in Host::ALL {
        let Ok(Some(report)) = hook::parse(host, payload) else {
            continue;
        };
        let policy = &Policy {
            source: host.spec().source,
            ..Policy::default()
        };
        let world = World {
            now: 0,
            policy,
            notes: &Vec::new(),
            history: &|_| Vec::new(),
            patterns: &mut Patterns::default(),
        };
        let effects = Session::default().handle(Input::Report {
            signals: &report.signals,
            carrier: report.carrier,
            world,
        });
        effects
            .events
            .iter()
            .for_each(|recorded| drop(recorded.redacted()));
        let answer = hook::render(host, &report, &effects.reply);
        assert!(answer.is_none_or(|text| serde_json::from_str::<serde_json::Value>(&text).is_ok()));
    }
});
