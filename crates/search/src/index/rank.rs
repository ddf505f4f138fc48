//! Ranking notes by words and meaning together.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use kibitzer_core::text::head;
use rusqlite::Connection;

use super::lexical::Lexical;
use super::neighbours::Neighbours;
use super::totals::Totals;
use super::vectors::similarities;
use super::{Hit, Index};
use crate::Embedder;
use crate::excerpt::excerpt;
use crate::terms::terms;

const QUERY_BYTES: usize = 4000;
const QUERY_TOKENS: usize = 64;
/// The least number of notes that each signal nominates for exact scoring.
const SHORTLIST: usize = 64;
const SECTIONS_PER_NOTE: usize = 3;
/// What one unique word is worth in cosine: beside an embedding, and for a section that has none.
const WORD_WEIGHT: f32 = 0.07;
const WORD_WEIGHT_ALONE: f32 = 0.14;
/// What `search` gives at least for having all the words of the query, so that a keyword beats a
/// vague likeness.
const ALL_WORDS_WEIGHT: f32 = 0.5;
/// A section that shares no word with the query must be this similar to be a hit.
const MIN_SIMILARITY: f32 = 0.1;

pub(crate) struct Query {
    pub terms: Vec<String>,
    vector: Option<Vec<f32>>,
    /// Whether someone chose the words, as opposed to their being the text of an event.
    deliberate: bool,
}

impl Query {
    pub fn new(text: &str, embedder: Option<&Embedder>) -> Result<Query> {
        let text = head(text, QUERY_BYTES);
        let embedder = embedder.filter(|_| text.contains(char::is_alphanumeric));
        let vector = embedder
            .map(|embedder| embedder.embed(text, QUERY_TOKENS))
            .transpose()?;
        Ok(Query {
            terms: terms(text),
            vector,
            deliberate: false,
        })
    }
}

struct Scored {
    note: String,
    text: String,
    score: f32,
}

impl Index {
    /// The best notes for `query`, best first. Without an embedder only words count.
    pub fn search(
        &self,
        query: &str,
        limit: usize,
        embedder: Option<&Embedder>,
    ) -> Result<Vec<Hit>> {
        self.rank(
            &Query {
                deliberate: true,
                ..Query::new(query, embedder)?
            },
            limit,
            &|_| false,
        )
    }

    pub(crate) fn rank(
        &self,
        query: &Query,
        limit: usize,
        excluded: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<Hit>> {
        self.read(|db| {
            let totals = Totals::load(db)?;
            let lexical = Lexical::new(db, &totals, &query.terms)?;
            let similar = query
                .vector
                .as_ref()
                .map_or(Ok(Vec::new()), |vector| similarities(db, &totals, vector))?;
            let nominate = |list| leaders(db, list, limit.max(SHORTLIST), excluded);
            let nearest = nominate(similar.clone())?;
            let neighbours = Neighbours::new(db, &nearest)?;
            let mut sections = BTreeSet::from_iter(nearest);
            for list in lexical.shortlists(db)? {
                sections.extend(nominate(list)?);
            }
            let mut scored = Vec::new();
            for section in sections {
                let similarity = match similar.binary_search_by_key(&section, |(id, _)| *id) {
                    Ok(at) => Some(similar[at].1 + neighbours.adjustment(db, section)?),
                    Err(_) => None,
                };
                scored.extend(score(db, section, similarity, &lexical, query.deliberate)?);
            }
            scored.sort_by(|a, b| {
                b.score
                    .total_cmp(&a.score)
                    .then_with(|| a.note.cmp(&b.note))
            });
            let (mut seen, matched) = (BTreeSet::new(), lexical.terms());
            let best = scored
                .into_iter()
                .filter(|each| seen.insert(each.note.clone()))
                .take(limit);
            Ok(best
                .map(|each| Hit {
                    excerpt: excerpt(&each.text, &matched),
                    id: each.note,
                    score: each.score,
                })
                .collect())
        })
    }
}

/// The best sections of the best `notes` notes in `list`. Neither excluded notes nor one long note
/// can fill it.
fn leaders(
    db: &Connection,
    mut list: Vec<(i64, f32)>,
    notes: usize,
    excluded: &dyn Fn(&str) -> bool,
) -> rusqlite::Result<Vec<i64>> {
    list.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
    let mut owner = db.prepare_cached("SELECT note FROM sections WHERE id = ?")?;
    let mut taken: HashMap<String, usize> = HashMap::new();
    let mut leaders = Vec::new();
    for (section, _) in list {
        let note: String = owner.query_row([section], |row| row.get(0))?;
        if excluded(&note) {
            continue;
        }
        let count = taken.entry(note).or_default();
        *count += 1;
        leaders.extend((*count <= SECTIONS_PER_NOTE).then_some(section));
        if taken.len() == notes {
            break;
        }
    }
    Ok(leaders)
}

fn score(
    db: &Connection,
    section: i64,
    similarity: Option<f32>,
    lexical: &Lexical,
    deliberate: bool,
) -> rusqlite::Result<Option<Scored>> {
    db.prepare_cached("SELECT note, text, terms FROM sections WHERE id = ?")?
        .query_row([section], |row| {
            let words = lexical.score(row.get_ref(2)?.as_str()?);
            let mut weight = if similarity.is_some() {
                WORD_WEIGHT
            } else {
                WORD_WEIGHT_ALONE
            };
            if deliberate && words > 0.0 {
                weight = weight.max(ALL_WORDS_WEIGHT / lexical.full_score());
            }
            let score = similarity.unwrap_or(0.0) + weight * words;
            if deliberate && words == 0.0 && score < MIN_SIMILARITY {
                return Ok(None);
            }
            Ok(Some(Scored {
                note: row.get(0)?,
                text: row.get(1)?,
                score,
            }))
        })
}
