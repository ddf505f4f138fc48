//! Any shell line gives its steps without a panic.
#![no_main]

use kibitzer_core::step::Step;
use kibitzer_core::{Action, Event};

libfuzzer_sys::fuzz_target!(|command: &str| {
    let event = Event::call("", "bash", Action::Shell { command });
    assert!(!Step::all(&event, &Default::default(), &Default::default()).is_empty());
});
