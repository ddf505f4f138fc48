use serde_json::json;

use super::*;

const ENVELOPE: &str = "*** Begin Patch\n*** Update File: a.rs\n@@ fn main\n kept\n-one\n+two\n+three\n\
                        *** Add File: b.rs\n+new\n*** Delete File: c.rs\n*** End Patch";

fn edit(changes: &[(&str, &str, &str)]) -> Action {
    let change = |&(path, old, new): &(&str, &str, &str)| Change {
        path: path.into(),
        old: old.into(),
        new: new.into(),
    };
    Action::Edit {
        changes: changes.iter().map(change).collect(),
    }
}

#[test]
fn every_form_of_a_command_is_its_script() {
    for (tool, args) in [
        ("Bash", json!({"command": "git push"})),
        ("run_shell_command", json!({"command": "git push"})),
        ("exec_command", json!({"cmd": "git push"})),
        (
            "shell",
            json!({"command": ["/bin/bash", "-lc", "git push"]}),
        ),
        (
            "shell",
            json!({"command": ["powershell.exe", "-NoProfile", "-Command", "git push"]}),
        ),
        ("local_shell", json!({"command": ["git", "push"]})),
    ] {
        assert_eq!(
            action(tool, &args),
            Action::Shell {
                command: "git push".into()
            },
            "{args}"
        );
    }
}

#[test]
fn every_form_of_a_replacement_is_one_change() {
    for (tool, args) in [
        ("edit", json!({"path": "a", "old": "x", "new": "y"})),
        (
            "edit",
            json!({"path": "a", "edits": [{"oldText": "x", "newText": "y"}]}),
        ),
        (
            "edit",
            json!({"path": "a", "edits": r#"[{"oldText": "x", "newText": "y"}]"#}),
        ),
        (
            "edit",
            json!({"filePath": "a", "oldString": "x", "newString": "y"}),
        ),
        (
            "edit",
            json!({"path": "a", "edits": [{"op": "update", "diff": "@@\n same\n-x\n+y"}]}),
        ),
        (
            "edit",
            json!({"input": "<SM:EDIT path=\"a\">\n<SM:FIND>\nx\n</SM:FIND>\n<SM:PUT>\ny\n</SM:PUT>\n</SM:EDIT>"}),
        ),
        (
            "MultiEdit",
            json!({"file_path": "a", "edits": [{"old_string": "x", "new_string": "y"}]}),
        ),
        (
            "replace",
            json!({"file_path": "a", "old_string": "x", "new_string": "y"}),
        ),
    ] {
        assert_eq!(action(tool, &args), edit(&[("a", "x", "y")]), "{args}");
    }
}

#[test]
fn every_carrier_of_a_patch_gives_its_files() {
    for (tool, args) in [
        ("apply_patch", json!(ENVELOPE)),
        ("apply_patch", json!({"command": ENVELOPE})),
        (
            "apply_patch",
            json!({"patchText": ENVELOPE.replace('\n', "\r\n")}),
        ),
        ("edit", json!({"input": ENVELOPE})),
        ("shell", json!({"command": ["apply_patch", ENVELOPE]})),
        (
            "Bash",
            json!({"command": format!("apply_patch <<'EOF'\n{ENVELOPE}\nEOF\n")}),
        ),
    ] {
        let expected = edit(&[
            ("a.rs", "one", "two\nthree"),
            ("b.rs", "", "new"),
            ("c.rs", "", ""),
        ]);
        assert_eq!(action(tool, &args), expected, "{args}");
    }
}

#[test]
fn a_patch_follows_its_folder_and_its_moves() {
    let command = "cd 'src' && apply_patch <<P\n*** Begin Patch\n*** Update File: a\n*** Move to: b\n+y\n*** End Patch\nP";
    assert_eq!(
        action("bash", &json!({"command": command})),
        edit(&[("src/a", "", "y"), ("src/b", "", "y")])
    );
    let hashline = "*** Begin Patch\n[a#1f2e]\nPUT 3.=3:\n+y\n++z\n[b#00aa]\nREM\n*** End Patch";
    assert_eq!(
        action("edit", &json!({"input": hashline})),
        edit(&[("a", "", "y\n+z"), ("b", "", "")])
    );
}

#[test]
fn a_command_that_does_more_than_patch_stays_a_command() {
    for command in [
        format!("cat <<EOF\n{ENVELOPE}\nEOF"),
        format!("apply_patch <<EOF\n{ENVELOPE}\nEOF\ngit push"),
    ] {
        assert_eq!(
            action("bash", &json!({"command": command})),
            Action::Shell { command }
        );
    }
}

#[test]
fn what_is_not_understood_keeps_its_arguments() {
    for (tool, args) in [
        ("bash", json!(7)),
        ("apply_patch", json!({"input": "?"})),
        ("fetch", json!({"url": "u"})),
    ] {
        assert_eq!(
            action(tool, &args),
            Action::Other {
                args: args.to_string()
            }
        );
    }
    let device = call(
        "1",
        "write",
        &json!({"path": "xd://remember", "content": "{}"}),
    );
    assert_eq!(
        (device.tool(), device.text().as_str()),
        (Some("remember"), "{}")
    );
}
