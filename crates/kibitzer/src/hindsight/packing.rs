//! Turns what is due in a spool into the next request.
//!
//! Sending a document again replaces it, which makes a retry harmless. The danger is to replace it
//! with less, so an id is used again only while the spool still starts with the very bytes that it
//! was made from.

use std::collections::HashSet;

use kibitzer_base::config::RetainMode;
use kibitzer_base::files;
use kibitzer_core::text::printable;
use kibitzer_core::{Backoff, Millis};
use serde::{Deserialize, Serialize};

use super::random_hex;
use super::spool::{Entry, Speaker, Speech, entries};

/// A longer session goes on in a new document, so that no request grows without bound.
const DOCUMENT_BYTES: usize = 256 << 10;
const OVERLAP_TURNS: usize = 2;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// How many of the spool's bytes have gone into parcels, and their digest.
    pub packed: usize,
    digest: String,
    /// The id of the document that is growing, and where in the spool it starts.
    document: Option<(String, usize)>,
    /// One at a time, so that a shorter text can never overtake a longer one.
    pub parcel: Option<Parcel>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Parcel {
    pub document: String,
    pub content: String,
    pub context: String,
    pub at: Millis,
    pub operation: String,
    /// The server has taken it, and has yet to say that it is stored.
    pub accepted: bool,
    /// When the server was first seen working on it.
    pub running_since: Option<Millis>,
    /// How often the server has turned down this very parcel, and when to offer it again.
    #[serde(flatten)]
    pub backoff: Backoff,
    pub error: Option<String>,
}

impl Progress {
    /// Makes the next parcel, if something new is due.
    pub fn pack(&mut self, name: &str, spool: &[u8], mode: RetainMode) {
        if spool
            .get(..self.packed)
            .is_none_or(|start| files::digest(start, 16) != self.digest)
        {
            *self = Self::default();
        }
        let (speeches, due) = due_speeches(spool);
        let (old, new) =
            speeches.split_at(speeches.partition_point(|(end, _)| *end <= self.packed));
        let mut total = 0;
        let fitting = new.iter().take_while(|(_, speech)| {
            total += speech.text.as_str().len();
            total <= DOCUMENT_BYTES
        });
        let (new, later) = new.split_at(fitting.count().max(1).min(new.len()));
        if let Some((_, first)) = new.first() {
            let (document, earlier) = self.document_for(name, old, size(new), mode);
            let context = match first.by {
                Speaker::Tool => "a fact that a coding agent chose to keep",
                _ => "a conversation between a developer and a coding agent",
            };
            let lines: Vec<String> = earlier
                .iter()
                .chain(new)
                .map(|(_, speech)| line(speech))
                .collect();
            self.parcel = Some(Parcel {
                document,
                content: lines.join("\n\n"),
                context: context.into(),
                at: earlier.first().map_or(first.at, |(_, speech)| speech.at),
                operation: new_operation(),
                ..Parcel::default()
            });
        }
        self.packed = new
            .last()
            .filter(|_| !later.is_empty())
            .map_or(due.max(self.packed), |(end, _)| *end);
        self.digest = files::digest(&spool[..self.packed], 16);
    }

    /// The document that new text goes into, and the old text that goes before it.
    fn document_for<'a>(
        &mut self,
        name: &str,
        old: &'a [Placed],
        added: usize,
        mode: RetainMode,
    ) -> (String, &'a [Placed]) {
        let fresh = format!("{name}:{}", random_hex());
        if mode == RetainMode::LastTurn {
            self.document = None;
            let turns = (0..old.len())
                .rev()
                .filter(|&index| old[index].1.by == Speaker::User);
            return (
                fresh,
                &old[turns.take(OVERLAP_TURNS).last().unwrap_or_default()..],
            );
        }
        if let Some((id, start)) = &self.document {
            let earlier = &old[old.partition_point(|(end, _)| end <= start)..];
            if size(earlier) + added <= DOCUMENT_BYTES {
                return (id.clone(), earlier);
            }
        }
        self.document = Some((fresh.clone(), self.packed));
        (fresh, &[])
    }
}

/// A speech, after the offset at which it ends.
type Placed = (usize, Speech);

/// What is above the last `Due`, and where that ends.
fn due_speeches(spool: &[u8]) -> (Vec<Placed>, usize) {
    let (mut speeches, mut due, mut seen) = (Vec::new(), 0, HashSet::new());
    for (end, entry) in entries(spool) {
        match entry {
            // A hook that is killed before its commit leaves a copy, which the next one makes
            // again.
            Entry::Said(speech)
                if seen.insert((
                    speech.at,
                    speech.by,
                    files::digest(speech.text.as_str(), 16),
                )) =>
            {
                speeches.push((end, speech));
            }
            Entry::Due => due = end,
            _ => {}
        }
    }
    speeches.retain(|(end, _)| *end <= due);
    (speeches, due)
}

fn size(speeches: &[Placed]) -> usize {
    speeches
        .iter()
        .map(|(_, speech)| speech.text.as_str().len())
        .sum()
}

fn line(speech: &Speech) -> String {
    let label = match speech.by {
        Speaker::User => "User: ",
        Speaker::Assistant => "Assistant: ",
        Speaker::Tool => "",
    };
    format!("{label}{}", printable(speech.text.as_str().trim()))
}

/// A random UUID.
pub fn new_operation() -> String {
    uuid::Builder::from_random_bytes(fastrand::u128(..).to_be_bytes())
        .into_uuid()
        .to_string()
}

#[cfg(test)]
mod tests {
    use kibitzer_core::Redacted;

    use super::*;

    /// `!` is a `Due`, and any other word is a user's turn.
    fn spool(words: &str) -> Vec<u8> {
        let entry = |(at, word)| match word {
            "!" => Entry::Due,
            _ => Entry::Said(Speech {
                at,
                by: Speaker::User,
                text: Redacted::new(word),
            }),
        };
        let lines = (0..)
            .zip(words.split(' '))
            .map(|each| serde_json::to_string(&entry(each)).unwrap() + "\n");
        lines.collect::<String>().into()
    }

    fn next(progress: &mut Progress, spool: &[u8], mode: RetainMode) -> Option<(String, String)> {
        progress.pack("s", spool, mode);
        progress.parcel.take().map(|parcel| {
            (
                parcel.document,
                parcel.content.replace("User: ", "").replace("\n\n", " "),
            )
        })
    }

    #[test]
    fn a_document_only_grows() {
        let progress = &mut Progress::default();
        let mut next = |words| next(progress, &spool(words), RetainMode::FullSession);
        assert_eq!(next("a"), None);
        let (id, text) = next("a ! b").unwrap();
        assert_eq!(text, "a");
        assert_eq!(next("a ! b"), None);
        assert_eq!(next("a ! b c !"), Some((id.clone(), "a b c".into())));
        assert_eq!(next("a ! b c ! !"), None);
        let (other, text) = next("v w x y z !").unwrap();
        assert!(
            other != id && text == "v w x y z",
            "a spool that was lost starts another document"
        );
    }

    #[test]
    fn last_turn_repeats_two_turns_in_a_document_of_its_own() {
        let progress = &mut Progress::default();
        let first = next(progress, &spool("a b c !"), RetainMode::LastTurn).unwrap();
        let second = next(progress, &spool("a b c ! d e !"), RetainMode::LastTurn).unwrap();
        assert!(first.0 != second.0);
        assert_eq!([first.1, second.1], ["a b c", "b c d e"]);
    }

    #[test]
    fn a_long_session_is_split_and_loses_nothing() {
        let words: Vec<String> = (0..9)
            .map(|digit| format!("{digit}.").repeat(30_000))
            .collect();
        let spool = spool(&format!("{} !", words.join(" ")));
        let progress = &mut Progress::default();
        let parts: Vec<_> =
            std::iter::from_fn(|| next(progress, &spool, RetainMode::FullSession)).collect();
        assert_eq!(
            parts.iter().map(|(id, _)| id).collect::<HashSet<_>>().len(),
            3
        );
        assert!(
            parts
                .into_iter()
                .map(|(_, text)| text)
                .collect::<Vec<_>>()
                .join(" ")
                == words.join(" ")
        );
        assert_eq!(progress.packed, spool.len());
    }

    #[test]
    fn torn_and_repeated_lines_are_passed_over() {
        let bytes = [
            &spool("a")[..],
            b"{\"said\":{\"at\n",
            &spool("a b !"),
            b"\"du",
        ]
        .concat();
        assert_eq!(
            next(&mut Progress::default(), &bytes, RetainMode::FullSession)
                .unwrap()
                .1,
            "a b"
        );
    }
}
