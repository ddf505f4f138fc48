//! A throw-away home with a project in it, and the real binary.

pub mod model;
pub mod tools;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use serde_json::{Value, json};

pub const BINARY: &str = env!("CARGO_BIN_EXE_kibitzer");

/// A note that speaks when a command contains `word`.
pub fn note_on(word: &str) -> String {
    format!(
        "---\ndescription: About {word}\nhint: The {word} step failed before.\ntriggers:\n  - command: '{word}'\n---\nMore.\n"
    )
}

/// Made up, and put together here so that secret scanners leave the tests alone.
pub fn secret() -> String {
    format!("ghp_{}", "q7Zk2Lm9Xc4Vb8Nn1Rt6Yp3Wd5Hs0Jf7Ga2U")
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

pub fn write(file: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, content).unwrap();
}

/// Every file below a folder.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    entries
        .flat_map(|path| {
            if path.is_dir() {
                files_in(&path)
            } else {
                vec![path]
            }
        })
        .collect()
}

/// Waits for a background process. The limit is far above any normal time, and only ends a test
/// that has failed.
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(
            start.elapsed() < Duration::from_secs(120),
            "never happened: {what}"
        );
        std::thread::sleep(Duration::from_millis(25));
    }
}

pub struct Home {
    folder: tempfile::TempDir,
    /// `$HOME`.
    pub home: PathBuf,
    /// `$KIBITZER_HOME`.
    pub own: PathBuf,
    /// The current folder of every command: at first a git repository with one commit.
    pub cwd: PathBuf,
    pub variables: Vec<(String, String)>,
}

impl Home {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap().join("home");
        let mut new = Self {
            own: home.join("kibitzer"),
            cwd: home.clone(),
            home,
            folder,
            variables: Vec::new(),
        };
        // No test may reach for the network.
        write(
            &new.own.join("config.toml"),
            "[memory.embedding]\nenabled = false\n",
        );
        new.cwd = new.repository("project");
        new
    }

    /// Makes a git repository below the home, with a history of its own.
    pub fn repository(&self, name: &str) -> PathBuf {
        let folder = self.home.join(name);
        fs::create_dir_all(&folder).unwrap();
        self.git(&folder, &["init", "-q", "-b", "main"]);
        self.git(&folder, &["commit", "-q", "--allow-empty", "-m", name]);
        folder
    }

    pub fn git(&self, folder: &Path, args: &[&str]) -> String {
        let mut git = self.program("git");
        git.current_dir(folder)
            .args(["-c", "user.name=test", "-c", "user.email=test@localhost"])
            .args(args);
        let output = git.output().unwrap();
        assert!(
            output.status.success(),
            "git {args:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("PATH", env::var_os("PATH").unwrap())
            .env("HOME", &self.home)
            .current_dir(&self.cwd);
        command.env("TMPDIR", self.folder.path());
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(BINARY);
        command
            .args(args)
            .env("KIBITZER_HOME", &self.own)
            .envs(self.variables.clone());
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn output(&self, args: &[&str], stdin: impl AsRef<[u8]>) -> Output {
        let mut child = self.command(args).spawn().unwrap();
        // A command that refuses early closes the pipe.
        let _ = child.stdin.take().unwrap().write_all(stdin.as_ref());
        child.wait_with_output().unwrap()
    }

    /// The stdout of a command that must succeed.
    pub fn pipe(&self, args: &[&str], stdin: impl AsRef<[u8]>) -> String {
        let output = self.output(args, stdin);
        assert!(
            output.status.success(),
            "{args:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn run(&self, args: &[&str]) -> String {
        self.pipe(args, "")
    }

    pub fn json(&self, args: &[&str]) -> Vec<Value> {
        json_lines(&self.run(&[args, &["--json"]].concat()))
    }

    /// The stderr of a command that must exit with 1.
    pub fn error(&self, args: &[&str], stdin: impl AsRef<[u8]>) -> String {
        let output = self.output(args, stdin);
        assert_eq!(
            output.status.code(),
            Some(1),
            "{args:?}: {}",
            String::from_utf8_lossy(&output.stdout)
        );
        String::from_utf8(output.stderr).unwrap()
    }

    pub fn set(&self, key: &str, value: &str) {
        self.run(&["config", "set", key, value]);
    }

    pub fn add(&self, path: &str, text: &str) {
        self.pipe(&["note", "add", path], text);
    }

    pub fn store(&self) -> PathBuf {
        self.run(&["note", "dir"]).trim_end().into()
    }

    pub fn paths(&self) -> Vec<String> {
        self.json(&["note", "list"])
            .iter()
            .map(|row| row["path"].as_str().unwrap().to_owned())
            .collect()
    }

    /// A payload as Claude Code sends it.
    pub fn payload(&self, session: &str, event: &str, fields: Value) -> String {
        let mut payload = json!({"session_id": session, "cwd": self.cwd, "hook_event_name": event});
        payload
            .as_object_mut()
            .unwrap()
            .extend(fields.as_object().unwrap().clone());
        payload.to_string()
    }

    /// The reply to one event of Claude Code, or null.
    pub fn hook(&self, session: &str, event: &str, fields: Value) -> Value {
        json_lines(&self.pipe(&["hook", "claude"], self.payload(session, event, fields)))
            .pop()
            .unwrap_or_default()
    }

    /// The hidden text that rides a prompt.
    pub fn prompt(&self, session: &str, text: &str) -> String {
        hidden(&self.hook(session, "UserPromptSubmit", json!({"prompt": text})))
    }

    /// The hidden text, or the refusal, that the model gets from running a command.
    pub fn shell(&self, session: &str, command: &str, result: &str) -> String {
        let id = format!("call-{:?}", Instant::now());
        let mut call =
            json!({"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": id});
        let before = self.hook(session, "PreToolUse", call.clone());
        let refusal = before["hookSpecificOutput"]["permissionDecisionReason"].as_str();
        call["tool_response"] = json!(refusal.unwrap_or(result));
        let after = self.hook(session, "PostToolBatch", json!({"tool_calls": [call]}));
        [
            refusal.unwrap_or_default(),
            &hidden(&before),
            &hidden(&after),
        ]
        .concat()
    }

    /// Writes a neutral transcript, and returns its path.
    pub fn transcript(&self, events: &[Value]) -> String {
        let file = self
            .home
            .join(format!("transcript-{}.jsonl", files_in(&self.home).len()));
        write(
            &file,
            events
                .iter()
                .map(|event| format!("{event}\n"))
                .collect::<String>(),
        );
        file.to_str().unwrap().into()
    }

    pub fn faults(&self) -> String {
        fs::read_to_string(self.own.join("state/faults.jsonl")).unwrap_or_default()
    }
}

pub fn hidden(reply: &Value) -> String {
    reply["hookSpecificOutput"]["additionalContext"]
        .as_str()
        .unwrap_or_default()
        .into()
}

pub fn bash(command: &str) -> Value {
    json!({"kind": "tool_call", "tool": "bash", "args": {"command": command}})
}
