use std::path::Path;

use kibitzer_hosts::HostDirs;
use kibitzer_hosts::repair::{Repaired, Verdict, check};
use serde_json::{Value, json};

use super::*;

const HUGE: &str = "A huge prompt";

fn pi(id: &str, parent: &str, message: Value) -> Value {
    json!({"type": "message", "id": id, "parentId": parent, "message": message})
}

fn pi_error(id: &str, parent: &str, error: &str) -> Value {
    pi(
        id,
        parent,
        json!({"role": "assistant", "content": [], "stopReason": "error", "errorMessage": error}),
    )
}

fn pi_tail(parent: &str, error: &str) -> String {
    lines([
        pi("p", parent, json!({"role": "user", "content": HUGE})),
        pi_error("q", "p", error),
    ])
}

fn claude_tail(parent: &str) -> String {
    let error = json!({"model": "<synthetic>", "content": "Request too large"});
    lines([
        json!({"type": "user", "uuid": "p", "parentUuid": parent, "message": {"content": HUGE}}),
        json!({"type": "system", "subtype": "compact_boundary", "uuid": "q", "parentUuid": null, "logicalParentUuid": "p"}),
        json!({"type": "assistant", "uuid": "r", "parentUuid": "q", "isApiErrorMessage": true, "message": error}),
        json!({"type": "last-prompt", "lastPrompt": HUGE, "leafUuid": "r"}),
    ])
}

fn codex_tail() -> String {
    let error = json!({"message": "unexpected status 413 Payload Too Large"});
    lines([
        json!({"type": "event_msg", "payload": {"type": "task_started", "turn_id": "the second turn"}}),
        json!({"type": "response_item", "payload": {"type": "message", "role": "user", "content": [{"text": HUGE}]}}),
        json!({"type": "event_msg", "payload": {"type": "task_complete", "error": error}}),
    ])
}

fn repair(path: &Path, output: Option<&Path>) -> Result<Option<Repaired>, TranscriptError> {
    let home = path.parent().unwrap();
    check(path)?.repair(
        &HostDirs::new(home, &Default::default()),
        &home.join("state"),
        output,
    )
}

fn repaired(content: &str) -> String {
    let (_folder, path) = saved(content);
    repair(&path, None).unwrap().unwrap();
    assert_eq!(check(&path).unwrap().verdict, Verdict::Healthy);
    fs::read_to_string(path).unwrap()
}

#[test]
fn a_rejected_prompt_is_saved_and_the_other_lines_keep_their_bytes() {
    for (good, tail) in [
        (PI, pi_tail("i", "413")),
        (CLAUDE, claude_tail("k")),
        (CODEX, codex_tail()),
    ] {
        let good = format!("\u{feff}{}", good.replace('\n', " \r\n"));
        let (_folder, path) = saved(good.clone() + &tail);
        let Verdict::Rejected(rejection) = check(&path).unwrap().verdict else {
            panic!("not found in {tail}")
        };
        assert!(rejection.largest().unwrap().line > good.lines().count() as u64);
        let repaired = repair(&path, None).unwrap().unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), good);
        assert_eq!(
            fs::read_to_string(repaired.backup.unwrap()).unwrap(),
            good + &tail
        );
        assert_eq!(fs::read_to_string(repaired.prompts.unwrap()).unwrap(), HUGE);
        assert!(repair(&path, None).unwrap().is_none());
    }
}

#[test]
fn later_tries_go_too_and_a_title_stays() {
    let again = lines([
        pi("r", "q", json!({"role": "user", "content": "Hello?"})),
        pi_error("s", "r", "429 slow down"),
    ]);
    assert_eq!(repaired(&format!("{PI}{}{again}", pi_tail("i", "413"))), PI);
    let title = r#"{"type":"custom-title","customTitle":"Menu"}"#;
    assert_eq!(
        repaired(&format!("{CLAUDE}{}{title}", claude_tail("k"))),
        format!("{CLAUDE}{title}\n")
    );
}

#[test]
fn a_rejected_tool_result_goes_with_its_call() {
    let asked = format!(
        "{PI}{}",
        lines([pi(
            "p",
            "i",
            json!({"role": "user", "content": "Read the log"})
        )])
    );
    let step = lines([
        pi(
            "q",
            "p",
            json!({"role": "assistant", "content": [{"type": "toolCall", "id": "u", "name": "read"}]}),
        ),
        pi(
            "r",
            "q",
            json!({"role": "toolResult", "toolCallId": "u", "content": "log"}),
        ),
    ]);
    assert_eq!(
        repaired(&format!(
            "{asked}{step}{}",
            lines([pi_error("s", "r", "413")])
        )),
        asked
    );
    let larger = lines([
        pi(
            "s",
            "r",
            json!({"role": "user", "content": HUGE.repeat(99)}),
        ),
        pi_error("t", "s", "413"),
    ]);
    assert_eq!(repaired(&format!("{asked}{step}{larger}")), asked + &step);
}

#[test]
fn a_tail_on_an_earlier_branch_leaves_that_branch_live() {
    for (good, tail) in [(PI, pi_tail("x", "413")), (CLAUDE, claude_tail("y"))] {
        let result = repaired(&format!("{good}{tail}"));
        assert!(result.starts_with(good) && !result.contains(HUGE));
        assert_eq!(read(result).unwrap().story[1], "assistant: Abandoned.");
    }
}

#[test]
fn codex_keeps_every_offset_and_ordinal_of_a_file_that_it_indexes() {
    let numbered = (CODEX.to_owned() + &codex_tail())
        .lines()
        .enumerate()
        .map(|(ordinal, line)| {
            format!(
                "{{\"timestamp\":\"2026-01-01T00:00:00.000Z\",\"ordinal\":{ordinal},{}\n",
                &line[1..]
            )
        })
        .collect::<String>();
    let result = repaired(&numbered);
    let shape = |text: &str| {
        text.lines()
            .zip(records(text))
            .map(|(line, it)| (line.len(), it["ordinal"].clone()))
            .collect::<Vec<_>>()
    };
    assert_eq!(shape(&result), shape(&numbered));
    assert_eq!(read(result).unwrap().story, STORY);
}

#[test]
fn only_an_empty_turn_rejected_for_size_is_repaired() {
    let ended = |content: Value, stop: &str| {
        let reply = json!({"role": "assistant", "content": content, "stopReason": stop, "errorMessage": "413"});
        lines([
            pi("p", "i", json!({"role": "user", "content": HUGE})),
            pi("q", "p", reply),
        ])
    };
    let then = |record| pi_tail("i", "413") + &lines([record]);
    for (tail, verdict) in [
        (String::new(), Verdict::Healthy),
        (
            pi_tail("i", "529 overloaded"),
            Verdict::Failed("529 overloaded".into()),
        ),
        (
            pi_tail("i", "429 too large per min"),
            Verdict::Failed("429 too large per min".into()),
        ),
        (ended(json!([]), "aborted"), Verdict::Healthy),
        (
            ended(json!([{"type": "thinking", "thinking": "hm"}]), "error"),
            Verdict::Healthy,
        ),
        (ended(json!([{"type": "novel"}]), "error"), Verdict::Healthy),
        (
            then(json!({"type": "compaction", "id": "r", "parentId": "q"})),
            Verdict::Healthy,
        ),
        (
            then(pi(
                "r",
                "q",
                json!({"role": "assistant", "content": "Done."}),
            )),
            Verdict::Healthy,
        ),
    ] {
        let (folder, path) = saved(format!("{PI}{tail}"));
        assert_eq!(check(&path).unwrap().verdict, verdict, "{tail}");
        assert!(repair(&path, None).unwrap().is_none());
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}

#[test]
fn a_refusal_says_why_and_changes_nothing() {
    let stuck = format!("{PI}{}", pi_tail("i", "413"));
    for (content, cause) in [
        (
            format!("{stuck}{{\"type\":\"mess").into_bytes(),
            "line 14 is cut off",
        ),
        (format!("{stuck}oops\n").into_bytes(), "line 14 is damaged"),
        (
            stuck
                .replace(r#""version":3"#, r#""version":4"#)
                .into_bytes(),
            "newer format",
        ),
        (
            stuck.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            "not the UTF-8",
        ),
        (GEMINI.into(), "Gemini CLI gets past"),
        (NEUTRAL.into(), "neutral"),
        ("# Notes".into(), "not a transcript"),
    ] {
        let (folder, path) = saved(&content);
        let error = repair(&path, None).unwrap_err();
        assert!(error.cause.contains(cause), "{error}");
        assert_eq!(
            (
                fs::read(&path).unwrap(),
                fs::read_dir(folder.path()).unwrap().count()
            ),
            (content, 1)
        );
    }
    let (folder, path) = saved(&stuck);
    fs::write(folder.path().join("state"), "in the way of a backup").unwrap();
    assert!(
        repair(&path, None)
            .unwrap_err()
            .cause
            .contains("could not write")
    );
    assert_eq!(
        (
            fs::read_to_string(&path).unwrap(),
            fs::read_dir(folder.path()).unwrap().count()
        ),
        (stuck, 2)
    );
}

#[test]
fn a_session_is_live_while_a_process_holds_it_for_writing() {
    let (_folder, path) = saved(CODEX.to_owned() + &codex_tail());
    let held = fs::File::options().append(true).open(&path).unwrap();
    assert!(
        repair(&path, None)
            .unwrap_err()
            .cause
            .contains(&format!("process {}", std::process::id()))
    );
    drop(held);
    assert!(repair(&path, None).unwrap().is_some());
}

#[test]
fn an_output_file_spares_the_original_and_overwrites_nothing() {
    let stuck = format!("{PI}{}", pi_tail("i", "413"));
    let (folder, path) = saved(&stuck);
    let output = folder.path().join("copy.jsonl");
    assert!(
        repair(&path, Some(&output))
            .unwrap()
            .unwrap()
            .backup
            .is_none()
    );
    assert!(
        repair(&path, Some(&output))
            .unwrap_err()
            .cause
            .contains("already exists")
    );
    assert_eq!(
        [&path, &output].map(|path| fs::read_to_string(path).unwrap()),
        [stuck.as_str(), PI]
    );
}

#[cfg(unix)]
#[test]
fn links_and_modes_stay_and_what_is_saved_is_private() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let (folder, path) = saved(format!("{PI}{}", pi_tail("i", "413")));
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
    let link = folder.path().join("link.jsonl");
    symlink(&path, &link).unwrap();
    let repaired = repair(&link, None).unwrap().unwrap();
    assert!(link.is_symlink() && fs::read_to_string(&path).unwrap() == PI);
    let mode = |path: PathBuf| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(
        [path, repaired.backup.unwrap(), repaired.prompts.unwrap()].map(mode),
        [0o640, 0o600, 0o600]
    );
}

#[test]
fn a_refused_image_goes_even_if_a_longer_prompt_came_after_it() {
    let error = "400 image dimensions exceed max allowed size: 8000 pixels";
    let call = json!([{"type": "toolCall", "id": "c", "name": "read", "arguments": {}}]);
    let image = json!([{"type": "image", "data": "TALL"}]);
    let tail = lines([
        pi("m", "i", json!({"role": "user", "content": "Look."})),
        pi(
            "n",
            "m",
            json!({"role": "assistant", "content": call, "stopReason": "toolUse"}),
        ),
        pi(
            "o",
            "n",
            json!({"role": "toolResult", "toolCallId": "c", "content": image}),
        ),
        pi_error("p", "o", error),
        pi(
            "q",
            "p",
            json!({"role": "user", "content": HUGE.repeat(50)}),
        ),
        pi_error("r", "q", error),
    ]);
    let left = repaired(&(PI.to_owned() + &tail));
    assert!(left.contains("Look.") && !left.contains("TALL"));
}
