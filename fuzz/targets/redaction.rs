//! Whatever surrounds a token, and wherever the text is cut, the token goes.
#![no_main]

use kibitzer_core::redact::Redacted;

const RANDOM: &str = "q7Zk2Lm9Xc4Vb8Nn1Rt6Yp3Wd5Hs0Jf7Ga2U";

libfuzzer_sys::fuzz_target!(|around: &str| {
    let text = format!("{around} ghp_{RANDOM} {around}");
    for limit in [text.len(), around.len() + 20, around.len() / 2] {
        assert!(
            !Redacted::head(&text, limit)
                .as_str()
                .contains(&RANDOM[..12])
                || around.contains(&RANDOM[..12])
        );
    }
    kibitzer_core::injected::strip(around);
    let _ = kibitzer_core::hint::check(around);
});
