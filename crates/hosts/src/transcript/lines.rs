//! The lines of a JSON Lines file, from either end, as text that a strict JSON parser accepts.

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::{ControlFlow, Range};

use memchr::{memmem, memrchr};
use serde::de::IgnoredAny;

/// Four times the largest request that providers accept, since a line may hold one whole.
const MAX_LINE_BYTES: usize = 128 << 20;
const CHUNK_BYTES: usize = 64 << 10;

pub struct Line<'a> {
    /// Counted from 1.
    pub number: u64,
    /// Where it lies in the file, with its line end.
    pub span: Range<u64>,
    pub text: Cow<'a, str>,
    pub has_line_end: bool,
}

impl Line<'_> {
    /// Whether the writer stopped in the middle of this line, or is still at it.
    pub fn is_cut_off(&self) -> bool {
        !self.has_line_end
            && serde_json::from_str::<IgnoredAny>(&self.text).is_err_and(|error| error.is_eof())
    }
}

pub struct Lines<'a> {
    reader: BufReader<&'a File>,
    buffer: Vec<u8>,
    number: u64,
    offset: u64,
}

impl<'a> Lines<'a> {
    pub fn new(mut file: &'a File) -> io::Result<Self> {
        file.rewind()?;
        Ok(Self {
            reader: BufReader::with_capacity(CHUNK_BYTES, file),
            buffer: Vec::new(),
            number: 0,
            offset: 0,
        })
    }

    /// The next line that is not blank.
    pub fn next(&mut self) -> io::Result<Option<Line<'_>>> {
        loop {
            self.buffer.clear();
            let length = (&mut self.reader)
                .take(MAX_LINE_BYTES as u64 + 1)
                .read_until(b'\n', &mut self.buffer)?;
            if length == 0 {
                return Ok(None);
            }
            self.number += 1;
            if length > MAX_LINE_BYTES {
                return Err(too_long(&format!("line {}", self.number)));
            }
            let span = self.offset..self.offset + length as u64;
            self.offset = span.end;
            if !trim(&self.buffer).is_empty() {
                let has_line_end = self.buffer.ends_with(b"\n");
                return Ok(Some(Line {
                    number: self.number,
                    span,
                    text: decode(trim(&self.buffer)),
                    has_line_end,
                }));
            }
        }
    }
}

/// Visits each line that is not blank, last first, with the offset at which it starts.
pub fn backwards(
    mut file: &File,
    mut visit: impl FnMut(u64, &str) -> ControlFlow<()>,
) -> io::Result<()> {
    let mut start = file.seek(SeekFrom::End(0))?;
    // The bytes from `start` up to the last line visited.
    let mut buffer = Vec::new();
    loop {
        let line_start = match memrchr(b'\n', &buffer) {
            Some(line_end) => line_end + 1,
            None if start == 0 => 0,
            None if buffer.len() > MAX_LINE_BYTES => {
                return Err(too_long(&format!(
                    "the line that ends at byte {}",
                    start + buffer.len() as u64
                )));
            }
            None => {
                // Growing with the line keeps a long one from being copied once per chunk.
                let wanted = buffer
                    .len()
                    .min(MAX_LINE_BYTES - buffer.len())
                    .max(CHUNK_BYTES);
                let length = start.min(wanted as u64);
                start -= length;
                let mut earlier = Vec::with_capacity(length as usize + buffer.len());
                file.seek(SeekFrom::Start(start))?;
                file.take(length).read_to_end(&mut earlier)?;
                earlier.append(&mut buffer);
                buffer = earlier;
                continue;
            }
        };
        let line = trim(&buffer[line_start..]);
        if (!line.is_empty() && visit(start + line_start as u64, &decode(line)).is_break())
            || line_start == 0
        {
            return Ok(());
        }
        buffer.truncate(line_start - 1);
    }
}

/// Why a line could not be read, without the parser's own line number.
pub fn fault(error: &serde_json::Error) -> String {
    let message = error.to_string();
    if message.starts_with("recursion limit") {
        "it nests more than 127 levels deep".into()
    } else if let Some(field) = message
        .strip_prefix("missing field ")
        .and_then(|rest| rest.split(' ').next())
    {
        format!("it has no {field}")
    } else if error.is_data() {
        // The parser's message would quote the value, which may be huge or secret.
        format!("a field has the wrong type, near column {}", error.column())
    } else {
        format!("it is not valid JSON, near column {}", error.column())
    }
}

fn too_long(line: &str) -> io::Error {
    io::Error::other(format!(
        "{line} is longer than the limit of {} MB; remove it from a copy",
        MAX_LINE_BYTES >> 20
    ))
}

/// Any line may have a byte order mark, since files get joined. A crash can leave zeros where data
/// should be.
fn trim(line: &[u8]) -> &[u8] {
    let zeros = line.iter().take_while(|&&byte| byte == 0).count();
    let line = &line[zeros..];
    line.strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(line)
        .trim_ascii()
}

/// JavaScript hosts cut text in the middle of a surrogate pair and write the half as an escape.
/// Such an escape, like a byte that is not UTF-8, becomes U+FFFD and does not cost the line.
pub fn decode(line: &[u8]) -> Cow<'_, str> {
    let mut text =
        str::from_utf8(line).map_or_else(|_| String::from_utf8_lossy(line), Cow::Borrowed);
    let mut from = 0;
    while let Some(found) = memmem::find(&text.as_bytes()[from..], b"\\u") {
        let at = from + found;
        let is_escape = text[..at]
            .bytes()
            .rev()
            .take_while(|&byte| byte == b'\\')
            .count()
            % 2
            == 0;
        from = at + 2;
        match (escaped_unit(&text, at), escaped_unit(&text, at + 6)) {
            _ if !is_escape => {}
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => from = at + 12,
            (Some(0xD800..0xE000), _) => text.to_mut().replace_range(at..at + 6, "\\ufffd"),
            _ => {}
        }
    }
    text
}

fn escaped_unit(text: &str, at: usize) -> Option<u16> {
    u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok()
}
