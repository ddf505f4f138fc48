//! Any bytes can be read as a note, and a key that is set in them reads back.
#![no_main]

use kibitzer_base::encoding;
use kibitzer_notes::front_matter;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(text) = encoding::decode(bytes) else {
        return;
    };
    front_matter::read(&text);
    let triggers = serde_json::json!([{"command": r"git\s+push: 'x'"}]);
    let armed = front_matter::set(&text, "triggers", &triggers);
    assert_eq!(
        front_matter::read(&armed).0.values.get("triggers"),
        Some(&triggers)
    );
});
