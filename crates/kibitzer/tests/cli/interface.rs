//! What scripts rely on: every command, flag, setting, tool argument and JSON field of a release
//! must be there in all later ones.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};

use crate::common::tools::saving;
use crate::common::{Home, bash, json_lines, note_on, write};
use crate::formats::restored;

type Lines = BTreeSet<String>;

fn commands(home: &Home, command: &[&str], lines: &mut Lines) {
    let help = home.run(&[command, &["--help"]].concat());
    let name = command.join(" ");
    lines.insert(format!("command {name}"));
    let options = help
        .lines()
        .map(str::trim)
        .filter(|line| line.starts_with('-'));
    for flag in options
        .flat_map(|line| line.split([' ', ',', '[', ']']))
        .filter(|word| word.starts_with('-') && word.len() > 1 && !word.ends_with(';'))
    {
        lines.insert(format!("flag {name} {flag}"));
    }
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    for inner in listed
        .filter_map(|line| line.split_whitespace().next())
        .filter(|inner| *inner != "help")
    {
        commands(home, &[command, &[inner]].concat(), lines);
    }
}

fn fields(prefix: &str, value: &Value, lines: &mut Lines) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| fields(prefix, item, lines)),
        // A tip's sources are named by their paths.
        Value::Object(_) if prefix.ends_with("tips explain judge .sources") => {}
        Value::Object(inner) => {
            for (name, value) in inner {
                let path = format!("{prefix}.{name}");
                fields(&path, value, lines);
                lines.insert(path);
            }
        }
        _ => {}
    }
}

fn interface() -> Lines {
    let home = restored(1);
    let mut lines = Lines::new();
    commands(&home, &[], &mut lines);
    for row in Home::new().json(&["config", "list"]) {
        lines.insert(format!("setting {} = {}", row["key"], row["value"]));
    }
    for (key, value) in [
        ("provider", "host"),
        ("model", "m"),
        ("base_url", "http://a"),
        ("api_key_env", "K"),
        ("api", "chat"),
        ("reasoning_effort", "low"),
        ("host", "pi"),
        ("agent", "a"),
        ("disable", "true"),
    ] {
        home.set(&format!("categories.unused.{key}"), value);
        lines.insert(format!("setting categories.*.{key}"));
    }
    for tool in json_lines(&home.run(&["mcp", "--list"]))[0]
        .as_array()
        .unwrap()
    {
        fields(
            &format!("tool {} ", tool["name"]),
            &tool["parameters"]["properties"],
            &mut lines,
        );
    }
    lines.retain(|line| !line.ends_with(".description") || line.matches('.').count() == 1);

    let session = home.transcript(&[
        json!({"kind": "prompt", "text": "reset the staging database"}),
        bash("alpha"),
    ]);
    let pi = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../hosts/tests/transcript/fixtures/pi.jsonl"
    );
    write(&home.cwd.join("docs/adr/2.md"), "# Zeta\n");
    home.git(&home.home, &["init", "-q", "--bare", "remote.git"]);
    home.repository("other");
    let mut run = |line: &str, stdin: &str| {
        let words = line.split(' ').map(|word| match word {
            "SESSION" => &session,
            "PI" => pi,
            word => word,
        });
        let output = home.output(&words.chain(["--json"]).collect::<Vec<_>>(), stdin);
        let rows = json_lines(&String::from_utf8(output.stdout).unwrap());
        assert!(
            !rows.is_empty(),
            "{line}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        fields(&format!("json {line} "), &rows.into(), &mut lines);
    };
    run("memory stats", "");
    run("--list-tips", "");
    run("note add new.md", &note_on("new"));
    run("mcp --call memory_save", &saving("saved").to_string());
    let reports = "status|doctor|why|index|note list|note show alpha.md|note dir|note history --diff|note review --list|\
        note test alpha.md|note test alpha.md --command alpha|search alpha|arm --dry-run|trust --dry-run|\
        replay SESSION|replay SESSION --why|replay SESSION --wakes|mute alpha.md --for 1h|unmute alpha.md|\
        timeline|config get tips|config list|tips|tips explain judge|session check PI|install pi --no-offers|\
        uninstall pi|note review --accept --all|note rm new.md|note undo|sync ../remote.git|link ../other";
    reports.split('|').for_each(|line| run(line, ""));
    home.set("memory.backend", "local");
    ["memory view", "memory stats", "memory clear --yes"]
        .into_iter()
        .for_each(|line| run(line, ""));
    lines
}

#[test]
fn nothing_that_a_release_offered_is_gone() {
    let now = interface();
    // At a release, this file replaces the one that is compared with.
    let listing: String = now.iter().map(|line| format!("{line}\n")).collect();
    write(
        &Path::new(env!("CARGO_TARGET_TMPDIR")).join("interface.txt"),
        listing,
    );
    let released = include_str!("../formats/interface.txt").lines();
    let gone: Vec<&str> = released.filter(|line| !now.contains(*line)).collect();
    assert!(gone.is_empty(), "{gone:#?}");
}
