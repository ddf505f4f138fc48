//! What is wrong in the settings, and what was left out of them.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use kibitzer_base::{Finding, files};

use crate::app::App;
use crate::setup;

pub fn config(app: &App) -> Result<Vec<Finding>> {
    let (config, fix) = (&app.config, "Correct it; until then the default applies");
    let mut findings: Vec<Finding> = config
        .errors
        .iter()
        .map(|error| Finding::problem("config", error, fix))
        .collect();
    findings.extend(
        config
            .warnings
            .iter()
            .map(|warning| Finding::note("config", warning)),
    );
    if !config.recall {
        let origin = config.origin("memory.recall.enabled");
        let fix = format!("Remove memory.recall.enabled from {origin}");
        findings.push(Finding::note("config", "recall is turned off").with_fix(fix));
    }
    if findings.is_empty() {
        findings.push(Finding::ok(
            "config",
            app.dirs.config_file.display().to_string(),
        ));
    }
    Ok(findings)
}

pub fn ignored_variables(app: &App) -> Result<Vec<Finding>> {
    let mut ignored: BTreeMap<&str, &Path> = app
        .variables
        .ignored
        .iter()
        .map(|(name, file)| (name.as_str(), file.as_path()))
        .collect();
    // A host loads this file into its hooks' environment even where the present shell has not.
    let dotenv = app.project.workspace.join(".env");
    let text =
        String::from_utf8_lossy(&files::read(&dotenv, 1 << 20).unwrap_or_default()).into_owned();
    let assigned = text
        .lines()
        .filter_map(|line| Some(line.split_once('=')?.0.trim().trim_start_matches("export ")));
    for name in assigned.filter(|name| app.variables.get(name).is_none()) {
        if setup::variables().any(|read| read == name) {
            ignored.entry(name).or_insert(&dotenv);
        }
    }
    let finding = |(name, file): (&str, &Path)| {
        Finding::note(
            "config",
            format!(
                "{name} is ignored, because the project's {} sets it",
                file.display()
            ),
        )
        .with_fix("If Kibitzer needs it, take it out of that file and export it in your shell")
    };
    Ok(ignored.into_iter().map(finding).collect())
}
