//! What `doctor` says about the backend.

use std::path::PathBuf;

use kibitzer_base::{Backend, Finding, foreign};
use kibitzer_hosts::{Host, omo};
use serde_json::Value;

use crate::app::App;
use crate::hindsight;

const TOPIC: &str = "backend";

pub fn checks(app: &App) -> Vec<Finding> {
    let mut findings = match app.config.backend() {
        Backend::Off => {
            return vec![Finding::ok(
                TOPIC,
                "off: no session is captured, summarised or sent",
            )];
        }
        Backend::Hindsight => hindsight::health::checks(app),
        Backend::Local if app.config.deep_category().is_some() => vec![Finding::ok(TOPIC, "local")],
        Backend::Local => vec![Finding::problem(
            TOPIC,
            "the local backend has no model, so it learns nothing",
            "set categories.quick.provider and categories.quick.model, or run `kibitzer install` to use an agent's login",
        )],
    };
    findings.extend(rivals(app));
    findings
}

/// The hosts' own backends that are capturing the same sessions.
fn rivals(app: &App) -> Vec<Finding> {
    let of_host = |host: Host| {
        Some((
            host.title(),
            app.hosts.settings(host).next()?,
            host.spec().memory.switches,
        ))
    };
    let switches = Host::ALL.into_iter().filter_map(of_host).chain([(
        "oh-my-openagent",
        omo::settings_file(&app.hosts),
        omo::SWITCHES,
    )]);
    let warning = |(tool, file, keys): (&str, PathBuf, &[&str])| {
        let values = foreign::flatten(foreign::read(&file));
        let (key, value) = keys
            .iter()
            .find_map(|key| values.iter().find(|(name, _)| name == key))?;
        let is_on = *value == Value::Bool(true) || value.as_str().is_some_and(|name| name != "off");
        let text = format!(
            "{tool} has a memory backend of its own turned on, so its sessions are captured twice"
        );
        is_on.then(|| {
            Finding::note(TOPIC, text).with_fix(format!("turn off {key} in {}", file.display()))
        })
    };
    switches.filter_map(warning).collect()
}
