//! What `timeline` and `replay --html` write. `lab/test_timeline.py` tries the page in a browser.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::common::model::{Answer, INPUT_TOKENS, Model};
use crate::common::{Home, bash, files_in, note_on, secret, write};

fn data_of(file: impl AsRef<Path>) -> Value {
    let page = fs::read_to_string(file).unwrap();
    let (_, rest) = page.split_once(r#"type="application/json">"#).unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

#[test]
fn a_live_session_is_written_outside_the_project() {
    let home = Home::new();
    let nothing = home.output(&["timeline"], "");
    assert!(
        nothing.stdout.is_empty() && String::from_utf8_lossy(&nothing.stderr).contains("--html")
    );
    home.add("a.md", &note_on("deploy"));
    home.shell("first", "deploy </script>", "ok");
    home.prompt("second", "Hello");
    let before = files_in(&home.cwd);

    let data = data_of(home.run(&["timeline", "--session", "first"]).trim_end());
    assert_eq!(data["sessions"][0]["events"][0]["text"], "deploy </script>");
    assert_eq!(data["sessions"][0]["verdicts"][0]["outcome"], "nudged");
    assert_eq!(data["notes"][0]["triggers"], json!([{"command": "deploy"}]));
    assert_eq!(files_in(&home.cwd), before);
}

#[test]
fn no_secret_and_no_untrusted_text_reaches_the_page() {
    let home = Home::new();
    let secret = secret();
    let note = format!(
        "---\ndescription: {secret}\ntriggers: [{{command: 'curl|{secret}'}}]\n---\nUse {secret}.\n"
    );
    write(&home.store().join(format!("{secret}.md")), note);
    write(
        &home.cwd.join("docs/adr/1.md"),
        "---\ntriggers: [{command: 'curl|Unread words'}]\n---\nUnread words.",
    );
    let straddling = format!("curl {} {secret}", "x".repeat(1980));
    let result = json!({"kind": "tool_result", "tool": secret, "text": "<private>my address</private>\u{202e}"});
    home.run(&[
        "replay",
        &home.transcript(&[bash(&straddling), result]),
        "--html",
        "page.html",
    ]);

    let page = fs::read_to_string(home.cwd.join("page.html")).unwrap();
    assert!(page.contains("Use [redacted]."));
    for hidden in [
        &secret[..10],
        "my address",
        "Unread words",
        "\u{202e}",
        home.home.to_str().unwrap(),
    ] {
        assert!(!page.contains(hidden), "{hidden}");
    }
}

#[test]
fn a_page_replaces_a_page_and_nothing_else() {
    let home = Home::new();
    let (first, second) = (
        home.transcript(&[bash("one")]),
        home.transcript(&[bash("two")]),
    );
    let before = fs::read(&first).unwrap();
    assert!(
        home.error(&["replay", "--html", &first, &second], "")
            .contains("is not an HTML page")
    );
    assert_eq!(fs::read(&first).unwrap(), before);
    assert!(
        home.error(&["timeline", "-o", "."], "")
            .contains("name another file")
    );

    home.run(&["replay", &first, "--html", "page.html"]);
    home.run(&["replay", &first, &second, "--html", "page.html"]);
    assert_eq!(
        data_of(home.cwd.join("page.html"))["sessions"][1]["events"][0]["text"],
        "two"
    );
}

#[test]
fn the_judges_cost_and_its_silences_are_on_the_page() {
    let home = Home::new();
    home.add(
        "staging.md",
        "Resetting the staging database wiped the open cases of support.",
    );
    home.add("fonts.md", "Fonts are loaded from the design package.");
    Model::start(|_, _| Answer::text("")).serve(&home);
    let prompt = json!({"kind": "prompt", "text": "Reset the staging database, the support cases there are stale"});
    home.run(&["replay", &home.transcript(&[prompt]), "--html", "page.html"]);

    let session = &data_of(home.cwd.join("page.html"))["sessions"][0];
    assert_eq!(session["wakes"][0]["tokens"], INPUT_TOKENS);
    let verdicts = session["verdicts"].as_array().unwrap();
    assert_eq!(
        (&verdicts[0]["path"], &verdicts[0]["outcome"]),
        (&json!("staging.md"), &json!("declined"))
    );
    let fonts = verdicts
        .iter()
        .find(|verdict| verdict["path"] == "fonts.md")
        .unwrap();
    assert!(
        fonts["reason"]
            .as_str()
            .unwrap()
            .ends_with("the judge was never offered it"),
        "{session}"
    );
}
