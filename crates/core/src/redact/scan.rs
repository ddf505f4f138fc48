//! One pass over a text, which offers each word and each telling character to the rules.

use std::ops::Range;

use super::name::Named;
use super::rule::Rule;
use super::span::{MAX_RUN, Secret, is_unquoted, is_word_byte, long_run_end};
use super::{assignment, block, command, header, near, phrase, token, url};

/// The secrets that are `wanted`, in order. Those that overlap become one.
pub(super) fn find(text: &str, wanted: fn(&Secret) -> bool) -> Vec<Secret> {
    let mut scan = Scan {
        text,
        found: Vec::new(),
        parsed_to: 0,
        header_to: 0,
        data: block::SecretData::default(),
        name: near::LatestName::default(),
    };
    let mut at = 0;
    while at < text.len() {
        at = scan.step(at);
    }
    scan.found.retain(wanted);
    scan.found.sort_by_key(|secret| secret.span.start);
    let mut merged: Vec<Secret> = Vec::new();
    for mut secret in scan.found {
        match merged.last_mut() {
            Some(last) if secret.span.start < last.span.end => {
                if secret.span.end > last.span.end {
                    last.span.end = true_end(text, &secret);
                }
            }
            _ => {
                secret.span.end = true_end(text, &secret);
                merged.push(secret);
            }
        }
    }
    merged
}

/// A rule may have stopped at `MAX_RUN`, less what it trimmed or passed over.
fn true_end(text: &str, secret: &Secret) -> usize {
    if secret.span.len() < MAX_RUN / 2 || secret.rule == Rule::PrivateBlock {
        return secret.span.end;
    }
    long_run_end(text, secret.span.end, |byte| {
        is_unquoted(byte) && !b",;&<>)".contains(&byte)
    })
}

struct Scan<'a> {
    text: &'a str,
    found: Vec<Secret>,
    /// How far the rules that read a whole line have come. They read none twice.
    parsed_to: usize,
    header_to: usize,
    data: block::SecretData,
    name: near::LatestName,
}

impl Scan<'_> {
    /// Looks at what starts at `at`, and returns where to go on.
    fn step(&mut self, at: usize) -> usize {
        let (text, bytes) = (self.text, self.text.as_bytes());
        match bytes[at] {
            byte if is_word_byte(byte) => {
                let word = at..long_run_end(text, at, is_word_byte);
                if let Some(block) = block::pem(text, &word) {
                    return self.pass(block);
                }
                self.word(&word);
                return word.end;
            }
            b'<' => {
                if let Some(block) = block::private(text, at) {
                    return self.pass(block);
                }
            }
            b':' => self
                .found
                .extend(url::login(text, at).or_else(|| url::password_file(text, at))),
            b'@' => self.found.extend(url::connection_string(text, at)),
            b'$' => self.found.extend(token::password_hash(text, at)),
            // In JSON text, the `n` of `\n` is not the first letter of the next word.
            b'\\' if matches!(bytes.get(at + 1), Some(b'n' | b'r' | b't')) => return at + 2,
            0xC0.. => self.name.look_for_translation(text, at),
            _ => {}
        }
        at + 1
    }

    fn pass(&mut self, block: Secret) -> usize {
        let end = block.span.end;
        self.found.push(block);
        end
    }

    fn word(&mut self, word: &Range<usize>) {
        let Self { text, found, .. } = self;
        self.name.look_for_translation(text, word.start);
        if word.len() < 2 {
            return;
        }
        found.extend(token::in_word(text, word).or_else(|| token::random_word(text, word)));
        if word.start >= self.parsed_to {
            self.parsed_to = command::passwords(text, word, found);
        }
        if word.start >= self.header_to {
            self.header_to = header::cookies(text, word, found);
        }
        self.data.values(text, word, found);
        let named = Named::of(&text[word.clone()]);
        found.extend(
            header::authorization(text, word)
                .or_else(|| assignment::after_word(text, word))
                .or_else(|| phrase::after_word(text, word, named)),
        );
        found.extend(self.name.near(text, word, named));
    }
}
