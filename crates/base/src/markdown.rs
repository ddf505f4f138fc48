//! The blocks of a Markdown text.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

/// A heading, or a paragraph or list item. Code and HTML blocks are neither.
#[derive(Debug)]
pub struct Block {
    pub is_heading: bool,
    /// Where its words are, with their inline marks.
    pub span: Range<usize>,
}

pub fn blocks(text: &str) -> Vec<Block> {
    let mut blocks: Vec<Block> = Vec::new();
    let mut is_open = false;
    let mut within = TagEnd::Paragraph;
    for (event, span) in Parser::new(text).into_offset_iter() {
        match event {
            Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link | TagEnd::Image) => {}
            Event::Start(tag)
                if !matches!(
                    tag,
                    Tag::Emphasis | Tag::Strong | Tag::Link { .. } | Tag::Image { .. }
                ) =>
            {
                (within, is_open) = (tag.to_end(), false)
            }
            Event::End(_) | Event::Rule => (within, is_open) = (TagEnd::Paragraph, false),
            _ if matches!(within, TagEnd::CodeBlock | TagEnd::HtmlBlock) => {}
            _ if is_open && let Some(last) = blocks.last_mut() => {
                last.span.end = last.span.end.max(span.end)
            }
            _ => {
                blocks.push(Block {
                    is_heading: matches!(within, TagEnd::Heading(_)),
                    span,
                });
                is_open = true;
            }
        }
    }
    blocks
}
