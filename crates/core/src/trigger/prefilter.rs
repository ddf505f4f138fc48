//! Finds the few triggers that could match an event, without compiling or even loading the others.
//!
//! A trigger is filed under *keys*: hashes of short pieces of the strings that it requires. An
//! event is cut into all such pieces; a [`Sieve`] discards those under which nothing is filed; and
//! the triggers under the rest are checked against their [`Filter`]. Each step may let too much
//! through, and none loses a match.

use std::collections::BTreeMap;

use super::literals::{Clause, chance, fold, required, required_by_any};
use super::{Fault, Key, Role, Shape, Surface, Trigger, pattern};
use crate::step::{Deed, Step};
use crate::text::{TEXT_LIMIT, head};

/// From the lowest bit up: a hash of the piece, its length, and the surface.
pub type Bucket = i64;

const LENGTH_SHIFT: u32 = 36;
const SURFACE_SHIFT: u32 = 40;
/// The lengths of the pieces, in bytes. The empty piece files a trigger that requires no string.
const PIECES: [usize; 5] = [8, 5, 3, 2, 1];
/// Neither byte occurs in UTF-8.
const END_OF_CLAUSE: u8 = 0xfe;
const OR: u8 = 0xff;

fn key(surface: Surface, piece: u64, length: usize) -> Bucket {
    let product = u128::from(piece ^ 0x2545_f491_4f6c_dd1d) * 0x9e37_79b9_7f4a_7c15;
    let hash = ((product >> 64) as u64 ^ product as u64) >> (64 - LENGTH_SHIFT);
    (hash | (length as u64) << LENGTH_SHIFT | (surface as u64) << SURFACE_SHIFT) as Bucket
}

/// The number of the surface that a key belongs to.
pub fn surface_number(key: Bucket) -> u8 {
    (key >> SURFACE_SHIFT) as u8
}

/// The strings that a trigger requires.
#[derive(Debug, Clone)]
pub struct Filter {
    pub(crate) surface: Surface,
    clauses: Vec<Clause>,
}

impl Filter {
    /// The filter of the trigger's own step. This checks every pattern of that step.
    pub fn of(trigger: &Trigger) -> Result<Self, Fault> {
        let surface = trigger.surface().ok_or(Fault::NoCondition)?;
        let mut clauses = Vec::new();
        for key in trigger.keys().filter(|key| key.shape() != Shape::Text) {
            let mut parsed = Vec::new();
            for text in trigger.texts(key) {
                let is_glob = key.shape() == Shape::Globs;
                let plain = if is_glob || key == Key::Branch {
                    text.trim_start_matches('!')
                } else {
                    text
                };
                let hir = if is_glob {
                    pattern::parse_glob(plain)
                } else {
                    pattern::parse(plain)
                };
                let hir = hir.map_err(|cause| Fault::Pattern { key, cause })?;
                if plain == text {
                    parsed.push(hir);
                }
            }
            match key {
                Key::Without | Key::Except | Key::Lacks => {}
                _ if key.role() == Role::Context || parsed.is_empty() => {}
                Key::Edit | Key::Read => clauses.extend(required_by_any(&parsed)),
                _ => clauses.extend(parsed.iter().flat_map(required)),
            }
        }
        Ok(Self { surface, clauses })
    }

    /// The keys to file the trigger under: one for each string of one clause. `load` tells how many
    /// triggers a key has already, so that strings which many notes share are passed over for ones
    /// that set this note apart.
    pub fn keys(&self, load: impl Fn(Bucket) -> u64) -> Vec<Bucket> {
        let cheapest = |literal: &String| {
            let length = PIECES.into_iter().find(|&length| length <= literal.len())?;
            let pieces = literal.as_bytes().windows(length).map(|piece| {
                piece
                    .iter()
                    .fold(0, |all, &byte| all << 8 | u64::from(byte))
            });
            pieces
                .map(|piece| key(self.surface, piece, length))
                .map(|key| ((load(key) + 1) * chance(length), key))
                .min()
        };
        let options = self
            .clauses
            .iter()
            .map(|clause| clause.iter().filter_map(cheapest).collect::<Vec<_>>());
        match options.min_by_key(|keys| keys.iter().map(|(cost, _)| cost).sum::<u64>()) {
            Some(keys) => keys.into_iter().map(|(_, key)| key).collect(),
            None => vec![key(self.surface, 0, 0)],
        }
    }

    /// The form that [`Probe::passes`] reads.
    pub fn to_bytes(&self) -> Vec<u8> {
        let clause = |clause: &Clause| {
            clause
                .iter()
                .map(String::as_bytes)
                .collect::<Vec<_>>()
                .join(&OR)
        };
        self.clauses
            .iter()
            .map(clause)
            .collect::<Vec<_>>()
            .join(&END_OF_CLAUSE)
    }
}

/// A Bloom filter over the keys of one surface, in 64-bit words. One more word says which lengths
/// of piece are in use.
#[derive(Debug, Clone, Default)]
pub struct Sieve(pub Vec<u8>);

impl Sieve {
    pub fn of(keys: &[Bucket]) -> Self {
        // Every hook reads the whole sieve, so a large one is filled more densely.
        let size = keys
            .len()
            .clamp(256, 4096)
            .max(keys.len() / 4)
            .next_power_of_two();
        let mut words = vec![0u64; size + 1];
        for &key in keys {
            let (word, bits) = Self::place(key, size);
            words[word] |= bits;
            words[size] |= 1 << (key >> LENGTH_SHIFT & 15);
        }
        Self(words.into_iter().flat_map(u64::to_le_bytes).collect())
    }

    /// Three bits of one word, so that a test costs one memory access.
    fn place(key: Bucket, size: usize) -> (usize, u64) {
        let bit = |shift: u32| 1 << (key >> shift & 63);
        (
            (key >> 18) as usize & size.wrapping_sub(1),
            bit(0) | bit(6) | bit(12),
        )
    }
}

/// The steps of one kind in an event, prepared for look-up.
#[derive(Debug)]
pub struct Probe {
    pub surface: Surface,
    folded: String,
}

impl Probe {
    /// One for each kind among the steps, with every text that a key can see in them.
    pub fn all(steps: &[Step]) -> Vec<Self> {
        let mut texts: BTreeMap<Surface, String> = BTreeMap::new();
        for Step { deed, .. } in steps {
            let all = texts.entry(Surface::of(deed)).or_default();
            let mut add = |text: &str| all.extend([text, "\n"]);
            match deed {
                Deed::Run(run) => {
                    add(head(&run.command.text, TEXT_LIMIT));
                    run.forms
                        .iter()
                        .chain(&run.arguments)
                        .for_each(|text| add(text));
                }
                Deed::Edit(edit) => {
                    add(&edit.path);
                    add(edit.new.as_deref().unwrap_or_default());
                    // Without the lines that stay, others come to stand side by side.
                    add(&edit.removed());
                    if !edit.old.is_empty()
                        || edit.new.as_ref().is_some_and(|new| new.contains('\r'))
                    {
                        add(&edit.added());
                    }
                }
                Deed::Tool { name, args } => {
                    add(name);
                    add(args);
                }
                Deed::Line(text)
                | Deed::Read(text)
                | Deed::Search(text)
                | Deed::Output { text, .. }
                | Deed::Prompt(text)
                | Deed::Says(text)
                | Deed::Stop(text) => add(text),
            }
        }
        texts
            .into_iter()
            .map(|(surface, text)| Self {
                surface,
                folded: fold(&text),
            })
            .collect()
    }

    /// The keys under which a matching trigger may be filed, in order.
    pub fn keys(&self, sieve: &Sieve) -> Vec<Bucket> {
        let mut keys = vec![key(self.surface, 0, 0)];
        let Some((&lengths, words)) = sieve.0.as_chunks::<8>().0.split_last() else {
            return keys;
        };
        for length in PIECES
            .into_iter()
            .filter(|length| u64::from_le_bytes(lengths) >> length & 1 == 1)
        {
            let (mut piece, mask) = (0u64, u64::MAX >> (64 - 8 * length));
            for byte in self.folded.bytes() {
                piece = (piece << 8 | u64::from(byte)) & mask;
                let key = key(self.surface, piece, length);
                let (word, bits) = Sieve::place(key, words.len());
                if words
                    .get(word)
                    .is_some_and(|&held| u64::from_le_bytes(held) & bits == bits)
                {
                    keys.push(key);
                }
            }
        }
        keys.sort_unstable();
        keys.dedup();
        keys
    }

    /// Whether the event holds all that a stored filter requires.
    pub fn passes(&self, filter: &[u8]) -> bool {
        let occurs =
            |literal: &[u8]| memchr::memmem::find(self.folded.as_bytes(), literal).is_some();
        filter
            .split(|&byte| byte == END_OF_CLAUSE)
            .all(|clause| clause.split(|&byte| byte == OR).any(occurs))
    }
}
