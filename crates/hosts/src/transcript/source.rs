//! Turns what the user names into a file of UTF-8 JSON Lines that can be read from both ends. An
//! ordinary transcript is used in place; anything else is copied to a private temporary file that
//! has no name.

use std::fs::File;
use std::io;
use std::io::{BufReader, BufWriter, Read, Write};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use kibitzer_base::encoding;
use ruzstd::decoding::StreamingDecoder;

use super::document;
use super::format::not_a_transcript;
use crate::Host;

const HEAD_BYTES: u64 = 64 << 10;
/// How a file starts that Codex has compressed for its age.
const ZSTANDARD: &[u8] = &[0x28, 0xb5, 0x2f, 0xfd];

pub struct Source {
    pub lines: File,
    pub is_copy: bool,
}

/// At most `unpacked` bytes are taken out of a compressed file.
pub fn open(path: &Path, session: Option<&str>, unpacked: u64) -> io::Result<Source> {
    if path.is_dir() {
        return Err(not_a_transcript("it is a folder"));
    }
    let file = File::open(path)?;
    let mut head = Vec::new();
    (&file).take(HEAD_BYTES).read_to_end(&mut head)?;
    if head.starts_with(b"SQLite format 3\0")
        && let Some(export) = Host::ALL.iter().find_map(|host| host.spec().format.export)
    {
        return temporary(|lines| export(path, session, lines));
    }
    if head.starts_with(ZSTANDARD) {
        let text = StreamingDecoder::new(BufReader::new(head.chain(&file)))
            .map_err(|_| not_a_transcript("it is compressed, and damaged"))?;
        return temporary(|lines| io::copy(&mut text.take(unpacked), lines).map(drop));
    }
    let wide = encoding::unicode(&head).filter(|form| *form != encoding_rs::UTF_8);
    check_is_text(&wide.unwrap_or(encoding_rs::UTF_8).decode(&head).0)?;
    let source = if wide.is_some() || !file.metadata()?.is_file() {
        let mut decoder = DecodeReaderBytesBuilder::new();
        let mut text = decoder
            .encoding(wide)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(head.chain(&file));
        temporary(|copy| io::copy(&mut text, copy).map(drop))?
    } else {
        Source {
            lines: file,
            is_copy: false,
        }
    };
    if document::is_document(&source.lines)? {
        temporary(|lines| document::unfold(&source.lines, lines))
    } else {
        Ok(source)
    }
}

/// Spares reading all of a large binary file, or an endless stream, to learn that it is no
/// transcript.
fn check_is_text(head: &str) -> io::Result<()> {
    let head = head.trim_start_matches('\u{feff}').trim_start();
    match head.chars().next() {
        None | Some('{' | '[') => Ok(()),
        _ if head.contains('\0') => Err(not_a_transcript("it is binary or compressed")),
        _ if !head.contains("\n{") => Err(not_a_transcript("it is not JSON Lines")),
        _ => Ok(()),
    }
}

fn temporary(fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<Source> {
    let no_room = |error| {
        io::Error::other(format!(
            "could not make a temporary copy ({error}); check TMPDIR"
        ))
    };
    let mut writer = BufWriter::new(tempfile::tempfile().map_err(no_room)?);
    fill(&mut writer)?;
    Ok(Source {
        lines: writer
            .into_inner()
            .map_err(|error| no_room(error.into_error()))?,
        is_copy: true,
    })
}
