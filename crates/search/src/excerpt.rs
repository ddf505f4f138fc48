//! The part of a section that shows why it matched.

use kibitzer_core::{cut, one_line};

use crate::terms::terms;

const MAX_CHARS: usize = 400;
/// Characters kept before the match.
const LEAD_CHARS: usize = 120;

/// One line of `section` that includes the first of the `matched` terms to be found in it.
pub fn excerpt(section: &str, matched: &[String]) -> String {
    let line = one_line(section);
    let spare = line.chars().count().saturating_sub(MAX_CHARS - 1);
    if spare <= 1 {
        return line;
    }
    let mut offset = 0;
    let mut phrases = Vec::new();
    for phrase in line.split_inclusive([' ', '。', '，', '、']) {
        phrases.push((offset, terms(phrase)));
        offset += phrase.chars().count();
    }
    let found = matched
        .iter()
        .find_map(|term| phrases.iter().find(|(_, terms)| terms.contains(term)));
    let earliest = found
        .filter(|(at, _)| at + LEAD_CHARS > MAX_CHARS)
        .map_or(0, |(at, _)| (at - LEAD_CHARS).min(spare));
    match phrases.iter().map(|(at, _)| *at).find(|&at| at >= earliest) {
        None | Some(0) => cut(&line, MAX_CHARS),
        Some(start) => cut(
            &std::iter::once('…')
                .chain(line.chars().skip(start))
                .collect::<String>(),
            MAX_CHARS,
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_match_is_shown_wherever_it_is() {
        for before in [0, 50, 70, 150] {
            let section = format!(
                "{}needles\n{}",
                "word ".repeat(before),
                "word ".repeat(150 - before)
            );
            let shown = excerpt(&section, &["absent".into(), "needl".into()]);
            assert!(
                shown.contains("needles") && shown.chars().count() <= MAX_CHARS,
                "{shown}"
            );
        }
    }
}
