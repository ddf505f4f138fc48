//! Calling the memory tools, and killing a command halfway.

use std::io::Write;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use super::Home;

/// The arguments that save a note which speaks when a command contains `word`.
pub fn saving(word: &str) -> Value {
    json!({
        "path": word, "description": format!("About {word}"), "body": format!("More on {word}."),
        "hint": format!("The {word} step failed before."), "triggers": [{"command": word}],
    })
}

/// `base` with the keys of `more` set.
pub fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    base
}

/// How many kills a test makes: `usual`, or `KIBITZER_KILLS`.
pub fn kills(usual: usize) -> usize {
    std::env::var("KIBITZER_KILLS").map_or(usual, |count| count.parse().unwrap())
}

impl Home {
    fn reply(&self, tool: &str, arguments: &Value, is_error: bool) -> String {
        let reply: Value =
            serde_json::from_str(&self.pipe(&["mcp", "--call", tool], arguments.to_string()))
                .unwrap();
        assert_eq!(reply["is_error"], is_error, "{tool} {arguments}: {reply}");
        reply["text"].as_str().unwrap().into()
    }

    /// The reply to a call that must succeed.
    pub fn call(&self, tool: &str, arguments: Value) -> String {
        self.reply(tool, &arguments, false)
    }

    #[track_caller]
    pub fn refuses(&self, tool: &str, arguments: Value, reason: &str) {
        let text = self.reply(tool, &arguments, true);
        assert!(text.contains(reason), "{arguments}: {text}");
    }

    /// Kills the command after `delay`, with the git that it runs or without. Returns what it had
    /// printed.
    #[cfg(unix)]
    pub fn killed(
        &self,
        args: &[&str],
        stdin: &str,
        delay: Duration,
        with_children: bool,
    ) -> String {
        let mut child =
            std::os::unix::process::CommandExt::process_group(&mut self.command(args), 0)
                .spawn()
                .unwrap();
        let _ = child.stdin.take().unwrap().write_all(stdin.as_bytes());
        std::thread::sleep(delay);
        if with_children {
            Command::new("sh")
                .args(["-c", &format!("kill -s KILL -- -{}", child.id())])
                .output()
                .unwrap();
        }
        child.kill().unwrap();
        String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap()
    }
}
