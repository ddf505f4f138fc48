//! Hindsight's calls, kept to one project.

use std::time::{Duration, Instant};

use anyhow::Result;
use kibitzer_base::{Lock, files};
use kibitzer_core::chat::estimate_tokens;
use kibitzer_core::text::head;
use kibitzer_core::{Redacted, one_line};
use serde_json::{Value, json};
use ureq::http::Method;

use super::client::{Client, ServerError, encoded};
use super::packing::Parcel;
use super::scope::{Bank, Place, ProjectKeys};
use crate::app::App;

/// The server takes 500 tokens, by a count of its own.
const QUERY_TOKENS: u64 = 400;
/// For the facts behind all the observations in one answer.
const SOURCE_TOKENS: u64 = 32_000;
const PAGE: usize = 100;
const TIMEOUT: Duration = Duration::from_secs(30);

/// One memory from the server.
#[derive(Debug, Clone, PartialEq)]
pub struct Recollection {
    /// Made from the text, since the server's ids change when a document is replaced.
    pub path: String,
    pub text: Redacted,
    pub date: Option<String>,
    /// The names of the spools that it was sent from. An observation can be drawn from several.
    pub sources: Vec<String>,
    /// From 0 to 1, where the server has a reranker.
    pub relevance: Option<f64>,
}

impl Recollection {
    /// Whether it holds nothing that came from elsewhere than the spools that `is_own` accepts.
    pub fn is_only_from(&self, is_own: impl Fn(&str) -> bool) -> bool {
        !self.sources.is_empty() && self.sources.iter().all(|source| is_own(source))
    }

    pub fn line(&self) -> String {
        format!(
            "- {}{}",
            self.date
                .as_ref()
                .map(|date| format!("{date}: "))
                .unwrap_or_default(),
            self.text
        )
    }
}

/// How far the server has got with a parcel.
pub enum Operation {
    Running,
    Done,
    Failed(ServerError),
    Unknown,
}

pub struct Api<'a> {
    app: &'a App,
    keys: ProjectKeys,
    pub client: Client,
}

impl<'a> Api<'a> {
    pub fn new(app: &'a App) -> Result<Self> {
        Ok(Self {
            client: Client::new(app)?,
            keys: ProjectKeys::of(app)?,
            app,
        })
    }

    /// Where new memories go.
    pub fn home(&self, bank: &Bank) -> Place {
        bank.places(&self.keys).0
    }

    fn places(&self) -> impl Iterator<Item = Place> {
        let (home, earlier) = Bank::of(self.app).places(&self.keys);
        [home].into_iter().chain(earlier)
    }

    /// Gives the bank its mission, unless this machine has done so already.
    fn prepare(&self, place: &Place, deadline: Instant) -> Result<()> {
        let Some(mission) = self.app.config.mission.as_deref() else {
            return Ok(());
        };
        let name = files::digest(
            json!([self.client.base, place.bank, mission]).to_string(),
            16,
        );
        let marker = self.app.dirs.state.join("hindsight-missions").join(name);
        if marker.exists() {
            return Ok(());
        }
        let _lock = Lock::take_within(
            &marker.with_extension("lock"),
            deadline.duration_since(Instant::now()) / 2,
        )?;
        if !marker.exists() {
            self.client.call(
                Method::PUT,
                &place.bank,
                "",
                &json!({"reflect_mission": mission}),
                deadline,
            )?;
            files::open_private(&marker)?;
        }
        Ok(())
    }

    /// Hands a parcel over. Doing so again starts no second operation.
    pub fn retain(&self, bank: &Bank, parcel: &Parcel) -> Result<Operation> {
        let (place, deadline) = (self.home(bank), Instant::now() + TIMEOUT);
        self.prepare(&place, deadline)?;
        let item = json!({
            "content": parcel.content,
            "context": parcel.context,
            "document_id": parcel.document,
            "timestamp": jiff::Timestamp::from_millisecond(parcel.at)?,
            "tags": place.tags[..1],
        });
        let body = json!({"items": [item], "async": true, "operation_id": parcel.operation});
        let answer = self
            .client
            .call(Method::POST, &place.bank, "/memories", &body, deadline)?;
        if answer["success"] != true {
            return Err(self.client.malformed().into());
        }
        // A server that does not take our id for the operation cannot be asked about it.
        Ok(if answer["operation_id"] == *parcel.operation {
            Operation::Running
        } else {
            Operation::Done
        })
    }

    pub fn operation(&self, bank: &Bank, parcel: &Parcel) -> Result<Operation> {
        let path = format!("/operations/{}", parcel.operation);
        let answer = match self.get(&self.home(bank), &path, Instant::now() + TIMEOUT) {
            Err(error) if ServerError::status_of(&error) == Some(404) => {
                return Ok(Operation::Unknown);
            }
            answer => answer?,
        };
        Ok(
            match answer["status"]
                .as_str()
                .ok_or_else(|| self.client.malformed())?
            {
                "completed" => Operation::Done,
                "not_found" => Operation::Unknown,
                status @ ("failed" | "cancelled") => {
                    let cause = answer["error_message"].as_str().unwrap_or(status);
                    Operation::Failed(
                        self.client
                            .error(None, &format!("could not store it: {cause}")),
                    )
                }
                _ => Operation::Running,
            },
        )
    }

    /// Gives up on an operation that the server has not finished in good time. A server takes up
    /// only its own worker's operations after a restart, and a new container is a new worker.
    pub fn abandon(&self, bank: &Bank, parcel: &Parcel) -> Result<Operation> {
        let (path, deadline) = (
            format!("/operations/{}", parcel.operation),
            Instant::now() + TIMEOUT,
        );
        match self.client.call(
            Method::DELETE,
            &self.home(bank).bank,
            &path,
            &Value::Null,
            deadline,
        ) {
            // Older servers cancel only what has not started. Sending a document twice is safe.
            Err(error) if !matches!(ServerError::status_of(&error), Some(400..=499)) => Err(error),
            _ => Ok(Operation::Failed(
                self.client.error(None, "never finished storing it"),
            )),
        }
    }

    /// Best first. A result is no proof of relevance.
    pub fn recall(&self, query: &str, timeout: Duration) -> Result<Vec<Recollection>> {
        let deadline = Instant::now() + timeout;
        let mut found: Vec<Recollection> = Vec::new();
        let Some(query) = query_from(query) else {
            return Ok(found);
        };
        self.prepare(&self.home(&Bank::of(self.app)), deadline)?;
        for place in self.places() {
            let answer = self.search(&place, query.as_str(), deadline)?;
            let results = answer["results"].as_array().into_iter().flatten();
            // The server has filtered by tag. One that ignores the filter still says which tags a
            // result has.
            let is_ours = |result: &&Value| {
                !place.is_shared || result.get("tags").is_none() || has_tag(&place, result)
            };
            for memory in results
                .filter(is_ours)
                .filter_map(|result| recollection(result, &answer["source_facts"]))
            {
                if found.iter().all(|other| other.path != memory.path) {
                    found.push(memory);
                }
            }
        }
        Ok(found)
    }

    fn search(&self, place: &Place, query: &str, deadline: Instant) -> Result<Value> {
        let mut body = self.question(place, query);
        body["max_tokens"] = self.app.config.recall_tokens.into();
        // An observation names no document, but the facts behind it do.
        body["include"] = json!({"source_facts": {"max_tokens": SOURCE_TOKENS}});
        match self.client.call(
            Method::POST,
            &place.bank,
            "/memories/recall",
            &body,
            deadline,
        ) {
            Ok(answer) if answer["results"].is_array() => Ok(answer),
            Ok(_) => Err(self.client.malformed().into()),
            Err(error) if is_missing_bank(&error) => Ok(Value::Null),
            // Older servers refuse a long query instead of cutting it.
            Err(error) if ServerError::status_of(&error) == Some(400) && query.len() > 200 => {
                self.search(place, head(query, query.len() / 2), deadline)
            }
            Err(error) => Err(error),
        }
    }

    pub fn reflect(&self, query: &Redacted, timeout: Duration) -> Result<Redacted> {
        let (place, deadline) = (self.home(&Bank::of(self.app)), Instant::now() + timeout);
        self.prepare(&place, deadline)?;
        let body = self.question(&place, query.as_str());
        let answer = self
            .client
            .call(Method::POST, &place.bank, "/reflect", &body, deadline)?;
        Ok(Redacted::new(
            answer["text"]
                .as_str()
                .ok_or_else(|| self.client.malformed())?,
        ))
    }

    fn question(&self, place: &Place, query: &str) -> Value {
        let mut body = json!({"query": query, "budget": self.app.config.recall_budget});
        if place.is_shared {
            body["tags"] = json!(place.tags);
            // Plain `any` lets untagged memories through.
            body["tags_match"] = json!("any_strict");
        }
        body
    }

    /// The project's documents, each with its bank.
    pub fn documents(&self) -> Result<Vec<(String, String)>> {
        let mut documents = Vec::new();
        for place in self.places() {
            let tags: String = place
                .tags
                .iter()
                .map(|tag| format!("&tags={}", encoded(tag)))
                .collect();
            for offset in (0..).step_by(PAGE) {
                let path =
                    format!("/documents?limit={PAGE}&offset={offset}&tags_match=any_strict{tags}");
                let page = match self.get(&place, &path, Instant::now() + TIMEOUT) {
                    Err(error) if is_missing_bank(&error) => break,
                    page => page?,
                };
                let items = page["items"]
                    .as_array()
                    .ok_or_else(|| self.client.malformed())?;
                let ids = items
                    .iter()
                    .filter(|item| has_tag(&place, item))
                    .filter_map(|item| item["id"].as_str());
                documents.extend(ids.map(|id| (place.bank.clone(), id.to_owned())));
                if items.len() < PAGE
                    || page["total"].as_u64().unwrap_or_default() <= (offset + PAGE) as u64
                {
                    break;
                }
            }
        }
        Ok(documents)
    }

    pub fn delete(&self, bank: &str, document: &str) -> Result<()> {
        let path = format!("/documents/{}", encoded(document));
        match self.client.call(
            Method::DELETE,
            bank,
            &path,
            &Value::Null,
            Instant::now() + TIMEOUT,
        ) {
            Err(error) if ServerError::status_of(&error) != Some(404) => Err(error),
            _ => Ok(()),
        }
    }

    fn get(&self, place: &Place, path: &str, deadline: Instant) -> Result<Value> {
        self.client
            .call(Method::GET, &place.bank, path, &Value::Null, deadline)
    }
}

/// The start of `text`, redacted and without injected blocks. `None` if it holds no word, which the
/// server refuses.
pub fn query_from(text: &str) -> Option<Redacted> {
    let mut query = Redacted::head(
        kibitzer_core::injected::strip(text).trim(),
        4 * QUERY_TOKENS as usize,
    );
    if estimate_tokens(query.as_str()) > QUERY_TOKENS {
        query = query.cut(QUERY_TOKENS as usize);
    }
    query
        .as_str()
        .contains(char::is_alphanumeric)
        .then_some(query)
}

/// Every new project meets this. A wrong URL gives 404 too, but names no bank.
fn is_missing_bank(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<ServerError>()
        .is_some_and(|error| error.status == Some(404) && error.what.contains(": Bank "))
}

fn has_tag(place: &Place, item: &Value) -> bool {
    item["tags"].as_array().is_some_and(|tags| {
        tags.iter()
            .any(|tag| place.tags.iter().any(|own| tag == own))
    })
}

/// Empty unless every source is known.
fn sources(result: &Value, source_facts: &Value) -> Vec<String> {
    let spool = |fact: &Value| Some(fact["document_id"].as_str()?.split_once(':')?.0.to_owned());
    if let Some(own) = spool(result) {
        return vec![own];
    }
    let ids = result["source_fact_ids"].as_array().into_iter().flatten();
    let spools: Option<_> = ids.map(|id| spool(&source_facts[id.as_str()?])).collect();
    spools.unwrap_or_default()
}

fn recollection(result: &Value, source_facts: &Value) -> Option<Recollection> {
    let text = Redacted::new(&one_line(Redacted::new(result["text"].as_str()?).as_str()));
    let date = result["mentioned_at"]
        .as_str()
        .and_then(|time| time.get(..10)?.parse::<jiff::civil::Date>().ok());
    (!text.as_str().is_empty()).then(|| Recollection {
        path: format!("hindsight/{}", files::digest(text.as_str(), 12)),
        text,
        date: date.map(|date| date.to_string()),
        sources: sources(result, source_facts),
        relevance: result["scores"]["reranker"].as_f64(),
    })
}
