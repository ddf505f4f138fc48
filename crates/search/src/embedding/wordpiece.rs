//! The tokenizer of uncased BERT models.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;
use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};

const MAX_WORD_CHARS: usize = 100;

pub struct WordPiece {
    ids: HashMap<Box<str>, i32>,
    unknown: i32,
    start: i32,
    end: i32,
}

impl WordPiece {
    /// `vocabulary` has one piece to a line, in order of id.
    pub fn new(vocabulary: &str) -> Result<WordPiece, String> {
        let ids: HashMap<Box<str>, i32> = vocabulary.lines().map(Box::from).zip(0..).collect();
        let marker = |name: &str| {
            ids.get(name)
                .copied()
                .ok_or_else(|| format!("it has no {name} token"))
        };
        Ok(WordPiece {
            unknown: marker("[UNK]")?,
            start: marker("[CLS]")?,
            end: marker("[SEP]")?,
            ids,
        })
    }

    pub fn encode(&self, text: &str, max_tokens: usize) -> Vec<i32> {
        let room = max_tokens.max(2) - 1;
        let mut tokens = vec![self.start];
        for word in spaced(text).split_whitespace() {
            if tokens.len() >= room {
                break;
            }
            tokens.extend(self.pieces(word).unwrap_or_else(|| vec![self.unknown]));
        }
        tokens.truncate(room);
        tokens.push(self.end);
        tokens
    }

    /// The longest known piece, again and again; None if the word cannot be spelled.
    fn pieces(&self, word: &str) -> Option<Vec<i32>> {
        if word.chars().count() > MAX_WORD_CHARS {
            return None;
        }
        let mut pieces = Vec::new();
        let mut rest = word;
        while !rest.is_empty() {
            let prefix = if pieces.is_empty() { "" } else { "##" };
            let key = format!("{prefix}{rest}");
            let mut ends = (1..=rest.len())
                .rev()
                .filter(|&end| rest.is_char_boundary(end));
            let (end, id) =
                ends.find_map(|end| Some((end, *self.ids.get(&key[..prefix.len() + end])?)))?;
            pieces.push(id);
            rest = &rest[end..];
        }
        Some(pieces)
    }
}

/// Lower case without accents or controls, with spaces around punctuation and ideographs.
fn spaced(text: &str) -> String {
    let mut spaced = String::new();
    for c in text
        .nfd()
        .filter(|&c| !is_dropped(c))
        .flat_map(char::to_lowercase)
    {
        if stands_alone(c) {
            spaced.extend([' ', c, ' ']);
        } else {
            spaced.push(c);
        }
    }
    spaced
}

fn is_dropped(c: char) -> bool {
    use GeneralCategory::{Control, Format, NonspacingMark, PrivateUse};
    let invisible = matches!(
        c.general_category(),
        Control | Format | PrivateUse | NonspacingMark
    );
    c == char::REPLACEMENT_CHARACTER || (invisible && !matches!(c, '\t' | '\n' | '\r'))
}

fn stands_alone(c: char) -> bool {
    let ideograph = matches!(
        u32::from(c),
        0x3400..=0x4dbf | 0x4e00..=0x9fff | 0xf900..=0xfaff | 0x20000..=0x2a6df | 0x2a700..=0x2ceaf | 0x2f800..=0x2fa1f
    );
    ideograph
        || c.is_ascii_punctuation()
        || c.general_category_group() == GeneralCategoryGroup::Punctuation
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_become_their_longest_pieces() {
        let tokenizer = WordPiece::new("[UNK]\n[CLS]\n[SEP]\ncafe\nca\n##s\n.\n語").unwrap();
        assert_eq!(
            tokenizer.encode("CAFÉs.\u{200b}語語 cax", 64),
            [1, 3, 5, 6, 7, 7, 0, 2]
        );
        assert_eq!(tokenizer.encode("cafes cafes", 5), [1, 3, 5, 3, 2]);
        assert_eq!(
            WordPiece::new("<html>").err().unwrap(),
            "it has no [UNK] token"
        );
    }
}
