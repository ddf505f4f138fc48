//! `kibitzer mute` and `unmute`.

use anyhow::Result;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ZonedDateTime};
use kibitzer_base::now;
use kibitzer_core::shell::quote;
use kibitzer_core::{Card, Millis, Silence};
use kibitzer_notes::{Catalog, Choices, GLOBAL};
use serde_json::json;

use super::output::Output;
use crate::app::App;

#[derive(clap::Args)]
pub struct Args {
    /// The note or rule, as the notice or `note list` names it
    path: String,
    /// For how long, such as 30m, 2h, 3d or 1w [default: for good]
    #[arg(long = "for", value_name = "TIME", value_parser = end_after)]
    until: Option<Millis>,
}

#[derive(clap::Args)]
pub struct UnmuteArgs {
    /// The note, as `note list` names it
    path: String,
}

fn end_after(text: &str) -> Result<Millis, &'static str> {
    let span = text.parse::<Span>().ok().filter(|span| span.is_positive());
    let end = span.and_then(|span| ZonedDateTime::now().checked_add(span).ok());
    end.map(|end| end.timestamp().as_millisecond())
        .ok_or("give a length of time, such as 30m, 2h, 3d or 1w")
}

pub fn run(app: &App, args: &Args, output: &Output) -> Result<()> {
    let entry = Catalog::current(app.library())?.find_rule(&args.path)?;
    let id = &entry.card.id;
    Choices::update(app.library(), |choices| choices.mute(id, args.until))?;
    let until = args
        .until
        .and_then(|end| Timestamp::from_millisecond(end).ok());
    let span = until.map_or_else(
        || "for good".into(),
        |end| {
            format!(
                "until {}",
                TimeZone::system()
                    .to_datetime(end)
                    .strftime("%Y-%m-%d %H:%M")
            )
        },
    );
    let scope = if entry.store == GLOBAL {
        " in every project"
    } else {
        ""
    };
    let text = format!(
        "Muted {id}{scope} {span}. `kibitzer unmute {}` lets it speak again.",
        quote(id)
    );
    output.row(
        &json!({"path": entry.card.path, "id": id, "muted": true, "until": until}),
        text,
    )
}

pub fn unmute(app: &App, args: &UnmuteArgs, output: &Output) -> Result<()> {
    let entry = Catalog::current(app.library())?.find_rule(&args.path)?;
    let id = &entry.card.id;
    let was_muted = Choices::update(app.library(), |choices| {
        let was_muted = choices.muted(id, now()).is_some();
        choices.unmute(id) && was_muted
    })?;
    let parked: Vec<&Card> = entry.cards().filter(|card| card.parked.is_some()).collect();
    if !parked.is_empty() {
        kibitzer_notes::standings::Standings::update(app.library(), |standings| {
            for card in &parked {
                standings.entry(&card.id, &card.triggers).is_enforced = true;
            }
        })?;
    }
    let was_muted = was_muted || !parked.is_empty();
    let done = if was_muted {
        format!("Unmuted {id}")
    } else {
        format!("{id} was not muted")
    };
    let still = Card {
        muted: Catalog::current(app.library())?.find_rule(id)?.card.muted,
        parked: None,
        ..entry.card.clone()
    }
    .silence(now())
    .map(|Silence { reason, .. }| format!(", but {reason}"))
    .unwrap_or_default();
    let row = json!({"path": entry.card.path, "id": id, "muted": false, "changed": was_muted});
    output.row(&row, format!("{done}{still}."))
}
