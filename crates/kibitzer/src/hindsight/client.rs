//! One JSON request to the server, with each way that it can fail.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use kibitzer_base::{files, http};
use kibitzer_core::redact::MASK;
use kibitzer_core::{Redacted, one_line};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use ureq::Agent;
use ureq::http::{Method, Request, Uri};

use super::settled;
use crate::app::App;

const MAX_RESPONSE_BYTES: u64 = 16 << 20;
const MAX_LOG_BYTES: u64 = 1 << 20;

#[derive(Debug, thiserror::Error)]
#[error("the Hindsight server at {server} {what}")]
pub struct ServerError {
    server: String,
    /// `None` where no usable answer came.
    pub status: Option<u16>,
    pub what: String,
}

impl ServerError {
    pub fn status_of(error: &anyhow::Error) -> Option<u16> {
        error.downcast_ref::<Self>()?.status
    }

    pub fn is_denial(error: &anyhow::Error) -> bool {
        matches!(Self::status_of(error), Some(401 | 403))
    }
}

pub struct Client {
    agent: Agent,
    pub base: String,
    /// Host and port only, since the rest of a URL can hold a secret.
    pub server: String,
    /// The token would cross a network in the clear.
    pub exposes_token: bool,
    token: Option<String>,
    log: Option<PathBuf>,
}

impl Client {
    pub fn new(app: &App) -> Result<Self> {
        settled::check(app)?;
        let base = app.config.api_url.trim().trim_end_matches('/').to_owned();
        let url = base.parse::<Uri>().ok().filter(|url| url.query().is_none());
        let url = url
            .context("hindsight.apiUrl is not a server's address, such as http://localhost:8888")?;

        let token = app
            .config
            .api_token
            .as_deref()
            .map(|token| token.trim().to_owned())
            .filter(|token| !token.is_empty());
        if token
            .as_ref()
            .is_some_and(|token| !token.bytes().all(|byte| byte.is_ascii_graphic()))
        {
            bail!(
                "hindsight.apiToken holds spaces or other characters that no token has; set it again"
            );
        }

        Ok(Self {
            agent: http::api_client(&url),
            server: http::server_name(&url),
            exposes_token: token.is_some()
                && base.starts_with("http:")
                && !http::is_local(url.host().unwrap_or_default()),
            log: app
                .config
                .hindsight_debug
                .then(|| app.dirs.state.join("hindsight.log")),
            base,
            token,
        })
    }

    /// `path` follows the bank's own, and a null `body` is not sent.
    pub fn call(
        &self,
        method: Method,
        bank: &str,
        path: &str,
        body: &Value,
        deadline: Instant,
    ) -> Result<Value> {
        let path = format!("/v1/default/banks/{}{path}", encoded(bank));
        let body = if body.is_null() {
            String::new()
        } else {
            body.to_string()
        };
        let start = Instant::now();
        let request = format!("{method} {path}, {} bytes", body.len());
        let answer = self.exchange(
            method,
            &path,
            body,
            deadline.saturating_duration_since(start),
        );
        let outcome = answer
            .as_ref()
            .map_or_else(|error| error.what.as_str(), |_| "ok");
        self.log(&format!(
            "{request}, {} ms: {outcome}",
            start.elapsed().as_millis()
        ));
        Ok(answer?)
    }

    fn exchange(
        &self,
        method: Method,
        path: &str,
        body: String,
        timeout: Duration,
    ) -> Result<Value, ServerError> {
        let mut request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.base));
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let broken = |error: ureq::Error| match error {
            ureq::Error::Timeout(_) => self.error(
                None,
                &format!("gave no answer within {:.0} s", timeout.as_secs_f32()),
            ),
            error => self.error(None, &format!("cannot be reached: {error}")),
        };
        let request = request
            .header("content-type", "application/json")
            .body(body)
            .map_err(|e| broken(e.into()))?;
        let request = self
            .agent
            .configure_request(request)
            .timeout_global(Some(timeout))
            .build();
        let mut response = self.agent.run(request).map_err(broken)?;
        let bytes = response
            .body_mut()
            .with_config()
            .limit(MAX_RESPONSE_BYTES)
            .read_to_vec();
        let status = response.status();
        if status.is_success() {
            return match serde_json::from_slice::<Value>(&bytes.map_err(broken)?) {
                Ok(answer) if answer.is_object() => Ok(answer),
                _ if status == 204 => Ok(Value::Null),
                _ => Err(self.malformed()),
            };
        }
        let detail = match status.is_redirection() {
            true => "a redirect, which is never followed".into(),
            false => detail(&String::from_utf8_lossy(&bytes.unwrap_or_default())),
        };
        Err(self.error(
            Some(status.as_u16()),
            &format!("answered {}: {detail}", status.as_u16()),
        ))
    }

    pub fn malformed(&self) -> ServerError {
        self.error(
            None,
            "sent something other than an answer of Hindsight's API",
        )
    }

    pub fn error(&self, status: Option<u16>, what: &str) -> ServerError {
        let what = self
            .token
            .as_ref()
            .map_or_else(|| what.to_owned(), |token| what.replace(token, MASK));
        ServerError {
            server: self.server.clone(),
            status,
            what: one_line(Redacted::new(&what).cut(300).as_str()),
        }
    }

    fn log(&self, line: &str) {
        if let Some(file) = &self.log {
            let _ = files::append_to_log(
                file,
                &format!("{:.3} {line}", jiff::Timestamp::now()),
                MAX_LOG_BYTES,
            );
        }
    }
}

/// An error's `detail` is a string or a list of objects.
fn detail(body: &str) -> String {
    let parsed: Value = serde_json::from_str(body).unwrap_or_default();
    ["/detail", "/detail/0/msg"]
        .iter()
        .find_map(|place| parsed.pointer(place)?.as_str())
        .unwrap_or(body)
        .into()
}

/// For one part of a path, or a value in a query.
pub fn encoded(text: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
    utf8_percent_encode(text, ESCAPED).to_string()
}
