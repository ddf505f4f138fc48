//! Works out which strings a text must contain for a pattern to match it.

use std::collections::BTreeSet;

use regex_syntax::hir::{Class, Hir, HirKind};

use crate::text::head;

/// Folded strings, one of which must occur.
pub(super) type Clause = BTreeSet<String>;

const MAX_CLAUSES: usize = 4;
const MAX_EXACT: usize = 24;
const MAX_CLASS: usize = 8;
const MAX_LITERAL_BYTES: usize = 40;

/// Patterns and texts both go through this. It maps all that matches an ASCII letter to that
/// letter.
pub(super) fn fold(text: &str) -> String {
    let text = text.to_ascii_lowercase();
    let lower = |c: char| {
        if c == 'ſ' {
            's'
        } else {
            c.to_lowercase().next().unwrap_or(c)
        }
    };
    if text.is_ascii() || text.chars().all(|c| c.is_ascii() || lower(c) == c) {
        text
    } else {
        text.chars().map(lower).collect()
    }
}

/// Clauses that all hold for any text that the pattern matches, the most telling first.
pub(super) fn required(hir: &Hir) -> Vec<Clause> {
    analyse(hir).into_clauses()
}

/// The same for a text that one of several patterns matches.
pub(super) fn required_by_any(hirs: &[Hir]) -> Vec<Clause> {
    choice(hirs.iter().map(analyse).collect()).into_clauses()
}

/// How often a string of this length turns up by chance, relative to a long one.
pub(super) fn chance(length: usize) -> u64 {
    match length {
        0..=1 => 4096,
        2 => 512,
        3..=4 => 32,
        5..=7 => 4,
        _ => 1,
    }
}

enum Known {
    /// Every match is one of these strings.
    Exact(Clause),
    Required(Vec<Clause>),
}

impl Known {
    const NOTHING: Known = Known::Required(Vec::new());

    fn into_clauses(self) -> Vec<Clause> {
        let clauses = match self {
            Known::Exact(strings) => vec![strings],
            Known::Required(clauses) => clauses,
        };
        let mut clauses: Vec<Clause> = clauses
            .iter()
            .filter(|clause| !clause.contains(""))
            .map(shortest)
            .collect();
        clauses.sort_by_cached_key(|clause| {
            (
                clause.iter().map(|each| chance(each.len())).sum::<u64>(),
                clause.clone(),
            )
        });
        clauses.dedup();
        clauses.truncate(MAX_CLAUSES);
        clauses
    }
}

/// The same clause without the strings that contain another of its strings.
fn shortest(clause: &Clause) -> Clause {
    let is_implied = |long: &String| {
        clause
            .iter()
            .any(|short| short.len() < long.len() && long.contains(short))
    };
    clause
        .iter()
        .filter(|each| !is_implied(each))
        .map(|each| head(each, MAX_LITERAL_BYTES).to_owned())
        .collect()
}

fn only_empty() -> Clause {
    Clause::from([String::new()])
}

fn analyse(hir: &Hir) -> Known {
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => Known::Exact(only_empty()),
        HirKind::Literal(literal) => std::str::from_utf8(&literal.0)
            .map_or(Known::NOTHING, |text| Known::Exact([fold(text)].into())),
        HirKind::Class(Class::Unicode(class)) => {
            let members: Vec<char> = class
                .iter()
                .flat_map(|range| range.start()..=range.end())
                .take(MAX_CLASS + 1)
                .collect();
            let strings = members
                .iter()
                .map(|member| fold(member.encode_utf8(&mut [0; 4])));
            if (1..=MAX_CLASS).contains(&members.len()) {
                Known::Exact(strings.collect())
            } else {
                Known::NOTHING
            }
        }
        HirKind::Class(Class::Bytes(_)) => Known::NOTHING,
        HirKind::Capture(capture) => analyse(&capture.sub),
        HirKind::Repetition(repetition) => {
            match (repetition.min, repetition.max, analyse(&repetition.sub)) {
                (0, Some(1), Known::Exact(strings)) => Known::Exact(&strings | &only_empty()),
                (0, ..) => Known::NOTHING,
                (.., once) => Known::Required(once.into_clauses()),
            }
        }
        HirKind::Concat(parts) => sequence(parts),
        HirKind::Alternation(branches) => choice(branches.iter().map(analyse).collect()),
    }
}

fn sequence(parts: &[Hir]) -> Known {
    let mut clauses = Vec::new();
    let mut run = only_empty();
    for part in parts {
        match analyse(part) {
            Known::Exact(next) if run.len() * next.len() <= MAX_EXACT => {
                run = run
                    .iter()
                    .flat_map(|start| next.iter().map(move |end| format!("{start}{end}")))
                    .collect();
            }
            Known::Exact(next) => clauses.push(std::mem::replace(&mut run, next)),
            Known::Required(inner) => {
                clauses.push(std::mem::replace(&mut run, only_empty()));
                clauses.extend(inner);
            }
        }
    }
    if clauses.is_empty() {
        return Known::Exact(run);
    }
    clauses.push(run);
    Known::Required(clauses)
}

fn choice(branches: Vec<Known>) -> Known {
    let exact = branches
        .iter()
        .try_fold(Clause::new(), |all, branch| match branch {
            Known::Exact(strings) => Some(&all | strings),
            Known::Required(_) => None,
        });
    if let Some(strings) = exact.filter(|strings| strings.len() <= MAX_EXACT) {
        return Known::Exact(strings);
    }
    // Whichever branch matches, its own clause of each rank holds, and so does the union over all
    // branches.
    let ranked: Vec<Vec<Clause>> = branches.into_iter().map(Known::into_clauses).collect();
    let union = |rank: usize| {
        ranked.iter().try_fold(Clause::new(), |all, clauses| {
            Some(&all | clauses.get(rank).or(clauses.first())?)
        })
    };
    Known::Required((0..MAX_CLAUSES).filter_map(union).collect())
}
