//! How a model's reply ended.

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Stop {
    #[default]
    Normal,
    ToolUse,
    Aborted,
    Error,
}

impl Stop {
    /// Whether the model finished its reply.
    pub fn is_complete(self) -> bool {
        matches!(self, Stop::Normal | Stop::ToolUse)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Ending {
    pub stop: Stop,
    /// The type of the provider's stop details, or the host's own word for them. It may be left
    /// from an earlier try.
    pub details: Option<String>,
    pub error: Option<String>,
    /// Text, thinking, a tool call or a block of an unknown kind.
    pub has_content: bool,
}

/// How providers say that a request holds too much.
const TOO_LARGE: &[&str] = &[
    "too large",
    "too_large",
    "prompt is too long",
    "input is too long",
    "context_length_exceeded",
    "maximum context length",
    "exceeds the context window",
    "exceeds the maximum number of tokens",
];
/// Limits on tokens per minute are worded much the same, but they pass.
const PASSING: &[&str] = &["rate limit", "rate_limit", "per min"];

impl Ending {
    /// A request that got an error and nothing else.
    pub fn failed(error: impl Into<String>) -> Self {
        Self {
            stop: Stop::Error,
            error: Some(error.into()),
            ..Self::default()
        }
    }

    pub fn is_rejection(&self) -> bool {
        self.stop == Stop::Error && !self.has_content
    }

    /// Whether sending the same request again can only fail again, because of its size.
    pub fn is_too_large(&self) -> bool {
        let error = self.lowercase_error();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| error.contains(phrase));
        let status = error
            .split(|c: char| !c.is_ascii_alphanumeric())
            .next()
            .and_then(|word| word.parse::<u16>().ok());
        self.is_rejection()
            && match status {
                Some(413) => true,
                Some(429 | 500..) => false,
                _ => says(TOO_LARGE) && !says(PASSING),
            }
    }

    pub fn is_refusal(&self) -> bool {
        if !matches!(self.stop, Stop::Error | Stop::ToolUse) {
            return false;
        }
        let error = self.lowercase_error();
        matches!(self.details.as_deref(), Some("refusal" | "sensitive"))
            || error
                .split_once("triggered restrictions on")
                .is_some_and(|(_, rest)| rest.contains("blocked under anthropic's usage policy"))
    }

    fn lowercase_error(&self) -> String {
        self.error
            .as_deref()
            .unwrap_or_default()
            .trim()
            .to_lowercase()
            .replace('’', "'")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stop_reason_decides_before_the_details() {
        let policy = "This request TRIGGERED RESTRICTIONS ON cyber content and was Blocked under Anthropic’s Usage Policy.";
        for (stop, details, error, refusal) in [
            (Stop::Error, Some("refusal"), None, true),
            (Stop::Error, Some("sensitive"), None, true),
            (Stop::ToolUse, Some("refusal"), None, true),
            (Stop::Normal, Some("refusal"), None, false),
            (Stop::Aborted, Some("refusal"), None, false),
            (Stop::Error, Some("pause_turn"), None, false),
            (Stop::Error, None, Some(policy), true),
            (Stop::Aborted, None, Some(policy), false),
            (
                Stop::Error,
                None,
                Some("blocked under Anthropic's Usage Policy"),
                false,
            ),
            (Stop::Error, None, Some("529 overloaded"), false),
            (Stop::ToolUse, None, None, false),
        ] {
            let (details, error) = (details.map(String::from), error.map(String::from));
            let ending = Ending {
                stop,
                details,
                error,
                has_content: false,
            };
            assert_eq!(ending.is_refusal(), refusal, "{ending:?}");
        }
    }

    #[test]
    fn only_an_empty_rejection_for_size_is_too_large() {
        for (error, too_large) in [
            ("413 status code (no body)", true),
            (
                "400 prompt is too long: 210000 tokens > 200000 maximum",
                true,
            ),
            ("Request Entity Too Large", true),
            ("429 Request too large for this tier", false),
            ("Request too large on tokens per min (TPM)", false),
            ("503 upstream buffer too large", false),
            ("400 bad tool schema in request 413", false),
            ("", false),
        ] {
            assert_eq!(Ending::failed(error).is_too_large(), too_large, "{error}");
        }
        assert!(
            !Ending {
                has_content: true,
                ..Ending::failed("413")
            }
            .is_too_large()
        );
        assert!(
            !Ending {
                stop: Stop::Aborted,
                ..Ending::failed("413")
            }
            .is_too_large()
        );
    }
}
