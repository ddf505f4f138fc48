//! `kibitzer audit`, and the end of the first minute.

use std::path::PathBuf;

use anstyle::AnsiColor;
use anyhow::Result;
use kibitzer_core::cut;
use kibitzer_core::shell::quote;
use kibitzer_notes::standings::Standings;
use kibitzer_notes::{Catalog, Entry};

use super::output::{Line, Output, counted};
use crate::app::App;
use crate::inspect::audit::{Audit, CASES_SHOWN, Row, State};
use crate::inspect::{audit_page, timeline};
use crate::{arm, past};

/// How many broken rules the first minute shows.
const FIRST_ROWS: usize = 5;

#[derive(clap::Args)]
pub struct Args {
    /// Use the transcripts in this folder as the past sessions
    #[arg(long, value_name = "DIR")]
    history: Option<PathBuf>,
    /// Use the notes in this folder, and not the project's
    #[arg(long, value_name = "DIR")]
    memory: Option<PathBuf>,
    /// Write the audit as an HTML page too
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

pub fn run(app: &App, args: &Args, output: &Output) -> Result<()> {
    let app = &past::with_history(app, args.history.as_deref())?;
    let page = args.html.as_ref().map(|file| app.cwd.join(file));
    page.as_deref().map(timeline::check_target).transpose()?;
    let catalog = match &args.memory {
        Some(folder) => Catalog::in_memory(app.library(), Some(folder))?,
        None => Catalog::current(app.library())?,
    };
    let entries = catalog.armed_entries()?;
    catalog
        .faulty_entries()?
        .iter()
        .for_each(|entry| output.warn_of_problems(entry));
    if entries.is_empty() {
        output.say(format!(
            "There are no rules yet. For CLAUDE.md, AGENTS.md and notes, {}.",
            arm::advice(app)
        ));
        return Ok(());
    }
    let audit = Audit::of(app, &entries);
    output.warn_all(&audit.backtest.warnings);
    audit
        .rows
        .iter()
        .try_for_each(|row| output.data(&serde_json::to_value(row)?))?;
    print(&audit, usize::MAX, CASES_SHOWN, output)?;
    if let Some(page) = page {
        audit_page::write(app, &page, &audit, &entries)?;
        super::timeline::announce(&page, output);
    }
    Ok(())
}

fn print(audit: &Audit, rows: usize, cases: usize, output: &Output) -> Result<()> {
    if audit.backtest.sessions.is_empty() {
        output.text(
            "This project has no past sessions yet. `--history DIR` names a folder of transcripts.",
        )?;
    } else {
        output.text(Line::new().bold(audit.headline()))?;
    }
    let having = |state| audit.rows.iter().filter(move |row| row.state == state);
    let name = |row: &Row| row.rule.clone().unwrap_or_else(|| row.id.clone());
    for row in having(State::Active).take(rows) {
        output.text(
            Line::from("\n")
                .coloured(AnsiColor::Magenta, name(row))
                .dim(format!(
                    "  {}",
                    row.instruction.as_ref().unwrap_or(&row.path)
                ))
                .plain(format!("  {}\n  {}", row.summary(), row.hint)),
        )?;
        for case in row.cases.iter().take(cases) {
            let followed = if case.is_costly() {
                format!("\n      then {}", cut(&case.followed(), 100))
            } else {
                String::new()
            };
            output.text(Line::new().dim(format!(
                "    {}, event {}: {}{followed}",
                cut(&case.session, 12),
                case.cursor,
                cut(&case.event, 70)
            )))?;
        }
    }
    for row in having(State::Parked) {
        output.text(
            Line::from("\n")
                .coloured(AnsiColor::Yellow, name(row))
                .plain(format!(
                    "  {}; parked: {}\n  {}",
                    row.summary(),
                    row.parked.as_deref().unwrap_or_default(),
                    row.hint
                ))
                .dim(format!(
                    "\n    Enforce it? `kibitzer unmute {}`",
                    quote(&row.id)
                )),
        )?;
    }
    for (state, heading) in [
        (State::Untried, "Never fired, so untried"),
        (State::Muted, "Muted"),
    ] {
        let names: Vec<String> = having(state).map(name).collect();
        let listed = if names.len() > rows {
            counted(names.len(), "rule")
        } else {
            names.join(", ")
        };
        if !names.is_empty() {
            output.text(Line::new().dim(format!("\n{heading}: {listed}.")))?;
        }
    }
    Ok(())
}

/// Shows a short audit, if any rule was broken, and asks about the parked ones. Returns whether it
/// did.
pub fn conclude(app: &App, catalog: &Catalog, may_ask: bool, output: &Output) -> Result<bool> {
    let mut entries = catalog.armed_entries()?;
    // Rules for every project, such as the starter set, are not what this minute is about.
    entries.retain(|entry| entry.store != kibitzer_notes::GLOBAL);
    if entries.iter().all(|entry| entry.rules.is_empty()) {
        return Ok(false);
    }
    let audit = Audit::of(app, &entries);
    if audit.backtest.sessions.is_empty() {
        return Ok(false);
    }
    output.text("")?;
    print(&audit, FIRST_ROWS, 1, output)?;
    output.text("\n`kibitzer audit` shows this again, in full.")?;
    let parked: Vec<_> = entries
        .iter()
        .flat_map(Entry::cards)
        .filter(|card| card.parked.is_some() && !card.muted)
        .collect();
    if may_ask && output.can_ask() {
        for card in parked {
            if output.confirm(
                &format!("Enforce {}?", card.name().unwrap_or(&card.id)),
                false,
            )? {
                Standings::update(app.library(), |standings| {
                    standings.entry(&card.id, &card.triggers).is_enforced = true
                })?;
            }
        }
    }
    Ok(true)
}
