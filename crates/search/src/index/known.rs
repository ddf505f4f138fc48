//! Embeddings by the text that they are of. All of the user's indexes share them, so a second
//! worktree or a folder given with `--memory` embeds nothing again.

use std::path::{Path, PathBuf};

use anyhow::Result;
use kibitzer_base::{Schema, files};
use rusqlite::OptionalExtension;

/// Rename the file when the model, or how much of a text it is given, changes.
const FILE: &str = "embeddings.db";
const SCHEMA: Schema = Schema {
    tables: "CREATE TABLE vectors (digest TEXT NOT NULL UNIQUE, vector BLOB NOT NULL);",
    write_ahead: true,
};
/// About 100 MB. Past this the oldest go, and are embedded again if a new index wants them.
const MAX_VECTORS: usize = 200_000;

#[derive(Debug)]
pub struct KnownVectors(PathBuf);

impl KnownVectors {
    pub fn new(folder: &Path) -> Self {
        Self(folder.join(FILE))
    }

    /// The vector of each text. `embed` gets those that are not known yet, and they are kept.
    pub fn get_or_embed(
        &self,
        texts: &[String],
        embed: impl Fn(&[String]) -> Result<Vec<Vec<u8>>>,
    ) -> Result<Vec<Vec<u8>>> {
        SCHEMA.mending(&self.0, || {
            let mut db = SCHEMA.open(&self.0)?;
            let digest = |text: &String| files::digest(text, 32);
            let (mut vectors, mut missing) = (Vec::new(), Vec::new());
            for text in texts {
                let known: Option<Vec<u8>> = db
                    .prepare_cached("SELECT vector FROM vectors WHERE digest = ?")?
                    .query_row([digest(text)], |row| row.get(0))
                    .optional()?;
                if known.is_none() {
                    missing.push(text.clone());
                }
                vectors.push(known);
            }
            let new = embed(&missing)?;
            if !new.is_empty() {
                let change = db.transaction()?;
                for (text, vector) in missing.iter().zip(&new) {
                    change
                        .prepare_cached("INSERT OR IGNORE INTO vectors VALUES (?, ?)")?
                        .execute((digest(text), vector))?;
                }
                change.execute(
                    "DELETE FROM vectors WHERE rowid <= (SELECT max(rowid) FROM vectors) - ?",
                    [MAX_VECTORS],
                )?;
                change.commit()?;
            }
            let mut new = new.into_iter();
            let filled = vectors
                .into_iter()
                .filter_map(|known| known.or_else(|| new.next()));
            Ok(filled.collect())
        })
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    #[test]
    fn a_text_is_embedded_once_for_all_indexes_and_again_after_damage() {
        let (folder, embedded) = (tempfile::tempdir().unwrap(), RefCell::new(String::new()));
        let vectors = |texts: &str| {
            let texts: Vec<String> = texts.chars().map(String::from).collect();
            let embed = |texts: &[String]| {
                embedded.borrow_mut().push_str(&texts.concat());
                Ok(texts.iter().map(|text| text.clone().into_bytes()).collect())
            };
            let known = KnownVectors::new(folder.path());
            known.get_or_embed(&texts, embed).unwrap().concat()
        };
        assert_eq!(
            (vectors("ab"), vectors("cbda")),
            (b"ab".into(), b"cbda".into())
        );
        std::fs::write(folder.path().join(FILE), "no database".repeat(99)).unwrap();
        assert_eq!(vectors("a"), b"a");
        assert_eq!(*embedded.borrow(), "abcda");
    }
}
