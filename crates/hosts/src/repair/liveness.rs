//! Whether a running host is in a session. A host that is would write to the replaced file, or go
//! on from entries that are gone.
//!
//! Codex and omp hold their file open, and Claude Code lists each process with its session. pi
//! leaves no such sign, so a host that runs in the session's folder counts unless it is known to be
//! in another session.

use std::path::Path;

use kibitzer_base::platform::processes::Process;

use crate::transcript::Transcript;
use crate::{Host, HostDirs};

const RUNTIMES: &[&str] = &["node", "bun"];

pub fn holder(
    host: Host,
    transcript: &Transcript,
    dirs: &HostDirs,
    processes: &[Process],
) -> Option<u32> {
    let dialect = host.spec().repair.as_ref()?;
    let file = transcript.path().canonicalize().ok()?;
    let cwd = transcript
        .cwd
        .as_ref()
        .and_then(|cwd| cwd.canonicalize().ok());
    let holds = |process: &&Process| {
        if process.writes.contains(&file) {
            return true;
        }
        let is_host = (dialect.may_hide)(process, host);
        if is_host && let Some(session) = (dialect.listed_session)(dirs, process.id) {
            return file.file_stem().is_some_and(|name| name == &*session)
                || transcript.session == Some(session);
        }
        // The agent's own output may be going to a JSON Lines file too.
        let is_elsewhere = process
            .writes
            .iter()
            .any(|other| other.parent() == file.parent() && other.extension() == file.extension());
        is_host && !is_elsewhere && cwd.is_some() && process.cwd == cwd
    };
    processes.iter().find(holds).map(|process| process.id)
}

pub fn runs(process: &Process, host: Host) -> bool {
    let name = |word: &String| {
        Path::new(word)
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    };
    let mut names = process.words.iter().map(name);
    let (title, program, script) = (names.next(), names.next(), names.next());
    let script = script.filter(|_| {
        program
            .as_ref()
            .is_some_and(|program| RUNTIMES.contains(&program.as_str()))
    });
    // omp runs its background helpers from its own program, and they outlive it.
    let is_helper = process
        .words
        .iter()
        .any(|word| word.starts_with("__omp_worker"));
    !is_helper
        && [title, program, script]
            .iter()
            .flatten()
            .any(|name| name == host.name())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_host_that_may_be_in_the_session_holds_it() {
        let temporary = tempfile::tempdir().unwrap();
        let home = temporary.path().canonicalize().unwrap();
        let (file, other) = (home.join("this.jsonl"), home.join("other.jsonl"));
        fs::write(
            &file,
            json!({"type": "session", "id": "this", "cwd": home}).to_string(),
        )
        .unwrap();
        fs::create_dir_all(home.join(".claude/sessions")).unwrap();
        fs::write(
            home.join(".claude/sessions/2.json"),
            r#"{"sessionId": "this"}"#,
        )
        .unwrap();
        fs::write(
            home.join(".claude/sessions/3.json"),
            r#"{"sessionId": "other"}"#,
        )
        .unwrap();
        let transcript = Transcript::open(&file).unwrap();
        let dirs = HostDirs::new(&home, &Default::default());
        let (here, away) = (home.as_path(), Path::new("/"));
        for (host, id, command, cwd, writes, is_held) in [
            (Host::Pi, 1, "pi pi", here, None, true),
            (Host::Pi, 1, "pi pi", away, None, false),
            (Host::Pi, 1, "vim vim pi", here, None, false),
            (Host::Omp, 1, "bun bun /bin/omp", here, None, true),
            (Host::Omp, 1, "omp bun /bin/omp", here, Some(&other), false),
            (
                Host::Omp,
                1,
                "omp bun /bin/omp __omp_worker_daemon_broker",
                here,
                None,
                false,
            ),
            (Host::Codex, 1, "codex codex", here, None, false),
            (Host::Codex, 1, "codex codex", away, Some(&file), true),
            (Host::Claude, 1, "claude claude", here, None, true),
            (Host::Claude, 2, "claude claude", away, None, true),
            (Host::Claude, 3, "claude claude", here, None, false),
            (Host::Claude, 2, "sleep sleep", here, None, false),
        ] {
            let words = command.split(' ').map(String::from).collect();
            let process = Process {
                id,
                words,
                cwd: Some(cwd.into()),
                writes: Vec::from_iter(writes.cloned()),
            };
            let held = holder(host, &transcript, &dirs, &[process]);
            assert_eq!(
                held,
                is_held.then_some(id),
                "{host} {id} {command} in {cwd:?}"
            );
        }
    }
}
