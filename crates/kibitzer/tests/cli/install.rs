//! `install`, `uninstall` and `completions` from the command line. The edits themselves are tested
//! in `kibitzer-hosts`.

use std::fs;

use crate::common::{Home, files_in, json_lines, write};

/// A home in which no agent of this machine can be found.
fn home() -> Home {
    let mut home = Home::new();
    home.variables.push(("PATH".into(), String::new()));
    home
}

#[test]
fn with_no_name_it_connects_the_agents_that_it_finds() {
    let home = home();
    assert!(home.error(&["install"], "").contains("found no agent"));
    assert_eq!(
        home.output(&["install", "emacs"], "").status.code(),
        Some(2)
    );

    write(&home.home.join(".codex/config.toml"), "model = 'x'\n");
    fs::create_dir_all(home.home.join(".pi/agent")).unwrap();
    let said = home.run(&["install"]);
    assert!(
        said.contains("pi: connected")
            && said.contains("/reload")
            && said.contains("need your review"),
        "{said}"
    );
    assert!(
        !said.contains("Claude Code:")
            && home
                .home
                .join(".agents/skills/give-me-tips/SKILL.md")
                .exists()
    );
    assert!(home.run(&["install"]).contains("Codex: already connected"));

    home.run(&["uninstall"]);
    assert_eq!(
        fs::read_to_string(home.home.join(".codex/config.toml")).unwrap(),
        "model = 'x'\n"
    );
    assert!(files_in(&home.home.join(".pi")).is_empty() && !home.home.join(".agents").exists());
}

#[test]
fn a_dry_run_shows_our_edits_and_none_of_the_users_settings() {
    let home = home();
    let (file, text) = (
        home.home.join(".claude.json"),
        format!("{{\"key\":\"{}\"}}", crate::common::secret()),
    );
    write(&file, &text);
    let said = home.run(&["install", "claude", "--dry-run", "--allow-tools"]);
    assert!(
        said.contains("set mcpServers.kibitzer") && said.contains("mcp__kibitzer__memory_save"),
        "{said}"
    );
    assert!(!said.contains(&crate::common::secret()) && !home.home.join(".claude").exists());
    assert_eq!(fs::read_to_string(&file).unwrap(), text);

    home.run(&["install", "claude"]);
    let holds_it = |file: &std::path::PathBuf| {
        fs::read_to_string(file).is_ok_and(|text| text.contains(&crate::common::secret()))
    };
    assert_eq!(
        files_in(&home.home)
            .into_iter()
            .filter(holds_it)
            .collect::<Vec<_>>(),
        [file]
    );
}

#[test]
fn one_bad_file_fails_its_host_and_not_the_others() {
    let home = home();
    write(&home.home.join(".claude/settings.json"), "{ oops");
    let output = home.output(&["install", "claude", "gemini", "--json"], "");
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains(".claude/settings.json: not JSON"));
    let rows = json_lines(&String::from_utf8(output.stdout).unwrap());
    assert_eq!(
        [
            &rows[0]["status"],
            &rows[1]["status"],
            &rows[1]["changes"][0]["action"]
        ],
        ["failed", "connected", "create"]
    );
}

#[test]
fn completions_and_the_man_page_cover_nested_commands() {
    let home = home();
    for shell in ["bash", "zsh", "fish"] {
        let script = home.run(&["completions", shell]);
        assert!(
            script.contains("allow-tools") && script.contains("explain"),
            "{shell}"
        );
        assert!(
            !script.contains("chores") && !script.contains("besides"),
            "{shell} offers a hidden command"
        );
    }
    assert!(home.run(&["man"]).contains(".SH \"KIBITZER NOTE ADD\""));
}
