//! Any payload can be parsed, handled and answered, and an answer is JSON.
#![no_main]

use kibitzer_core::session::{Input, Policy, Session, World};
use kibitzer_core::trigger::Patterns;
use kibitzer_hosts::{Host, HostDirs, hook};

libfuzzer_sys::fuzz_target!(|payload: &[u8]| {
    let dirs = HostDirs::new("/absent".as_ref(), &Default::default());
    for host in Host::with_guests() {
        let Ok(Some(report)) = hook::parse(host, payload, &dirs) else {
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
        let answer = hook::render(report.host, &report, &effects.reply);
        for line in answer.unwrap_or_default().lines() {
            assert!(serde_json::from_str::<serde_json::Value>(line).is_ok());
        }
    }
});
