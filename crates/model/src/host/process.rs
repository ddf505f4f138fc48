//! Runs an agent in an empty folder, within a deadline. Its input and output are unnamed files, so
//! no pipe can block.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{fs, io};

use kibitzer_base::platform;
use tempfile::TempDir;

use super::INNER_VARIABLE;
use crate::{Fault, ModelError};

const MAX_OUTPUT_BYTES: u64 = 16 << 20;
const POLL: Duration = Duration::from_millis(20);
const CALL_PREFIX: &str = "call-";
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 3600);

/// These would tie the agent to the session that Kibitzer is watching.
const SESSION_VARIABLES: &[&str] = &[
    "AI_AGENT",
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_ENV_FILE",
    "CLAUDE_PROJECT_DIR",
    "CODEX_SESSION_ID",
    "CODEX_THREAD_ID",
    "PI_CODING_AGENT",
    "PI_SESSION_FILE",
    "PI_SESSION_ID",
];

pub(super) struct Output {
    pub program: &'static str,
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

/// The folders and the time that one call has.
pub(super) struct Workplace {
    program: &'static str,
    /// The same for each call: agents put it in their prompt, where a new path would defeat the
    /// cache.
    cwd: PathBuf,
    files: TempDir,
    start: Instant,
    timeout: Duration,
}

impl Workplace {
    pub fn new(
        program: &'static str,
        scratch: &Path,
        timeout: Duration,
    ) -> Result<Self, ModelError> {
        let create = || {
            let scratch = std::path::absolute(scratch)?;
            let cwd = scratch.join("empty");
            fs::create_dir_all(&cwd)?;
            sweep(&scratch);
            let files = tempfile::Builder::new()
                .prefix(CALL_PREFIX)
                .tempdir_in(scratch)?;
            Ok(Self {
                program,
                cwd,
                files,
                start: Instant::now(),
                timeout,
            })
        };
        create().map_err(|error| unwritable(scratch, &error))
    }

    pub fn write(&self, name: &str, text: &str) -> Result<PathBuf, ModelError> {
        let path = self.files.path().join(name);
        fs::write(&path, text).map_err(|error| unwritable(&path, &error))?;
        Ok(path)
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(self.program);
        command
            .current_dir(&self.cwd)
            .env("PWD", &self.cwd)
            .env(INNER_VARIABLE, "1");
        for name in SESSION_VARIABLES {
            command.env_remove(name);
        }
        platform::own_group(&mut command);
        command
    }

    pub fn run(&self, command: &mut Command, input: &str) -> Result<Output, ModelError> {
        let program = self.program;
        let storage = |error| unwritable(self.files.path(), &error);
        let (stdout, stderr) = self.attach(command, input).map_err(storage)?;
        let mut child = command.spawn().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => {
                Fault::Program.because(format!("The program {program} was not found"))
            }
            _ => Fault::Program.because(format!(
                "The program {program} could not be started: {error}"
            )),
        })?;
        let status = self
            .wait(&mut child, [&stdout, &stderr])
            .inspect_err(|_| kill_group(&mut child))?;
        Ok(Output {
            program,
            status,
            stdout: read(stdout).map_err(storage)?,
            stderr: read(stderr).map_err(storage)?,
        })
    }

    fn attach(&self, command: &mut Command, input: &str) -> io::Result<(File, File)> {
        let unnamed = || tempfile::tempfile_in(self.files.path());
        let (mut stdin, stdout, stderr) = (unnamed()?, unnamed()?, unnamed()?);
        stdin.write_all(input.as_bytes())?;
        stdin.rewind()?;
        command
            .stdin(stdin)
            .stdout(stdout.try_clone()?)
            .stderr(stderr.try_clone()?);
        Ok((stdout, stderr))
    }

    fn wait(&self, child: &mut Child, outputs: [&File; 2]) -> Result<ExitStatus, ModelError> {
        let program = self.program;
        let lost = |error| Fault::Server.because(format!("Could not wait for {program}: {error}"));
        loop {
            if let Some(status) = child.try_wait().map_err(lost)? {
                return Ok(status);
            }
            if outputs.iter().any(|file| {
                file.metadata()
                    .is_ok_and(|file| file.len() > MAX_OUTPUT_BYTES)
            }) {
                let cause = format!("{program} printed more than {} MiB", MAX_OUTPUT_BYTES >> 20);
                return Err(Fault::Malformed.because(cause));
            }
            if self.start.elapsed() >= self.timeout {
                return Err(ModelError::timeout(program, self.timeout));
            }
            std::thread::sleep(POLL);
        }
    }
}

fn unwritable(path: &Path, error: &io::Error) -> ModelError {
    Fault::Storage.because(format!("Could not use {}: {error}", path.display()))
}

fn read(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Removes the folders of calls whose process was killed. What cannot go now is tried again at the
/// next call.
fn sweep(scratch: &Path) {
    for entry in fs::read_dir(scratch).into_iter().flatten().flatten() {
        let age = entry
            .metadata()
            .and_then(|folder| folder.modified())
            .ok()
            .and_then(|time| time.elapsed().ok());
        if entry.file_name().to_string_lossy().starts_with(CALL_PREFIX)
            && age > Some(ABANDONED_AFTER)
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

/// The agent is often a launcher, whose child does the work. Errors here mean that it has ended
/// already.
fn kill_group(child: &mut Child) {
    platform::kill_group(child);
    let _ = child.kill();
    let _ = child.wait();
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    const LONG: Duration = Duration::from_secs(120);

    fn shell(
        scratch: &Path,
        script: &str,
        input: &str,
        timeout: Duration,
    ) -> Result<Output, ModelError> {
        let place = Workplace::new("sh", scratch, timeout)?;
        place.run(place.command().args(["-c", script]), input)
    }

    #[test]
    fn the_agent_is_marked_and_runs_in_an_empty_folder() {
        let scratch = TempDir::new().unwrap();
        let input = "long ".repeat(100_000);
        let output = shell(
            scratch.path(),
            "ls -A; echo $KIBITZER_INNER >&2; cat",
            &input,
            LONG,
        )
        .unwrap();
        assert!(output.stdout == input && output.stderr == "1\n");
        assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_timeout_ends_the_agents_children_too() {
        let scratch = TempDir::new().unwrap();
        let mut place = Workplace::new("sh", scratch.path(), LONG).unwrap();
        let (mut reader, writer) = io::pipe().unwrap();
        let script = "(echo; sleep 60; echo survived) & wait";
        let mut child = place
            .command()
            .args(["-c", script])
            .stdout(writer)
            .spawn()
            .unwrap();
        reader.read_exact(&mut [0]).unwrap();
        kill_group(&mut child);
        assert_eq!(io::read_to_string(reader).unwrap(), "");
        place.timeout = Duration::ZERO;
        assert!(
            place
                .run(place.command().args(["-c", "sleep 60"]), "")
                .err()
                .unwrap()
                .is_timeout()
        );
    }

    #[test]
    fn endless_output_is_stopped() {
        let scratch = TempDir::new().unwrap();
        assert_eq!(
            shell(scratch.path(), "yes", "", LONG).err().unwrap().fault,
            Fault::Malformed
        );
    }

    #[test]
    fn a_missing_program_is_named() {
        let scratch = TempDir::new().unwrap();
        let place = Workplace::new("no-such-agent", scratch.path(), LONG).unwrap();
        let error = place.run(&mut place.command(), "").err().unwrap();
        assert!(
            error.fault == Fault::Program
                && error.to_string().contains("no-such-agent was not found"),
            "{error}"
        );
    }

    #[test]
    fn only_old_call_folders_are_swept() {
        let scratch = TempDir::new().unwrap();
        let folders = ["call-old", "call-new", "other"].map(|name| scratch.path().join(name));
        folders
            .iter()
            .for_each(|folder| fs::create_dir(folder).unwrap());
        for old in [&folders[0], &folders[2]] {
            File::open(old)
                .unwrap()
                .set_modified(std::time::UNIX_EPOCH)
                .unwrap();
        }
        Workplace::new("sh", scratch.path(), LONG).unwrap();
        assert_eq!(folders.map(|folder| folder.exists()), [false, true, true]);
    }
}
