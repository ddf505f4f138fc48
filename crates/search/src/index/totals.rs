//! Sums over the whole store, kept up to date so that no query has to compute them.

use rusqlite::{Connection, Result, params};

use crate::embedding::DIMENSIONS;

pub struct Totals {
    pub sections: i64,
    pub terms: i64,
    pub vectors: i64,
    pub vector_sum: Vec<i64>,
}

impl Totals {
    pub fn load(db: &Connection) -> Result<Totals> {
        db.prepare_cached("SELECT sections, terms, vectors, vector_sum FROM totals")?
            .query_row([], |row| {
                let bytes = row.get_ref(3)?.as_blob()?;
                let mut vector_sum: Vec<i64> = bytes
                    .as_chunks()
                    .0
                    .iter()
                    .copied()
                    .map(i64::from_le_bytes)
                    .collect();
                vector_sum.resize(DIMENSIONS, 0);
                Ok(Totals {
                    sections: row.get(0)?,
                    terms: row.get(1)?,
                    vectors: row.get(2)?,
                    vector_sum,
                })
            })
    }

    pub fn store(&self, db: &Connection) -> Result<()> {
        let bytes: Vec<u8> = self
            .vector_sum
            .iter()
            .flat_map(|sum| sum.to_le_bytes())
            .collect();
        let sql = "UPDATE totals SET sections = ?, terms = ?, vectors = ?, vector_sum = ?";
        db.execute(sql, params![self.sections, self.terms, self.vectors, bytes])
            .map(drop)
    }

    /// `sign` is 1 for a vector that arrives and -1 for one that leaves.
    pub fn count_vector(&mut self, vector: &[u8], sign: i64) {
        self.vectors += sign;
        for (sum, byte) in self.vector_sum.iter_mut().zip(vector) {
            *sum += sign * i64::from(byte.cast_signed());
        }
    }
}
