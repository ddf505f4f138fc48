//! Storing embeddings, a byte to a dimension, and comparing a query with all of them.

use rusqlite::{Connection, Result, params};

use super::Index;
use super::totals::Totals;
use crate::Embedder;

/// Components of this model's unit vectors stay within about ±0.3, which this maps onto a signed
/// byte.
const SCALE: f32 = 400.0;
/// The other side of a product is in fixed point: integer sums may be reordered, so the compiler
/// vectorises them.
const FIXED_POINT: f32 = 16384.0;
const SECTION_TOKENS: usize = 160;
/// Sections embedded between commits and progress reports.
const BATCH: usize = 32;
/// The cosine of unrelated texts, and how many imagined sections hold that value. They steady a
/// small store.
const PRIOR_COSINE: f32 = 0.05;
const PRIOR_SECTIONS: f32 = 20.0;
/// A store that is all on one subject must still match that subject.
const MAX_USUAL_COSINE: f32 = 0.4;

impl Index {
    /// Embeds the sections that have no embedding yet. `progress(done, total)` returns whether to
    /// go on; what is done by then is kept.
    pub fn embed_missing(
        &self,
        embedder: &Embedder,
        mut progress: impl FnMut(usize, usize) -> bool,
    ) -> anyhow::Result<()> {
        let (mut done, mut last) = (0, 0);
        loop {
            let totals = self.read(Totals::load)?;
            let missing = usize::try_from(totals.sections - totals.vectors).unwrap_or(0);
            if done + missing == 0 || !progress(done, done + missing) {
                return Ok(());
            }
            let (ids, texts): (Vec<i64>, Vec<String>) =
                self.read(|db| unembedded(db, last))?.into_iter().unzip();
            let Some(&newest) = ids.last() else {
                return Ok(());
            };
            let embed = |texts: &[String]| {
                let vectors = embedder.embed_all(texts, SECTION_TOKENS)?;
                Ok(vectors.iter().map(|vector| narrow(vector)).collect())
            };
            let vectors = match &self.known {
                Some(known) => known.get_or_embed(&texts, embed)?,
                None => embed(&texts)?,
            };
            self.write(|db| store(db, &ids, &vectors))?;
            (done, last) = (done + ids.len(), newest);
        }
    }
}

fn unembedded(db: &Connection, after: i64) -> Result<Vec<(i64, String)>> {
    db.prepare_cached(
        "SELECT id, title || char(10) || text FROM sections
         WHERE id > ? AND id NOT IN (SELECT section FROM vectors) ORDER BY id LIMIT ?",
    )?
    .query_map(params![after, BATCH], |row| Ok((row.get(0)?, row.get(1)?)))?
    .collect()
}

fn store(db: &Connection, ids: &[i64], vectors: &[Vec<u8>]) -> Result<()> {
    let mut totals = Totals::load(db)?;
    // Another process may have embedded or removed the section meanwhile.
    let mut insert =
        db.prepare_cached("INSERT OR IGNORE INTO vectors SELECT id, ? FROM sections WHERE id = ?")?;
    for (id, bytes) in ids.iter().zip(vectors) {
        if insert.execute(params![bytes, id])? > 0 {
            totals.count_vector(bytes, 1);
        }
    }
    totals.store(db)
}

/// For each embedded section, in order of id: its cosine with `query`, less its usual cosine with
/// the other sections. Without that, a generic passage, which resembles everything, would beat the
/// specific one.
///
/// Vectors are streamed rather than held, so memory does not grow with the store.
pub fn similarities(db: &Connection, totals: &Totals, query: &[f32]) -> Result<Vec<(i64, f32)>> {
    let count = totals.vectors.max(1) as f32;
    let query: Vec<i16> = query
        .iter()
        .map(|value| (value * FIXED_POINT) as i16)
        .collect();
    let mean: Vec<i16> = totals
        .vector_sum
        .iter()
        .map(|&sum| (sum as f32 / count / SCALE * FIXED_POINT) as i16)
        .collect();
    db.prepare_cached("SELECT section, vector FROM vectors ORDER BY section")?
        .query_map([], |row| {
            let vector = row.get_ref(1)?.as_blob()?;
            let with_others = dot(&mean, vector) * count - 1.0;
            let usual =
                (with_others + PRIOR_COSINE * PRIOR_SECTIONS) / (count - 1.0 + PRIOR_SECTIONS);
            Ok((
                row.get(0)?,
                dot(&query, vector) - usual.min(MAX_USUAL_COSINE),
            ))
        })?
        .collect()
}

/// A unit vector as it is stored.
fn narrow(vector: &[f32]) -> Vec<u8> {
    let byte = |value: &f32| ((value * SCALE).round() as i8).cast_unsigned();
    vector.iter().map(byte).collect()
}

/// A stored vector in fixed point.
pub fn widen(stored: &[u8]) -> Vec<i16> {
    stored
        .iter()
        .map(|byte| (f32::from(byte.cast_signed()) * (FIXED_POINT / SCALE)) as i16)
        .collect()
}

pub fn dot(fixed: &[i16], stored: &[u8]) -> f32 {
    let sum: i32 = fixed
        .iter()
        .zip(stored)
        .map(|(&a, &b)| i32::from(a) * i32::from(b.cast_signed()))
        .sum();
    sum as f32 / (FIXED_POINT * SCALE)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Document;
    use crate::embedding::DIMENSIONS;
    use crate::index::neighbours::Neighbours;

    /// A unit vector spread over the `n`th block of 16 dimensions.
    fn direction(n: usize) -> Vec<f32> {
        (0..DIMENSIONS)
            .map(|at| if at / 16 == n { 0.25 } else { 0.0 })
            .collect()
    }

    fn stored(n: usize) -> Vec<u8> {
        narrow(&direction(n))
    }

    fn note(id: usize, body: &str) -> Document {
        Document {
            id: id.to_string(),
            body: body.into(),
            ..Document::default()
        }
    }

    #[test]
    fn a_section_that_resembles_the_rest_counts_for_less() {
        let index = Index::in_memory().unwrap();
        index
            .update((0..6).map(|id| note(id, "text")), &[])
            .unwrap();
        index
            .write(|db| store(db, &[1, 2, 3, 4, 5, 6], &[0, 0, 0, 0, 0, 1].map(stored)))
            .unwrap();
        let between: Vec<f32> = direction(0)
            .iter()
            .zip(direction(1))
            .map(|(a, b)| (a + b) / 2f32.sqrt())
            .collect();
        let scores = index
            .read(|db| similarities(db, &Totals::load(db)?, &between))
            .unwrap();
        assert!(
            (scores[0].1 - (0.707 - 5.0 / 25.0)).abs() < 0.01,
            "{scores:?}"
        );
        assert!(
            (scores[5].1 - (0.707 - 1.0 / 25.0)).abs() < 0.01,
            "{scores:?}"
        );
    }

    #[test]
    fn a_lone_section_gains_a_little_and_a_note_does_not_crowd_itself() {
        let index = Index::in_memory().unwrap();
        index
            .update(
                (0..6)
                    .map(|id| note(id, "text"))
                    .chain([note(6, "# A\na\n# B\nb")]),
                &[],
            )
            .unwrap();
        let ids = [1, 2, 3, 4, 5, 6, 7, 8];
        index
            .write(|db| store(db, &ids, &[0, 0, 0, 0, 0, 0, 1, 1].map(stored)))
            .unwrap();
        let adjustment = |id| {
            index
                .read(|db| Neighbours::new(db, &ids)?.adjustment(db, id))
                .unwrap()
        };
        assert_eq!([1, 7, 99].map(adjustment), [-0.1, 0.1, 0.0]);
    }

    #[test]
    fn only_changed_sections_are_embedded_again() {
        let index = Index::in_memory().unwrap();
        index.update([note(0, "# A\nkept\n# B\nold")], &[]).unwrap();
        index
            .write(|db| store(db, &[1, 2], &[0, 1].map(stored)))
            .unwrap();
        index.update([note(0, "# A\nkept\n# B\nnew")], &[]).unwrap();
        // A slower process finishes the same work.
        index
            .write(|db| store(db, &[1, 2], &[0, 1].map(stored)))
            .unwrap();
        assert_eq!(
            index.read(|db| unembedded(db, 0)).unwrap(),
            [(3, "\n# B\nnew".to_owned())]
        );
        let totals = index.read(Totals::load).unwrap();
        assert_eq!(
            (totals.vectors, totals.vector_sum[0], totals.vector_sum[16]),
            (1, 100, 0)
        );
    }
}
