//! Secrets that take several lines.

use std::ops::Range;

use super::rule::Rule;
use super::span::{Secret, literal, run_end, skip_blanks};
use super::value;
use crate::text::head;

/// How far after its header a PEM block's key, or the end of a block without one, is looked for.
const PEM_START: usize = 300;

pub(super) fn private(text: &str, start: usize) -> Option<Secret> {
    const OPEN: &[u8] = b"<private>";
    const CLOSE: &[u8] = b"</private>";
    let rest = &text.as_bytes()[start..];
    rest.get(..OPEN.len())
        .filter(|tag| tag.eq_ignore_ascii_case(OPEN))?;
    // In a code span of its own, the tag is only being talked about.
    if text[..start].ends_with('`') && rest.get(OPEN.len()) == Some(&b'`') {
        return None;
    }
    let close = rest
        .windows(CLOSE.len())
        .position(|tag| tag.eq_ignore_ascii_case(CLOSE));
    let end = close.map_or(text.len(), |at| start + at + CLOSE.len());
    Some(Secret::new(Rule::PrivateBlock, start..end, true))
}

pub(super) fn pem(text: &str, word: &Range<usize>) -> Option<Secret> {
    text[word.clone()].strip_suffix("-----BEGIN")?;
    let label = head(&text[word.end..], 80).split_once("-----")?.0;
    let body = word.end + label.len() + "-----".len();
    let opening = head(&text[body..], PEM_START);
    let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
    // A header that is only mentioned has no long run of base64 after it.
    let has_key = opening
        .as_bytes()
        .split(|byte| !is_base64(byte))
        .any(|run| run.len() >= 16);
    let starts_line = opening
        .trim_start_matches([' ', '"', '\''])
        .starts_with(['\n', '\r', '\\']);
    let end = match (has_key, starts_line) {
        (true, _) => text[body..].find("-----END"),
        (false, true) => Some(opening.find("-----END")?),
        (false, false) => return None,
    };
    let end = end.map_or(text.len(), |at| {
        run_end(text, body + at, |byte| {
            byte.is_ascii_uppercase() || b"- ".contains(&byte)
        })
    });
    Some(Secret::new(Rule::PemBlock, word.start..end, true))
}

/// The values under `data` and `stringData`, in a YAML text that holds a Kubernetes Secret.
#[derive(Default)]
pub(super) struct SecretData {
    /// Whether the text holds one, once that has been asked.
    is_there: Option<bool>,
    read_to: usize,
}

impl SecretData {
    pub fn values(&mut self, text: &str, word: &Range<usize>, found: &mut Vec<Secret>) {
        let rest = &text[word.end..];
        if !matches!(&text[word.clone()], "data" | "stringData")
            || !(rest.starts_with(":\n") || rest.starts_with(":\r\n"))
            || word.start < self.read_to
            || !*self
                .is_there
                .get_or_insert_with(|| text.contains("kind: Secret"))
        {
            return;
        }
        let depth = word.start - text[..word.start].trim_end_matches(' ').len();
        let mut start = word.end;
        for (number, line) in rest.split_inclusive('\n').enumerate() {
            if number > 0 && skip_blanks(text, start) - start <= depth {
                break;
            }
            if let Some((name, _)) = line.split_once(": ") {
                let span = literal(text, start + name.len() + ": ".len());
                let data = &text[span.clone()];
                // A ConfigMap in the same text has `data` too, so this is never sure.
                if data.len() >= 4 && !value::is_placeholder(data) {
                    found.push(Secret::new(Rule::KubernetesSecret, span, false));
                }
            }
            start += line.len();
        }
        self.read_to = start;
    }
}
