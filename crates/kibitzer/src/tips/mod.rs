//! One-line tips about Kibitzer: at most one a day, and each with an explanation that cites the
//! code.

pub mod catalog;
mod gates;
mod history;

use anyhow::Result;
use kibitzer_base::{Lock, now};
use kibitzer_hosts::Host;

pub use self::catalog::Tip;
pub use self::gates::Gates;
pub use self::history::History;
use crate::app::App;

/// The line to show now, if one is due. It counts as shown.
pub fn due(app: &App, host: Host) -> Result<Option<String>> {
    let (file, now) = (History::file(&app.dirs), now());
    if !app.config.tips || file.load()?.has_had_todays(now) {
        return Ok(None);
    }
    // Sessions that start together would each show one. Whoever holds the lock shows today's.
    let Some(_lock) = Lock::take(&file.path.with_extension("lock"))? else {
        return Ok(None);
    };
    let mut history = file.load()?;
    if history.has_had_todays(now) {
        return Ok(None);
    }
    let gates = Gates::new(app, &history, now)?;
    let mut tips = catalog::all()?;
    tips.sort_by_key(|tip| history.last_shown(&tip.id));
    let Some((tip, text)) = tips
        .iter()
        .find_map(|tip| Some((tip, gates.pass(tip, host).ok()?)))
    else {
        return Ok(None);
    };
    history.record(&tip.id, now);
    file.write(&history)?;
    Ok(Some(format!("Tip: {text}")))
}
