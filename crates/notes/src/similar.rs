//! Finds notes that say nearly the same thing, by the share of words that they have in common.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use kibitzer_core::Millis;
use kibitzer_core::text::head;

use crate::{Entry, Note};

/// The share of their words that two notes must have in common.
const ALIKE: f32 = 0.6;
/// Two notes with fewer words than this are alike by chance too often.
const MIN_WORDS: usize = 4;
const COMPARED_BYTES: usize = 32 * 1024;
/// Notes are compared only if a band of their min-hashes agrees, as it does for 99% of the pairs at
/// `ALIKE`.
const BANDS: u64 = 36;
const ROWS: u64 = 4;
/// Keeps the work linear where thousands of notes follow one template.
const COMPARED_PER_BAND: usize = 4;
/// How many files `to` reads.
const SHORTLIST: usize = 200;

#[derive(Debug, Clone, PartialEq)]
pub struct Pair {
    /// The ids of the notes, in the order of the entries.
    pub first: String,
    pub second: String,
    /// The share of words in common, up to 1.
    pub score: f32,
}

/// The near-duplicates among notes that can speak, the closest first.
pub fn pairs(entries: &[Entry], now: Millis) -> Vec<Pair> {
    let live = entries
        .iter()
        .filter(|entry| entry.card.silence(now).is_none());
    let (ids, words): (Vec<_>, Vec<_>) = live
        .map(|entry| (&entry.card.id, Words::of_entry(entry)))
        .unzip();
    let pair = |(a, b, score): (usize, usize, f32)| Pair {
        first: ids[a].clone(),
        second: ids[b].clone(),
        score,
    };
    let mut pairs: Vec<Pair> = alike(&words).into_iter().map(pair).collect();
    pairs.sort_by(|a, b| b.score.total_cmp(&a.score));
    pairs
}

/// The notes that can speak and are near-duplicates of `note`, the closest first.
pub fn to<'a>(note: &Note, entries: &'a [Entry], now: Millis) -> Vec<&'a Entry> {
    let words = Words::of_note(note);
    let likeness = |entry: &Entry| {
        let known = Words::of(&format!(
            "{} {} {}",
            entry.description, entry.card.hint, entry.card.path
        ));
        words.shared(&known) as f32 / known.0.len().max(1) as f32
    };
    let ranked = |mut scored: Vec<(f32, &'a Entry)>| {
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        scored.into_iter()
    };
    let live = entries
        .iter()
        .filter(|entry| entry.card.silence(now).is_none());
    let shortlist = ranked(live.map(|entry| (likeness(entry), entry)).collect()).take(SHORTLIST);
    let scored = shortlist.map(|(_, entry)| (words.score(&Words::of_entry(entry)), entry));
    ranked(scored.filter(|(score, _)| *score >= ALIKE).collect())
        .map(|(_, entry)| entry)
        .collect()
}

fn alike(notes: &[Words]) -> Vec<(usize, usize, f32)> {
    let mut found = Vec::new();
    let mut bands: HashMap<u64, Vec<usize>> = HashMap::new();
    for (second, words) in notes
        .iter()
        .enumerate()
        .filter(|(_, words)| words.0.len() >= MIN_WORDS)
    {
        let mut earlier = BTreeSet::new();
        for band in 0..BANDS {
            let members = bands.entry(words.band(band)).or_default();
            earlier.extend(members.iter().rev().take(COMPARED_PER_BAND));
            members.push(second);
        }
        let scored = earlier
            .into_iter()
            .map(|first: usize| (first, second, words.score(&notes[first])));
        found.extend(scored.filter(|(.., score)| *score >= ALIKE));
    }
    found
}

/// The hashes of a text's distinct words, sorted.
#[derive(Default)]
struct Words(Vec<u64>);

impl Words {
    fn of(text: &str) -> Self {
        let terms = kibitzer_search::terms(head(text, COMPARED_BYTES));
        let mut hashes: Vec<u64> = terms
            .iter()
            .map(hash)
            .collect::<HashSet<_>>()
            .into_iter()
            .collect();
        hashes.sort_unstable();
        Self(hashes)
    }

    fn of_note(note: &Note) -> Self {
        Self::of(&format!(
            "{} {} {}",
            note.description,
            note.hint.as_deref().unwrap_or_default(),
            note.body
        ))
    }

    fn of_entry(entry: &Entry) -> Self {
        entry
            .text()
            .map(|text| Self::of_note(&Note::parse(&text)))
            .unwrap_or_default()
    }

    fn shared(&self, other: &Self) -> usize {
        other
            .0
            .iter()
            .filter(|word| self.0.binary_search(word).is_ok())
            .count()
    }

    fn score(&self, other: &Self) -> f32 {
        let shared = self.shared(other);
        if shared < MIN_WORDS {
            0.0
        } else {
            shared as f32 / (self.0.len() + other.0.len() - shared) as f32
        }
    }

    fn band(&self, band: u64) -> u64 {
        let least = |row: u64| {
            let factor = hash(band * ROWS + row) | 1;
            self.0.iter().map(|word| word.wrapping_mul(factor)).min()
        };
        hash((0..ROWS).map(least).collect::<Vec<_>>())
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reworded_copies_are_found_among_many_notes_and_nothing_else() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut word = || (0..6).map(|_| random.lowercase()).collect::<String>();
        let mut texts: Vec<Vec<String>> = (0..1000)
            .map(|_| (0..20).map(|_| word()).collect())
            .collect();
        for original in 0..50 {
            texts.push([&texts[original][2..], &[word(), word()]].concat());
        }
        let notes: Vec<Words> = texts
            .iter()
            .map(|text| Words::of(&format!("it is the {}", text.join(" "))))
            .collect();
        let found: Vec<_> = alike(&notes)
            .into_iter()
            .map(|(first, second, _)| (first, second))
            .collect();
        assert_eq!(
            found,
            (0..50)
                .map(|original| (original, 1000 + original))
                .collect::<Vec<_>>()
        );
    }

    #[test]
    fn many_copies_of_one_note_do_not_make_every_pair() {
        let notes: Vec<Words> = (0..300)
            .map(|_| Words::of("索引は開発環境からも書き換えられる"))
            .collect();
        assert!((299..=300 * COMPARED_PER_BAND).contains(&alike(&notes).len()));
    }
}
