//! `kibitzer hook HOST`. Whatever happens, it exits 0 in good time with an empty or a valid reply.

use std::io::Write;
use std::panic::AssertUnwindSafe;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{io, panic};

use anyhow::{Context, Result};
use kibitzer_base::{Dirs, database, faults, files};
use kibitzer_hosts::hook::{parse, render};
use kibitzer_hosts::{Host, HostDirs};

use crate::app::Environment;
use crate::engine::live::Hook;

const MAX_PAYLOAD_BYTES: u64 = 64 << 20;
/// Only a stuck disk, or a host that never closes stdin, takes this long.
const DEADLINE: Duration = Duration::from_secs(5);

/// Held while the reply is printed, so that the deadline cannot cut it in half.
static PRINTING: Mutex<()> = Mutex::new(());

/// The host's name, if the program was started as a hook.
pub fn invoked() -> Option<String> {
    let mut args = std::env::args_os().skip(1);
    args.next().filter(|command| command == "hook")?;
    Some(
        args.next()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned(),
    )
    .filter(|host| host != "--help" && host != "-h")
}

pub fn run(host: &str) {
    shielded(host, answer);
}

fn shielded(host: &str, answer: fn(Environment, &str, Instant) -> Result<()>) {
    let started = Instant::now();
    database::expect_few_queries();
    let Ok(Ok(environment)) = panic::catch_unwind(Environment::capture) else {
        return drain();
    };
    let (dirs, during) = (environment.dirs.clone(), format!("hook {host}"));
    guard(dirs.clone(), during.clone());
    if let Ok(result) = panic::catch_unwind(AssertUnwindSafe(|| answer(environment, host, started)))
    {
        faults::or_record(&dirs, &during, result);
    }
}

/// Records a panic instead of printing it, and ends the process at the deadline.
fn guard(dirs: Dirs, during: String) {
    let (panic_dirs, panic_during) = (dirs.clone(), during.clone());
    panic::set_hook(Box::new(move |panic| {
        faults::record(&panic_dirs, &panic_during, &panic.to_string())
    }));
    let _ = std::thread::Builder::new()
        .stack_size(256 << 10)
        .spawn(move || {
            std::thread::sleep(DEADLINE);
            let _printing = PRINTING.lock();
            faults::record(
                &dirs,
                &during,
                &format!("gave up after {} s", DEADLINE.as_secs()),
            );
            std::process::exit(0);
        });
}

/// A host that cannot finish writing its payload sees an error.
fn drain() {
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
}

fn answer(environment: Environment, host: &str, started: Instant) -> Result<()> {
    let payload = files::read_all(io::stdin(), MAX_PAYLOAD_BYTES)
        .inspect_err(|_| drain())
        .context("cannot read the payload")?;
    // The events of an agent that Kibitzer has started, to borrow its login, are not the user's.
    if environment
        .variables
        .get(kibitzer_model::INNER_VARIABLE)
        .is_some()
    {
        return Ok(());
    }
    let host: Host = host.parse()?;
    let hosts = HostDirs::new(&environment.dirs.home, &environment.variables);
    let Some(report) = parse(host, &payload, &hosts)? else {
        return Ok(());
    };
    let host = report.host;
    let app = environment.app(Some(&report.cwd))?;
    let reply = Hook {
        app: &app,
        host,
        report: &report,
        started,
    }
    .run()?;
    if let Some(text) = render(host, &report, &reply) {
        let _printing = PRINTING.lock();
        writeln!(io::stdout(), "{text}").context("cannot print the reply")?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::process::Command;
    use std::{env, fs};

    /// The guards belong to the whole process, so the test runs itself again as the hook.
    #[test]
    fn a_panic_is_recorded_and_the_hook_exits_0_in_silence() {
        const AS_HOOK: &str = "KIBITZER_TEST_AS_HOOK";
        if env::var_os(AS_HOOK).is_some() {
            return super::shielded("claude", |_, _, _| panic!("forced by the test"));
        }
        let home = tempfile::tempdir().unwrap();
        let output = Command::new(env::current_exe().unwrap())
            .args(["cli::hook::tests::a_panic", "--nocapture"])
            .env_clear()
            .envs(["HOME", "KIBITZER_HOME", AS_HOOK].map(|name| (name, home.path())))
            .output()
            .unwrap();
        assert!(output.status.success() && output.stderr.is_empty());
        let faults = fs::read_to_string(home.path().join("state/faults.jsonl")).unwrap();
        assert!(faults.contains("forced by the test") && faults.contains("hook claude"));
    }
}
