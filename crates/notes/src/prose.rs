//! Picks headings and sentences out of a note's Markdown.

use kibitzer_base::markdown;
use kibitzer_core::one_line;
use kibitzer_core::text::head;

/// Enough to find a sentence in, whatever the note's size.
const SEARCHED_BYTES: usize = 32 * 1024;
/// A status comes within this many lines.
const STATUS_LINES: usize = 24;

/// The text of each block, and whether it is a heading.
fn blocks(body: &str) -> impl Iterator<Item = (&str, bool)> {
    let blocks = markdown::blocks(head(body, SEARCHED_BYTES));
    blocks
        .into_iter()
        .map(|block| (&body[block.span], block.is_heading))
}

pub fn first_heading(body: &str) -> Option<String> {
    blocks(body)
        .find(|(_, is_heading)| *is_heading)
        .map(|(text, _)| plain(text))
}

/// How a status starts that retires a record. adr-tools writes the second.
const RETIRED: &[&str] = &[
    "superseded",
    "superceded",
    "replaced by",
    "deprecated",
    "obsolete",
    "retired",
    "withdrawn",
];

pub fn is_retired(status: &str) -> bool {
    let status = status.trim_start_matches(|c: char| !c.is_alphanumeric());
    let status = status.to_lowercase();
    RETIRED.iter().any(|start| status.starts_with(start))
}

/// Whether a decision record's status line, or the section of that name, retires it. A tool may
/// have added that below the earlier status.
pub fn says_superseded(body: &str) -> bool {
    let lines =
        blocks(body).flat_map(|(text, is_heading)| text.lines().map(move |it| (it, is_heading)));
    let mut lines_in_section = None;
    for (line, is_heading) in lines.take(STATUS_LINES) {
        let words = line
            .to_lowercase()
            .replace(['*', '_', '#', '-', ':', '|'], " ");
        let words = words.trim();
        let is_status = lines_in_section.is_some_and(|count| count == 0 || words.contains(" by "));
        if words.strip_prefix("status ").is_some_and(is_retired) || (is_status && is_retired(words))
        {
            return true;
        }
        lines_in_section = match words {
            "status" => Some(0),
            _ if is_heading => None,
            _ => lines_in_section.map(|count| count + usize::from(!words.is_empty())),
        };
    }
    false
}

/// The sentence that shares most words with `about`, and the earliest of those that tie.
pub fn best_sentence(body: &str, about: &str) -> Option<String> {
    let about = about.to_lowercase();
    let paragraphs =
        blocks(body).filter(|(text, is_heading)| !is_heading && !text.starts_with('|'));
    let text: String = paragraphs
        .map(|(text, _)| text.replace("\n>", " ").replace('\n', " ") + "\n")
        .collect();
    let text = [". ", "! ", "? ", "。"]
        .iter()
        .fold(text, |text, end| text.replace(end, &format!("{end}\n")));
    let shared = |sentence: &&str| {
        let sentence = sentence.to_lowercase();
        sentence
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| word.len() > 3 && about.contains(word))
            .count()
    };
    text.lines()
        .rev()
        .filter(|sentence| sentence.contains(char::is_alphanumeric))
        .max_by_key(shared)
        .map(plain)
}

/// One line without emphasis, and with wiki links as the words that they show.
fn plain(markdown: &str) -> String {
    let mut parts = markdown.split("[[");
    let first = parts.next().unwrap_or_default().to_owned();
    let text = parts.fold(first, |text, part| match part.split_once("]]") {
        Some((link, rest)) => text + link.rsplit('|').next().unwrap_or(link) + rest,
        None => text + "[[" + part,
    });
    one_line(&text.replace("**", ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_sentence_is_the_one_about_the_trigger() {
        let body = "# Git\n```\nrebase rebase\n```\nWe use git. A **rebase** breaks\nthe [[gen|stubs]]. Lunch is at noon.";
        assert_eq!(
            best_sentence(body, "git rebase").as_deref(),
            Some("A rebase breaks the stubs.")
        );
        assert_eq!(best_sentence(body, "").as_deref(), Some("We use git."));
    }

    #[test]
    fn only_a_status_makes_a_record_superseded() {
        assert!(says_superseded(
            "# 1. Queue\n\n## Status\n\nSuperseded by [2](2.md)"
        ));
        assert!(says_superseded("* **Status:** superseded"));
        assert!(says_superseded(
            "## Status\n\nAccepted\n\nSuperceded by [2](2.md)"
        ));
        assert!(says_superseded("Status: Deprecated"));
        assert!(!says_superseded(
            "## Status\n\nAccepted\n\nSupercedes [1](1.md)"
        ));
        assert!(!says_superseded(
            "## Status\nAccepted\n\nSuperseded tools are listed below."
        ));
    }
}
