//! Splits a note, so that one relevant passage is not drowned by the rest.

use kibitzer_base::markdown;

/// About what the embedding model reads at once.
const MAX_BYTES: usize = 800;

/// The body in pieces that end at headings, else at lines, else at words. An empty body is one
/// empty piece.
pub fn sections(body: &str) -> Vec<&str> {
    let mut sections = Vec::new();
    let (mut start, mut end) = (0, 0);
    let mut has_text = false;
    let headings = markdown::blocks(body)
        .into_iter()
        .filter(|block| block.is_heading);
    let mut headings = headings.map(|block| block.span.start).peekable();
    for line in body.split_inclusive('\n') {
        let is_heading = headings.next_if(|&at| at < end + line.len()).is_some();
        if has_text && (is_heading || end - start + line.len() > MAX_BYTES) {
            sections.push(body[start..end].trim());
            (start, has_text) = (end, false);
        }
        end += line.len();
        has_text |= !is_heading && !line.trim().is_empty();
        while end - start > MAX_BYTES {
            let piece = first_piece(&body[start..end]);
            sections.push(piece.trim());
            start += piece.len();
        }
    }
    sections.push(body[start..].trim());
    sections.retain(|section| !section.is_empty());
    if sections.is_empty() {
        vec![""]
    } else {
        sections
    }
}

fn first_piece(text: &str) -> &str {
    let most = kibitzer_core::text::head(text, MAX_BYTES);
    let ends_word = |c: char| c.is_whitespace() || matches!(c, '。' | '，' | '、' | ',');
    most.rfind(ends_word)
        .filter(|&at| at > MAX_BYTES / 2)
        .map_or(most, |at| &most[..at])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headings_start_sections_outside_code() {
        let body = "# Title\n\n## One\ntext\n```\n# comment\n```\n## Two\nmore\n";
        assert_eq!(
            sections(body),
            [
                "# Title\n\n## One\ntext\n```\n# comment\n```",
                "## Two\nmore"
            ]
        );
        assert_eq!(sections(" \n"), [""]);
    }

    proptest::proptest! {
        #[test]
        fn pieces_are_short_and_lose_nothing(body in "([a-c語 ]{0,900}\n|# h\n|```\n){0,8}") {
            let pieces = sections(&body);
            let visible = |text: &str| text.split_whitespace().collect::<String>();
            assert!(pieces.iter().all(|piece| piece.len() <= MAX_BYTES));
            assert_eq!(visible(&pieces.concat()), visible(&body));
        }
    }
}
