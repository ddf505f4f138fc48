//! What `/kibitzer` answers. The lab types it into the real agents.

use crate::common::{Home, note_on};

#[test]
fn each_word_acts_on_the_session_in_which_it_was_typed() {
    let home = Home::new();
    home.add("alpha.md", &note_on("alpha"));
    home.add("beta.md", &note_on("beta"));
    home.shell("mine", "alpha", "ok");
    home.shell("other", "beta", "ok");
    let slash = |words: &str| home.run(&["slash", "--session=mine", "--", words]);

    assert!(slash("").starts_with("Project"));
    assert!(slash("list").contains("About beta"));
    assert!(slash("why").contains("The alpha step failed before."));
    assert!(slash("mute --for 1h").starts_with("Muted alpha.md until"));
    assert!(slash("mute beta").starts_with("Muted beta.md for good"));
    assert_eq!(home.shell("later", "alpha; beta", "ok"), "");
}

#[test]
fn a_slip_is_answered_on_stdout_and_clear_asks_first() {
    let home = Home::new();
    let slash = |words: &[&str]| home.run(&[&["slash", "--"], words].concat());
    assert!(slash(&["uninstall"]).starts_with("/kibitzer takes one of:"));
    assert!(slash(&["mute"]).starts_with("Nothing has spoken"));
    assert!(slash(&["mute", "a b.md"]).contains("there is no note a b.md"));
    assert!(slash(&["why", "--nonsense"]).contains("unexpected argument"));
    assert!(slash(&["clear"]).contains("`/kibitzer clear --yes`"));
}
