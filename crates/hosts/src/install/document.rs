//! Files that are Kibitzer's alone: extensions, skills and commands.
//!
//! The last line carries a checksum of the rest. It tells a file from an older release, which may
//! be replaced, from one that a person wrote or edited, which may not.

use std::path::{Path, PathBuf};

use kibitzer_core::injected::ASIDE_TAG;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{Draft, InstallError, Program, Result, disk};
use crate::Host;

const STAMP: &str = "Written by `kibitzer install`; checksum";
const BINARY_LINE: &str = "const BINARY = ";

#[derive(Debug)]
pub struct Document {
    pub path: PathBuf,
    text: String,
}

fn stamped(path: &Path, body: &str) -> String {
    let (open, close) = match path.extension().and_then(|extension| extension.to_str()) {
        Some("md") => ("<!--", " -->"),
        Some("toml") => ("#", ""),
        _ => ("//", ""),
    };
    format!(
        "{body}\n\n{open} {STAMP} {:.12x}{close}\n",
        Sha256::digest(body)
    )
}

fn is_untouched(path: &Path, text: &str) -> bool {
    let text = text.replace("\r\n", "\n");
    text.rsplit_once("\n\n")
        .is_some_and(|(body, _)| stamped(path, body) == text)
}

impl Document {
    pub fn new(path: PathBuf, body: &str) -> Self {
        Self {
            text: stamped(&path, body.replace("\r\n", "\n").trim_end()),
            path,
        }
    }

    /// An extension that runs `program` as `host`.
    pub fn extension(path: PathBuf, source: &str, program: &Program, host: Host) -> Self {
        let source = source.replacen(
            "const HOST = \"pi\";",
            &format!("const HOST = \"{host}\";"),
            1,
        );
        let binary = format!("{BINARY_LINE}{};", Value::from(program.0.as_str()));
        Self::new(
            path,
            &source.replacen(&format!("{BINARY_LINE}\"kibitzer\";"), &binary, 1),
        )
    }

    /// The program that the installed extension runs.
    pub(super) fn program(&self, draft: &Draft) -> Result<Option<Program>> {
        let text = draft.read(&self.path)?.unwrap_or_default();
        let literal = text
            .lines()
            .find_map(|line| line.strip_prefix(BINARY_LINE)?.strip_suffix(';'));
        Ok(literal
            .and_then(|literal| serde_json::from_str(literal).ok())
            .map(Program))
    }

    /// Whether the place is taken by a file that Kibitzer never wrote.
    pub fn is_taken(&self, draft: &Draft) -> Result<bool> {
        Ok(draft
            .read(&self.path)?
            .is_some_and(|text| !text.contains(STAMP)))
    }

    fn is_users(&self, draft: &Draft) -> Result<bool> {
        Ok(draft
            .read(&self.path)?
            .is_some_and(|text| !is_untouched(&self.path, &text)))
    }

    pub(super) fn add(&self, draft: &mut Draft) -> Result<()> {
        if self.is_users(draft)? {
            let path = self.path.display();
            draft.notes.push(format!(
                "Kept your own {path}. Delete it and install again to get Kibitzer's."
            ));
            return Ok(());
        }
        draft.write(&self.path, Some(self.text.clone()), Vec::new())
    }

    pub(super) fn remove(&self, draft: &mut Draft) -> Result<()> {
        if !self.is_users(draft)? {
            // Even without a receipt, a skill's own folder is known to be ours.
            if self.path.ends_with("SKILL.md") && draft.read(&self.path)?.is_some() {
                draft
                    .receipt
                    .folders
                    .extend(disk::resolve(&self.path).parent().map(Path::to_path_buf));
            }
            return draft.write(&self.path, None, Vec::new());
        }
        if !self.is_taken(draft)? {
            draft.notes.push(format!(
                "Kept {}, which you have edited.",
                self.path.display()
            ));
        }
        Ok(())
    }

    /// An extension that stays would keep the host connected, so it is for the user to move.
    pub(super) fn require_ours(&self, draft: &Draft) -> Result<()> {
        if self.is_users(draft)? {
            return Err(InstallError::new(
                &self.path,
                "not as Kibitzer wrote it",
                "Move it away, then try again",
            ));
        }
        Ok(())
    }
}

/// `/kibitzer`. The host runs the binary while it fills in the template, so the model has only to
/// pass on the answer. The tag keeps that answer from being taken for the user's words.
pub fn slash_command(path: PathBuf, program: &Program, host: Host) -> Document {
    const DESCRIPTION: &str = "Kibitzer's state, or: why, wrong, mute, list, arm, audit";
    let prompt = |run: &str| {
        format!(
            "<{ASIDE_TAG} kind=\"command\">\n\
             The user typed /kibitzer, which has been carried out. Show them its output below in a \
             code block, unchanged, and do nothing else. If they asked to arm and no model is set, \
             do the arming yourself with the kibitzer-memory skill.\n\n{run}\n</{ASIDE_TAG}>"
        )
    };
    let run = format!("{} slash", program.quoted());
    let in_braces = prompt(&format!("!{{{run} -- {{{{args}}}} 2>&1}}"));
    let body = match host {
        Host::Gemini => format!(
            "description = \"{DESCRIPTION}\"\nprompt = {}",
            toml_edit::Value::from(in_braces)
        ),
        Host::Qwen => format!("---\ndescription: \"{DESCRIPTION}\"\n---\n{in_braces}"),
        // Only the user may mute a rule, so the model must not be able to call the command.
        Host::Claude => format!(
            "---\ndescription: \"{DESCRIPTION}\"\ndisable-model-invocation: true\n\
             allowed-tools: {}\n---\n{}",
            Value::from(format!("Bash({run}:*)")),
            prompt(&format!(
                "!`{run} --session=${{CLAUDE_SESSION_ID}} -- $ARGUMENTS 2>&1`"
            ))
        ),
        _ => format!(
            "---\ndescription: \"{DESCRIPTION}\"\n---\n{}",
            prompt(&format!("!`{run} -- $ARGUMENTS 2>&1`"))
        ),
    };
    Document::new(path, &body)
}

/// The slash command that runs `kibitzer memory`, as Markdown or as Gemini CLI's TOML by the file's
/// extension.
pub fn memory_command(path: PathBuf, program: &Program) -> Document {
    const DESCRIPTION: &str =
        "Show or manage Kibitzer's automatic memory (view, learn, stats, clear)";
    let prompt = |arguments: &str| {
        format!(
            "Run this shell command once and show me its output. If nothing follows `memory`, add `view`. \
             If `clear` follows it, do not run it yet: tell me that it removes this project's automatic memories, \
             with the hindsight backend from the server for everyone and for good, and run it only once I have \
             answered yes.\n\n    \
             {} memory {arguments}",
            program.quoted()
        )
    };
    let body = if path
        .extension()
        .is_some_and(|extension| extension == "toml")
    {
        format!(
            "description = \"{DESCRIPTION}\"\nprompt = {}",
            toml_edit::Value::from(prompt("{{args}}"))
        )
    } else {
        format!(
            "---\ndescription: {DESCRIPTION}\n---\n{}",
            prompt("$ARGUMENTS")
        )
    };
    Document::new(path, &body)
}
