//! One nudge to look at: from the user's own history if a trigger matches there, else from their notes, else made up
//! and called so. No model is asked.

use anstyle::AnsiColor;
use anyhow::Result;
use kibitzer_base::clock::{date, millis, now};
use kibitzer_core::card::Card;
use kibitzer_core::event::{Cursor, Event};
use kibitzer_core::redact::Redacted;
use kibitzer_core::reply::TITLE;
use kibitzer_core::session::verdict;
use kibitzer_core::text::{cut, one_line};
use kibitzer_core::trigger::prefilter::Probe;
use kibitzer_core::trigger::{Patterns, TEXT_LIMIT, UNLESS_WINDOW};
use kibitzer_hosts::transcript::Saved;
use kibitzer_notes::Catalog;

use crate::app::App;
use crate::cli::output::{Line, Output};
use crate::past;

const SESSIONS_SEARCHED: usize = 8;
const MADE_UP_HINT: &str =
    "A force-push to main once dropped two merged commits; `--force-with-lease` refuses in that case.";

pub fn show(app: &App, catalog: &Catalog, output: &Output) -> Result<()> {
    let armed = catalog.entries()?.into_iter().map(|entry| entry.card).find(can_speak);
    let from_history =
        || past::find(app).iter().take(SESSIONS_SEARCHED).find_map(|saved| in_session(app, catalog, saved));
    let (heading, card) = match armed {
        Some(card) => from_history().unwrap_or(("When this note's moment comes, you and your agent get:".into(), card)),
        None => {
            let heading = "Tell your agent “remember that …”. When such a note matters, you both get a line like this made-up one:";
            (heading.into(), Card { path: "git/force-push.md".into(), hint: MADE_UP_HINT.into(), ..Card::default() })
        }
    };
    let nudge = Line::new()
        .plain(format!("\n{heading}\n\n  "))
        .coloured(AnsiColor::Magenta, TITLE)
        .plain(format!("\n  recalled memory: {}\n", card.hint))
        .dim(format!("  {}", card.path));
    output.text(nudge)
}

fn can_speak(card: &Card) -> bool {
    !card.triggers.is_empty() && !card.is_system() && card.silence(now()).is_none()
}

/// The first note that would have spoken in this session, with a line that says when.
fn in_session(app: &App, catalog: &Catalog, saved: &Saved) -> Option<(String, Card)> {
    let (mut first, mut patterns) = (None, Patterns::default());
    let mut earlier: Vec<(Cursor, String)> = Vec::new();
    let mut look = |event: Event| {
        if first.is_some() {
            return;
        }
        let entries = Probe::of(&event).and_then(|probe| catalog.matching(&probe).ok()).unwrap_or_default();
        let text = String::from(Redacted::head(&event.text(), TEXT_LIMIT));
        let fires =
            |card: &Card| verdict(card, &event, || &earlier, &mut patterns).is_some_and(|verdict| !verdict.vetoed);
        let card = entries.into_iter().map(|entry| entry.card).filter(can_speak).find(fires);
        first = card.map(|card| (cut(&one_line(&text), 60), card));
        earlier.insert(0, (0, text));
        earlier.truncate(UNLESS_WINDOW as usize);
    };
    past::read(app, saved, &mut look).ok()?;
    let (host, date) = (saved.host.title(), date(millis(saved.modified)));
    first.map(|(moment, card)| {
        (format!("In your {host} session of {date}, at “{moment}”, Kibitzer would have said:"), card)
    })
}
