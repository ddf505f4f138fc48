//! Shell text: the commands that a line would run, and quoting for a line that a person will run.

use std::ops::Range;

use tree_sitter::{Node, Parser};

use crate::text::{TEXT_LIMIT, head};

/// Commands that are nested deeper than this are not looked at.
const MAX_DEPTH: usize = 200;

/// One simple command.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Command {
    /// The program and its arguments, without their quotes.
    pub words: Vec<String>,
    /// Where the pipeline that it belongs to stands in the line, with its redirections.
    pub pipeline: Range<usize>,
    /// The files that its input or output is redirected to.
    pub files: Vec<String>,
}

impl Command {
    /// The program's file name, and its first two arguments that are not options.
    pub fn head(&self) -> [&str; 3] {
        let mut words = self
            .words
            .iter()
            .map(String::as_str)
            .filter(|word| !word.starts_with('-'));
        let program = words.next().and_then(|path| path.rsplit('/').next());
        [program, words.next(), words.next()].map(Option::unwrap_or_default)
    }
}

/// The commands of a line, as far as it can be parsed.
pub fn commands(line: &str) -> Vec<Command> {
    let line = head(line, TEXT_LIMIT);
    let mut parser = Parser::new();
    let mut found = Vec::new();
    if parser
        .set_language(&tree_sitter_bash::LANGUAGE.into())
        .is_ok()
        && let Some(tree) = parser.parse(line, None)
    {
        visit(tree.root_node(), line, None, 0, &mut found);
    }
    found
}

fn visit(
    node: Node,
    line: &str,
    pipeline: Option<Range<usize>>,
    depth: usize,
    found: &mut Vec<Command>,
) {
    let pipeline =
        pipeline.or(matches!(node.kind(), "command" | "pipeline").then(|| node.byte_range()));
    if node.kind() == "command" {
        let arguments = node
            .children_by_field_name("argument", &mut node.walk())
            .collect::<Vec<_>>();
        let words = node
            .child_by_field_name("name")
            .into_iter()
            .chain(arguments);
        let words = words
            .map(|word| unquote(&line[word.byte_range()]))
            .collect();
        found.push(Command {
            words,
            pipeline: pipeline.clone().unwrap_or_default(),
            files: Vec::new(),
        });
    }
    if node.kind().ends_with("_redirect")
        && let Some(last) = found.last_mut()
    {
        last.files.extend(
            node.child_by_field_name("destination")
                .map(|file| unquote(&line[file.byte_range()])),
        );
        let start = last.pipeline.start;
        for command in found
            .iter_mut()
            .filter(|command| command.pipeline.start == start)
        {
            command.pipeline.end = command.pipeline.end.max(node.end_byte());
        }
    }
    if depth < MAX_DEPTH {
        for child in node.named_children(&mut node.walk()) {
            visit(child, line, pipeline.clone(), depth + 1, found);
        }
    }
}

/// A word's value. Variables and substitutions stay as they are written.
pub fn unquote(word: &str) -> String {
    let mut value = String::new();
    let mut quote = None;
    let mut characters = word.chars().peekable();
    while let Some(character) = characters.next() {
        match (quote, character) {
            (None, '\'' | '"') => quote = Some(character),
            (Some(open), _) if character == open => quote = None,
            (None, '\\') => value.extend(characters.next()),
            (Some('"'), '\\') => value.push(
                characters
                    .next_if(|next| "\"\\$`".contains(*next))
                    .unwrap_or('\\'),
            ),
            _ => value.push(character),
        }
    }
    value
}

/// `text` as one word.
pub fn quote(text: &str) -> String {
    let is_plain = text
        .chars()
        .all(|c| c.is_alphanumeric() || "-_./:".contains(c));
    if is_plain {
        text.into()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_pipes_and_here_documents_stay_whole() {
        let line = "a 'x;y' 2>&1 | b && c <<'E'\none; two\nE\né \"\\\";\" || f <<< g\nh";
        let mut texts: Vec<&str> = commands(line)
            .into_iter()
            .map(|command| &line[command.pipeline])
            .collect();
        texts.dedup();
        assert_eq!(
            texts,
            [
                "a 'x;y' 2>&1 | b",
                "c <<'E'\none; two\nE",
                "é \"\\\";\"",
                "f <<< g",
                "h"
            ]
        );
    }

    #[test]
    fn a_quoted_word_reads_back() {
        for text in ["plain", "it's $x; `y` \\ \"z\""] {
            assert_eq!(
                commands(&format!("echo {}", quote(text)))[0].words,
                ["echo", text]
            );
        }
    }
}
