//! Who pays for the calls through a borrowed login: what the user is told, and how it is kept true.

use std::process::Command;

use kibitzer_base::{Variables, http};
use ureq::http::Uri;

use super::Login;
use super::process::Workplace;
use crate::ModelError;

const CLAUDE_TERMS: &str = "https://code.claude.com/docs/en/legal-and-compliance";
const OPENAI_TERMS: &str = "https://openai.com/policies/terms-of-use";

impl Login {
    /// What a user must know before lending this login, one line for each matter.
    pub fn disclosure(self, variables: &Variables) -> Vec<String> {
        let (account, model) = match self {
            Self::Claude => ("the account that Claude Code is logged in to", "Haiku"),
            Self::Codex => ("the account that Codex is logged in to", "its small model"),
            Self::Pi => (
                "the account or key of pi's default provider",
                "that provider's small model if it has one, or else pi's default",
            ),
        };
        let mut lines = vec![format!(
            "Kibitzer's calls are billed to {account}, and count against its limits. They run in \
             the background, on {model}, at low effort."
        )];
        if let Some(key) = self
            .key_variable()
            .filter(|key| variables.get(key).is_some())
        {
            lines.push(if self.uses_gateway(variables) {
                format!("ANTHROPIC_BASE_URL names a gateway, so {key} is billed instead.")
            } else {
                format!("{key} is set. It is billed, at API prices, only when there is no login.")
            });
        }
        lines.extend(self.hidden_login(variables).map(str::to_owned));
        lines.push(match self {
            Self::Claude => format!(
                "Anthropic's terms limit other tools' use of a subscription login, and may not \
                 allow this; an API key is the safe choice: {CLAUDE_TERMS}"
            ),
            Self::Codex => format!("OpenAI's terms apply: {OPENAI_TERMS}"),
            Self::Pi => format!(
                "The provider's terms apply, and may not allow this use of a subscription login: \
                 {CLAUDE_TERMS}, {OPENAI_TERMS}"
            ),
        });
        lines
    }

    /// A warning, if the login works in this terminal but will not in the background.
    pub fn hidden_login(self, variables: &Variables) -> Option<&'static str> {
        (self == Self::Claude && variables.get("CLAUDE_CODE_OAUTH_TOKEN").is_some()).then_some(
            "Claude Code hides CLAUDE_CODE_OAUTH_TOKEN from hooks, so background calls need a \
             stored login: run `claude auth login`.",
        )
    }

    /// The variable whose key the agent prefers to its login when it runs headless.
    fn key_variable(self) -> Option<&'static str> {
        match self {
            Self::Claude => Some("ANTHROPIC_API_KEY"),
            Self::Codex => Some("CODEX_API_KEY"),
            Self::Pi => None,
        }
    }

    /// Without its key, Claude Code would hand the login's token to someone else's server.
    fn uses_gateway(self, variables: &Variables) -> bool {
        let is_safe = |url: &str| {
            let url = url.parse::<Uri>().unwrap_or_default();
            url.host()
                .is_some_and(|host| host == "api.anthropic.com" || http::is_local(host))
        };
        self == Self::Claude
            && variables
                .get("ANTHROPIC_BASE_URL")
                .is_some_and(|url| !is_safe(url))
    }

    /// Hides a key that would be billed in place of the login. An agent with no login keeps it.
    pub(super) fn prefer_login(
        self,
        command: &mut Command,
        place: &Workplace,
        variables: &Variables,
    ) -> Result<(), ModelError> {
        let Some(key) = self.key_variable() else {
            return Ok(());
        };
        if variables.get(key).is_none() || self.uses_gateway(variables) {
            return Ok(());
        }
        let status: &[&str] = match self {
            Self::Claude => &["auth", "status", "--json"],
            _ => &["login", "status"],
        };
        if place
            .run(place.command().args(status).env_remove(key), "")?
            .status
            .success()
        {
            command.env_remove(key);
        }
        Ok(())
    }
}
