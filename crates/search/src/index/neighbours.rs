//! A second look at the sections that resemble a query: one of a huddle of look-alikes says less
//! than one that stands alone. This is cross-domain similarity local scaling (CSLS), confined to a
//! shortlist so that its cost is fixed.

use rusqlite::{Connection, OptionalExtension, Result};

use super::vectors::{dot, widen};

/// The sections among which neighbours are sought.
const POOL: usize = 64;
const NEIGHBOURS: usize = 5;
const WEIGHT: f32 = 0.5;
/// Standing alone must never be evidence enough.
const MAX_CHANGE: f32 = 0.1;

struct Member {
    note: String,
    vector: Vec<i16>,
}

pub struct Neighbours {
    pool: Vec<Member>,
    mean_density: f32,
}

impl Neighbours {
    /// `nearest` are the sections most like the query, best first.
    pub fn new(db: &Connection, nearest: &[i64]) -> Result<Neighbours> {
        let mut sections = Vec::new();
        for &section in nearest.iter().take(POOL) {
            sections.extend(load(db, section)?);
        }
        let pool = sections
            .iter()
            .map(|(note, bytes)| Member {
                note: note.clone(),
                vector: widen(bytes),
            })
            .collect();
        let unscaled = Neighbours {
            pool,
            mean_density: 0.0,
        };
        let total: f32 = sections
            .iter()
            .map(|(note, bytes)| unscaled.density(note, bytes))
            .sum();
        Ok(Neighbours {
            mean_density: total / sections.len().max(1) as f32,
            ..unscaled
        })
    }

    /// What to add to the similarity of `section`. Over the pool it averages about zero.
    pub fn adjustment(&self, db: &Connection, section: i64) -> Result<f32> {
        let density = load(db, section)?.map_or(self.mean_density, |(note, bytes)| {
            self.density(&note, &bytes)
        });
        Ok((WEIGHT * (self.mean_density - density)).clamp(-MAX_CHANGE, MAX_CHANGE))
    }

    /// The mean cosine with the closest sections of other notes.
    fn density(&self, note: &str, vector: &[u8]) -> f32 {
        let others = self.pool.iter().filter(|member| member.note != note);
        let mut cosines: Vec<f32> = others.map(|member| dot(&member.vector, vector)).collect();
        cosines.sort_unstable_by(|a, b| b.total_cmp(a));
        cosines.iter().take(NEIGHBOURS).sum::<f32>() / NEIGHBOURS as f32
    }
}

fn load(db: &Connection, section: i64) -> Result<Option<(String, Vec<u8>)>> {
    db.prepare_cached(
        "SELECT note, vector FROM sections JOIN vectors ON section = id WHERE id = ?",
    )?
    .query_row([section], |row| Ok((row.get(0)?, row.get(1)?)))
    .optional()
}
