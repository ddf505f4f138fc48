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

/// Each provider words it in its own way, but all say that something in the request is too much.
const SUBJECTS: &str = "request|payload|body|entity|prompt|input|context|token|message|conversation|\
    image|media|pdf|document|file";
const EXCESSES: &str = "too large|too big|too long|too many|too much|exceed|longer than|larger than|\
    greater than|overflow|reduce the length|maximum context|maximum prompt|context size is|\
    length should be|maximum of";
/// Limits on tokens per minute or on spending are worded much the same, but they pass. Nor does a
/// rewind cure a setting or a tool's definition.
const OTHER_LIMITS: &str = "rate limit|per min|per day|too many requests|throttl|quota|credit|billing|\
    budget|usage limit|spend|timeout|deadline|retries|retry limit|output token|tools.|tools[|\
    cache control";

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
        let error = self.lowercase_error().replace('_', " ");
        let says = |phrases: &str| phrases.split('|').any(|phrase| error.contains(phrase));
        // With a context that is too long, a provider may mention the reply's limit too.
        let is_about_reply = says("max tokens") && !says("context");
        self.is_rejection()
            && match status(&error) {
                Some(413) => true,
                Some(401..=403 | 429 | 500..) => false,
                _ => says(SUBJECTS) && says(EXCESSES) && !says(OTHER_LIMITS) && !is_about_reply,
            }
    }

    /// Whether the error blames an image, which need not be the largest part of the request.
    pub fn blames_image(&self) -> bool {
        self.lowercase_error().contains("image")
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

/// The HTTP status that an error starts with, or that follows its opening "API error".
fn status(error: &str) -> Option<u16> {
    let opening = crate::text::head(error, 40);
    let after_label = opening.split_once("error").map(|(_, rest)| rest);
    [Some(opening), after_label]
        .into_iter()
        .flatten()
        .find_map(|text| {
            let mut words = text.split(|c: char| !c.is_ascii_alphanumeric());
            let number = words.find(|word| !word.is_empty())?.parse().ok()?;
            (400..600).contains(&number).then_some(number)
        })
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
            ("400 image exceeds 5 MB maximum: 6000000 bytes", true),
            (
                "At least one of the image dimensions exceed max allowed size",
                true,
            ),
            ("400 the request exceeds the available context size", true),
            ("This model's maximum prompt length is 131072", true),
            (
                "The input (9000 tokens) is longer than the model's context length",
                true,
            ),
            (
                "Please reduce the length of the messages or completion",
                true,
            ),
            ("Range of input length should be [1, 30720]", true),
            ("input length and `max_tokens` exceed context limit", true),
            ("gateway API error (413): failed to parse", true),
            ("API Error: 429 too many tokens", false),
            ("ThrottlingException: Too many tokens, please wait", false),
            ("400 invalid_request_error: max_tokens is too large", false),
            (
                "400 invalid_request_error: You exceeded your current quota",
                false,
            ),
            ("400 invalid_request_error: tools.3.name is too long", false),
            ("Post request: context deadline exceeded", false),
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
