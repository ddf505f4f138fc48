//! `kibitzer sync`.

use anyhow::Result;
use kibitzer_notes::sync::{Outcome, Report, Request};
use kibitzer_notes::{Store, sync};
use serde_json::json;

use super::output::{Line, Output, counted};
use crate::app::App;
use crate::jobs::Job;

#[derive(clap::Args)]
pub struct Args {
    /// A git URL or folder. It is remembered, so name it only once
    remote: Option<String>,
    /// Share your own store, which every project sees, and not this project's
    #[arg(long)]
    global: bool,
    /// The remote's branch for the notes, if not its default one
    #[arg(long)]
    branch: Option<String>,
    /// From now on, let this remote's notes count without `kibitzer trust`
    #[arg(long)]
    trust: bool,
    /// From now on, let this remote's notes wait for `kibitzer trust` again
    #[arg(long, conflicts_with = "trust")]
    no_trust: bool,
}

pub fn run(app: &App, args: &Args, output: &Output) -> Result<()> {
    let trust = (args.trust || args.no_trust).then_some(args.trust);
    let request = Request {
        remote: args.remote.clone(),
        branch: args.branch.clone(),
        cwd: app.cwd.clone(),
        trust,
    };
    let mut report = Report::default();
    let result = sync::run(
        app.library(),
        &Store::new(app.library(), args.global),
        &request,
        &mut report,
    );
    output.warn_all(&report.warnings);
    let shown = report
        .notes
        .iter()
        .try_for_each(|(path, outcome)| show(path, outcome, output));
    result.and(shown)?;

    let count = |kinds: &[Outcome]| {
        report
            .notes
            .iter()
            .filter(|(_, outcome)| kinds.contains(outcome))
            .count()
    };
    let waiting = count(&[Outcome::Received { waits: true }]);
    let received = waiting + count(&[Outcome::Received { waits: false }, Outcome::RemovedHere]);
    let sent = count(&[Outcome::Sent, Outcome::RemovedThere]);
    output.text(format!(
        "Synced with {}: {} received, {sent} sent.",
        report.remote,
        counted(received, "change")
    ))?;
    if waiting > 0 {
        output.say(format!(
            "{} will stay silent until you run `kibitzer trust`.",
            counted(waiting, "note")
        ));
    }
    if received > waiting {
        Job::chores(app).start(app)
    } else {
        Ok(())
    }
}

fn show(path: &str, outcome: &Outcome, output: &Output) -> Result<()> {
    let (name, detail) = match outcome {
        Outcome::Received { .. } => ("received", String::new()),
        Outcome::RemovedHere => ("removed_here", String::new()),
        Outcome::Sent => ("sent", String::new()),
        Outcome::RemovedThere => ("removed_there", String::new()),
        Outcome::KeptBoth { copy } => (
            "conflict",
            format!("both sides changed it; your version is now {copy}"),
        ),
        Outcome::KeptEdit { is_ours: true } => (
            "conflict",
            "the remote removed it, but your change is kept".into(),
        ),
        Outcome::KeptEdit { is_ours: false } => (
            "conflict",
            "you removed it, but the remote's change is kept".into(),
        ),
        Outcome::NotReceived(reason) => ("not_received", reason.clone()),
        Outcome::NotSent(reason) => ("not_sent", reason.clone()),
    };
    let mut row = json!({"path": path, "outcome": name});
    let mut line = Line::new()
        .dim(format!("{:<14}", name.replace('_', " ")))
        .bold(path);
    if !detail.is_empty() {
        line = line.plain(format!(": {detail}"));
        row["reason"] = detail.into();
    }
    match outcome {
        Outcome::Received { waits } => row["waits"] = (*waits).into(),
        Outcome::KeptBoth { copy } => row["copy"] = copy.as_str().into(),
        _ => {}
    }
    output.row(&row, line)
}
