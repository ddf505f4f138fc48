//! A trigger fires exactly when its pattern matches. The input is a pattern, a line feed and a
//! text.
#![no_main]

use kibitzer_core::event::Event;
use kibitzer_core::trigger::prefilter::{Filter, Probe, Sieve};
use kibitzer_core::trigger::{Key, Patterns, Trigger};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let Some((pattern, text)) = input.split_once('\n') else {
        return;
    };
    let (trigger, event) = (Trigger::of(Key::Prompt, pattern), Event::Prompt { text });
    let steps = kibitzer_core::step::Step::all(&event, &Default::default(), &Default::default());
    let (Ok(filter), Some(probe)) = (Filter::of(&trigger), Probe::all(&steps).pop()) else {
        return;
    };
    // Word edges beside other scripts, and what an editor adds, differ on purpose.
    let sees_edges = [r"\b", r"\B", r"\<", r"\>"]
        .iter()
        .any(|edge| pattern.contains(edge));
    if (!text.is_ascii() && sees_edges) || text.contains(['<', '#']) {
        return;
    }
    let Ok(plain) = regex::RegexBuilder::new(pattern)
        .case_insensitive(true)
        .multi_line(true)
        .crlf(true)
        .size_limit(1 << 17)
        .build()
    else {
        return;
    };
    let filed = filter.keys(|_| 0);
    let passes = probe
        .keys(&Sieve::of(&filed))
        .iter()
        .any(|key| filed.contains(key))
        && probe.passes(&filter.to_bytes());
    assert_eq!(
        passes && trigger.find(&event, &mut Patterns::default()).is_some(),
        plain.is_match(text)
    );
});
