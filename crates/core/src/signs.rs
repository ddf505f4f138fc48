//! Signs that something was learned, which need no model: the user objects, or an error is solved.
//! They choose what `memory learn` reads, and when the agent is reminded to save.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::text::{fingerprint, head, without_colours};

/// Only the start of a text is looked at.
const PROMPT_BYTES: usize = 400;
const OUTPUT_BYTES: usize = 16_000;
const KEY_WORDS: usize = 12;
/// An error is solved by one of this many calls after it, or not at all.
pub const TRIES: usize = 6;

/// How hosts start the result of a call that the user has refused.
const REFUSALS: &[&str] = &[
    "The user doesn't want to proceed with this tool use",
    "The user rejected permission",
    "exec command rejected by user",
    "patch rejected by user",
    "[Operation Cancelled]",
];
/// The tools with which agents put a question to the user, in lower case.
pub const QUESTIONS: &[&str] = &[
    "askuserquestion",
    "request_user_input",
    "question",
    "ask_user",
    "ask",
];
/// What comes before the user's reason, in a refusal.
const REASONS: &[&str] = &["the user said:", "with the following feedback:"];

/// Words that object when a prompt starts with them.
const OPENINGS: &[&str] = &[
    "no",
    "nope",
    "wrong",
    "don't",
    "dont",
    "do not",
    "stop",
    "nein",
    "falsch",
    "non",
    "não",
    "nee",
    "nej",
    "nie",
    "hayır",
    "нет",
    "ні",
    "不对",
    "不要",
    "不是",
    "不行",
    "别",
    "错了",
    "不，",
    "いいえ",
    "いや",
    "違",
    "ちがう",
    "だめ",
    "ダメ",
    "아니",
    "안 돼",
];
/// Words that state a rule, or recall one, wherever they stand.
const PHRASES: &[&str] = &[
    "from now on",
    "never ",
    "always use",
    "we use ",
    "we don't",
    "i told you",
    "i said",
    "remember to",
    "don't forget",
    "you forgot",
    "why did you",
    "why are you",
    "ab jetzt",
    "niemals",
    "désormais",
    "jamais ",
    "a partir de ahora",
    "a partir de agora",
    "nunca ",
    "никогда",
    "всегда",
    "以后",
    "今後",
    "앞으로",
    "하지 마",
];
/// Errors that pass by themselves.
const PASSING: &[&str] = &[
    "econnreset",
    "etimedout",
    "eai_again",
    "connection reset",
    "connection timed out",
    "could not resolve host",
    "temporary failure",
    "temporarily unavailable",
    "rate limit",
    "service unavailable",
    "bad gateway",
    "tls handshake timeout",
    "socket hang up",
    "network is unreachable",
];
/// Results of calls that never ran, since one beside them failed.
const CANCELLED: &[&str] = &["<tool_use_error>Sibling tool", "<tool_use_error>Cancelled"];

/// A line in which a program reports an error, and does not merely mention one.
static ERROR_LINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?x-u) ^(?:[A-Za-z]*Error|error|ERROR|fatal|panic)(?:\[[A-Z0-9]+\])?:\x20
        | ^ERR_[A-Z_]+ | ^npm\x20(?:ERR!|error) | :\x20error\x20?:
        | :\x20(?:command\x20not\x20found|no\x20matches\x20found|No\x20such\x20file|Permission\x20denied)",
    )
    .expect("the pattern is valid")
});

/// Whether a prompt's words correct the agent or state a rule.
pub fn is_objection(prompt: &str) -> bool {
    let text = head(prompt.trim_start(), PROMPT_BYTES)
        .to_lowercase()
        .replace('’', "'");
    // Chinese, Japanese and Korean go on without a space.
    let opens_with = |word: &&str| {
        let is_spaced = word.chars().all(|c| c < '\u{2e80}');
        text.strip_prefix(word)
            .is_some_and(|rest| !is_spaced || !rest.starts_with(char::is_alphanumeric))
    };
    let holds = |phrase: &&str| {
        text.match_indices(phrase)
            .any(|(at, _)| !text[..at].ends_with(|c: char| c.is_ascii_alphabetic()))
    };
    OPENINGS.iter().any(opens_with) || PHRASES.iter().any(holds)
}

/// For the result of a call that the user has refused: their reason, which may be empty.
pub fn refusal(result: &str) -> Option<&str> {
    if !REFUSALS.iter().any(|start| result.starts_with(start)) {
        return None;
    }
    let reason = REASONS.iter().find_map(|lead| result.split_once(lead));
    Some(reason.map_or("", |(_, reason)| reason.trim()))
}

/// The first line of a command's output that reports an error. A pipe hides the exit code, so
/// output may have one without being marked as a failure.
pub fn error_line(output: &str) -> Option<&str> {
    let mut lines = head(output, OUTPUT_BYTES).lines().map(str::trim);
    lines.find(|line| ERROR_LINE.is_match(line))
}

/// Names an error, so that it is the same with another path, number or hash in it. `None` for one
/// that teaches nothing: it passes by itself, says nothing, or is a refusal.
pub fn error_key(output: &str) -> Option<u64> {
    let output = without_colours(head(output, OUTPUT_BYTES));
    if refusal(&output).is_some() || CANCELLED.iter().any(|start| output.starts_with(start)) {
        return None;
    }
    let is_telling = |line: &&str| {
        line.contains(char::is_alphabetic)
            && !line.starts_with("Exit code")
            && !line.starts_with("Command exited with")
    };
    let line = error_line(&output).or_else(|| output.lines().find(is_telling))?;
    let line = line.to_lowercase();
    if PASSING.iter().any(|words| line.contains(words)) {
        return None;
    }
    let is_constant = |word: &&str| !word.contains(|c: char| c.is_ascii_digit() || c == '/');
    let words: Vec<&str> = line
        .split_whitespace()
        .filter(is_constant)
        .take(KEY_WORDS)
        .collect();
    (!words.is_empty()).then(|| fingerprint(&words.join(" ")))
}

/// The first words of a call, as fingerprints.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Attempt(Vec<u32>);

impl Attempt {
    pub fn new(call: &str) -> Self {
        let words = head(call, PROMPT_BYTES).split_whitespace();
        let words = words.filter(|word| word.contains(char::is_alphanumeric));
        Self(
            words
                .take(KEY_WORDS)
                .map(|word| fingerprint(word) as u32)
                .collect(),
        )
    }

    /// Whether this is another try at what `failed` was for: it has a third of its words.
    pub fn retries(&self, failed: &Self) -> bool {
        let shared = failed.0.iter().filter(|word| self.0.contains(word));
        3 * shared.count() >= failed.0.len().max(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn objections_are_whole_words_in_many_languages() {
        for prompt in [
            "No, pnpm",
            "Don’t push",
            "nein, mit pnpm",
            "不要用npm",
            "ok. Never amend",
        ] {
            assert!(is_objection(prompt), "{prompt}");
        }
        for prompt in [
            "Now add tests",
            "nonce handling",
            "run it whenever you like",
            "thanks",
        ] {
            assert!(!is_objection(prompt), "{prompt}");
        }
    }

    #[test]
    fn an_error_keeps_its_key_across_paths_and_numbers() {
        let key = error_key("Exit code 128\nfatal: unable to create '/a/b.lock' after 3 tries");
        assert!(key.is_some());
        assert_eq!(
            key,
            error_key("ok\nfatal: unable to create '/c.lock' after 12 tries")
        );
        assert_ne!(key, error_key("fatal: not a git repository"));
    }

    #[test]
    fn what_teaches_nothing_has_no_key() {
        for output in ["Exit code 1\n", "npm error code ECONNRESET", REFUSALS[0]] {
            assert_eq!(error_key(output), None, "{output}");
        }
    }
}
