//! `kibitzer install` and `uninstall`.

use anstyle::AnsiColor;
use anyhow::{Result, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use kibitzer_hosts::Host;
use kibitzer_hosts::install::{Action, InstallError, Installer, Outcome, Setup};
use serde_json::json;

use super::first_minute;
use super::output::{Line, Output, Reported};
use crate::app::App;
use crate::setup;

#[derive(clap::Args)]
#[group(id = "install")]
pub struct Args {
    #[command(flatten)]
    scope: UninstallArgs,
    /// Let Kibitzer's memory tools, and no others, run without a permission prompt
    #[arg(long)]
    allow_tools: bool,
    #[command(flatten)]
    first_minute: first_minute::Args,
}

#[derive(clap::Args)]
pub struct UninstallArgs {
    /// Which agents; with none, all that are found
    #[arg(value_name = "HOST")]
    #[arg(value_parser = PossibleValuesParser::new(Host::ALL.map(Host::name)).try_map(|name| name.parse::<Host>()))]
    hosts: Vec<Host>,
    /// Show the edits and make none
    #[arg(long)]
    dry_run: bool,
}

/// What to call the result of one host's step.
struct Verb {
    step: fn(&mut Installer, Host) -> Result<Outcome, InstallError>,
    done: &'static str,
    needless: &'static str,
}

const INSTALL: Verb = Verb {
    step: Installer::install,
    done: "connected",
    needless: "already connected",
};
const UNINSTALL: Verb = Verb {
    step: Installer::uninstall,
    done: "disconnected",
    needless: "not connected",
};

pub fn run(app: &App, args: &Args, output: &Output) -> Result<()> {
    let (mut setup, search_path) = (setup::of(app)?, setup::search_path(app));
    let hosts = args
        .scope
        .hosts_or(|| Installer::new(setup.clone()).detect(&search_path));
    if hosts.is_empty() {
        let names = Host::ALL.map(Host::name).join(", ");
        bail!(
            "found no agent on PATH or in the home folder; start yours once, or name it: {names}"
        );
    }
    setup.allow_tools =
        args.allow_tools || (!args.scope.dry_run && offer_to_allow_tools(&setup, &hosts, output)?);
    if !setup.program.is_on(&search_path) {
        let folder = app.program.parent().unwrap_or(&app.program).display();
        output.warn(&format!(
            "the skills call `kibitzer` by name, so put {folder} first on your PATH"
        ));
    }
    let failures = each_host(app, setup, &args.scope, &hosts, &INSTALL, output)?;
    if failures < hosts.len() {
        first_minute::run(app, &args.first_minute, args.scope.dry_run, output)?;
    }
    if failures > 0 {
        Err(Reported.into())
    } else {
        Ok(())
    }
}

pub fn uninstall(app: &App, args: &UninstallArgs, output: &Output) -> Result<()> {
    let failures = each_host(
        app,
        setup::of(app)?,
        args,
        &args.hosts_or(|| Host::ALL.into()),
        &UNINSTALL,
        output,
    )?;
    if failures > 0 {
        Err(Reported.into())
    } else {
        Ok(())
    }
}

impl UninstallArgs {
    fn hosts_or(&self, otherwise: impl FnOnce() -> Vec<Host>) -> Vec<Host> {
        let named: Vec<Host> = Host::ALL
            .into_iter()
            .filter(|host| self.hosts.contains(host))
            .collect();
        if named.is_empty() { otherwise() } else { named }
    }
}

/// Asks only if the answer would change something.
fn offer_to_allow_tools(setup: &Setup, hosts: &[Host], output: &Output) -> Result<bool> {
    let edits = |host: Host, allow_tools| {
        let outcome = Installer::dry_run(Setup {
            allow_tools,
            ..setup.clone()
        })
        .install(host)
        .ok()?;
        Some(
            outcome
                .changes
                .into_iter()
                .flat_map(|change| change.edits)
                .collect::<Vec<_>>(),
        )
    };
    Ok(output.can_ask()
        && hosts
            .iter()
            .any(|&host| edits(host, true) != edits(host, false))
        && output.confirm(
            "Let Kibitzer's memory tools, and no others, run without a permission prompt?",
            true,
        )?)
}

/// Returns how many hosts failed. One host's failure does not stop the others.
fn each_host(
    app: &App,
    setup: Setup,
    args: &UninstallArgs,
    hosts: &[Host],
    verb: &Verb,
    output: &Output,
) -> Result<usize> {
    let mut installer = if args.dry_run {
        Installer::dry_run(setup)
    } else {
        Installer::new(setup)
    };
    // All edits come before any printing, so that a closed pipe cannot cut the work short.
    let results: Vec<_> = hosts
        .iter()
        .map(|&host| (host, (verb.step)(&mut installer, host)))
        .collect();
    for (host, result) in &results {
        match result {
            Ok(outcome) => report(app, *host, outcome, args.dry_run, verb, output)?,
            Err(error) => {
                output
                    .data(&json!({"host": host, "status": "failed", "error": error.to_string()}))?;
                output.error(&format!("{} was left as it is. {error}", host.title()));
            }
        }
    }
    Ok(results.iter().filter(|(_, result)| result.is_err()).count())
}

fn report(
    app: &App,
    host: Host,
    outcome: &Outcome,
    dry_run: bool,
    verb: &Verb,
    output: &Output,
) -> Result<()> {
    let Outcome { changes, notes } = outcome;
    let status = match (changes.is_empty(), dry_run) {
        (true, _) => verb.needless.into(),
        (false, true) => format!("would be {}", verb.done),
        (false, false) => verb.done.into(),
    };
    let row = json!({"host": host, "status": status, "changes": serde_json::to_value(changes)?, "notes": notes});
    output.row(
        &row,
        Line::new().bold(host.title()).plain(format!(": {status}")),
    )?;
    for change in changes {
        let sign = match change.action {
            Action::Create => '+',
            Action::Update => '~',
            Action::Remove => '-',
        };
        let path = change
            .path
            .strip_prefix(&app.dirs.home)
            .map(|rest| format!("~/{}", rest.display()));
        output.text(Line::new().dim(format!(
            "  {sign} {}",
            path.unwrap_or(change.path.display().to_string())
        )))?;
        change
            .edits
            .iter()
            .filter(|_| dry_run)
            .try_for_each(|edit| output.text(format!("      {edit}")))?;
    }
    notes.iter().try_for_each(|note| {
        output.text(Line::new().coloured(AnsiColor::Yellow, format!("  {note}")))
    })
}
