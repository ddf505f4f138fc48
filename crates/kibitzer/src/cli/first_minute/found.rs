//! The notes and past sessions that a project has already.

use std::collections::BTreeMap;

use anyhow::Result;
use kibitzer_notes::{Catalog, Entry};

use crate::app::App;
use crate::arm;
use crate::cli::output::{Output, counted};
use crate::learn::{Plan, Scope};

pub struct Found {
    project: String,
    entries: Vec<Entry>,
    pub unarmed: Vec<Entry>,
    pub plan: Plan,
}

impl Found {
    /// The agents are connected by now, so what cannot be read is only a warning.
    pub fn look(app: &App, output: &Output) -> Self {
        let warn = |error: &anyhow::Error| output.warn(&format!("{error:#}"));
        let _ = kibitzer_notes::instructions::find::search(app.library()).inspect_err(warn);
        let entries = Catalog::current(app.library())
            .and_then(|catalog| catalog.entries())
            .inspect_err(warn)
            .unwrap_or_default();
        let plan = Plan::new(app, Scope::Episodes)
            .inspect_err(warn)
            .unwrap_or_default();
        Self {
            project: app.project.workspace.display().to_string(),
            unarmed: arm::pending(app, &entries),
            entries,
            plan,
        }
    }

    pub fn report(&self, output: &Output) -> Result<()> {
        let (waiting, usable): (Vec<&Entry>, Vec<&Entry>) =
            self.entries.iter().partition(|entry| entry.card.untrusted);
        output.text(format!("Found for {}:", self.project))?;
        let sources = breakdown(usable.iter().map(|entry| entry.store.as_str()));
        let unarmed = if usable.is_empty() {
            String::new()
        } else {
            format!(", {} unarmed", self.unarmed.len())
        };
        output.text(format!(
            "  {}{sources}{unarmed}",
            counted(usable.len(), "note")
        ))?;
        if !waiting.is_empty() {
            let sources = breakdown(waiting.iter().map(|entry| entry.store.as_str()));
            output.text(format!(
                "  {}{sources} that `kibitzer trust` would admit",
                counted(waiting.len(), "more note")
            ))?;
        }
        let hosts = breakdown(
            self.plan
                .sessions
                .iter()
                .filter_map(|session| Some(session.host?.title())),
        );
        output.text(format!(
            "  {}{hosts} to learn from",
            counted(self.plan.sessions.len(), "past session")
        ))
    }
}

/// " (claude: 2, project: 1)".
fn breakdown<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let mut counts = BTreeMap::<&str, usize>::new();
    names.for_each(|name| *counts.entry(name).or_default() += 1);
    let parts: Vec<String> = counts
        .iter()
        .map(|(name, count)| format!("{name}: {count}"))
        .collect();
    if parts.is_empty() {
        String::new()
    } else {
        format!(" ({})", parts.join(", "))
    }
}
