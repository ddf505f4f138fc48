//! One nudge to look at: from the user's own history if a trigger matches there, else from their
//! notes, else made up and called so. No model is asked.

use anstyle::AnsiColor;
use anyhow::Result;
use kibitzer_base::{date, now};
use kibitzer_core::reply::TITLE;
use kibitzer_core::{Card, cut};
use kibitzer_notes::Catalog;

use crate::app::App;
use crate::cli::output::{Line, Output};
use crate::engine::notes::SessionNotes;
use crate::inspect::trial;

const MADE_UP_HEADING: &str = "Tell your agent “remember that …”. When such a note matters, you \
    both get a line like this made-up one:";
const MADE_UP_HINT: &str = "A force-push to main once dropped two merged commits; `--force-with-lease` refuses in that case.";

pub fn show(app: &App, catalog: &Catalog, output: &Output) -> Result<()> {
    let is_armed = |card: &Card| !card.triggers.is_empty() && card.may_speak(now());
    let armed = catalog
        .entries()?
        .into_iter()
        .flat_map(|entry| entry.cards().cloned().collect::<Vec<_>>())
        .find(is_armed);
    let (heading, path, hint) = match armed {
        Some(_)
            if let Some((session, decision, event)) =
                trial::first_nudge(app, &SessionNotes::new(app, Some(catalog), None)) =>
        {
            let title = session.title();
            let date = date(session.modified);
            let moment = cut(&event, 60);
            let heading =
                format!("In your {title} of {date}, at “{moment}”, Kibitzer would have said:");
            (heading, decision.path, decision.hint.unwrap_or_default())
        }
        Some(card) => (
            "When one of your rules speaks, you and your agent get a line like this:".into(),
            card.path,
            card.hint,
        ),
        None => (
            MADE_UP_HEADING.into(),
            "git/force-push.md".into(),
            MADE_UP_HINT.into(),
        ),
    };
    let nudge = Line::new()
        .plain(format!("\n{heading}\n\n  "))
        .coloured(AnsiColor::Magenta, TITLE)
        .plain(format!("\n  recalled memory: {hint}\n"))
        .dim(format!("  {path}"));
    output.text(nudge)
}
