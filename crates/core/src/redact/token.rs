//! Secrets that can be told by their own shape.

use std::ops::Range;

use super::{Secret, is_word_byte, run_end};

/// A prefix, the least length of what follows it, and a name.
const VENDORS: &[(&str, usize, &str)] = &[
    ("sk-ant-", 12, "an Anthropic key"),
    ("sk-proj-", 12, "an OpenAI key"),
    ("sk-", 20, "an API key"),
    ("sk_live_", 12, "a Stripe key"),
    ("sk_test_", 12, "a Stripe key"),
    ("rk_live_", 12, "a Stripe key"),
    ("whsec_", 20, "a webhook secret"),
    ("ghp_", 20, "a GitHub token"),
    ("gho_", 20, "a GitHub token"),
    ("ghu_", 20, "a GitHub token"),
    ("ghs_", 20, "a GitHub token"),
    ("ghr_", 20, "a GitHub token"),
    ("github_pat_", 20, "a GitHub token"),
    ("glpat-", 16, "a GitLab token"),
    ("xoxa-", 10, "a Slack token"),
    ("xoxb-", 10, "a Slack token"),
    ("xoxp-", 10, "a Slack token"),
    ("xoxr-", 10, "a Slack token"),
    ("xoxs-", 10, "a Slack token"),
    ("xapp-", 20, "a Slack token"),
    ("AKIA", 16, "an AWS key"),
    ("ASIA", 16, "an AWS key"),
    ("AIza", 30, "a Google key"),
    ("GOCSPX-", 20, "a Google secret"),
    ("ya29.", 20, "a Google token"),
    ("npm_", 30, "an npm token"),
    ("pypi-", 40, "a PyPI token"),
    ("hf_", 30, "a Hugging Face token"),
    ("gsk_", 30, "a Groq key"),
    ("xai-", 30, "an xAI key"),
    ("SG.", 20, "a SendGrid key"),
    ("dop_v1_", 30, "a DigitalOcean token"),
    ("shpat_", 30, "a Shopify token"),
    ("hvs.", 20, "a Vault token"),
    ("lin_api_", 30, "a Linear key"),
    ("dckr_pat_", 20, "a Docker token"),
    ("sbp_", 30, "a Supabase token"),
    ("sntrys_", 30, "a Sentry token"),
    ("pplx-", 30, "a Perplexity key"),
    ("r8_", 30, "a Replicate token"),
    ("AGE-SECRET-KEY-1", 30, "an age key"),
    ("eyJ", 8, JWT),
];
const JWT: &str = "a JSON web token";

/// Each prefix's first two bytes, as a bit table, so that most words are passed over with one
/// look-up.
const STARTS: [u128; 128] = {
    let mut starts = [0; 128];
    let mut at = 0;
    while at < VENDORS.len() {
        let prefix = VENDORS[at].0.as_bytes();
        starts[prefix[0] as usize] |= 1 << prefix[1];
        at += 1;
    }
    starts
};

/// A token that starts with the word, or after a `-` or `_` near its start.
pub(super) fn in_word(text: &str, word: &Range<usize>) -> Option<Secret> {
    let bytes = text.as_bytes();
    (word.start..word.end.min(word.start + 64) - 1)
        .filter(|&at| STARTS[usize::from(bytes[at])] >> bytes[at + 1] & 1 == 1)
        .filter(|&at| at == word.start || !bytes[at - 1].is_ascii_alphanumeric())
        .find_map(|at| starting_at(text, at))
}

fn starting_at(text: &str, start: usize) -> Option<Secret> {
    let &(prefix, least, what) = VENDORS
        .iter()
        .find(|(prefix, ..)| text[start..].starts_with(prefix))?;
    let first = start + prefix.len();
    let dotted = prefix.ends_with('.') || what == JWT;
    let tail = text[first..run_end(text, first, |byte| {
        is_word_byte(byte) || (dotted && byte == b'.')
    })]
        .trim_end_matches('.');
    let shaped = if what == JWT {
        tail.matches('.').count() >= 2
    } else {
        !is_phrase(tail)
    };
    (tail.len() >= least && shaped).then_some(Secret {
        span: start..first + tail.len(),
        what,
    })
}

/// Short words joined by dashes, as in a package's or a variable's name.
fn is_phrase(tail: &str) -> bool {
    let is_word = |part: &str| {
        part.len() <= 3 || (part.len() < 16 && part.bytes().all(|byte| byte.is_ascii_alphabetic()))
    };
    tail.split(['-', '_', '.']).all(is_word)
}
