use serde_json::json;

use super::*;

#[test]
fn encodings_and_line_ends_change_nothing() {
    for (host, fixture) in FIXTURES {
        let marked = format!("\u{feff}{fixture}");
        let wide = |text: &str, bytes: fn(u16) -> [u8; 2]| {
            text.encode_utf16().flat_map(bytes).collect::<Vec<_>>()
        };
        let variants = [
            marked.clone().into_bytes(),
            fixture.replace('\n', "\r\n").into_bytes(),
            format!("\n{}", fixture.replace('\n', " \n\n")).into_bytes(),
            fixture.trim_end().into(),
            format!("{:#}", json!(records(fixture))).into_bytes(),
            fixture.replace('é', "\\u00e9").into_bytes(),
            format!("{fixture}{{\"type\":\"cut of").into_bytes(),
            format!("{fixture}\0\0\0\0").into_bytes(),
            wide(&marked, u16::to_le_bytes),
            wide(&marked, u16::to_be_bytes),
            wide(fixture, u16::to_le_bytes),
        ];
        for (number, variant) in variants.iter().enumerate() {
            assert_eq!(
                read(variant).unwrap(),
                read(fixture).unwrap(),
                "{host:?}, variant {number}"
            );
        }
    }
}

#[test]
fn broken_characters_cost_only_themselves() {
    let line = [
        br#"{"kind":"prompt","text":"\ud83d \ud83d\ude00 \\ud83d \ude00 "#,
        &b"\xff\"}"[..],
    ]
    .concat();
    assert_eq!(
        read(line).unwrap().story,
        ["prompt: \u{fffd} 😀 \\ud83d \u{fffd} \u{fffd}"]
    );
}

#[test]
fn a_damaged_line_is_named_and_the_branch_survives() {
    let reading = read(PI.replace(r#""isError":true}}"#, "")).unwrap();
    assert_eq!(reading.story, [&STORY[..3], &STORY[4..]].concat());
    assert!(
        reading.warnings.len() == 1
            && reading.warnings[0].starts_with("line 7 was skipped: it is not valid JSON")
    );
    let warnings = read(format!("{NEUTRAL}{}", "oops\n".repeat(50)))
        .unwrap()
        .warnings;
    assert_eq!(warnings[10..], ["40 more damaged lines were skipped"]);
}

#[test]
fn slips_of_the_hand_are_forgiven_or_named() {
    let typed = r#"{"kind":"Prompt ","text":"Hi"}
        {"kind":"assistant","txt":"Hello."}
        {"kind":"prompt","text":"Bye",}"#;
    let Reading {
        story, warnings, ..
    } = read(typed).unwrap();
    assert_eq!(story, ["prompt: Hi"]);
    assert_eq!(warnings[0], "line 2 was skipped: it has no `text`");
    assert!(warnings[1].starts_with("line 3 was skipped: it is not valid JSON"));
}

#[test]
fn an_odd_token_count_costs_only_the_reading() {
    for (host, fixture) in &FIXTURES[1..] {
        for odd in [r#":"n/a"}"#, ":-1}", ":0.5}"] {
            let reading = read(fixture.replace(":85}", odd).replace(":100}", odd)).unwrap();
            assert_eq!(
                reading,
                Reading {
                    story: STORY.map(String::from).into(),
                    ..Reading::default()
                },
                "{host:?}"
            );
        }
    }
}

#[test]
fn deep_nesting_costs_one_line() {
    let call = |depth| {
        format!(
            r#"{NEUTRAL}{{"kind":"tool_call","tool":"x","args":{}{}}}"#,
            "[".repeat(depth),
            "]".repeat(depth)
        )
    };
    assert_eq!(read(call(126)).unwrap().story.len(), 6);
    assert_eq!(
        read(call(100_000)).unwrap().warnings,
        ["line 7 was skipped: it nests more than 127 levels deep"]
    );
}

#[test]
fn long_lines_are_read_up_to_the_limit() {
    let long = "x".repeat(300_000);
    let story = read(PI.replace("no rule", &long)).unwrap().story;
    assert_eq!(story, STORY.map(|line| line.replace("no rule", &long)));
    for fixture in [NEUTRAL, PI] {
        let (_folder, path) = saved(fixture);
        fs::File::options()
            .write(true)
            .open(&path)
            .unwrap()
            .set_len(129 << 20)
            .unwrap();
        let cause = Transcript::open(&path)
            .and_then(|transcript| reading(&transcript))
            .unwrap_err()
            .cause;
        assert!(cause.contains("longer than the limit of 128 MB"), "{cause}");
    }
}

#[test]
fn other_files_are_errors_that_name_the_file_and_the_cause() {
    let settings = format!("{:#}", json!({"theme": "dark"}));
    for (content, cause) in [
        ("", "it is empty"),
        ("\u{feff}\n \n", "it is empty"),
        ("# Notes\n", "it is not JSON Lines"),
        ("PK\x03\x04\0\0", "it is binary"),
        (
            "{\"level\":\"info\"}\n",
            "line 1: it is no record of a known agent",
        ),
        ("{\"kind\":\n", "line 1: it is not valid JSON"),
        (&settings, "without `messages`"),
        ("SQLite format 3\0 and no more", "OpenCode's database"),
    ] {
        let error = read(content).unwrap_err().to_string();
        assert!(
            error.contains("session.jsonl: not a transcript") && error.contains(cause),
            "{error}"
        );
    }
    let (folder, path) = saved("");
    assert!(
        Transcript::open(folder.path())
            .unwrap_err()
            .cause
            .contains("a folder")
    );
    assert!(
        Transcript::open(&path.with_extension("gone"))
            .unwrap_err()
            .cause
            .contains("no such file")
    );
}

#[cfg(unix)]
#[test]
fn a_pipe_is_read_like_a_file() {
    use std::io::Write;
    use std::os::fd::AsRawFd;

    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(PI.as_bytes()).unwrap();
    drop(writer);
    let transcript = Transcript::open(format!("/dev/fd/{}", reader.as_raw_fd()).as_ref()).unwrap();
    assert_eq!(reading(&transcript).unwrap().story, STORY);
}
