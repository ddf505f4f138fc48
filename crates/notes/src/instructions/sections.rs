//! Cuts an instruction file into the parts that go to a model, so that a change costs only its own.

use kibitzer_base::{files, markdown};
use kibitzer_core::one_line;

/// A longer section is cut again between its paragraphs.
const SECTION_BYTES: usize = 6000;

#[derive(Debug, Clone, PartialEq)]
pub struct Section<'a> {
    pub text: &'a str,
}

impl Section<'_> {
    /// Changes with its words, and not with their spacing or their place in the file.
    pub fn digest(&self) -> String {
        files::digest(one_line(self.text), 16)
    }
}

/// One section for each heading.
pub fn sections(text: &str) -> Vec<Section<'_>> {
    let line_start = |at: usize| text[..at].rfind('\n').map_or(0, |end| end + 1);
    let mut cuts = vec![0];
    for block in markdown::blocks(text) {
        let start = line_start(block.span.start);
        if block.is_heading || start.saturating_sub(cuts[cuts.len() - 1]) > SECTION_BYTES {
            cuts.push(start);
        }
    }
    cuts.push(text.len());
    let mut sections = Vec::new();
    for pair in cuts.windows(2) {
        let mut rest = &text[pair[0]..pair[1]];
        // One block, such as a table, may be longer than a model should get at once.
        while !rest.trim().is_empty() {
            let limit = rest.floor_char_boundary(2 * SECTION_BYTES);
            let end = if limit == rest.len() {
                limit
            } else {
                rest[..limit].rfind('\n').map_or(limit, |at| at + 1)
            };
            sections.push(Section { text: &rest[..end] });
            rest = &rest[end..];
        }
    }
    sections
}
