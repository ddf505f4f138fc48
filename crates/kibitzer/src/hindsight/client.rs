//! One JSON request to the server, with each way that it can fail.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use kibitzer_base::config::backends::{API_TOKEN, API_URL, DEBUG};
use kibitzer_base::files;
use kibitzer_core::redact::{MASK, Redacted};
use kibitzer_core::text::one_line;
use kibitzer_model::is_local;
use serde_json::Value;
use ureq::Agent;
use ureq::http::{Method, Request, Uri};
use ureq::tls::{RootCerts, TlsConfig};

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
        let base = app.config.text(&API_URL).unwrap_or_default().trim().trim_end_matches('/').to_owned();
        let url = base.parse::<Uri>().ok().filter(|url| url.query().is_none());
        let url = url.context("hindsight.apiUrl is not a server's address, such as http://localhost:8888")?;
        let host = url.host().unwrap_or_default();
        let token = app.config.text(&API_TOKEN).map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
        if token.as_ref().is_some_and(|token| !token.bytes().all(|byte| byte.is_ascii_graphic())) {
            bail!("hindsight.apiToken holds spaces or other characters that no token has; set it again");
        }
        let mut config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .max_idle_connections(0)
            .user_agent(concat!("kibitzer/", env!("CARGO_PKG_VERSION")))
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build());
        if is_local(host) {
            config = config.proxy(None);
        }
        Ok(Self {
            agent: config.build().into(),
            server: url.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}")),
            exposes_token: token.is_some() && base.starts_with("http:") && !is_local(host),
            log: app.config.flag(&DEBUG).then(|| app.dirs.state.join("hindsight.log")),
            base,
            token,
        })
    }

    /// `path` follows the bank's own, and a null `body` is not sent.
    pub fn call(&self, method: Method, bank: &str, path: &str, body: &Value, deadline: Instant) -> Result<Value> {
        let path = format!("/v1/default/banks/{}{path}", encoded(bank));
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let (start, request) = (Instant::now(), format!("{method} {path}, {} bytes", body.len()));
        let answer = self.exchange(method, &path, body, deadline.saturating_duration_since(start));
        let outcome = answer.as_ref().map_or_else(|error| error.what.as_str(), |_| "ok");
        self.log(&format!("{request}, {} ms: {outcome}", start.elapsed().as_millis()));
        Ok(answer?)
    }

    fn exchange(&self, method: Method, path: &str, body: String, timeout: Duration) -> Result<Value, ServerError> {
        let mut request = Request::builder().method(method).uri(format!("{}{path}", self.base));
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let broken = |error: ureq::Error| match error {
            ureq::Error::Timeout(_) => {
                self.error(None, &format!("gave no answer within {:.0} s", timeout.as_secs_f32()))
            }
            error => self.error(None, &format!("cannot be reached: {error}")),
        };
        let request = request.header("content-type", "application/json").body(body).map_err(|e| broken(e.into()))?;
        let request = self.agent.configure_request(request).timeout_global(Some(timeout)).build();
        let mut response = self.agent.run(request).map_err(broken)?;
        let bytes = response.body_mut().with_config().limit(MAX_RESPONSE_BYTES).read_to_vec();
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
        Err(self.error(Some(status.as_u16()), &format!("answered {}: {detail}", status.as_u16())))
    }

    pub fn malformed(&self) -> ServerError {
        self.error(None, "sent something other than an answer of Hindsight's API")
    }

    pub fn error(&self, status: Option<u16>, what: &str) -> ServerError {
        let what = self.token.as_ref().map_or_else(|| what.to_owned(), |token| what.replace(token, MASK));
        ServerError { server: self.server.clone(), status, what: one_line(Redacted::new(&what).cut(300).as_str()) }
    }

    fn log(&self, line: &str) {
        let Some(file) = &self.log else { return };
        if fs::metadata(file).is_ok_and(|log| log.len() > MAX_LOG_BYTES) {
            let _ = fs::rename(file, file.with_extension("old.log"));
        }
        if let Ok(mut log) = files::open_private(file) {
            let _ = log.write_all(format!("{:.3} {line}\n", jiff::Timestamp::now()).as_bytes());
        }
    }
}

/// An error's `detail` is a string or a list of objects.
fn detail(body: &str) -> String {
    let parsed: Value = serde_json::from_str(body).unwrap_or_default();
    ["/detail", "/detail/0/msg"].iter().find_map(|place| parsed.pointer(place)?.as_str()).unwrap_or(body).into()
}

/// For one part of a path, or a value in a query.
pub fn encoded(text: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    text.bytes().map(|byte| if is_plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") }).collect()
}
