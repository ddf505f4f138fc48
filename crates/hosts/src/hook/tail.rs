//! The last records of a transcript, for what a host's payloads leave out. The cost does not grow
//! with the file.

use std::fs::File;
use std::io;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use serde_json::Value;

const FIRST_READ: u64 = 32 << 10;
/// Whatever lies further back than this is treated as unknown.
const REACH: u64 = 2 << 20;

/// The JSON lines of a file that hold one of `marks`, last first. A file that can't be read has
/// none.
pub fn records(
    path: Option<&Path>,
    marks: &'static [&'static str],
) -> impl Iterator<Item = Value> + use<> {
    let mut lines = path.and_then(|path| Backwards::open(path).ok());
    std::iter::from_fn(move || lines.as_mut()?.previous_line().ok()?)
        .filter(|line| {
            marks
                .iter()
                .any(|mark| memchr::memmem::find(line, mark.as_bytes()).is_some())
        })
        .filter_map(|line| super::payload::decode(&line).ok())
}

struct Backwards {
    file: File,
    length: u64,
    /// Where `unseen` begins in the file.
    start: u64,
    unseen: Vec<u8>,
}

impl Backwards {
    fn open(path: &Path) -> io::Result<Self> {
        // Opening a pipe would wait for a writer.
        let metadata = std::fs::metadata(path)?;
        if !metadata.is_file() {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        Ok(Self {
            file: File::open(path)?,
            length: metadata.len(),
            start: metadata.len(),
            unseen: Vec::new(),
        })
    }

    fn previous_line(&mut self) -> io::Result<Option<Vec<u8>>> {
        loop {
            if let Some(at) = memchr::memrchr(b'\n', &self.unseen) {
                return Ok(Some(self.unseen.split_off(at)));
            }
            let read = self.length - self.start;
            if self.start == 0 {
                return Ok(Some(std::mem::take(&mut self.unseen)).filter(|line| !line.is_empty()));
            } else if read >= REACH {
                return Ok(None);
            }
            let size = read.max(FIRST_READ).min(self.start);
            self.start -= size;
            let mut earlier = vec![0; size as usize];
            self.file.seek(SeekFrom::Start(self.start))?;
            self.file.read_exact(&mut earlier)?;
            earlier.append(&mut self.unseen);
            self.unseen = earlier;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers(text: &str) -> Vec<u64> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        records(Some(file.path()), &["\"n\""])
            .map(|record| record["n"].as_u64().unwrap())
            .collect()
    }

    #[test]
    fn records_come_last_first_across_reads_and_past_damage() {
        let long = format!(r#"{{"n":2,"text":"{}"}}"#, "é".repeat(100_000));
        assert_eq!(
            numbers(&format!(
                "{{\"n\":1}}\r\n{long}\n\n{{\"m\":0}}\n{{\"n\":3}}\n{{\"n\":4,\"cut"
            )),
            [3, 2, 1]
        );
        assert!(numbers("").is_empty());
    }

    #[test]
    fn nothing_beyond_the_reach_is_read() {
        assert_eq!(
            numbers(&format!(
                "{{\"n\":1}}\n{}\n{{\"n\":2}}\n",
                "x".repeat(REACH as usize)
            )),
            [2]
        );
    }
}
