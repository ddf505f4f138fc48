//! Whether each host is connected, and to what.

use std::path::PathBuf;

use anyhow::Result;
use kibitzer_base::{DAY, Finding, ago, now};
use kibitzer_core::Millis;
use kibitzer_hosts::Host;
use kibitzer_hosts::install::{Connection, Installer, Program};

use super::activity::LastEvents;
use crate::app::App;
use crate::setup;

pub fn connections(app: &App) -> Result<Vec<Finding>> {
    let (setup, search_path) = (setup::of(app)?, setup::search_path(app));
    let (program, installer) = (setup.program.clone(), Installer::new(setup));
    let events = LastEvents::load(app);
    // Hooks can also be set by hand or per project, and then only their events show it.
    let mut is_used = events.of(None).is_some_and(|time| now() - time < DAY);
    let mut findings = Vec::new();
    let found = installer.detect(&search_path);
    for &host in &found {
        let last = events.of(Some(host));
        match installer.connection(host) {
            Ok(Some(connection)) => {
                is_used = true;
                findings.extend(connected(host, &connection, last, &program, &search_path));
            }
            Ok(None) => {
                let text = format!("not connected{}", last_event(last));
                findings.push(Finding::note(host.name(), text).with_fix(install(host)));
            }
            Err(error) => {
                findings.push(Finding::problem(
                    host.name(),
                    format!("{}: {}", error.path.display(), error.cause),
                    error.fix,
                ));
            }
        }
    }
    let absent: Vec<&str> = Host::ALL
        .into_iter()
        .filter(|host| !found.contains(host))
        .map(Host::name)
        .collect();
    if is_used && !absent.is_empty() {
        findings.push(Finding::note(
            "hosts",
            format!("not found on this machine: {}", absent.join(", ")),
        ));
    }
    if !is_used {
        findings.push(Finding::problem(
            "hosts",
            "no agent is connected",
            "Run `kibitzer install`",
        ));
    }
    Ok(findings)
}

fn install(host: Host) -> String {
    format!("Run `kibitzer install {host}`")
}

fn last_event(time: Option<Millis>) -> String {
    time.map(|time| format!("; last event {}", ago(time)))
        .unwrap_or_default()
}

fn connected(
    host: Host,
    connection: &Connection,
    last: Option<Millis>,
    ours: &Program,
    search_path: &[PathBuf],
) -> Vec<Finding> {
    let (topic, named) = (host.name(), connection.program.path().display());
    let events = if last.is_some() {
        last_event(last)
    } else {
        "; no event yet".into()
    };
    let mut findings = vec![Finding::ok(topic, format!("connected{events}"))];
    match connection.program.file(search_path) {
        None if connection.program.path().is_absolute() => {
            findings.push(Finding::problem(
                topic,
                format!("it runs {named}, which no longer exists"),
                install(host),
            ));
        }
        None => findings.push(Finding::problem(
            topic,
            format!("it runs `{named}`, which is not on PATH"),
            "Put it there",
        )),
        // That copy may be of another release, so what this one would write says nothing about it.
        Some(file) if !ours.is(&file) => {
            let text = format!("it runs another copy of Kibitzer, {}", file.display());
            findings.push(
                Finding::note(topic, text).with_fix(format!("{} to use this one", install(host))),
            );
        }
        Some(_) if !connection.outdated.is_empty() => {
            let files: Vec<String> = connection
                .outdated
                .iter()
                .map(|file| file.display().to_string())
                .collect();
            findings.push(Finding::problem(
                topic,
                format!("out of date or missing: {}", files.join(", ")),
                install(host),
            ));
        }
        Some(_) => {}
    }
    findings.extend(
        connection
            .obstacles
            .iter()
            .map(|each| Finding::problem(topic, &each.cause, &each.fix)),
    );
    findings.extend(
        host.spec()
            .explanations()
            .map(|limit| Finding::note(topic, limit)),
    );
    findings
}
