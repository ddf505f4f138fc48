//! What the commands that spend tokens share: waiting for their turn, and naming the cost before it
//! is paid.

use std::time::Duration;

use anyhow::{Context, Result};
use kibitzer_base::Lock;
use kibitzer_base::config::Provider;
use kibitzer_model::Meter;

use super::output::Output;
use crate::app::App;

const LEASE_TIMEOUT: Duration = Duration::from_secs(3600);

/// Takes a lease, and says so if that means waiting.
pub fn wait_for(
    output: &Output,
    doing: &str,
    take: impl Fn(Duration) -> Result<Option<Lock>>,
) -> Result<Lock> {
    if let Some(lease) = take(Duration::ZERO)? {
        return Ok(lease);
    }
    output.say(format!(
        "Another Kibitzer process is {doing}; waiting for it."
    ));
    take(LEASE_TIMEOUT)?
        .with_context(|| format!("another Kibitzer process is still {doing}; try again later"))
}

/// A command is not bound by the daily limit, so before it passes that it asks, or off a terminal
/// says so.
pub fn accepts(app: &App, estimate: u64, output: &Output) -> Result<bool> {
    let spent = Meter::file(&app.dirs)
        .load()
        .map_or(0, |meter| meter.today());
    let left = app.config.daily_tokens.saturating_sub(spent);
    if estimate <= left {
        return Ok(true);
    }
    let excess = format!(
        "That is more than the {} that memory.daily_token_limit leaves for today",
        tokens(left)
    );
    if output.can_ask() {
        return output.confirm(&format!("{excess}. Go on?"), false);
    }
    output.warn(&format!(
        "{excess}; a command is not bound by it, and goes on"
    ));
    Ok(true)
}

/// "about 12,000 tokens of haiku through the claude login".
pub fn cost(app: &App, estimate: u64) -> String {
    let category = app
        .config
        .deep_category()
        .map(|name| app.config.categories[name].clone())
        .unwrap_or_default();
    let model = category.model.map(|model| format!(" of {model}"));
    let login = match (category.provider, category.login) {
        (Some(Provider::Host), Some(login)) => format!(" through the {login} login"),
        _ => String::new(),
    };
    let rounded = estimate.next_multiple_of(1000);
    format!(
        "about {}{}{login}",
        tokens(rounded),
        model.unwrap_or_default()
    )
}

pub fn tokens(count: u64) -> String {
    format!("{} tokens", indicatif::HumanCount(count))
}
