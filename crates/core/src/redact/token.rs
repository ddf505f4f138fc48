//! Secrets that can be told by their own shape.

use std::ops::Range;

use super::rule::Rule;
use super::span::{MAX_RUN, Secret, is_word_byte, run_end};
use super::value;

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
    ("rk_test_", 12, "a Stripe key"),
    ("glrt-", 16, "a GitLab token"),
    ("gldt-", 16, "a GitLab token"),
    ("glptt-", 16, "a GitLab token"),
    ("glsa_", 30, "a Grafana token"),
    ("glc_", 30, "a Grafana token"),
    ("shpss_", 30, "a Shopify token"),
    ("sntryu_", 30, "a Sentry token"),
    ("sb_secret_", 20, "a Supabase token"),
    ("dp.pt.", 30, "a Doppler token"),
    ("dp.st.", 30, "a Doppler token"),
    ("ATATT3", 30, "an Atlassian token"),
    ("PMAK-", 30, "a Postman key"),
    ("NRAK-", 20, "a New Relic key"),
    ("tskey-", 20, "a Tailscale key"),
    ("pscale_", 30, "a PlanetScale token"),
    ("rubygems_", 40, "a RubyGems key"),
    ("sq0atp-", 20, "a Square token"),
    ("sq0csp-", 20, "a Square token"),
    ("xkeysib-", 40, "a Brevo key"),
    ("ntn_", 30, "a Notion token"),
    ("figd_", 30, "a Figma token"),
    ("nvapi-", 30, "an NVIDIA key"),
    // `-----BEGIN` in base64.
    ("LS0tLS1CRUdJT", 16, "an encoded PEM block"),
    (JSON, 8, "a JSON web token"),
];
/// `{"` in base64, before a letter.
const JSON: &str = "eyJ";
/// How checksums and the ids of a model's calls start. They are random, and no secret.
const PUBLIC: &[&str] = &[
    "sha1-",
    "sha256-",
    "sha384-",
    "sha512-",
    "toolu_",
    "srvtoolu_",
    "call_",
    "msg_",
    "req_",
];
/// The schemes of `crypt`, as in `/etc/shadow` and `.htpasswd`.
const HASHES: &[&str] = &[
    "$1$", "$2a$", "$2b$", "$2y$", "$5$", "$6$", "$y$", "$apr1$", "$argon2", "$pbkdf2", "$scrypt$",
];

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
    let also: &[u8] = match prefix {
        _ if prefix.ends_with('.') || prefix == JSON => b".",
        _ if prefix.ends_with(char::is_uppercase) => b"+/=",
        _ => b"",
    };
    let end = run_end(text, first, |byte| {
        is_word_byte(byte) || also.contains(&byte)
    });
    let tail = text[first..end].trim_end_matches('.');
    let (rule, is_shaped) = if prefix == JSON {
        let is_whole = tail.matches('.').count() >= 2;
        let is_long = end - first >= MAX_RUN && tail.contains('.');
        (Rule::WebToken, is_whole || is_long)
    } else {
        (Rule::VendorToken, !is_phrase(tail))
    };
    (tail.len() >= least && is_shaped).then_some(Secret {
        what,
        ..Secret::new(rule, start..first + tail.len(), !value::is_sample(tail))
    })
}

/// A word that only a generator would spell. It may as well be an id, so this is never sure.
pub(super) fn random_word(text: &str, word: &Range<usize>) -> Option<Secret> {
    let letters = &text[word.clone()];
    // In a path it names a thing, which someone may need to find again.
    if letters.len() < value::RANDOM_CHARS
        || text[..word.start].ends_with('/')
        || PUBLIC.iter().any(|start| letters.starts_with(start))
        || !(letters.split(['_', '-']).any(value::is_noise) || is_long_noise(letters))
    {
        return None;
    }
    let rest = run_end(text, word.end, |byte| {
        byte.is_ascii_alphanumeric() || b"+/".contains(&byte)
    });
    let end = run_end(text, rest, |byte| byte == b'=');
    Some(Secret::new(Rule::RandomWord, word.start..end, false))
}

/// URL-safe base64 has its dashes and underscores anywhere, which may leave no long part.
fn is_long_noise(letters: &str) -> bool {
    letters.len() >= 32 && letters.split(['_', '-']).count() <= 4 && value::is_noise(letters)
}

pub(super) fn password_hash(text: &str, dollar: usize) -> Option<Secret> {
    HASHES
        .iter()
        .find(|start| text[dollar..].starts_with(*start))?;
    let end = run_end(text, dollar, |byte| {
        is_word_byte(byte) || b"$./+=,".contains(&byte)
    });
    let hash = text[dollar..end].trim_end_matches(',');
    let is_whole = hash.rsplit('$').next()?.len() >= 20;
    is_whole.then(|| Secret::new(Rule::PasswordHash, dollar..dollar + hash.len(), true))
}

/// Short words joined by dashes, as in a package's or a variable's name.
fn is_phrase(tail: &str) -> bool {
    let is_word = |part: &str| {
        part.len() <= 3 || (part.len() < 16 && part.bytes().all(|byte| byte.is_ascii_alphabetic()))
    };
    tail.split(['-', '_', '.']).all(is_word)
}
