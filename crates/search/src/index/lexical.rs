//! BM25. FTS5 makes a shortlist; the scores are computed here, on a scale that the size of the
//! store does not change.

use std::collections::BTreeSet;

use rusqlite::{Connection, OptionalExtension, Result};

use super::totals::Totals;

/// Only the rarest terms of a query count.
const MAX_TERMS: usize = 12;
/// Rows that FTS5 may score for one expression, which bounds the time of a query.
const MAX_ROWS: i64 = 8000;
/// Imagined sections without the term, so that in a store of three a word in two of them still
/// counts.
const PRIOR_SECTIONS: f32 = 20.0;
const SATURATION: f32 = 1.2;
const LENGTH_PENALTY: f32 = 0.75;

struct Term {
    text: String,
    sections: i64,
    /// 1 for a term that only one section has, falling towards 0.
    rarity: f32,
}

pub struct Lexical {
    /// Rarest first.
    terms: Vec<Term>,
    mean_length: f32,
}

impl Lexical {
    pub fn new(db: &Connection, totals: &Totals, query: &[String]) -> Result<Lexical> {
        let idf = |sections: i64| {
            ((totals.sections as f32 + PRIOR_SECTIONS) / (sections as f32 + 0.5)).ln()
        };
        let mut frequency = db.prepare_cached("SELECT sections FROM frequencies WHERE term = ?")?;
        let mut terms = Vec::new();
        for text in BTreeSet::from_iter(query) {
            if let Some(sections) = frequency.query_row([text], |row| row.get(0)).optional()? {
                terms.push(Term {
                    text: text.clone(),
                    sections,
                    rarity: idf(sections) / idf(1),
                });
            }
        }
        terms.sort_by_key(|term| term.sections);
        terms.truncate(MAX_TERMS);
        Ok(Lexical {
            terms,
            mean_length: totals.terms.max(1) as f32 / totals.sections.max(1) as f32,
        })
    }

    pub fn terms(&self) -> Vec<String> {
        self.terms.iter().map(|term| term.text.clone()).collect()
    }

    /// The score of an average section that has each term once.
    pub fn full_score(&self) -> f32 {
        self.terms.iter().map(|term| term.rarity).sum()
    }

    /// One mention of a word that no other section has scores about 1.
    pub fn score(&self, section_terms: &str) -> f32 {
        let words: Vec<&str> = section_terms.split_ascii_whitespace().collect();
        let damping = SATURATION
            * (1.0 - LENGTH_PENALTY + LENGTH_PENALTY * words.len() as f32 / self.mean_length);
        let score = |term: &Term| {
            let count = words.iter().filter(|word| **word == term.text).count() as f32;
            term.rarity * count * (SATURATION + 1.0) / (count + damping)
        };
        self.terms.iter().map(score).sum()
    }

    /// Lists of sections with rough scores: those with any of the rare terms, and, if some terms
    /// are too common to follow one by one, those with several together.
    pub fn shortlists(&self, db: &Connection) -> Result<Vec<Vec<(i64, f32)>>> {
        let mut rows = 0;
        let affordable = self.terms.iter().take_while(|term| {
            rows += term.sections;
            rows <= MAX_ROWS
        });
        let rare = affordable.count().max(1).min(self.terms.len());
        let mut lists = vec![matching(db, &self.terms[..rare], " OR ")?];
        if rare < self.terms.len() {
            lists.push(matching(
                db,
                &self.terms[rare - 1..self.terms.len().min(rare + 2)],
                " AND ",
            )?);
        }
        Ok(lists)
    }
}

fn matching(db: &Connection, terms: &[Term], operator: &str) -> Result<Vec<(i64, f32)>> {
    if terms.is_empty() {
        return Ok(Vec::new());
    }
    let quoted: Vec<String> = terms
        .iter()
        .map(|term| format!("\"{}\"", term.text))
        .collect();
    db.prepare_cached("SELECT rowid, -bm25(postings) FROM postings WHERE postings MATCH ? ORDER BY rowid DESC LIMIT ?")?
        .query_map((quoted.join(operator), MAX_ROWS), |row| Ok((row.get(0)?, row.get(1)?)))?
        .collect()
}
