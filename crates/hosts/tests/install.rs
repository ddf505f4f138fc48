//! Installs into and uninstalls from throw-away homes, and compares every byte.
#![cfg(unix)]
#![allow(clippy::unwrap_used)]

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use kibitzer_hosts::install::{Action, Installer, Program, Setup, Skill};
use kibitzer_hosts::{Host, HostDirs};
use serde_json::{Value, json};

const SKILL: &str = ".agents/skills/demo/SKILL.md";
const JSON_FILES: [&str; 5] = [
    ".claude/settings.json",
    ".claude.json",
    ".codex/hooks.json",
    ".gemini/settings.json",
    ".config/opencode/opencode.json",
];

struct Home {
    path: PathBuf,
    setup: Setup,
    _temp: tempfile::TempDir,
}

impl Home {
    fn new() -> Self {
        let temp = tempfile::tempdir().unwrap();
        let path = temp.path().join("Zoë's \"home\" $HOME `x` a\\b");
        fs::create_dir(&path).unwrap();
        let setup = Setup {
            dirs: HostDirs::new(&path, &Default::default()),
            cwd: path.clone(),
            program: Program::locate(&path.join("bin/kibitzer"), &[]).unwrap(),
            skills: vec![Skill {
                name: "demo",
                text: "---\nname: demo\n---\nA skill.\n",
            }],
            variables: vec!["KIBITZER_HOME".into()],
            receipt: path.join(".local/state/kibitzer/install.json"),
            allow_tools: false,
        };
        Self {
            path,
            setup,
            _temp: temp,
        }
    }

    fn installer(&self) -> Installer {
        Installer::new(self.setup.clone())
    }

    fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.path.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path.join(name)).unwrap()
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    fn has(&self, name: &str) -> bool {
        self.path.join(name).exists()
    }

    /// Every file, folder and link, with its mode and content.
    fn snapshot(&self) -> BTreeMap<PathBuf, (u32, String)> {
        let (mut found, mut folders) = (BTreeMap::new(), vec![self.path.clone()]);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
                let (path, metadata) = (entry.path(), entry.metadata().unwrap());
                folders.extend(metadata.is_dir().then(|| path.clone()));
                let content = fs::read_link(&path).map(|target| target.display().to_string());
                let content = content
                    .or_else(|_| fs::read_to_string(&path))
                    .unwrap_or_default();
                found.insert(path, (metadata.mode(), content));
            }
        }
        found
    }

    fn assert_round_trip(&self, hosts: &[Host]) {
        let before = self.snapshot();
        for &host in hosts {
            assert!(!self.installer().install(host).unwrap().changes.is_empty());
        }
        let installed = self.snapshot();
        for &host in hosts {
            assert!(
                self.installer().install(host).unwrap().changes.is_empty(),
                "{host}"
            );
            let connection = self.installer().connection(host).unwrap().unwrap();
            assert_eq!(
                (connection.program.path(), connection.outdated),
                (self.setup.program.path(), vec![])
            );
        }
        assert_eq!(self.snapshot(), installed);
        for &host in hosts {
            self.installer().uninstall(host).unwrap();
            assert_eq!(self.installer().connection(host).unwrap(), None);
        }
        assert_eq!(self.snapshot(), before, "{hosts:?}");
    }
}

#[test]
fn an_empty_home_is_empty_again() {
    let mut home = Home::new();
    Host::ALL
        .iter()
        .for_each(|host| home.assert_round_trip(&[*host]));
    home.setup.allow_tools = true;
    home.assert_round_trip(&Host::ALL);
}

#[test]
fn settings_of_every_layout_get_their_bytes_back() {
    let layouts = [
        "",
        "{}",
        "// nothing yet",
        r#"{"a":1,"hooks":{},"mcpServers":{ },"mcp":{},"permissions":{"allow":[]},"permission":"ask"}"#,
        "\u{feff}{\r\n\t// mine\r\n\t\"hooks\": {\r\n\t\t\"SessionStart\": [{\"hooks\": [{\"command\": \"x\"}]},],\r\n\t}, /* end */\r\n}",
    ];
    for layout in layouts {
        let mut home = Home::new();
        home.setup.allow_tools = true;
        JSON_FILES
            .iter()
            .for_each(|name| drop(home.write(name, layout)));
        home.write(
            ".codex/config.toml",
            "\u{feff}# mine\r\n[mcp_servers.x]\r\ncommand = 'x'",
        );
        home.assert_round_trip(&Host::ALL);
    }
}

#[test]
fn links_and_modes_stay_while_installed() {
    let home = Home::new();
    let target = home.write("dotfiles/claude.json", "{}\n");
    fs::set_permissions(&target, fs::Permissions::from_mode(0o664)).unwrap();
    fs::create_dir(home.path.join(".claude")).unwrap();
    symlink(
        "../dotfiles/claude.json",
        home.path.join(".claude/settings.json"),
    )
    .unwrap();
    symlink("dotfiles/not-yet.json", home.path.join(".claude.json")).unwrap();
    fs::hard_link(
        home.write(".gemini/settings.json", "{}"),
        home.path.join("dotfiles/gemini.json"),
    )
    .unwrap();
    home.assert_round_trip(&[Host::Claude, Host::Gemini]);

    home.installer().install(Host::Claude).unwrap();
    home.installer().install(Host::Gemini).unwrap();
    assert!(home.path.join(".claude/settings.json").is_symlink());
    assert_eq!(fs::metadata(&target).unwrap().mode() & 0o777, 0o664);
    assert_eq!(
        home.json("dotfiles/claude.json")["hooks"]
            .as_object()
            .unwrap()
            .len(),
        Host::Claude.spec().events.len()
    );
    assert!(home.json("dotfiles/not-yet.json")["mcpServers"]["kibitzer"].is_object());
    assert!(home.json("dotfiles/gemini.json")["hooks"].is_object());
}

#[test]
fn a_bad_file_is_named_and_nothing_is_half_installed() {
    let cases = [
        (
            Host::Claude,
            ".claude.json",
            "{\"a\": 1 \"b\": 2}",
            "line 1",
        ),
        (
            Host::Claude,
            ".claude/settings.json",
            "[]",
            "not a JSON object",
        ),
        (
            Host::Gemini,
            ".gemini/settings.json",
            "{\"hooks\": []}",
            "`hooks` should be an object",
        ),
        (
            Host::Gemini,
            ".gemini/settings.json",
            "{\"mcpServers\": {\"kibitzer\": {\"url\": \"x\"}}}",
            "another server",
        ),
        (Host::Codex, ".codex/config.toml", "a = 1\nb =", "line 2"),
        (
            Host::OpenCode,
            ".config/opencode/opencode.jsonc",
            "{",
            "not JSON",
        ),
        (
            Host::Pi,
            ".pi/agent/extensions/kibitzer.ts",
            "// mine",
            "Move it away",
        ),
    ];
    for (host, name, text, cause) in cases {
        let home = Home::new();
        let path = home.write(name, text);
        let before = home.snapshot();
        let error = home.installer().install(host).unwrap_err();
        assert!(
            error.path == path && error.to_string().contains(cause),
            "{error}"
        );
        assert_eq!(home.snapshot(), before);
    }
}

#[test]
fn a_failed_write_takes_back_the_earlier_ones() {
    let home = Home::new();
    let locked = home.write(".claude.json", "{}");
    fs::set_permissions(&locked, fs::Permissions::from_mode(0o444)).unwrap();
    let before = home.snapshot();
    assert_eq!(
        home.installer().install(Host::Claude).unwrap_err().cause,
        "read-only"
    );
    assert_eq!(home.snapshot(), before);
}

#[test]
fn what_the_user_changed_in_between_is_kept() {
    let home = Home::new();
    home.installer().install(Host::Claude).unwrap();
    let mut settings = home.json(".claude/settings.json");
    settings["theme"] = json!("dark");
    settings["hooks"]["Stop"][0]["hooks"]
        .as_array_mut()
        .unwrap()
        .push(json!({"command": "other hook claude"}));
    home.write(".claude/settings.json", &settings.to_string());
    let skill = ".claude/skills/demo/SKILL.md";
    home.write(skill, &home.read(skill).replace("A skill", "My skill"));

    assert!(
        home.installer()
            .install(Host::Claude)
            .unwrap()
            .changes
            .is_empty()
    );
    let notes = home.installer().uninstall(Host::Claude).unwrap().notes;
    let kept = json!({"hooks": {"Stop": [{"hooks": [{"command": "other hook claude"}]}]}, "theme": "dark"});
    assert_eq!(home.json(".claude/settings.json"), kept);
    assert!(home.read(skill).contains("My skill") && notes[0].contains("you have edited"));
}

#[test]
fn a_moved_binary_and_an_older_release_are_replaced_in_place() {
    let mut home = Home::new();
    let before = home.snapshot();
    Host::ALL
        .iter()
        .for_each(|host| drop(home.installer().install(*host).unwrap()));
    home.setup.program = Program::locate(Path::new("/new/place"), &[]).unwrap();
    home.setup.skills[0].text = "Newer.";
    assert_eq!(
        home.installer()
            .connection(Host::Pi)
            .unwrap()
            .unwrap()
            .outdated,
        [home.path.join(SKILL)]
    );

    Host::ALL
        .iter()
        .for_each(|host| drop(home.installer().install(*host).unwrap()));
    assert!(
        home.snapshot()
            .values()
            .all(|(_, text)| !text.contains("bin/kibitzer") && !text.contains("A skill"))
    );
    assert_eq!(
        home.json(".codex/hooks.json")["hooks"]["Stop"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    assert!(
        home.read(".omp/agent/extensions/kibitzer.ts")
            .contains("const HOST = \"omp\";")
    );
    Host::ALL
        .iter()
        .for_each(|host| drop(home.installer().uninstall(*host).unwrap()));
    assert_eq!(home.snapshot(), before);
}

#[test]
fn shared_skills_stay_until_their_last_host_goes_even_without_the_receipt() {
    let home = Home::new();
    fs::create_dir_all(home.path.join(".agents/skills")).unwrap();
    fs::create_dir(home.path.join(".claude")).unwrap();
    symlink("../.agents/skills", home.path.join(".claude/skills")).unwrap();
    let hosts = [Host::Pi, Host::Codex, Host::Claude];
    hosts
        .iter()
        .for_each(|host| drop(home.installer().install(*host).unwrap()));
    fs::remove_file(&home.setup.receipt).unwrap();
    for host in hosts {
        assert!(home.has(SKILL));
        home.installer().uninstall(host).unwrap();
    }
    assert!(!home.has(".agents/skills/demo"));
    assert_eq!(home.read(".codex/hooks.json"), "{}\n");
}

#[test]
fn a_dry_run_reports_the_same_changes_and_writes_nothing() {
    let home = Home::new();
    for step in [Installer::install, Installer::uninstall] {
        let all = |mut installer: Installer| -> Vec<(PathBuf, Action, Vec<String>)> {
            let changes = Host::ALL
                .into_iter()
                .flat_map(|host| step(&mut installer, host).unwrap().changes);
            changes
                .map(|change| (change.path, change.action, change.edits))
                .collect()
        };
        let before = home.snapshot();
        let rehearsed = all(Installer::dry_run(home.setup.clone()));
        assert_eq!(home.snapshot(), before);
        assert_eq!(rehearsed, all(home.installer()));
    }
}

#[test]
fn the_shell_runs_the_binary_in_any_folder_and_is_silent_once_it_is_gone() {
    let home = Home::new();
    home.installer().install(Host::Gemini).unwrap();
    let settings = home.json(".gemini/settings.json");
    let hook = settings["hooks"]["BeforeTool"][0]["hooks"][0]["command"]
        .as_str()
        .unwrap();
    let server = settings["mcpServers"]["kibitzer"]["args"][1]
        .as_str()
        .unwrap();
    assert!(
        !home.read(".gemini/settings.json").contains("$HOME"),
        "Gemini CLI would fill it in"
    );

    let run = |shell: &str, command: &str| {
        let done = Command::new(shell).args(["-c", command]).output().unwrap();
        (
            done.status.code(),
            String::from_utf8([done.stdout, done.stderr].concat()).unwrap(),
        )
    };
    let shells = ["sh", "bash"];
    shells
        .iter()
        .for_each(|shell| assert_eq!(run(shell, hook), (Some(0), String::new())));
    let binary = home.write("bin/kibitzer", "#!/bin/sh\necho \"$@\"\n");
    fs::set_permissions(binary, fs::Permissions::from_mode(0o755)).unwrap();
    shells
        .iter()
        .for_each(|shell| assert_eq!(run(shell, hook), (Some(0), "hook gemini\n".into())));
    assert_eq!(run("sh", server), (Some(0), "mcp\n".into()));
}

#[test]
fn tools_are_allowed_only_when_asked_and_hooks_are_never_approved() {
    let mut home = Home::new();
    let grants = [
        "mcp__kibitzer__memory_save",
        "\"trust\"",
        "approval_mode",
        "kibitzer_memory_save",
    ];
    let granted = |home: &Home| {
        Host::ALL
            .iter()
            .for_each(|host| drop(home.installer().install(*host).unwrap()));
        let names = [
            JSON_FILES[0],
            JSON_FILES[3],
            ".codex/config.toml",
            JSON_FILES[4],
        ];
        names
            .iter()
            .zip(grants)
            .map(|(name, grant)| home.read(name).contains(grant))
            .collect::<Vec<_>>()
    };
    assert_eq!(granted(&home), [false; 4]);
    home.setup.allow_tools = true;
    assert_eq!(granted(&home), [true; 4]);
    home.setup.allow_tools = false;
    assert_eq!(granted(&home), [true; 4]);

    assert!(!home.read(".codex/config.toml").contains("trusted_hash"));
    assert!(home.installer().install(Host::Codex).unwrap().notes[0].contains("need your review"));
}

#[test]
fn the_users_own_memory_command_and_the_pi_package_are_respected() {
    let home = Home::new();
    home.write(".config/opencode/commands/memory.md", "Mine.");
    home.installer().install(Host::OpenCode).unwrap();
    assert_eq!(home.read(".config/opencode/commands/memory.md"), "Mine.");
    let command = home.read(".config/opencode/commands/kibitzer.md");
    assert!(command.contains("slash -- $ARGUMENTS"), "{command}");

    home.installer().install(Host::Pi).unwrap();
    home.write(
        ".pi/agent/settings.json",
        r#"{"packages": ["../../pi-kibitzer"]}"#,
    );
    home.installer().install(Host::Pi).unwrap();
    assert!(!home.has(".pi/agent/extensions"));
    assert_eq!(
        home.installer()
            .connection(Host::Pi)
            .unwrap()
            .unwrap()
            .program
            .path(),
        Path::new("kibitzer")
    );
}

#[test]
fn hosts_are_found_by_folder_or_program() {
    let mut home = Home::new();
    assert_eq!(home.installer().detect(&[]), []);
    home.write(".codex/config.toml", "");
    home.write("bin/gemini", "");
    fs::set_permissions(
        home.path.join("bin/gemini"),
        std::env::current_exe()
            .unwrap()
            .metadata()
            .unwrap()
            .permissions(),
    )
    .unwrap();
    assert_eq!(
        home.installer().detect(&[home.path.join("bin")]),
        [Host::Codex, Host::Gemini]
    );

    home.write("agent/config.yml", "");
    let values = [("PI_CODING_AGENT_DIR".into(), "~/agent".into())].into();
    home.setup.dirs = HostDirs::new(
        &home.path,
        &kibitzer_base::Variables {
            values,
            ignored: Vec::new(),
        },
    );
    assert_eq!(home.installer().detect(&[]), [Host::Omp, Host::Codex]);
}
