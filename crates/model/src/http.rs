//! One JSON request to a model server, with each way that it can fail.

use std::time::Duration;

use jiff::Timestamp;
use kibitzer_base::http;
use serde_json::Value;
use ureq::Agent;
use ureq::http::{HeaderMap, Uri};

use crate::error::quote;
use crate::truncation::estimate_input;
use crate::{Fault, ModelError, Remote, Request};

const MAX_RESPONSE_BYTES: u64 = 4 << 20;
/// A wrong header must not silence the judge for good.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(3600);

/// What sets one HTTP API apart.
pub(crate) struct Api {
    pub vendor_url: &'static str,
    pub key_variable: &'static str,
    pub path: &'static str,
    pub key_header: &'static str,
    pub key_prefix: &'static str,
    pub headers: &'static [(&'static str, &'static str)],
}

pub(crate) struct Endpoint {
    api: &'static Api,
    agent: Agent,
    url: Uri,
    /// Host and port only, since the rest of a URL can hold a secret.
    server: String,
    key: Option<String>,
}

impl Endpoint {
    pub fn new(api: &'static Api, remote: &Remote) -> Result<Self, ModelError> {
        let (base_url, key) = (remote.base_url.as_deref(), remote.api_key.as_deref());
        let key = key
            .map(|key| key.trim().to_owned())
            .filter(|key| !key.is_empty());
        if key
            .as_ref()
            .is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic()))
        {
            return Err(Fault::Denied
                .because("The API key holds spaces or other characters that no key has"));
        }
        if key.is_none() && base_url.is_none() {
            let cause = format!(
                "No API key is set (the default variable is {})",
                api.key_variable
            );
            return Err(Fault::Denied.because(cause));
        }
        let url = join(base_url.unwrap_or(api.vendor_url), api.path)
            .ok_or_else(|| Fault::Config.because("base_url is not an http:// or https:// URL"))?;
        Ok(Self {
            api,
            agent: http::api_client(&url),
            server: http::server_name(&url),
            url,
            key,
        })
    }

    pub fn host(&self) -> &str {
        self.url.host().unwrap_or_default()
    }

    /// Names who wrote a piece of reasoning.
    pub fn origin(&self, model: &str) -> String {
        format!("{model} at {}{}", self.server, self.api.path)
    }

    pub fn post(&self, body: &Value, request: &Request) -> Result<Value, ModelError> {
        let mut call = self.agent.post(&self.url).content_type("application/json");
        for &(name, value) in self.api.headers {
            call = call.header(name, value);
        }
        if let Some(key) = &self.key {
            call = call.header(self.api.key_header, format!("{}{key}", self.api.key_prefix));
        }
        let call = call.config().timeout_global(Some(request.timeout)).build();
        let mut response = call
            .send(body.to_string())
            .map_err(|error| self.broken(&error, request))?;
        let status = response.status();
        let bytes = response
            .body_mut()
            .with_config()
            .limit(MAX_RESPONSE_BYTES)
            .read_to_vec();
        if !status.is_success() {
            let error = self.declined(
                status.as_u16(),
                &String::from_utf8_lossy(&bytes.unwrap_or_default()),
            );
            return Err(error.with_retry_after(retry_after(response.headers(), Timestamp::now())));
        }
        let bytes = bytes.map_err(|error| self.broken(&error, request))?;
        let text = String::from_utf8_lossy(&bytes);
        let answer: Value = serde_json::from_str(&text).map_err(|_| self.malformed(&text))?;
        // Gateways report a failure upstream with status 200.
        match &answer["error"] {
            Value::Null => Ok(answer),
            error => Err(self.declined(
                error["code"]
                    .as_u64()
                    .and_then(|n| n.try_into().ok())
                    .unwrap_or(200),
                &text,
            )),
        }
    }

    pub fn malformed(&self, body: &str) -> ModelError {
        Fault::Malformed.because(format!(
            "{} sent no model answer: {}",
            self.server,
            self.quote(body)
        ))
    }

    fn declined(&self, status: u16, body: &str) -> ModelError {
        let parsed: Value = serde_json::from_str(body).unwrap_or_default();
        let places = [
            "/error/message",
            "/0/error/message",
            "/error",
            "/message",
            "/detail",
        ];
        let detail = match status {
            300..=399 => "a redirect, which is never followed",
            _ => places
                .iter()
                .find_map(|place| parsed.pointer(place)?.as_str())
                .unwrap_or(body),
        };
        let cause = format!("{} answered {status}: {}", self.server, self.quote(detail));
        ModelError::new(Fault::classify(Some(status), body), cause)
    }

    fn broken(&self, error: &ureq::Error, request: &Request) -> ModelError {
        use ureq::Timeout::{Connect, Resolve};
        let server = &self.server;
        match error {
            ureq::Error::Timeout(phase) if !matches!(phase, Connect | Resolve) => {
                ModelError::timeout(server, request.timeout).with_usage(estimate_input(request))
            }
            ureq::Error::BodyExceedsLimit(_) => Fault::Malformed.because(format!(
                "{server} sent more than {} MiB",
                MAX_RESPONSE_BYTES >> 20
            )),
            _ => {
                let cause = format!(
                    "The connection to {server} failed: {}",
                    self.quote(&error.to_string())
                );
                Fault::Unreachable.because(cause)
            }
        }
    }

    fn quote(&self, text: &str) -> String {
        quote(
            &self
                .key
                .as_ref()
                .map_or_else(|| text.to_owned(), |key| text.replace(key, "[key]")),
        )
    }
}

/// Adds the API's path to a base URL, before any query.
fn join(base: &str, path: &str) -> Option<Uri> {
    let base = base.trim();
    let (base, query) = base.split_at(base.find('?').unwrap_or(base.len()));
    let url: Uri = format!("{}{path}{query}", base.trim_end_matches('/'))
        .parse()
        .ok()?;
    (matches!(url.scheme_str()?, "http" | "https") && !url.host()?.is_empty()).then_some(url)
}

fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let header = |name| Some(headers.get(name)?.to_str().ok()?.trim());
    let number = |name| {
        header(name)?
            .parse::<f64>()
            .ok()
            .filter(|number| *number >= 0.0)
    };
    let until_date = || {
        let date = jiff::fmt::rfc2822::DateTimeParser::new()
            .parse_timestamp(header("retry-after")?)
            .ok()?;
        Some(date.duration_since(now).as_secs_f64().max(0.0))
    };
    let seconds = number("retry-after-ms")
        .map(|ms| ms / 1000.0)
        .or_else(|| number("retry-after"))
        .or_else(until_date)?;
    Some(Duration::from_secs_f64(
        seconds.min(MAX_RETRY_AFTER.as_secs_f64()),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_read_in_each_form() {
        let wait = |pairs: &[(&'static str, &str)]| {
            let headers = pairs
                .iter()
                .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
                .collect();
            retry_after(&headers, "2026-01-05T10:00:00Z".parse().unwrap())
                .map(|wait| wait.as_millis())
        };
        assert_eq!(wait(&[("retry-after", "1.5")]), Some(1500));
        assert_eq!(
            wait(&[("retry-after", "9"), ("retry-after-ms", "250")]),
            Some(250)
        );
        assert_eq!(
            wait(&[("retry-after", "Mon, 05 Jan 2026 10:00:30 GMT")]),
            Some(30_000)
        );
        assert_eq!(
            wait(&[("retry-after", "Mon, 05 Jan 2026 09:00:00 GMT")]),
            Some(0)
        );
        assert_eq!(wait(&[("retry-after", "1e999")]), Some(3_600_000));
        for nonsense in ["-1", "NaN", "soon", ""] {
            assert_eq!(wait(&[("retry-after", nonsense)]), None);
        }
    }

    #[test]
    fn the_vendor_needs_a_key() {
        let remote = Remote {
            api_key: Some(" ".into()),
            ..Remote::default()
        };
        let error = crate::anthropic::Anthropic::new(remote).err().unwrap();
        assert!(
            error.fault == Fault::Denied && error.to_string().contains("ANTHROPIC_API_KEY"),
            "{error}"
        );
    }

    #[test]
    fn the_path_goes_before_a_query() {
        assert_eq!(
            join("https://a.example/v1/?v=2", "/chat").unwrap(),
            "https://a.example/v1/chat?v=2"
        );
        for bad in [
            "",
            "localhost:8080",
            "ftp://a.example",
            "http://",
            "http://a b",
        ] {
            assert_eq!(join(bad, "/chat"), None, "{bad}");
        }
    }
}
