//! The state of the server and the queue, and how to reset them.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use kibitzer_base::Finding;
use serde::Serialize;

use super::api::Api;
use super::client::ServerError;
use super::scope::Bank;
use super::spool::Spool;
use super::{opening, sender};
use crate::app::App;

const TOPIC: &str = "hindsight";
const PROBE_TIMEOUT: Duration = Duration::from_secs(10);
const PROMPT_LIMIT: Duration = Duration::from_secs(2);

#[derive(Debug, Serialize)]
pub struct Stats {
    pub server: String,
    pub bank: String,
    pub tag: String,
    /// Sessions and facts with text that the server has not confirmed.
    pub queued: usize,
    /// `None` if the server did not say, and then `error` has the cause.
    pub documents: Option<usize>,
    pub error: Option<String>,
}

pub fn stats(app: &App) -> Result<Stats> {
    let api = Api::new(app)?;
    let (mut place, documents) = (api.home(&Bank::of(app)), api.documents());
    Ok(Stats {
        server: api.client.server,
        bank: place.bank,
        tag: place.tags.remove(0),
        queued: Spool::unsent(app).len(),
        documents: documents.as_ref().ok().map(Vec::len),
        error: documents.err().map(|error| format!("{error:#}")),
    })
}

/// Deletes the project's documents from the server, and then its queue. Returns how many documents
/// there were.
pub fn clear(app: &App) -> Result<usize> {
    let _turn = sender::take_turn(app)?;
    let api = Api::new(app)?;
    let documents = api.documents().context("nothing was cleared")?;
    for (bank, document) in &documents {
        api.delete(bank, document)
            .context("not everything was cleared; run this again")?;
    }
    let spools = Spool::folder(app);
    if spools.exists() {
        fs::remove_dir_all(&spools)
            .with_context(|| format!("cannot remove {}", spools.display()))?;
    }
    opening::forget_latest(app);
    Ok(documents.len())
}

pub fn checks(app: &App) -> Vec<Finding> {
    let api = match Api::new(app) {
        Ok(api) => api,
        Err(error) => {
            return vec![Finding::problem(
                TOPIC,
                format!("{error:#}"),
                "see `kibitzer config list`",
            )];
        }
    };
    let exposed = api.client.exposes_token.then(|| {
        Finding::note(TOPIC, "the token crosses the network unencrypted")
            .with_fix("use https:// in hindsight.apiUrl")
    });
    [Some(probe(app, &api)), exposed, queue(app)]
        .into_iter()
        .flatten()
        .collect()
}

/// Makes a real recall, because the server's health check takes any token.
fn probe(app: &App, api: &Api) -> Finding {
    let started = Instant::now();
    let answer = api.recall("project", PROBE_TIMEOUT);
    let server = &api.client.server;
    let bank = api.home(&Bank::of(app)).bank;
    let time = started.elapsed();
    match answer {
        Ok(_) if time < PROMPT_LIMIT => {
            Finding::ok(TOPIC, format!("{server} answers for the bank {bank}"))
        }
        Ok(_) => {
            let text = format!(
                "{server} is slow: a recall took {:.1} s, too late for a prompt",
                time.as_secs_f32()
            );
            Finding::note(TOPIC, text)
                .with_fix("try `kibitzer config set hindsight.recallBudget low`")
        }
        Err(error) if ServerError::is_denial(&error) => Finding::problem(
            TOPIC,
            format!("{error:#}"),
            "set hindsight.apiToken, or HINDSIGHT_API_TOKEN, to a valid token",
        ),
        Err(error) => Finding::problem(
            TOPIC,
            format!("{error:#}"),
            "start the server, or correct hindsight.apiUrl",
        ),
    }
}

fn queue(app: &App) -> Option<Finding> {
    let parcels = Spool::unsent(app)
        .into_iter()
        .filter_map(|spool| spool.progress().parcel);
    let (rejected, waiting): (Vec<_>, Vec<_>) =
        parcels.partition(|parcel| parcel.backoff.failures > 0 && parcel.error.is_some());
    let count = rejected.len() + waiting.len();
    let text = format!("retains waiting in the queue: {count}");
    match rejected.first().and_then(|parcel| parcel.error.as_ref()) {
        Some(cause) => Some(Finding::problem(
            TOPIC,
            format!("{text}; {cause}"),
            "see the server's log, then run `kibitzer memory learn`",
        )),
        None => (count > 0)
            .then(|| Finding::note(TOPIC, text).with_fix("`kibitzer memory learn` sends them now")),
    }
}
