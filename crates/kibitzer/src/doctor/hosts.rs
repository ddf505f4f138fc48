//! Whether each host is connected, and to what.

use std::path::PathBuf;
use std::thread;

use anyhow::Result;
use kibitzer_base::{DAY, Finding, Level, ago, files, now};
use kibitzer_core::Millis;
use kibitzer_hosts::Host;
use kibitzer_hosts::install::{Connection, Installer, Program};
use kibitzer_hosts::version::{Standing, Version};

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
    let connections: Vec<_> = found
        .iter()
        .map(|&host| (host, installer.connection(host)))
        .collect();
    // Each host takes a moment to say its version, so all are asked at once.
    let versions = thread::scope(|scope| {
        let ask = |(host, connection): &(Host, Result<Option<Connection>, _>)| {
            let file = files::find_program(host.name(), &search_path);
            let is_connected = matches!(connection, Ok(Some(_)));
            scope.spawn(move || Version::of(&file.filter(|_| is_connected)?))
        };
        let asked: Vec<_> = connections.iter().map(ask).collect();
        let answers = asked.into_iter().map(|each| each.join().ok().flatten());
        answers.collect::<Vec<_>>()
    });
    for ((host, connection), version) in connections.into_iter().zip(versions) {
        let last = events.of(Some(host));
        match connection {
            Ok(Some(connection)) => {
                is_used = true;
                let mut found = faults(host, &connection, &program, &search_path);
                found.extend(version.and_then(|version| release(&installer, host, version, last)));
                findings.push(headline(host, last, &found));
                findings.extend(found.into_iter().chain(limits(host)));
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
    for guest in Host::GUESTS {
        if let Some(last) = events.of(Some(guest)) {
            let text = format!(
                "served through another agent's hooks{}",
                last_event(Some(last))
            );
            findings.push(Finding::note(guest.name(), text));
            findings.extend(limits(guest));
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

/// A host counts as connected only if nothing is known to keep it from running Kibitzer.
fn headline(host: Host, last: Option<Millis>, findings: &[Finding]) -> Finding {
    let events = if last.is_some() {
        last_event(last)
    } else {
        "; no event yet".into()
    };
    if findings
        .iter()
        .any(|finding| finding.level == Level::Problem)
    {
        Finding::note(host.name(), format!("installed, with a problem{events}"))
    } else {
        Finding::ok(host.name(), format!("connected{events}"))
    }
}

fn limits(host: Host) -> impl Iterator<Item = Finding> {
    let explanations = host.spec().explanations();
    explanations.map(move |limit| Finding::limit(host.name(), limit))
}

/// What there is to say about the host's release. One that may not load Kibitzer is a problem until
/// an event shows that it does.
fn release(
    installer: &Installer,
    host: Host,
    version: Version,
    last: Option<Millis>,
) -> Option<Finding> {
    let (topic, versions) = (host.name(), host.spec().versions);
    if installer.is_refused(host, version) {
        let text = format!("version {version} refuses what an earlier Kibitzer installed");
        return Some(Finding::problem(topic, text, install(host)));
    }
    let tested = versions.tested.join(" and ");
    let text = format!("this is version {version}, and Kibitzer is tested with {tested}");
    match versions.standing(version) {
        Standing::Tested => None,
        Standing::Doubtful if last.is_none_or(|time| now() - time > DAY) => Some(Finding::problem(
            topic,
            format!("{text}; no event of the last day shows that it loads Kibitzer"),
            "Send it a prompt and run `kibitzer doctor` again. If this stays, use a tested version",
        )),
        Standing::Similar | Standing::Doubtful => Some(Finding::note(topic, text)),
    }
}

/// What is wrong with the installed pieces, or keeps the host from running them.
fn faults(
    host: Host,
    connection: &Connection,
    ours: &Program,
    search_path: &[PathBuf],
) -> Vec<Finding> {
    let (topic, named) = (host.name(), connection.program.path().display());
    let mut findings = Vec::new();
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
    findings
}
