//! Finds notes that say nearly the same thing, by the share of words that they have in common.

use std::cmp::Reverse;
use std::hash::{DefaultHasher, Hash, Hasher};

use kibitzer_core::Millis;
use kibitzer_core::text::head;

use crate::parallel::in_parallel;
use crate::{Entry, Note};

/// The share of their words that two notes must have in common.
const ALIKE: f32 = 0.6;
/// Two notes with fewer words than this are alike by chance too often.
const MIN_WORDS: usize = 4;
const COMPARED_BYTES: usize = 32 * 1024;
/// Notes are compared only if a band of their min-hashes agrees, as it does for 99% of the pairs at
/// `ALIKE`.
const BANDS: usize = 36;
const ROWS: usize = 4;
/// Keeps the work linear where thousands of notes follow one template.
const COMPARED_PER_BAND: usize = 4;
/// Of those, a note is compared with the ones that share most bands with it.
const COMPARED: usize = 8;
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
    let live: Vec<&Entry> = entries
        .iter()
        .filter(|entry| entry.card.silence(now).is_none())
        .collect();
    let words = in_parallel(&live, |entry| Words::of_entry(entry));
    let pair = |(a, b, score): (usize, usize, f32)| Pair {
        first: live[a].card.id.clone(),
        second: live[b].card.id.clone(),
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
    let places: Vec<usize> = (0..notes.len())
        .filter(|&place| notes[place].0.len() >= MIN_WORDS)
        .collect();
    let bands = in_parallel(&places, |&place| notes[place].bands());
    // For each note, the earlier ones that share a band with it, once for each such band.
    let mut earlier = vec![Vec::new(); notes.len()];
    for band in 0..BANDS {
        let keys = bands.iter().map(|bands| bands[band]);
        let mut members: Vec<(u64, usize)> = keys.zip(places.iter().copied()).collect();
        members.sort_unstable();
        for group in members.chunk_by(|a, b| a.0 == b.0) {
            for (rank, &(_, second)) in group.iter().enumerate() {
                let before = &group[rank.saturating_sub(COMPARED_PER_BAND)..rank];
                earlier[second].extend(before.iter().map(|&(_, first)| first));
            }
        }
    }
    let pairs_of = |&second: &usize| -> Vec<_> {
        let scored = most_frequent(earlier[second].clone())
            .map(|first| (first, second, notes[second].score(&notes[first])));
        scored.filter(|(.., score)| *score >= ALIKE).collect()
    };
    in_parallel(&places, pairs_of).concat()
}

fn most_frequent(mut places: Vec<usize>) -> impl Iterator<Item = usize> {
    places.sort_unstable();
    let runs = places.chunk_by(|a, b| a == b);
    let mut counted: Vec<_> = runs.map(|run| (Reverse(run.len()), run[0])).collect();
    counted.sort_unstable();
    counted.into_iter().take(COMPARED).map(|(_, place)| place)
}

/// The hashes of a text's distinct words, sorted.
#[derive(Default)]
struct Words(Vec<u64>);

impl Words {
    fn of(text: &str) -> Self {
        let terms = kibitzer_search::terms(head(text, COMPARED_BYTES));
        let mut hashes: Vec<u64> = terms.iter().map(hash).collect();
        hashes.sort_unstable();
        hashes.dedup();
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
            .map(|text| Self::of_note(&Note::without_triggers(&text)))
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

    /// Each row orders the words in another way, and gives the least.
    fn bands(&self) -> [u64; BANDS] {
        const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;
        let mut factor = MIXER;
        std::array::from_fn(|_| {
            (0..ROWS).fold(0, |key: u64, _| {
                factor = factor.wrapping_mul(MIXER).rotate_left(29) | 1;
                let least = self.0.iter().map(|word| word.wrapping_mul(factor)).min();
                key.wrapping_mul(MIXER) ^ least.unwrap_or_default()
            })
        })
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
