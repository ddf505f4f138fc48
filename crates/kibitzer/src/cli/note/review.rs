//! `kibitzer note review`.

use anyhow::{Context, Result, ensure};
use kibitzer_notes::store::inbox::Proposal;
use kibitzer_notes::{Inbox, Note, NotePath, Store};
use serde_json::json;

use super::diff;
use crate::app::App;
use crate::cli::output::{Line, Output, counted};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("which").args(["paths", "all"]))]
#[command(group = clap::ArgGroup::new("action").args(["list", "show", "accept", "reject"]))]
#[command(after_help = "On a terminal, and with no option, it shows each write and asks.")]
pub struct Args {
    /// Only the writes to these notes
    paths: Vec<String>,
    /// Every write that waits
    #[arg(long)]
    all: bool,
    /// List the writes, one a line
    #[arg(long)]
    list: bool,
    /// Show the lines that each write would add and remove
    #[arg(long)]
    show: bool,
    /// Make the writes
    #[arg(long, requires = "which")]
    accept: bool,
    /// Discard the writes
    #[arg(long, requires = "which")]
    reject: bool,
    /// Accept a write even if the note has changed since
    #[arg(long, requires = "accept")]
    force: bool,
}

pub fn run(app: &App, store: &Store, args: &Args, output: &Output) -> Result<()> {
    let review = Review {
        store,
        inbox: Inbox::of(store),
        output,
    };
    let proposals = review.chosen(&args.paths)?;
    if args.accept && !args.force {
        for proposal in &proposals {
            ensure!(
                !review.inbox.is_outdated(proposal)?,
                "{} has changed since this write was proposed; compare with --show, then add --force or use --reject",
                proposal.path
            );
        }
    }
    let asks = output.can_ask() && !args.list && !args.show;
    for proposal in &proposals {
        if args.accept || args.reject {
            review.decide(proposal, args.accept)?;
        } else {
            review.describe(
                proposal,
                asks || args.show || (!args.list && !args.paths.is_empty()),
            )?;
            if asks {
                review.ask(proposal)?;
            }
        }
    }
    if proposals.is_empty() {
        output.say("Nothing waits for review.");
    }
    let elsewhere = Inbox::of(&Store::new(app.library(), true)).list().0.len();
    if !store.is_global && elsewhere > 0 {
        output.say(format!(
            "The global store has {} to review; add --global.",
            counted(elsewhere, "write")
        ));
    }
    Ok(())
}

struct Review<'a> {
    store: &'a Store<'a>,
    inbox: Inbox<'a>,
    output: &'a Output,
}

impl Review<'_> {
    fn chosen(&self, paths: &[String]) -> Result<Vec<Proposal>> {
        if paths.is_empty() {
            let (proposals, warnings) = self.inbox.list();
            self.output.warn_all(&warnings);
            return Ok(proposals);
        }
        let named = |path: &String| {
            let proposal = self.inbox.get(&NotePath::new(path)?)?;
            proposal.with_context(|| {
                format!("no write to {path} waits; `kibitzer note review --list` shows what does")
            })
        };
        paths.iter().map(named).collect()
    }

    fn describe(&self, proposal: &Proposal, in_full: bool) -> Result<()> {
        let stored = self.store.read(&NotePath::new(&proposal.path)?)?;
        let (old, new) = (stored.as_deref(), proposal.text.as_deref());
        let verb = diff::verb(old.is_some(), new.is_some());
        let description = Note::parse(new.or(old).unwrap_or_default()).description;
        let outdated = self.inbox.is_outdated(proposal)?;
        let lines = diff::between(old.unwrap_or_default(), new.unwrap_or_default());
        let row = json!({
            "path": proposal.path, "change": verb, "source": proposal.author, "description": description,
            "outdated": outdated, "text": new, "diff": lines,
        });
        let aside = format!(
            "  ({}{})",
            proposal.author.name(),
            if outdated {
                "; the note has changed since"
            } else {
                ""
            }
        );
        let line = Line::new()
            .plain(format!("{verb} "))
            .bold(&proposal.path)
            .plain("  ")
            .plain(description)
            .dim(aside);
        self.output.row(&row, line)?;
        if in_full {
            diff::show(&lines, self.output)
        } else {
            Ok(())
        }
    }

    fn ask(&self, proposal: &Proposal) -> Result<()> {
        let accepts = self.output.confirm("Accept it?", false)?;
        if accepts
            || self
                .output
                .confirm("Discard it? If not, it goes on waiting.", false)?
        {
            self.decide(proposal, accepts)?;
        }
        Ok(())
    }

    fn decide(&self, proposal: &Proposal, accepts: bool) -> Result<()> {
        if accepts {
            self.output.warn_all(&self.inbox.accept(proposal)?);
        } else {
            self.inbox.reject(proposal)?;
        }
        let text = format!(
            "{} the write to {}.",
            if accepts { "Accepted" } else { "Discarded" },
            proposal.path
        );
        self.output
            .row(&json!({"path": proposal.path, "accepted": accepts}), text)
    }
}
