//! Turns the bytes that editors save into text.

use kibitzer_core::text::without_colours;

const UTF8_BOM: &[u8] = b"\xef\xbb\xbf";
/// Windows-1252 from 0x80 to 0x9f. The rest of it is the same as Unicode.
const WINDOWS_1252: &str = "€\u{81}‚ƒ„…†‡ˆ‰Š‹Œ\u{8d}Ž\u{8f}\u{90}‘’“”•–—˜™š›œ\u{9d}žŸ";

/// UTF-8 or UTF-16, with or without a mark, or else Windows-1252. All line ends become `\n`.
pub fn decode(bytes: &[u8]) -> Result<String, &'static str> {
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [1..=127, 0, _, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0, 1..=127, 0, _, ..] => utf16(bytes, u16::from_be_bytes),
        _ => utf8(bytes.strip_prefix(UTF8_BOM).unwrap_or(bytes)),
    };
    let text = text.trim_start_matches('\u{feff}').trim_end_matches(['\0', '\u{1a}']);
    // An export may leave a stray NUL in real text. Many of them, or one among bytes that are no UTF-8, mean a binary.
    let nuls = text.matches('\0').count();
    if nuls * 20 > text.len() || (nuls > 0 && std::str::from_utf8(bytes).is_err()) {
        return Err("it is not text; save it as UTF-8");
    }
    Ok(without_colours(text).replace('\0', "").replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n"))
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> String {
    String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
}

/// Bytes that are not UTF-8 are read one by one, so a file that mixes both keeps all its text.
fn utf8(bytes: &[u8]) -> String {
    let legacy = |&byte: &u8| WINDOWS_1252.chars().nth(usize::from(byte & 0x7f)).unwrap_or(char::from(byte));
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(legacy));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_of_saving_gives_the_same_text() {
        let wide =
            |mark: &str, unit: fn(u16) -> [u8; 2]| format!("{mark}a é\r\n“b”").encode_utf16().flat_map(unit).collect();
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
}
