//! Turns the bytes that editors save into text.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use kibitzer_core::text::without_colours;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("it is not text; save it as UTF-8")]
pub struct NotText;

/// The text, in whatever encoding it was saved. All line ends become `\n`.
pub fn decode(bytes: &[u8]) -> Result<String, NotText> {
    let text = match unicode(bytes) {
        Some(encoding) if encoding != UTF_8 => encoding.decode(bytes).0.into_owned(),
        Some(_) => with_stray_bytes(bytes),
        None => {
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(bytes, true);
            detector
                .guess(None, Utf8Detection::Deny)
                .decode(bytes)
                .0
                .into_owned()
        }
    };
    let text = text
        .trim_start_matches('\u{feff}')
        .trim_end_matches(['\0', '\u{1a}']);
    // An export may leave a stray NUL in real text. Many of them, or one among bytes that are no
    // UTF-8, mean a binary.
    let nuls = text.matches('\0').count();
    if nuls * 20 > text.len() || (nuls > 0 && std::str::from_utf8(bytes).is_err()) {
        return Err(NotText);
    }
    Ok(without_colours(text)
        .replace('\0', "")
        .replace("\r\r\n", "\n")
        .replace("\r\n", "\n")
        .replace('\r', "\n"))
}

/// The form of Unicode that the bytes are in, if any. The detector knows neither UTF-16 nor a
/// UTF-8 file into which another program has put a few bytes of its own.
pub fn unicode(bytes: &[u8]) -> Option<&'static Encoding> {
    let balance = |chunk: std::str::Utf8Chunk| {
        chunk.valid().chars().filter(|c| !c.is_ascii()).count() as i64
            - chunk.invalid().len() as i64
    };
    match bytes {
        _ if let Some((marked, _)) = Encoding::for_bom(bytes) => Some(marked),
        [1..=127, 0, _, 0, ..] => Some(UTF_16LE),
        [0, 1..=127, 0, _, ..] => Some(UTF_16BE),
        _ if std::str::from_utf8(bytes).is_ok() => Some(UTF_8),
        _ => (bytes.utf8_chunks().map(balance).sum::<i64>() >= 0).then_some(UTF_8),
    }
}

fn with_stray_bytes(bytes: &[u8]) -> String {
    let parts = bytes
        .utf8_chunks()
        .flat_map(|chunk| [chunk.valid().into(), WINDOWS_1252.decode(chunk.invalid()).0]);
    parts.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_of_saving_gives_the_same_text() {
        let wide = |mark: &str, unit: fn(u16) -> [u8; 2]| {
            format!("{mark}a é\r\n“b”")
                .encode_utf16()
                .flat_map(unit)
                .collect()
        };
        let forms: [Vec<u8>; 6] = [
            "\u{feff}a é\r“b”".into(),
            b"a \xe9\r\n\x93b\x94".into(),
            wide("\u{feff}", u16::to_le_bytes),
            wide("\u{feff}", u16::to_be_bytes),
            wide("", u16::to_le_bytes),
            wide("", u16::to_be_bytes),
        ];
        for bytes in forms {
            assert_eq!(decode(&bytes).as_deref(), Ok("a é\n“b”"));
        }
        assert_eq!(
            decode(b"hint: \x1b[31mpasted\x1b[0m\0 from a terminal").as_deref(),
            Ok("hint: pasted from a terminal")
        );
        assert!(decode(b"\x89PNG\0\0\x01").is_err());
    }

    #[test]
    fn older_encodings_and_stray_bytes_keep_their_words() {
        let japanese = "本番のデータベースには直接つながないでください。";
        assert_eq!(
            decode(&encoding_rs::SHIFT_JIS.encode(japanese).0).as_deref(),
            Ok(japanese)
        );
        assert_eq!(
            decode(&["検索 caf".as_bytes(), b"\xe9"].concat()).as_deref(),
            Ok("検索 café")
        );
    }
}
