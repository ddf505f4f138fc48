//! Borrows the login of an agent that the user already has, by running it headless with nothing but
//! its model.

mod billing;
mod cheap;
mod claude;
mod codex;
mod pi;
mod process;
mod protocol;

use std::path::PathBuf;
use std::str::FromStr;

use kibitzer_core::chat::Usage;
use serde_json::Value;

use self::process::{Output, Workplace};
use crate::error::quote;
use crate::reply::Stop;
use crate::truncation::estimate_input;
use crate::{Borrowed, Fault, Model, ModelError, Reply, Request};

/// Set to `1` for a borrowed agent. A hook that sees it does nothing, so a judge can never start
/// another.
pub const INNER_VARIABLE: &str = "KIBITZER_INNER";

/// The user's own effort is chosen for hard work, and would be paid for at every call.
const EFFORT: &str = "low";

/// How the agents word the failures that come without an HTTP status.
const WORDINGS: &[(Fault, &[&str])] = &[
    (
        Fault::Program,
        &[
            "unknown option",
            "unexpected argument",
            "unknown configuration",
            "unrecognized subcommand",
        ],
    ),
    (Fault::RateLimit, &["usage limit", "rate limit"]),
    (
        Fault::Denied,
        &[
            "/login",
            "log in",
            "sign in",
            "api key",
            "missing environment variable",
        ],
    ),
    (Fault::Config, &["--list-models"]),
    (Fault::Refusal, &["content_filter"]),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Login {
    Claude,
    Codex,
    Pi,
}

impl Login {
    /// The small model's name, where one holds for every account. The other agents are asked for
    /// their list at each call.
    pub fn cheap_model(self) -> Option<&'static str> {
        (self == Login::Claude).then_some("haiku")
    }

    pub const ALL: [Self; 3] = [Self::Claude, Self::Codex, Self::Pi];

    /// The name of the program, which is also its name in the config.
    pub fn program(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Pi => "pi",
        }
    }
}

impl FromStr for Login {
    type Err = ModelError;

    fn from_str(name: &str) -> Result<Self, ModelError> {
        let unknown =
            || Fault::Config.because(format!("host is {name:?}, not claude, codex or pi"));
        Self::ALL
            .into_iter()
            .find(|login| login.program() == name)
            .ok_or_else(unknown)
    }
}

impl Borrowed {
    fn effort(&self) -> &str {
        self.effort.as_deref().unwrap_or(EFFORT)
    }

    /// The agent's own folder, which `variable` moves from its `usual` place in the home.
    fn agent_folder(&self, variable: &str, usual: &str) -> PathBuf {
        let named = self.variables.get(variable).unwrap_or(usual);
        self.home.join(named.strip_prefix("~/").unwrap_or(named))
    }
}

/// What an agent said of its one turn.
struct Report {
    text: String,
    usage: Usage,
    stop: Stop,
}

impl Model for Borrowed {
    fn complete(&self, request: &Request) -> Result<Reply, ModelError> {
        let place = Workplace::new(self.login.program(), &self.scratch, request.timeout)?;
        let instructions = place.write("instructions.md", &protocol::instructions(request))?;
        let (mut command, read): (_, fn(&Output) -> _) = match self.login {
            Login::Claude => (claude::command(self, &place, &instructions), claude::report),
            Login::Codex => (codex::command(self, &place, &instructions)?, codex::report),
            Login::Pi => (pi::command(self, &place, &instructions)?, pi::report),
        };
        self.login
            .prefer_login(&mut command, &place, &self.variables)?;
        let output = place
            .run(&mut command, &protocol::conversation(request.messages))
            .map_err(|error| {
                if error.is_timeout() {
                    error.with_usage(estimate_input(request))
                } else {
                    error
                }
            })?;
        let Report { text, usage, stop } = read(&output)?;
        Reply {
            text,
            usage,
            ..Reply::default()
        }
        .accept(stop, request)
    }
}

impl Output {
    /// The JSON lines of stdout. Wrapper scripts may print other lines.
    fn events(&self) -> impl DoubleEndedIterator<Item = Value> {
        self.stdout
            .lines()
            .filter_map(|line| serde_json::from_str(line).ok())
    }

    /// A failure that the agent put into words.
    fn failure(&self, status: Option<u16>, detail: &str) -> ModelError {
        let lower = detail.to_lowercase();
        let by_wording = || {
            WORDINGS
                .iter()
                .find(|(_, phrases)| phrases.iter().any(|phrase| lower.contains(phrase)))
        };
        let fault = match Fault::classify(status.or_else(|| status_in(&lower)), detail) {
            Fault::Server => by_wording().map_or(Fault::Server, |(fault, _)| *fault),
            fault => fault,
        };
        ModelError::new(fault, format!("{} failed: {}", self.program, quote(detail)))
    }

    /// The failure of an agent that ended without a report.
    fn crash(&self) -> ModelError {
        let said = [&self.stderr, &self.stdout]
            .into_iter()
            .map(|text| text.trim())
            .find(|text| !text.is_empty());
        let said = said.unwrap_or("it printed nothing");
        // Warnings come first, and would crowd the error out of a short quote.
        let from_error = said
            .to_ascii_lowercase()
            .find("error:")
            .map_or(said, |at| &said[at..]);
        self.failure(None, &format!("{from_error} ({})", self.status))
    }
}

/// An HTTP error status that opens the text, or follows "status" or "error".
fn status_in(text: &str) -> Option<u16> {
    let words = || {
        text.split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
    };
    let mut pairs = std::iter::once("status").chain(words()).zip(words());
    pairs.find_map(|(before, word)| {
        word.parse()
            .ok()
            .filter(|status| (400..600).contains(status) && matches!(before, "status" | "error"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn output(stdout: &str, stderr: &str) -> Output {
        Output {
            program: "agent",
            status: Default::default(),
            stdout: stdout.into(),
            stderr: stderr.into(),
        }
    }

    #[test]
    fn each_agents_failures_are_told_apart() {
        let claude = |fields: &str| {
            (
                claude::report as fn(&Output) -> Result<Report, ModelError>,
                format!(r#"{{"type":"result",{fields}}}"#),
            )
        };
        let codex = |text: &str| {
            (
                codex::report as _,
                format!(r#"{{"type":"turn.failed","error":{{"message":"{text}"}}}}"#),
            )
        };
        let pi = |fields: &str| {
            (
                pi::report as _,
                format!(r#"{{"type":"message_end","message":{{"role":"assistant",{fields}}}}}"#),
            )
        };
        let cases = [
            (
                claude(r#""is_error":true,"api_error_status":429,"result":"Slow down""#),
                Fault::RateLimit,
            ),
            (
                claude(r#""is_error":true,"result":"Not logged in · Please run /login""#),
                Fault::Denied,
            ),
            (
                claude(r#""is_error":true,"api_error_status":400,"result":"Prompt is too long""#),
                Fault::ContextOverflow,
            ),
            (
                claude(r#""is_error":true,"stop_reason":"refusal","result":"API Error""#),
                Fault::Refusal,
            ),
            (codex("unexpected status 401 Unauthorized"), Fault::Denied),
            (
                codex("Missing environment variable: `A_KEY`"),
                Fault::Denied,
            ),
            (
                codex("ran out of room in the model's context window"),
                Fault::ContextOverflow,
            ),
            (codex("the stream ended after 404 bytes"), Fault::Server),
            (
                pi(r#""stopReason":"error","errorMessage":"404 no such thing""#),
                Fault::Config,
            ),
            (
                pi(r#""stopReason":"error","rawStopReason":"refusal""#),
                Fault::Refusal,
            ),
            (pi(r#""stopReason":"length""#), Fault::CutOff),
        ];
        let request = Request {
            system: "",
            messages: &[],
            tools: &[],
            max_tokens: 1,
            timeout: Default::default(),
        };
        for ((read, stdout), fault) in cases {
            let outcome = read(&output(&stdout, ""))
                .and_then(|report| Reply::default().accept(report.stop, &request));
            assert_eq!(outcome.unwrap_err().fault, fault, "{stdout}");
        }
    }

    #[test]
    fn an_agent_without_a_report_has_failed() {
        let stderr = format!("{}\nerror: unknown option '--new'", "warning ".repeat(100));
        for read in [claude::report, codex::report, pi::report] {
            assert_eq!(read(&output("", "")).err().unwrap().fault, Fault::Server);
            let error = read(&output("", &stderr)).err().unwrap();
            assert!(
                error.fault == Fault::Program && error.to_string().contains("'--new'"),
                "{error}"
            );
        }
    }
}
