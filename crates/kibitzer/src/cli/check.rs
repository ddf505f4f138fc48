//! `kibitzer check`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anstyle::AnsiColor;
use anyhow::{Result, bail};
use kibitzer_base::config::REPOSITORY_FILE;
use kibitzer_base::files;
use kibitzer_notes::packages;
use kibitzer_notes::packages::{Among, TEAM};
use kibitzer_notes::sources::Source;
use serde_json::json;

use super::output::{Line, Output, Reported, counted};
use crate::app::App;
use crate::check;
use crate::check::{Checker, Severity};

#[derive(clap::Args)]
pub struct Args {
    /// Notes, or folders of them [default: each .kibitzer/notes, and .kibitzer.toml]
    paths: Vec<PathBuf>,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
}

pub fn run(app: &App, args: &Args, output: &Output) -> Result<()> {
    let checker = Checker::new(app);
    let (mut rules, mut errors, mut warnings) = (0, 0, 0);
    let files = files_to_check(app, args)?;
    for file in &files {
        let faults = if file.extension().is_some_and(|it| it == "toml") {
            check::settings(file)
        } else {
            let (faults, working) = checker.note(file);
            rules += working;
            faults
        };
        let name = files::slashed(file.strip_prefix(&app.cwd).unwrap_or(file));
        for fault in faults {
            let (count, colour, level) = match fault.level {
                Severity::Error => (&mut errors, AnsiColor::Red, "error"),
                Severity::Warning => (&mut warnings, AnsiColor::Yellow, "warning"),
            };
            *count += 1;
            output.row(
                &json!({"file": name, "line": fault.line, "level": fault.level, "text": fault.text}),
                Line::new()
                    .bold(format!("{name}:{}: ", fault.line))
                    .coloured(colour, format!("{level}: "))
                    .plain(fault.text.as_str()),
            )?;
        }
    }
    output.text(format!(
        "Checked {} with {}: {}, {}.",
        counted(files.len(), "file"),
        counted(rules, "working rule"),
        counted(errors, "error"),
        counted(warnings, "warning"),
    ))?;
    if errors > 0 || (args.strict && warnings > 0) {
        return Err(Reported.into());
    }
    Ok(())
}

fn files_to_check(app: &App, args: &Args) -> Result<BTreeSet<PathBuf>> {
    let mut paths: Vec<PathBuf> = args.paths.iter().map(|path| app.cwd.join(path)).collect();
    if let Some(missing) = paths.iter().find(|path| !path.exists()) {
        bail!("there is no {}", missing.display());
    }
    if paths.is_empty() {
        let packages = packages::find(app.library(), Among::All);
        let names = packages
            .iter()
            .map(String::as_str)
            .chain([TEAM, REPOSITORY_FILE]);
        paths.extend(names.map(|name| app.project.workspace.join(name)));
    }
    let mut files = BTreeSet::new();
    for path in paths {
        if path.is_dir() {
            let found = Source::given(&path)?.files();
            files.extend(found.iter().map(|file| path.join(&file.path)));
        } else if path.exists() {
            files.insert(path);
        }
    }
    Ok(files)
}
